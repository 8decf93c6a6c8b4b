"""Which conversation a mail belongs to, and what a reply needs in order to join its thread."""

from __future__ import annotations

import json
import re
from dataclasses import astuple, dataclass

from dsh_switchboard.mailbox.composing import thread_after
from dsh_switchboard.mailbox.letters import Summary, bare_subject
from dsh_switchboard.text.digest import digest

_OURS = re.compile(r"<[0-9a-f]{24}\.([0-9a-f]{12})?\.switchboard@")


@dataclass(frozen=True, slots=True)
class Thread:
    """It travels as a message's `ref`, so that a reply needs no look-up, even after a restart."""

    subject: str
    references: tuple[str, ...]

    @classmethod
    def answering(cls, mail: Summary) -> Thread:
        return cls(f"Re: {bare_subject(mail.subject)}", thread_after(mail.references, mail.message_id))

    @classmethod
    def from_ref(cls, ref: str) -> Thread:
        subject, references = json.loads(ref)
        return cls(subject, tuple(references))

    @property
    def ref(self) -> str:
        return json.dumps(astuple(self), ensure_ascii=False)


def key_in(topic: str, part_key: str) -> str:
    """Our Message-IDs name their topic, since some programs' replies cite only the mail that they answer."""
    return (
        f"{part_key}.{topic if re.fullmatch('[0-9a-f]{12}', topic) else '0' * 12 * bool(topic)}.switchboard"
    )


def topic_of(mail: Summary) -> str:
    """Empty for a reply to what was mailed outside any thread, such as an approval."""
    if ours := next(filter(None, map(_OURS.match, reversed(mail.references))), None):
        return ours[1] or ""
    return digest(next(iter(mail.references), mail.message_id) or bare_subject(mail.subject).casefold(), 12)
