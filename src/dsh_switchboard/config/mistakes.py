"""Say what is wrong in config.toml: the key and the fix, never the value, which may be a secret."""

from __future__ import annotations

import difflib
import re
import tomllib
from typing import get_args

from pydantic import BaseModel, ValidationError

KeyPath = tuple[str, ...]

_FIXES = {
    "missing": "this setting is required",
    "string_type": "write text in double quotes",
    "path_type": "write a path in quotes",
    "bool_parsing": "write true or false",
    "bool_type": "write true or false",
    "int_parsing": "write a whole number",
    "int_type": "write a whole number",
    "int_from_float": "write a whole number",
    "float_parsing": "write a number, without a unit",
    "float_type": "write a number",
    "model_type": "write it as a [table] with settings under it",
    "dict_type": "write it as a [table] with settings under it",
    "string_pattern_mismatch": "use only letters, digits, - and _ in this name",
}


class Mistake(Exception):
    def __init__(self, path: KeyPath, fix: str) -> None:
        key = ".".join(part if re.fullmatch(r"[\w-]+", part) else f'"{part}"' for part in path)
        super().__init__(f"{key}: {fix}.")


def explain_invalid(error: ValidationError, model: type[BaseModel], prefix: KeyPath) -> Mistake:
    first = error.errors()[0]
    path = tuple(part for part in first["loc"] if isinstance(part, str) and part != "[key]")
    if first["type"] == "extra_forbidden":
        known = _settings_under(model, path[:-1])
        close = difflib.get_close_matches(path[-1], known, n=1)
        hint = f"did you mean {close[0]}" if close else f"this table takes {', '.join(known)}"
        return Mistake((*prefix, *path), f"no such setting; {hint}")
    message = first["msg"].removeprefix("Value error, ").replace("Input should be", "it should be")
    return Mistake((*prefix, *path), _FIXES.get(first["type"], message))


def _settings_under(model: type[BaseModel], path: KeyPath) -> list[str]:
    if not path:
        return list(model.model_fields)
    section = model.model_fields[path[0]].annotation
    if isinstance(section, type) and issubclass(section, BaseModel):
        return _settings_under(section, path[1:])
    return _settings_under(get_args(section)[1], path[2:])  # a table of named sections


def explain_syntax(error: tomllib.TOMLDecodeError, source: str) -> str:
    lines = source.rstrip().split("\n")
    place = re.search(r" \(at (?:line (\d+).*|end of document)\)$", str(error))
    number = min(int(place[1]), len(lines)) if place and place[1] else len(lines)
    line = lines[number - 1]
    key = re.match(r"\s*([\w.-]+)\s*[=＝]", line)
    cause = str(error)[: place.start()] if place else str(error)
    return f"line {number}{f', {key[1]}' if key else ''}: {cause}; {_syntax_fix(line, cause)}."


def _syntax_fix(line: str, cause: str) -> str:
    if "twice" in cause or "overwrite" in cause:
        return "it is set twice, so keep one"
    if re.search("[“”‘’＝，【】\u00a0\u3000]", line):
        return "retype its quotes, commas, brackets and spaces as plain ASCII"
    if "\\" in line:
        return r"put a Windows path in single quotes: 'C:\Users\me'"
    if line.lstrip().startswith("["):
        return 'write a table\'s name as [channels.tg] or [chats."tg:group:123"]'
    return 'write it as key = "text", key = 123, key = true or key = [1, 2]'
