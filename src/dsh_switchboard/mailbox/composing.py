"""From a Draft to a mail's bytes."""

from __future__ import annotations

import base64
import html
import mimetypes
from dataclasses import replace
from email import policy
from email.message import EmailMessage
from email.utils import formatdate
from secrets import token_hex

from dsh_switchboard.mailbox.letters import Draft, Letter
from dsh_switchboard.text.inert import one_line

_POLICY = policy.SMTP.clone(cte_type="7bit")
_MOST_REFERENCES = 20


def message_id(draft: Draft, sender: str) -> str:
    return f"<{draft.key}@{sender.rpartition('@')[2]}>"


def thread_after(references: tuple[str, ...], answered: str) -> tuple[str, ...]:
    """The References of a reply. Of a long thread, it keeps the first and the latest."""
    chain = tuple(filter(None, (*references, answered)))
    return chain[:1] + chain[1:][1 - _MOST_REFERENCES :]


def forwarded_text(letter: Letter) -> str:
    mail = letter.summary
    return (
        f"---------- Forwarded message ----------\nFrom: {mail.sender}\n"
        f"Date: {mail.received_at:%Y-%m-%d %H:%M %z}\nSubject: {mail.subject}\n"
        f"To: {', '.join(map(str, mail.to))}\n\n{letter.body}"
    )


def with_forwarded(draft: Draft, letter: Letter) -> Draft:
    block = forwarded_text(letter)
    rich = draft.html and f'{draft.html}<pre style="white-space:pre-wrap">{html.escape(block)}</pre>'
    return replace(draft, text=f"{draft.text}\n\n{block}".lstrip(), html=rich)


def compose(draft: Draft, sender: str) -> bytes:
    mail = EmailMessage(_POLICY)
    mail["From"], mail["To"] = sender, ", ".join(draft.to)
    if draft.cc:
        mail["Cc"] = ", ".join(draft.cc)
    mail["Subject"], mail["Date"] = _literal(draft.subject), formatdate(localtime=True)
    if draft.is_automatic:
        mail["Auto-Submitted"] = "auto-replied" if draft.references else "auto-generated"
        mail["X-Auto-Response-Suppress"] = "All"
    mail.set_content(draft.text)
    if draft.html:
        mail.add_alternative(draft.html, subtype="html")
    # The library would scan a large file in one call that holds up every thread, so it gets a stand-in.
    stand_in = token_hex(15).encode()
    for file in draft.files:
        main, sub = _content_type(file.name).split("/")
        mail.add_attachment(stand_in, main, sub, filename=_literal(file.name))
    first, *rest = mail.as_bytes().split(base64.b64encode(stand_in) + b"\r\n")
    pieces = [_thread_headers(draft, sender), first]
    for file, following in zip(draft.files, rest, strict=True):
        pieces += [*_base64_blocks(file.content), following]
    return b"".join(pieces)


def _thread_headers(draft: Draft, sender: str) -> bytes:
    """The library would encode an id that is longer than a line, and so break the thread."""
    lines = [f"Message-ID: {message_id(draft, sender)}"]
    if draft.references:
        lines += [f"In-Reply-To: {draft.references[-1]}", "References: " + "\r\n ".join(draft.references)]
    return "".join(f"{line}\r\n" for line in lines).encode("ascii")


def _literal(text: str) -> str:
    """The library decodes what looks like an encoded word, which could then hold a line break."""
    return one_line(text).replace("=?", "= ?")


def _content_type(name: str) -> str:
    kind, compression = mimetypes.guess_type(name)
    is_usable = kind and not compression and not kind.startswith(("message/", "multipart/"))
    return str(kind) if is_usable else "application/octet-stream"


def _base64_blocks(content: bytes) -> list[bytes]:
    step = 57 * 4096  # whole lines
    blocks = (base64.encodebytes(content[at : at + step]) for at in range(0, len(content), step))
    return [block.replace(b"\n", b"\r\n") for block in blocks]
