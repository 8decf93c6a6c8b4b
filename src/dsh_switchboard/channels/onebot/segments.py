"""What a message is made of. It arrives as an array or a CQ string, and leaves only as an array."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Json = Mapping[str, Any]


_CODE = re.compile(r"\[CQ:([\w.-]+)((?:,[^,\[\]]*)*)\]")
_TEXT_ESCAPES = (("&#91;", "["), ("&#93;", "]"), ("&amp;", "&"))


@dataclass(frozen=True, slots=True)
class Segment:
    type: str
    data: Json

    def first(self, *names: str) -> str:
        """The first of these fields that is filled in, as clients name them differently."""
        return next((str(self.data[name]) for name in names if self.data.get(name) not in (None, "")), "")


def parse(message: Any) -> list[Segment]:
    if isinstance(message, str):
        return list(_parse_codes(message))
    items = [message] if isinstance(message, Mapping) else message or []
    return [Segment(str(item["type"]), dict(item.get("data") or {})) for item in items]


def outgoing(kind: str, **data: object) -> Json:
    return {"type": kind, "data": data}


def _parse_codes(message: str) -> Iterator[Segment]:
    done = 0
    for code in _CODE.finditer(message):
        if text := message[done : code.start()]:
            yield Segment("text", {"text": _unescape(text)})
        pairs = (pair.partition("=") for pair in code[2].split(",") if pair)
        yield Segment(code[1], {name: _unescape(value.replace("&#44;", ",")) for name, _, value in pairs})
        done = code.end()
    if text := message[done:]:
        yield Segment("text", {"text": _unescape(text)})


def _unescape(text: str) -> str:
    for escape, character in _TEXT_ESCAPES:
        text = text.replace(escape, character)
    return text
