"""What a turn says before its last word waits here, on disk, so that all of it leaves as one mail."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from dsh_switchboard.config.home import write_private
from dsh_switchboard.media.shelf import Shelf
from dsh_switchboard.model.channel import TooLarge
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import File, Part
from dsh_switchboard.text.digest import digest

_INDEX = TypeAdapter(tuple[Address, list[Part]])
_MOST_PARTS = 100


@dataclass(frozen=True, slots=True)
class Held:
    folder: Path
    most_bytes: int

    def add(self, address: Address, part: Part, content: bytes | None) -> None:
        """Adding a part twice does no harm."""
        parts = [each for each in self._parts(address) if each.key != part.key]
        index = self._index(address)
        size = sum(index.with_name(each.key).stat().st_size for each in parts if each.file_name)
        if size + len(content or b"") > self.most_bytes or len(parts) >= _MOST_PARTS:
            raise TooLarge(f"one mail takes {self.most_bytes >> 20} MiB in {_MOST_PARTS} parts")
        if content is not None:
            index.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            Shelf.put_beside(index, part.key, content)
        write_private(index, _INDEX.dump_json((address, [*parts, part])).decode())

    def read(self, address: Address) -> tuple[list[Part], list[File]]:
        parts, index = self._parts(address), self._index(address)
        return parts, [File(p.file_name, index.with_name(p.key).read_bytes()) for p in parts if p.file_name]

    def clear(self, address: Address) -> None:
        self._index(address).unlink(missing_ok=True)
        shutil.rmtree(self._index(address).parent, ignore_errors=True)

    def untouched_since(self, moment: float) -> list[Address]:
        indexes = (index for index in self.folder.glob("*/parts.json") if index.stat().st_mtime < moment)
        return [_INDEX.validate_json(index.read_bytes())[0] for index in indexes]

    def _parts(self, address: Address) -> list[Part]:
        index = self._index(address)
        return _INDEX.validate_json(index.read_bytes())[1] if index.exists() else []

    def _index(self, address: Address) -> Path:
        return self.folder / digest(address.key, 32) / "parts.json"
