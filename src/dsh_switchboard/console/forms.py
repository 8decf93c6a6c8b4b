"""Forms and listings, drawn from the settings models."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, SecretStr

from dsh_switchboard.config.settings import ChannelSettings

_PASSWORD = re.compile(r"^((?:\w+://)?[^:/@]*):(?!//).*@")


@dataclass(frozen=True, slots=True)
class Field:
    key: str
    title: str
    kind: Literal["text", "secret", "list", "choice"]
    choices: tuple[str, ...]
    default: str
    value: str
    """As config.toml has it. Of a secret, only whether it is there."""
    is_common: bool

    def parse(self, typed: str) -> object:
        """None for its default."""
        if self.kind == "list":
            return [] if typed == "[]" else re.findall(r"[^\s,，、;；\[\]\"']+", typed) or None
        return (typed.strip("\"'") if self.kind == "secret" else typed) or None


def channel_fields(model: type[ChannelSettings], written: Mapping[str, Any]) -> Iterator[Field]:
    for key, field in model.model_fields.items():
        origin, kind = get_origin(field.annotation), field.annotation
        choices = ("true", "false") if kind is bool else get_args(kind) if origin is Literal else ()
        is_secret, value = kind is SecretStr, written.get(key)
        if key != "type" and origin is not dict:  # a table is edited in the file
            yield Field(
                key,
                field.title or key,
                "secret" if is_secret else "choice" if choices else "list" if origin is tuple else "text",
                choices,
                "" if is_secret else _as_typed(field.default),
                "•" * bool(value)
                if is_secret
                else "[]"
                if value == [] and field.default
                else _as_typed(value),
                key in ChannelSettings.model_fields,
            )


def settings_in_force(section: BaseModel, prefix: str = "") -> Iterator[tuple[str, str, bool]]:
    """Each key, its value, and whether config.toml sets it. A table of named things gives only the names."""
    for key, value in section:
        if isinstance(value, BaseModel):
            yield from settings_in_force(value, f"{prefix}{key}.")
        else:
            shown = "•" * 8 * bool(value) if isinstance(value, SecretStr) else _as_typed(value)
            yield prefix + key, shown, key in section.model_fields_set


def _as_typed(value: object) -> str:
    if isinstance(value, list | tuple | dict):
        return ", ".join(map(str, value))
    typed = json.dumps(value) if isinstance(value, bool) else "" if value is None else str(value)
    return _PASSWORD.sub(r"\1:•••@", typed)
