"""Mask known secrets by value."""

from __future__ import annotations

from collections.abc import Iterable

_SHORTEST = 8  # shorter values, such as a local server's key "none", are ordinary words
_HARMLESS = 4  # the first characters of one give nothing away


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: list[str] = []
        self.add(*values)

    def add(self, *values: str) -> None:
        kept = {value for value in (*self._values, *values) if len(value) >= _SHORTEST}
        self._values = sorted(kept, key=len, reverse=True)

    def mask(self, text: str) -> str:
        """The length stays, so that spans into the text still fit."""
        for value in self._values:
            text = text.replace(value, "•" * len(value))
        return text

    def mask_unfinished(self, text: str) -> str:
        """For text that is still being written: an ending that may grow into a secret is held back."""
        text = self.mask(text)
        begun = (
            size
            for value in self._values
            for size in range(_HARMLESS, len(value))
            if text.endswith(value[:size])
        )
        return text[: len(text) - max(begun, default=0)]
