"""What the agent reads for a message. Only we can write a line in ⟦double brackets⟧."""

from __future__ import annotations

import re

from dsh_switchboard.model.chat import Person, Role
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.turn import Origin
from dsh_switchboard.text.inert import one_line, well_formed

_LONGEST_QUOTE = 4_000
_OUR_BRACKETS = str.maketrans("⟦⟧〚〛", "[][]")
# The tag that the Harness wraps its own notes in, and the start of a model's control token.
_SYSTEM_MARKUP = re.compile(r"<(?=\s*/?\s*system[-_ ]?reminder|[|｜])", re.IGNORECASE)
_SKILL_CALL = re.compile(r"(?<![^\s\ufeff])/(?=[a-z0-9-]+(?![^\s\ufeff]))")

_AGAIN = "⟦This message is sent again, or late. Answer it now, whatever came of it before.⟧"
_CONTINUE = (
    "⟦Your last turn was cut off, and the person asks you to continue it. "
    "Check what has already been done, and do none of it twice.⟧"
)
_REPLAYED = "⟦This notice from the Harness reaches you late. It is not from the person.⟧"
_ATTACHMENT = "⟦The message has an attachment that you cannot see. Say so if it matters.⟧"


def prompt_for(entry: Entry, role: Role) -> str:
    if entry.manner == "continue":
        return _CONTINUE
    message = entry.message
    if entry.origin is not Origin.CHAT:
        return f"{_REPLAYED}\n{_foreign(message.text)}"
    lines = [_AGAIN] if entry.manner == "again" else []
    if message.quote:
        quoted = _foreign(message.quote.text[:_LONGEST_QUOTE])
        lines += [f"⟦Quoted message, by {_name(message.quote.author)}⟧", quoted, "⟦End of quote⟧"]
    if message.has_attachment:
        lines.append(_ATTACHMENT)
    if message.address.is_group or role < Role.OPERATOR:
        lines.append(f"⟦From {_name(message.sender)}, role: {role.word}⟧")
    return "\n".join([*lines, _inert(message.text)]).strip()


def _inert(text: str) -> str:
    return _SYSTEM_MARKUP.sub("＜", well_formed(text).translate(_OUR_BRACKETS))


def _foreign(text: str) -> str:
    """Text that the sender did not write must not call a skill either."""
    return _SKILL_CALL.sub("∕", _inert(text))


def _name(person: Person) -> str:
    name = one_line(person.label, 64).replace('"', "'")
    return f'"{_foreign(name)}"'
