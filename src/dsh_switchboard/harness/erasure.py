"""Remove sessions from the embedded Harness's disk. It has no call for that."""

from __future__ import annotations

import io
import json
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.harness.presets import SESSION_PREFIX

_PENDING = Path("switchboard", "erased.txt")
_PICTURE = re.compile(rb"sha256:([0-9a-f]{64})")


def erase(home: Path, session_ids: Collection[str]) -> None:
    """With their subagents', and the pictures that no other session shows.

    A running Harness may write a session that it has loaded once more, so they are noted for `finish`.
    """
    transcripts = {path.parent.name: path for path in home.glob("sessions/*/*/*.jsonl.zstd")}
    doomed = _with_subagents(set(session_ids), transcripts)
    write_private(home / _PENDING, "\n".join(sorted(doomed.union(read_text(home / _PENDING).split()))))
    pictures = {digest for name in doomed & transcripts.keys() for digest in _pictures(transcripts[name])}
    for name in transcripts.keys() - doomed:
        if pictures:
            pictures.difference_update(_pictures(transcripts[name]))
    for digest in pictures:
        (home / "attachments" / "v1" / "objects" / digest[:2] / digest).unlink(missing_ok=True)
    if pictures:  # resized copies, under names of their own; the Harness makes them again
        shutil.rmtree(home / "cache" / "attachments", ignore_errors=True)
    _remove(home, doomed)


def finish(home: Path) -> None:
    """While the Harness is not running."""
    _remove(home, set(read_text(home / _PENDING).split()))
    (home / _PENDING).unlink(missing_ok=True)


def _remove(home: Path, session_ids: Collection[str]) -> None:
    for folder in home.glob("sessions/*/*") if session_ids else ():
        if folder.name in session_ids:
            shutil.rmtree(folder, ignore_errors=True)
    for session_id in session_ids:
        (home / "storages" / "session_projcache" / "sessions" / f"{session_id}.json").unlink(missing_ok=True)


def _with_subagents(session_ids: set[str], transcripts: dict[str, Path]) -> set[str]:
    parents = {
        name: _parent(path) for name, path in transcripts.items() if not name.startswith(SESSION_PREFIX)
    }
    while children := {name for name, parent in parents.items() if parent in session_ids} - session_ids:
        session_ids |= children
    return session_ids


def _parent(transcript: Path) -> str:
    header = json.loads(next(_records(transcript), b"{}"))
    return str(header.get("parentSession", "")) if header.get("origin") == "subagent" else ""


def _pictures(transcript: Path) -> Iterator[str]:
    return (digest.decode() for record in _records(transcript) for digest in _PICTURE.findall(record))


def _records(transcript: Path) -> Iterator[bytes]:
    import zstandard

    with suppress(OSError, zstandard.ZstdError), transcript.open("rb") as file:  # its end may be half written
        yield from io.BufferedReader(
            zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        )
