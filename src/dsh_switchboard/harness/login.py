"""Logging in to a Harness: by its launch token, or with a cookie signed by the key in its home."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import time
from pathlib import Path

from yarl import URL

from dsh_switchboard.config.variables import harness_credentials
from dsh_switchboard.model.problem import ProblemError

_LIFETIME = 29 * 86_400  # the Harness takes 30 days at most
_SKEW = 60


def signing_key(harness_home: Path) -> str:
    """Empty if the home has none."""
    record = harness_credentials(harness_home).get("records", {}).get("client-connection/browser-session")
    return str(record["payload"]["secret"]) if record else ""


def signed_cookie(secret: str, url: str) -> str:
    try:
        key = base64.urlsafe_b64decode(secret + "==")
    except ValueError:
        raise ProblemError(
            "HARNESS_LOGIN", "its key is not one that `switchboard harness key` prints"
        ) from None
    host = URL(url).host_port_subcomponent or ""
    # A Harness that serves TLS itself wants the second, and one behind a proxy the first.
    audiences = (host, f"https://{host}") if URL(url).scheme == "https" else (host,)
    return "; ".join(_cookie_for(audience, key) for audience in audiences)


def _cookie_for(authority: str, key: bytes) -> str:
    issued = int((time.time() - _SKEW) * 1000)
    claims = {
        "version": 1,
        "authority": authority,
        "issuedAt": issued,
        "expiresAt": issued + _LIFETIME * 1000,
    }
    body = _encoded(json.dumps(claims).encode())
    name = f"dsh-auth-{_encoded(hashlib.sha256(authority.encode()).digest())}"
    return f"{name}=v1.{body}.{_encoded(hmac.digest(key, body.encode(), 'sha256'))}"


def _encoded(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
