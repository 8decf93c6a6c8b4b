"""qq-bridge's triggers, limits, model and prices."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt

from dsh_switchboard.channels.onebot.settings import SHIELD
from dsh_switchboard.config.load import DEEPSEEK_MODEL
from dsh_switchboard.importer.bridge import Bridge, Values
from dsh_switchboard.importer.old import Chance, Old

_SAMPLE_PRICE = "my-relay-model"
_PLAIN_PATTERN = re.compile(r"\^?([^\\^$.|?*+()\[\]{}]+)(\$)?")


def is_paused(old: Old, mode: str) -> bool:
    switch = {"social": "social.enabled", "autonomous": "socialV2.enabled"}.get(mode)
    return bool(switch and not old.get(switch, bool, True))


def manners(old: Old, mode: str, bridge: Bridge) -> Values:
    learns = old.get("slang.enabled", bool)
    if old.get("slang.autoResearch", bool, True) and learns is not False:
        bridge.differences.append(
            "It looked slang up on the web (autoResearch, on by default). That stays off here, because it "
            "sends a group's words to a search service: research_slang turns it on."
        )
    bridge.differences.append("Members and chats now have a daily budget: see [budget].")
    of_mode = {"chat": _chat, "social": _social, "autonomous": _autonomous}[mode](old)
    return of_mode | {"learn_slang": False if learns is False else None}


def _chat(_old: Old) -> Values:
    return {"trigger": "all"}


def _social(old: Old) -> Values:
    return {
        "keywords": old.words("social.mustReplyKeywords"),
        "chance": old.get("social.triggerProbability", Chance),
        "openers": old.get("social.proactiveEnabled", bool),
    }


def _autonomous(old: Old) -> Values:
    chance = old.get("socialV2.wake.recommendedProbability", Chance)
    return {
        "keywords": old.words("socialV2.wake.recommendedKeywords"),
        "chance": 1.0 if old.get("socialV2.wake.defaultMode", str) == "active" else chance,
        "openers": old.get("socialV2.proactive.enabled", bool),
        "wakes_per_hour": old.get("socialV2.wake.maxWakePerHour", NonNegativeInt) or None,
        "sends_per_minute": old.get("socialV2.send.maxSendPerMinute", NonNegativeInt) or None,
        "sends_per_hour": old.get("socialV2.send.maxSendPerHour", NonNegativeInt) or None,
    }


def shield(old: Old, bridge: Bridge) -> Values:
    key = "security.commandShield"
    switch = f"{key}.enabled" if isinstance(old.raw(key), Mapping) else key
    if not old.get(switch, bool, True):
        old.skip(key)
        return {"shield": ()}  # an empty list would count as unset
    if switch == key:
        return {}
    extra = []
    for pattern in old.words(f"{key}.extraPatterns"):
        if plain := _PLAIN_PATTERN.fullmatch(pattern):
            extra.append(plain[1] + "*" * (not plain[2]))
            if not pattern.startswith("^"):
                bridge.differences.append(f"The shield's pattern {pattern} counts only at a message's start.")
        else:
            bridge.left_behind.append(f"The shield's pattern {pattern}: ours takes words, not expressions.")
    alerts = old.get(f"{key}.notifyOwner", bool, True)
    return {"shield": [*SHIELD, *extra] if extra else None, "shield_alerts": None if alerts else False}


def model(old: Old) -> Values:
    """Another provider's is left unread: only the old Harness knows it."""
    if old.raw("dsh.provider") not in (None, "", "deepseek-official"):
        return {}
    old.skip("dsh.provider")
    name, effort = old.get("dsh.model", str), old.get("dsh.reasoningEffort", str)
    return {"model": None if name == DEEPSEEK_MODEL else name, "effort": None if effort == "none" else effort}


def general(old: Old) -> dict[tuple[str, ...], Any]:
    patience = old.seconds("questionTimeoutMs", 300_000)
    values: dict[tuple[str, ...], Any] = {
        ("timeouts", "approval"): patience,
        ("timeouts", "question"): patience,
        ("console", "port"): old.get("consolePort", int),
        ("files", "largest_in_mib"): old.mebibytes("socialV2.media.maxBytes"),
    }
    if old.get("socialV2.voice.enabled", bool) and old.get("socialV2.tools.sendVoice", bool):
        clips = old.source.parent / old.get("socialV2.voice.dir", str, "audio")
        values["social", "voice_folder"] = str(clips)
    for name, entry in old.get("pricing.models", dict[str, Any], {}).items():
        price = Old(old.source, entry)
        rates = [
            price.get(f"off.{part}", NonNegativeFloat, 0) for part in ("cacheHit", "cacheMiss", "output")
        ]
        if name != _SAMPLE_PRICE and any(rates):
            values["prices", name, "cny"] = rates
            values["prices", name, "peak"] = old.get("pricing.peakMultiplier", float, 2.0)
    return values
