"""dsh-tg-bridge: config.json, and the token in the Harness's credential store."""

from __future__ import annotations

from typing import Any, get_args

from pydantic import PositiveInt

from dsh_switchboard.config.settings import Language
from dsh_switchboard.importer.bridge import Bridge
from dsh_switchboard.importer.harness_home import HarnessHome
from dsh_switchboard.importer.old import Old

_TOKEN = "DSH_TELEGRAM_BOT_TOKEN"


def read(old: Old, harness: HarnessHome) -> Bridge:
    bridge = Bridge("dsh-tg-bridge", old.source, "telegram")
    if not (token := harness.credential(_TOKEN)):
        return bridge.refused(f"{_TOKEN} is neither in {harness.path} nor in the environment")
    # Whoever was listed had a shell and every command, as an owner has here.
    ids = old.numbers("allowedUserIds")
    groups = [each for each in ids if each.startswith("-")]
    owners = [each for each in ids if each not in groups]
    bridge.channel = {"type": "telegram", "token": token, "owners": owners, "allow_groups": groups}
    bridge.chats = {f"group:{group}": {"mode": "agent"} for group in groups}
    bridge.general = _general(old)
    bridge.left_behind = [*old.unread(), "Sessions, and each topic's folder and model."]
    bridge.differences = [
        "A group, with its topics, must be admitted: as an owner, send /allow and then /mode agent there.",
        "A message in General stays in General.",
    ]
    if groups:
        bridge.differences.append("In a listed group, only owners and operators get the agent and its shell.")
    return bridge


def _general(old: Old) -> dict[tuple[str, ...], Any]:
    general = {
        ("workspace",): old.folder("cwd"),
        ("max_parallel",): old.get("maxParallel", PositiveInt, 3),
        ("timeouts", "turn"): old.seconds("turnIdleMs", 120_000),
        ("timeouts", "approval"): old.seconds("approvalTimeoutMs", 600_000),
    }
    if old.raw("lang") in get_args(Language):
        general["language",] = old.get("lang", str)
    if old.get("fallbackEnabled", bool, True) and _are_deepseeks(old.raw("fallbackModels")):
        models = old.words("fallbackModels")
        general["harness", "fallback_models"] = [name.removeprefix("deepseek-official/") for name in models]
    if old.get("voice.enabled", bool) and old.raw("voice.provider") in (None, "script"):
        general["voice", "model"] = old.get("voice.model", str)
        if old.raw("voice.language") != "auto":
            general["voice", "language"] = old.get("voice.language", str)
    return general


def _are_deepseeks(models: Any) -> bool:
    """Any other belongs to a provider that only the old Harness knows."""
    names = (str(name).removeprefix("deepseek-official/") for name in models or ())
    return all(name.startswith("deepseek-") and "/" not in name for name in names)
