"""An album arrives as separate updates with no end marker. They stay unconfirmed until it is whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dsh_switchboard.channels.telegram.updates import Json
from dsh_switchboard.model.inbound import Message

_QUIET = 1.0  # seconds without a new part


def album_of(update: Json) -> str | None:
    message = update.get("message")
    return (
        str(message["media_group_id"]) if isinstance(message, dict) and "media_group_id" in message else None
    )


class Albums:
    def __init__(self) -> None:
        self._seen_at: dict[int, float] = {}
        self._handed: set[int] = set()

    def ripe(self, updates: Sequence[Json], now: float) -> list[list[Json]]:
        """What can be handed over now, an album's updates together. Other chats do not wait for an album."""
        self._seen_at = {u["update_id"]: self._seen_at.get(u["update_id"], now) for u in updates}
        self._handed &= self._seen_at.keys()
        groups: dict[object, list[Json]] = {}
        for update in updates:
            if update["update_id"] not in self._handed:
                groups.setdefault(album_of(update) or update["update_id"], []).append(update)
        ripe, waiting_chats = [], set()
        for group in groups.values():
            is_growing = album_of(group[0]) and now - self._seen_at[group[-1]["update_id"]] < _QUIET
            if is_growing or _chat_of(group[0]) in waiting_chats:
                waiting_chats.add(_chat_of(group[0]))
            else:
                ripe.append(group)
        return ripe

    def confirm(self, ripe: Sequence[Sequence[Json]], updates: Sequence[Json]) -> int | None:
        """The next poll's offset.

        With nothing to confirm there is no offset: after a quiet week, ids start anywhere.
        """
        self._handed.update(update["update_id"] for group in ripe for update in group)
        held = [update["update_id"] for update in updates if update["update_id"] not in self._handed]
        return held[0] if held else updates[-1]["update_id"] + 1 if updates else None


def joined(parts: Sequence[Message]) -> Message:
    return replace(
        parts[0],
        text="\n".join(filter(None, (part.text for part in parts))),
        addressed=any(part.addressed for part in parts),
        quote=next(filter(None, (part.quote for part in parts)), None),
        attachments=tuple(dict.fromkeys(attachment for part in parts for attachment in part.attachments)),
    )


def _chat_of(update: Json) -> str:
    message = update.get("message")
    return str(message.get("chat")) if isinstance(message, dict) else ""
