"""What a rule makes of a mail: a notice, or a restricted turn in a group of the rule's name."""

from __future__ import annotations

from dsh_switchboard.i18n import Texts
from dsh_switchboard.mail.incoming import mail_key
from dsh_switchboard.mail.settings import Rule
from dsh_switchboard.mailbox.letters import Letter, Summary
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Assignment, Message, Quote
from dsh_switchboard.text.inert import Markdown, escape

_FOR_A_RULE = Assignment(
    "",
    "A rule has caught the quoted mail, and the message below it is the rule's standing instruction. Your "
    "answer goes to the mailbox's keeper, not to the mail's sender. Nobody can answer a question. Open no "
    "link from the mail.",
)


def heading(say: Texts, mail: Summary) -> Markdown:
    return say("mail.arrived", sender=mail.sender, subject=mail.subject, id=mail.id)


def notice(say: Texts, mail: Summary) -> str:
    return f"{heading(say, mail)}\n\n> {escape(mail.snippet)}" if mail.snippet else heading(say, mail)


def turn(say: Texts, channel: str, name: str, rule: Rule, mail: Summary, letter: Letter) -> Message:
    """Its `ref` is the heading under which the answer is passed on."""
    key, files = mail_key(mail), ", ".join(each.name for each in letter.attachments) or "none"
    quoted = f"From: {mail.sender}\nSubject: {mail.subject}\nAttachments: {files}\n\n{letter.body}"
    return Message(
        f"{name}:{key}",
        Address(channel, "group", name, key[:12]),
        Person(f"rule:{name}", name),
        rule.prompt,
        mail.received_at.timestamp(),
        heading(say, mail),
        addressed=True,
        quote=Quote(Person(mail.sender.address), quoted),
        patient=True,
        chat_title=name,
        assignment=_FOR_A_RULE,
    )
