"""qq-bridge: config.json, roles/ and state/ in its folder."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from dsh_switchboard.importer.bridge import Bridge, Values
from dsh_switchboard.importer.harness_home import HarnessHome
from dsh_switchboard.importer.old import Old
from dsh_switchboard.importer.qq import access, connection, lore, settings

_MODES = {
    "closed-agent": "agent",
    "chat": "chat",
    "reserved": "social",
    "reserved2": "autonomous",
    "simulation": "autonomous",
}
_OldMode = Literal["closed-agent", "chat", "reserved", "reserved2", "simulation"]
_NO_COUNTERPART = "Speech synthesis, voice volume and the Qzone tools have no counterpart."
_UNREAD_STATE = {
    "sessions.json": "Sessions",
    "social-v2.json": "Memories and wake settings",
    "stickers.json": "Notes on stickers",
    "token-usage.jsonl": "Past spending",
}


def read(old: Old, harness: HarnessHome) -> Bridge:
    folder = old.source.parent
    bridge = Bridge("qq-bridge", folder, "qq")
    bridge.channel = connection.read(old, bridge) | settings.shield(old, bridge)
    # What was chosen in the Harness's settings overrode the bridge's own files.
    layers = [*harness.settings("qq-mode"), Old.at(folder / "state" / "mode.json"), old]
    old.skip("ownerQQ")
    owner = next((found[0] for layer in layers if (found := layer.numbers("ownerQQ"))), None)
    mode = _mode(layers, bridge)
    role = Old.at(folder / "state" / "current-role.json")
    lore.read_personas(folder, bridge)
    if mode == "agent":
        chats = access.admit_only(owner, bridge)
        preset = next(filter(None, (layer.get("closedAgentPreset", str) for layer in layers)), None)
        if preset not in (None, "standard"):
            bridge.differences.append(
                f"Its preset, {preset}, must exist in the Harness that Switchboard uses."
            )
        each: Values = {"preset": preset, "workspace": old.folder("sessionCwd")}
    else:
        is_silent = role.get("mode", str) == "silent" or settings.is_paused(old, mode)
        chats = access.admit_listed(old, owner, bridge, is_silent=is_silent)
        each = settings.manners(old, mode, bridge)
        each |= {"persona": lore.chosen_persona(role, bridge), "silent": is_silent or None}
    each = {"mode": mode} | each | settings.model(old)
    briefings = lore.briefings(folder) if mode == "autonomous" else {}
    bridge.chats = {chat: each | {"briefing": briefings.get(chat)} for chat in chats}
    bridge.general = settings.general(old)
    lore.read_slang(folder, bridge)
    bridge.left_behind += [*old.unread(), *_unread_state(folder), _NO_COUNTERPART]
    return bridge


def _mode(layers: list[Old], bridge: Bridge) -> str:
    chosen = next((layer for layer in layers if layer.get("mode", _OldMode)), None)
    name = chosen.get("mode", _OldMode) if chosen else "reserved2"
    where = f"by {chosen.source}" if chosen else "its default, as no state/mode.json names one"
    bridge.differences.append(
        f"Its mode was {name} ({where}), which is {_MODES[name]} here. Each chat now has its own: /mode."
    )
    return _MODES[name]


def _unread_state(folder: Path) -> list[str]:
    return [
        f"{what} (state/{name})."
        for name, what in _UNREAD_STATE.items()
        if (folder / "state" / name).exists()
    ]
