"""From a mail to the Message that the core hears."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from dsh_switchboard.mail.quoting import split_history
from dsh_switchboard.mail.threads import Thread, topic_of
from dsh_switchboard.mailbox.letters import Letter, Summary
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Assignment, Attachment, Message, Quote
from dsh_switchboard.text.digest import digest

_BY_MAIL = Assignment(
    "",
    "This conversation is by mail. Your last message of each turn is sent as the reply, with any files that "
    "you sent during the turn, and nothing else reaches the person. So never call ask_user_question: put a "
    "question in the reply.",
)
_COMMAND = re.compile(r"[/／][A-Za-z][\w-]*(\s|$)")


def mail_key(mail: Summary) -> str:
    """The same if the server renumbers its mail, and out of reach of any other sender."""
    return digest(f"{mail.sender.address} {mail.message_id or mail.id}", 32)


def from_stranger(channel: str, mail: Summary) -> Message:
    """Nothing more is fetched. The first two words are enough for /pair and /id."""
    return _message(channel, mail, " ".join(mail.snippet.split()[:2]))


def from_letter(channel: str, mail: Summary, letter: Letter) -> Message:
    own, history = split_history(letter.body)
    if _COMMAND.match(own):
        return _message(channel, mail, own.partition("\n\n")[0])  # a signature is no argument
    has_subject = mail.subject and not mail.is_reply
    attachments = tuple(
        Attachment("file", json.dumps([mail.id, each.id]), each.name, each.size)
        for each in letter.attachments
        if each.id
    )
    return replace(
        _message(channel, mail, f"Subject: {mail.subject}\n\n{own}".strip() if has_subject else own),
        quote=Quote(Person(""), history) if history and not mail.is_reply else None,
        attachments=attachments,
        has_unreadable=letter.is_partial or len(attachments) < len(letter.attachments),
        assignment=_BY_MAIL,
    )


def _message(channel: str, mail: Summary, text: str) -> Message:
    sender = mail.sender
    return Message(
        mail_key(mail),
        Address(channel, "private", sender.address, topic_of(mail)),
        Person(sender.address, sender.name),
        text,
        mail.received_at.timestamp(),
        Thread.answering(mail).ref,
        addressed=True,
        patient=True,  # each mail gets a reply of its own
    )
