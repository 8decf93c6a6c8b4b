"""What the agent reads for a message. Only we can write a line in ⟦double brackets⟧."""

from __future__ import annotations

from dsh_switchboard.media.shelf import file_id
from dsh_switchboard.model.chat import Person, Role
from dsh_switchboard.model.inbound import Attachment
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.turn import Origin
from dsh_switchboard.text.inert import foreign, in_quotes, unbracketed

LONGEST_QUOTE = 20_000

_AGAIN = "⟦This message is sent again, or late. Answer it now, whatever came of it before.⟧"
_CONTINUE = (
    "⟦Your last turn was cut off, and the person asks you to continue it. "
    "Check what has already been done, and do none of it twice.⟧"
)
_REPLAYED = "⟦This notice from the Harness reaches you late. It is not from the person.⟧"
_UNREADABLE = "⟦The message has an attachment that you cannot see. Say so if it matters.⟧"
_POKE = "⟦They poke you, to get your attention.⟧"


def prompt_for(
    entry: Entry, role: Role, *, restricted: bool = False, sees_pictures: bool = False, has_paths: bool = True
) -> str:
    if entry.manner == "continue":
        return _CONTINUE
    message = entry.message
    if entry.origin is not Origin.CHAT:
        return f"{_REPLAYED}\n{foreign(message.text)}"
    lines = [_AGAIN] if entry.manner == "again" else []
    if message.is_wake:
        return "\n".join([*lines, message.text])
    if quote := message.quote:
        by = f", by {name_of(quote.author)}" if quote.author.label else ""
        cut = ", cut short" if len(quote.text) > LONGEST_QUOTE else ""
        lines += [f"⟦Quoted message{by}⟧", foreign(quote.text[:LONGEST_QUOTE]), f"⟦End of quote{cut}⟧"]
    lines += [
        describe(attachment, restricted, sees_pictures, has_paths) for attachment in message.attachments
    ]
    if message.has_unreadable:
        lines.append(_UNREADABLE)
    if message.address.is_group or role < Role.OPERATOR:
        lines.append(f"⟦From {name_of(message.sender)}, role: {role.word}⟧")
    return "\n".join([*lines, _POKE if message.is_poke else unbracketed(message.text)]).strip()


def describe(attachment: Attachment, restricted: bool, sees_pictures: bool, has_path: bool = True) -> str:
    where = "Quoted" if attachment.quoted else "Attached"
    if attachment.transcript:
        return f"⟦{where} voice message⟧\n{foreign(attachment.transcript)}\n⟦End of voice message⟧"
    what = f'{where} {"picture" if attachment.picture_path else attachment.kind} "{foreign(attachment.name)}"'
    if attachment.failure:
        return f"⟦{what} could not be received. The person has been told.⟧"
    seen = (
        "" if not attachment.picture_path else ", shown below" if sees_pictures else ", which you cannot see"
    )
    if not restricted:
        return f"⟦{what}{seen}. It is saved at {attachment.path}⟧" if has_path else f"⟦{what}{seen}.⟧"
    readable = attachment.kind == "file" and not attachment.picture_path
    return (
        f"⟦{what}. Its id for read_attachment is {file_id(attachment.path)}⟧"
        if readable
        else f"⟦{what}{seen}.⟧"
    )


def name_of(person: Person) -> str:
    return in_quotes(person.label, 64)
