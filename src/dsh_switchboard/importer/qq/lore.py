"""What qq-bridge was told and had learned: roles, briefings and slang."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from dsh_switchboard.config.personas import DEFAULT, LONGEST_PROMPT
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.importer.bridge import Bridge
from dsh_switchboard.importer.old import Old, read_json
from dsh_switchboard.model.talk import Term, TermStatus

_HEADING = re.compile(r"^#{1,6}\s.*", re.MULTILINE)
_GENERATION = re.compile(r"[〔【\[]([一二])代[〕】\]][ \t]*")
_MODE_OF = {"一": "social", "二": "autonomous"}


def read_personas(folder: Path, bridge: Bridge) -> None:
    for path in sorted(folder.glob("roles/*")):
        if path.suffix == ".json":
            bridge.left_behind.append(f"roles/{path.name}: only Markdown roles are read.")
        elif path.suffix == ".md" and path.stem.lower() != "readme":
            text = bridge.personas[_persona_name(path.stem)] = _persona(read_text(path))
            if len(text) > LONGEST_PROMPT:
                bridge.differences.append(
                    f"Of {path.stem}, a mode is given {LONGEST_PROMPT} characters at most."
                )


def _persona_name(role: str) -> str:
    """Ours of that name would be given to every task."""
    return f"qq-{role}" if role.lower() == DEFAULT else role


def _persona(role: str) -> str:
    def retag(heading: re.Match[str]) -> str:
        tags = "".join(f" [{_MODE_OF[each]}]" for each in _GENERATION.findall(heading[0]))
        return _GENERATION.sub("", heading[0]).rstrip() + tags

    text = _HEADING.sub(retag, role.strip()) + "\n"
    # It was all prompt there. As front matter, its first lines could open a folder to the group.
    return f"---\n---\n{text}" if text.startswith("---") else text


def chosen_persona(current: Old, bridge: Bridge) -> str | None:
    name = _persona_name(current.get("role", str, ""))
    if name and name not in bridge.personas:
        bridge.left_behind.append(f"The current role, {name}: there is no roles/{name}.md.")
    return name if name in bridge.personas else None


def briefings(folder: Path) -> dict[str, str]:
    path = folder / "state" / "initial-prompts.json"
    return {chat: Old(path, entry).get("text", str, "") for chat, entry in read_json(path, dict).items()}


def read_slang(folder: Path, bridge: Bridge) -> None:
    """A global term goes into each group."""
    path = folder / "state" / "slang.json"
    groups = [chat for chat in bridge.chats if chat.startswith("group:")]
    entries: list[Any] = read_json(path, list)
    homeless = 0
    for entry in (Old(path, each) for each in entries):
        scope, term = entry.get("scope", str, "global"), _term(entry)
        chats = groups if scope == "global" else bridge.chats.keys() & {scope}
        homeless += not chats
        for chat in chats if term.term else ():
            bridge.slang.setdefault(chat, []).append(term)
    if homeless:
        bridge.left_behind.append(
            f"Slang that belongs to no imported group: {homeless} of {len(entries)} terms."
        )


def _term(entry: Old) -> Term:
    explained = (entry.get(key, str) for key in ("meaning", "usage", "risk"))
    return Term(
        entry.get("content", str, ""),
        meaning=" ".join(filter(None, explained)),
        example=entry.get("example", str, ""),
        status=entry.get("status", TermStatus, "candidate"),
        count=entry.get("count", int, 1),
    )
