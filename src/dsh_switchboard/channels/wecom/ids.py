"""WeCom's ids may hold a slash, which in an address would start a topic."""

from __future__ import annotations

import re

from dsh_switchboard.text.inert import well_formed


def our_id(theirs: str) -> str:
    return re.sub("%(?=2F|25)", "%25", well_formed(theirs)).replace("/", "%2F")


def their_id(ours: str) -> str:
    return ours.replace("%2F", "/").replace("%25", "%")
