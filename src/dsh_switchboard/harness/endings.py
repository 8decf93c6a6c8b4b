"""Why a turn ended, in our words."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.turn import Ending, Request

_GATEWAY_AWAY = "Switchboard did not answer"  # the plugin's words
_CODES = {
    "AUTH": "INVALID_CREDENTIAL",
    "INVALID_CREDENTIAL": "INVALID_CREDENTIAL",
    "MISSING_CREDENTIAL": "MISSING_CREDENTIAL",
    "QUOTA": "INSUFFICIENT_QUOTA",
    "ACCOUNT_QUOTA": "INSUFFICIENT_QUOTA",
    "RATE_LIMIT": "RATE_LIMIT",
    "UNKNOWN_MODEL": "UNKNOWN_MODEL",
    "NO_ADAPTER": "UNKNOWN_MODEL",
    "HTTP_404": "UNKNOWN_MODEL",
    "SERVER": "MODEL_UNAVAILABLE",
    "MALFORMED_RESPONSE": "MODEL_UNAVAILABLE",
    "TRANSPORT": "NETWORK",
    "STREAM_CLOSED": "NETWORK",
    "TIMEOUT": "NETWORK",
    "EMPTY_RESPONSE": "EMPTY_RESPONSE",
    "CONTEXT_WINDOW_EXCEEDED": "CONTEXT_FULL",
}
# Providers report these two as ordinary bad requests.
_PHRASES = {
    "UNKNOWN_MODEL": re.compile(
        r"model\b.{0,80}(not.?(exist|found|supported)|deprecated)|(unknown|invalid|no such) model",
        re.IGNORECASE,
    ),
    "INSUFFICIENT_QUOTA": re.compile(r"^402\b|insufficient.(balance|quota|credit)", re.IGNORECASE),
}


def ending_of(reason: Mapping[str, Any], requests: Sequence[Request] = ()) -> tuple[Ending, Problem | None]:
    match reason:
        case {"kind": "completed"}:
            return Ending.COMPLETED, None
        case {"kind": "max-tokens"}:
            # When the window is full, the Harness asks for one token rather than fail.
            is_full = bool(requests) and requests[-1].usage.output == 1
            return Ending.FAILED, Problem("CONTEXT_FULL" if is_full else "OUTPUT_LIMIT")
        case {"kind": "aborted", "reason": {"kind": "user"}}:
            return Ending.CANCELLED, None
        case {"kind": "aborted" | "interrupted"}:
            return Ending.INTERRUPTED, None
        case {"kind": "blocked"}:
            return Ending.FAILED, Problem("SESSION_UNUSABLE", "the session is archived")
        case {"kind": "error", "error": {"code": code, "message": message}}:
            if _GATEWAY_AWAY in message or message.startswith("ENOSPC"):
                return Ending.INTERRUPTED, None
            guessed = (ours for ours, phrase in _PHRASES.items() if phrase.search(message))
            return Ending.FAILED, Problem(_CODES.get(code) or next(guessed, "TURN_FAILED"), message)
    return Ending.FAILED, Problem("TURN_FAILED", str(reason.get("kind")))
