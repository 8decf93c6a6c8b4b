"""Whether the receiving server vouches for the address in From (RFC 8601)."""

from __future__ import annotations

import re
from collections.abc import Sequence
from email.message import Message
from email.utils import getaddresses
from fnmatch import fnmatchcase

from dsh_switchboard.text.inert import one_line

_Fields = list[tuple[str, str]]

COREMAIL = "coremail"
"""In place of a server's name: NetEase's software, whose many servers stamp at the end of the headers."""

_RESULTS, _RECEIVED, _TRANSACTION = "authentication-results", "received", "x-cm-transid"
_QQ = "mx.qq.com"
_LONGEST_HEADER = 8_000
_BY_COREMAIL = re.compile(r"\sby (\S+) \(coremail\)(?: with smtp id ([^\s;]+))?")
_BY_QQ = re.compile(r"\sby \S+ \(newmx\)")
_BY_LMTP = re.compile(r"(from \S+ )?by \S+ with lmtp")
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
    fields = [(name.lower(), str(value).lower()) for name, value in headers.items()]
    trusted = [pattern.lower() for pattern in trusted_servers]
    last_hop = next((one_line(value) for name, value in fields if name == _RECEIVED), "")
    if by_coremail := _BY_COREMAIL.search(last_hop):
        stamps = _appended(fields, *by_coremail.groups()) if COREMAIL in trusted else []
    elif trusted:
        stamps = _named(fields, [pattern for pattern in trusted if pattern != COREMAIL], last_hop)
    else:
        stamps = _on_top(fields)
    if any(len(stamp) > _LONGEST_HEADER for stamp in stamps):  # cut short, one domain may read as another
        return []
    return [_properties(clause) for stamp in stamps for clause in _without_asides(stamp).split(";")]


def _on_top(fields: _Fields) -> list[str]:
    """A sender's headers lie below the Received line of the server that took the mail in."""
    stamps = []
    for name, value in fields:
        if name == _RESULTS:
            stamps.append(value)
        elif name == _RECEIVED and not _is_local_delivery(value):
            return stamps
    return []


def _named(fields: _Fields, patterns: Sequence[str], last_hop: str) -> list[str]:
    """Only the first counts: a sender can write the name too, but only further down."""
    stamp = next((value for name, value in fields if name == _RESULTS), "")
    server = _server_of(stamp)
    if not any(fnmatchcase(server, pattern) for pattern in patterns):
        return []
    if server == _QQ:  # it stamps only what comes from outside, and folds lines in the middle of a word
        return [re.sub(r"\r?\n\t ", "", stamp)] if _BY_QQ.search(last_hop) else []
    return [stamp]


def _appended(fields: _Fields, server: str, transaction: str | None) -> list[str]:
    """Coremail's is the last, right after the id that it gave the mail. It too folds in mid-word."""
    at = max((index for index, (name, _) in enumerate(fields) if name == _RESULTS), default=0)
    stamp = re.sub(r"\r?\n\t", "", fields[at][1])
    is_own = at and fields[at - 1] == (_TRANSACTION, transaction) and _server_of(stamp) == server
    return [stamp] if is_own else []


def _server_of(stamp: str) -> str:
    return re.split(r"[\s;(]", stamp.strip(), maxsplit=1)[0]


def _is_local_delivery(hop: str) -> bool:
    """A second "by" would be in the name that the sender greeted with."""
    return hop.split().count("by") == 1 and bool(
        _BY_LMTP.match(one_line(_without_asides(hop[:_LONGEST_HEADER])))
    )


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
