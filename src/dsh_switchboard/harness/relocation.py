"""Tell a stopped Harness's sessions that their folders have moved.

It has no call for that, and refuses a turn in a folder that is gone. So this knows how it keeps them: in
sessions/<folder>/<id>/, as lines of JSON in zstd frames, the first of which names the folder.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path

import zstandard

from dsh_switchboard.config.home import write_private

Move = Callable[[str], str]

_LOG = "session.v4.jsonl.zstd"
_NAMES_A_FOLDER = re.compile(rb'^\{"type":"(?:session|working-directory/change)",.*', re.MULTILINE)
_BLOCK = 1 << 12


def relocate_sessions(harness_home: Path, move: Move) -> None:
    sessions = harness_home / "sessions"
    for log in list(sessions.glob(f"*/*/{_LOG}")):
        with suppress(zstandard.ZstdError):  # the Harness will say that this one is damaged
            _relocate(log, sessions, move)
    workspaces = harness_home / "storages" / "workspace.json"
    if workspaces.exists():
        stored = json.loads(workspaces.read_bytes())
        for workspace in stored["tables"]["workspaces"].values():
            workspace["path"] = move(workspace["path"])
        write_private(workspaces, json.dumps(stored, indent=2))


def _relocate(log: Path, sessions: Path, move: Move) -> None:
    def moved(line: re.Match[bytes]) -> bytes:
        record = json.loads(line[0])
        holder = record.get("data", record)
        holder["cwd"] = move(holder["cwd"])
        return json.dumps(record, separators=(",", ":")).encode()

    frames = _frames(log)
    header = next(frames, b"{}")
    folder = json.loads(header).get("cwd")
    if folder is None or move(folder) == folder:
        frames.close()
        return
    compressor = zstandard.ZstdCompressor(write_checksum=True)
    written = [compressor.compress(_NAMES_A_FOLDER.sub(moved, frame)) for frame in (header, *frames)]
    log.write_bytes(b"".join(written))
    group, old_group = sessions / _group_name(move(folder)), log.parent.parent
    group.mkdir(mode=0o700, exist_ok=True)
    log.parent.rename(group / log.parent.name)
    with suppress(OSError):  # it has others
        old_group.rmdir()


def _frames(log: Path) -> Generator[bytes]:
    """A last frame that was still being written is left out, as the Harness would leave it."""
    decompressor = zstandard.ZstdDecompressor()
    frame, content, rest = decompressor.decompressobj(), b"", b""
    with log.open("rb") as file:
        while block := rest or file.read(_BLOCK):
            content, rest = content + frame.decompress(block), b""
            if frame.eof:
                yield content
                frame, content, rest = decompressor.decompressobj(), b"", frame.unused_data


def _group_name(folder: str) -> str:
    def escaped(character: re.Match[str]) -> str:
        return "~" + character[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper()

    name = re.sub(r"[^\w.-]", escaped, re.sub(r"[/\\:]+", "-", folder), flags=re.ASCII)
    return f"--{(name.lstrip('-') or 'root')[:251]}--"
