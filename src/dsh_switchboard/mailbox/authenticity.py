"""Whether the receiving server vouches for the address in From (RFC 8601)."""

from __future__ import annotations

import re
from collections.abc import Sequence
from email.message import Message
from email.utils import getaddresses
from fnmatch import fnmatchcase

_RESULTS = "authentication-results"
_LONGEST_HEADER = 8_000
_TOKEN = re.compile(r'\\.|"(?:\\.|[^"\\])*"|.', re.DOTALL)
_IDENTITIES = {"dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom", "smtp.mail")}


def is_verified(headers: Message, address: str, trusted_servers: Sequence[str]) -> bool:
    authors = getaddresses([str(value) for value in headers.get_all("From", [])])
    if [author.lower() for _, author in authors] != [address]:
        return False
    domain, results = address.rpartition("@")[2], _own_results(headers, trusted_servers)
    dmarc = [result for result in results if "dmarc" in result]
    if any(result["dmarc"] == "fail" for result in dmarc):
        return False
    if dmarc and all(r["dmarc"] == "pass" and r.get("header.from", domain) == domain for r in dmarc):
        return True
    # Only DMARC knows which other domains belong to the same organisation, so these must match exactly.
    return any(
        result.get(method) == "pass" and result.get(identity, "").rpartition("@")[2] == domain
        for result in results
        for method, identities in _IDENTITIES.items()
        for identity in identities
    )


def _own_results(headers: Message, trusted_servers: Sequence[str]) -> list[dict[str, str]]:
    """A sender can write this header too, but only below what the receiving server adds.

    So only the first counts. Above every Received line it must be the server's; lower down it needs a name
    that the server is known to stamp on mail.
    """
    names = [name.lower() for name in headers]
    if _RESULTS not in names:
        return []
    clauses = _without_asides(str(headers[_RESULTS])[:_LONGEST_HEADER].lower()).split(";")
    server = next(iter(clauses[0].split()), "")
    if trusted_servers:
        is_own = any(fnmatchcase(server, pattern.lower()) for pattern in trusted_servers)
    else:
        is_own = "received" not in names[: names.index(_RESULTS)]
    return [_properties(clause) for clause in clauses if is_own]


def _properties(clause: str) -> dict[str, str]:
    pairs = (word.partition("=") for word in clause.split() if "=" in word)
    return {name: value.strip("<>") for name, _, value in reversed(list(pairs))}


def _without_asides(header: str) -> str:
    """Comments and quoted strings repeat what the sender said, which may look like a result."""
    kept, depth = [], 0
    for token in _TOKEN.findall(header):
        depth += token == "("
        kept.append(" " if depth else token if len(token) == 1 else re.sub(r"[^\w.@-]", "", token))
        depth -= token == ")" and depth > 0
    return "".join(kept)
