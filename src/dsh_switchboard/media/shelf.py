"""Where received files are kept: FOLDER/<chat>/<id>/<its own name>, readable by the user alone."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath

from dsh_switchboard.model.chat import Address
from dsh_switchboard.text.digest import digest

_ID = "[0-9a-f]" * 8
_UNSAFE = re.compile(r'[<>:"|?*⟦⟧〚〛]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_NAME = 150  # bytes


def safe_name(name: str, fallback: str) -> str:
    """The real name, less what a file system, a shell's flags or a reader could trip over."""
    name = re.split(r"[/\\]", unicodedata.normalize("NFC", name))[-1]
    name = "".join(c for c in " ".join(name.split()) if not unicodedata.category(c).startswith("C"))
    name = _UNSAFE.sub("_", name).rstrip(". ").lstrip("-. ") or fallback
    name = f"_{name}" if _WINDOWS_DEVICE.match(name) else name
    suffix = PurePath(name).suffix[:16]
    stem = name.removesuffix(suffix).encode()[: _LONGEST_NAME - len(suffix.encode())]
    return stem.decode(errors="ignore") + suffix


@dataclass(frozen=True, slots=True)
class Shelf:
    folder: Path

    def put(self, chat: Address, name: str, content: bytes) -> Path:
        place = self._of(chat) / secrets.token_hex(4)
        for folder in (self.folder, place.parent, place):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.put_beside(place / name, name, content)

    @staticmethod
    def put_beside(path: Path, name: str, content: bytes) -> Path:
        path = path.with_name(name)
        path.touch(mode=0o600)
        try:
            with path.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # the platform may not have it any more
        except OSError:
            shutil.rmtree(path.parent)  # or half a file would keep a full disk full
            raise
        return path

    def find(self, chat: Address, file_id: str) -> Path | None:
        """Only among this chat's own."""
        found = self._of(chat).glob(f"{file_id}/[!.]*") if re.fullmatch(_ID, file_id) else iter(())
        return next(found, None)

    def remove(self, chat: Address, paths: Iterable[str] | None = None) -> None:
        """Those files, or all of the chat's."""
        # By their own paths, since the chat may have been renumbered.
        places = (self.folder.joinpath(*PurePath(path).parts[-3:-1]) for path in paths or () if path)
        for place in [self._of(chat)] if paths is None else places:
            shutil.rmtree(place, ignore_errors=True)

    def sweep(self, before: float) -> None:
        """Only what we put there: the folder may be one that holds other things."""
        for place in list(self.folder.glob(f"chat-{_ID}{_ID}/{_ID}")):
            if place.stat().st_mtime < before:
                shutil.rmtree(place, ignore_errors=True)

    def _of(self, chat: Address) -> Path:
        return self.folder / f"chat-{digest(chat.chat.key, 16)}"


def file_id(path: str) -> str:
    return PurePath(path).parent.name
