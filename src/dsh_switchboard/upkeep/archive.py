"""A folder as one .tar.zst, and back."""

from __future__ import annotations

import io
import os
import shutil
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import zstandard

_BLOCK = 1 << 20


class Damaged(Exception):
    pass


class Packer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar

    def add_bytes(self, name: str, content: bytes) -> None:
        entry = tarfile.TarInfo(name)
        entry.size = len(content)
        self._tar.addfile(entry, io.BytesIO(content))

    def add_file(self, name: str, path: Path) -> None:
        """As long as it is now, though it may be growing."""
        with path.open("rb") as file:
            entry = _entry(name, os.fstat(file.fileno()), tarfile.REGTYPE)
            self._tar.addfile(entry, file)

    def add_folder(self, root: Path, is_wanted: Callable[[str], bool]) -> None:
        """A link within the folder stays a link. One that leads out is replaced by what it leads to."""

        def add(path: Path, above: frozenset[Path]) -> None:
            name = path.relative_to(root).as_posix()
            if path.is_symlink() and not path.readlink().is_absolute() and _lies_in(root, path):
                entry = _entry(name, path.lstat(), tarfile.SYMTYPE)
                entry.linkname = path.readlink().as_posix()
                self._tar.addfile(entry)
            elif path.is_file():
                self.add_file(name, path)
            elif path.is_dir() and path.resolve() not in above:
                self._tar.addfile(_entry(name, path.stat(), tarfile.DIRTYPE))
                add_children(path, above)

        def add_children(folder: Path, above: frozenset[Path]) -> None:
            above |= {folder.resolve()}
            for child in sorted(folder.iterdir()):
                if is_wanted(child.relative_to(root).as_posix()):
                    with suppress(FileNotFoundError):  # it was removed meanwhile
                        add(child, above)

        add_children(root, frozenset(root.parents))


@contextmanager
def packing(file: BinaryIO) -> Iterator[Packer]:
    with (
        zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False) as stream,
        tarfile.open(fileobj=stream, mode="w|") as tar,
    ):
        yield Packer(tar)


def unpack(archive: Path, folder: Path) -> None:
    """Everything comes out private, and nothing lands outside `folder`. Raises Damaged."""
    links: dict[Path, str] = {}
    try:
        with archive.open("rb") as file:
            with tarfile.open(fileobj=zstandard.open(file), mode="r|") as tar:
                for entry in tar:
                    path = _place(folder, entry.name)
                    if entry.issym():
                        links[path] = entry.linkname
                    else:
                        _extract(tar, entry, path)
            file.seek(0)
            _verify(file)
    except (tarfile.TarError, zstandard.ZstdError) as error:
        raise Damaged(str(error)) from None
    for path, target in links.items():  # last, so that no file is written through one
        if not _lies_in(folder, path.parent):
            raise Damaged(f"it has a link that leads out: {path.name}")
        path.symlink_to(target)
    if not all(_lies_in(folder, path) for path in links):
        raise Damaged("it has a link that leads out")


def _verify(file: BinaryIO) -> None:
    """The stream's checksum comes after the last file."""
    frame = zstandard.ZstdDecompressor().decompressobj()
    while not frame.eof:
        if not (block := file.read(1 << 16)):
            raise Damaged("it ends too soon")
        frame.decompress(block)


def _extract(tar: tarfile.TarFile, entry: tarfile.TarInfo, path: Path) -> None:
    if entry.isdir():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    elif entry.isfile() and (content := tar.extractfile(entry)):
        path.touch(mode=0o600 | entry.mode & 0o100)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file, _BLOCK)
        os.utime(path, (entry.mtime, entry.mtime))


def _place(folder: Path, name: str) -> Path:
    path = folder / name
    if ".." in (*PurePosixPath(name).parts, *path.parts) or not path.is_relative_to(folder):
        raise Damaged(f"it names a path outside the home: {name}")
    return path


def _lies_in(folder: Path, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(folder.resolve())  # `resolve` fails on a loop


def _entry(name: str, found: os.stat_result, kind: bytes) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode, entry.mtime = kind, found.st_mode & 0o700, int(found.st_mtime)
    entry.size = found.st_size if kind == tarfile.REGTYPE else 0
    return entry
