"""The tools that change a mailbox. All that is sent is fixed first, then shown, then sent unchanged."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from dsh_switchboard.core.files import read_inside
from dsh_switchboard.mail import arguments
from dsh_switchboard.mail.errand import Errand
from dsh_switchboard.mail.markup import text_and_html
from dsh_switchboard.mail.views import Json, outside
from dsh_switchboard.mailbox.composing import forwarded_text, thread_after
from dsh_switchboard.mailbox.html import text_of
from dsh_switchboard.mailbox.letters import Draft, Summary, bare_subject, is_address
from dsh_switchboard.model.channel import ChannelError, OutcomeUnknown, Refused, TooLarge
from dsh_switchboard.model.outbound import File
from dsh_switchboard.model.step import Denied
from dsh_switchboard.text.inert import well_formed

_MOST_RECIPIENTS = 100


async def send(errand: Errand, asked: arguments.Send) -> Json:
    return await _post(errand, asked, Draft(tuple(asked.to), asked.subject, ""))


async def reply(errand: Errand, asked: arguments.Reply) -> Json:
    letter, profile = await errand.mailbox.read(asked.id), await errand.mailbox.profile()
    mail = letter.summary
    to = tuple(party.address for party in letter.reply_to or (mail.sender,))
    others = (party.address for party in (*mail.to, *letter.cc) if asked.reply_all)
    cc = tuple(address for address in others if address not in to and not profile.owns(address))
    if not all(map(is_address, (*to, *cc))):
        raise Denied("this mail names an address that cannot be written to; use mail_send")
    references = thread_after(mail.references, mail.message_id)
    draft = Draft(to, f"Re: {bare_subject(mail.subject)}", "", cc=cc, references=references)
    return await _post(errand, asked, draft)


async def forward(errand: Errand, asked: arguments.Forward) -> Json:
    letter = await errand.mailbox.read(asked.id)
    if letter.is_partial or len(letter.body) > arguments.LONGEST_BODY:
        raise Denied("this mail is too large or too damaged to be shown whole, so it cannot be forwarded")
    original = letter if asked.include_attachments else replace(letter, attachments=())
    subject = f"Fwd: {bare_subject(letter.summary.subject)}"
    return await _post(errand, asked, Draft(tuple(asked.to), subject, "", forwarded=original))


async def trash(errand: Errand, asked: arguments.Trash) -> Json:
    mail = (await errand.mailbox.read(asked.id, peek=True)).summary
    if mail.folder == "trash":
        raise Refused("MAIL_REFUSED", "it is in the trash already")
    await errand.confirm(_named(errand, mail))
    await errand.mailbox.trash(asked.id)
    errand.account.changed()
    return {"status": "trashed", "id": asked.id}


async def delete(errand: Errand, asked: arguments.Delete) -> Json:
    if asked.id:
        await errand.confirm(_named(errand, (await errand.mailbox.read(asked.id, peek=True)).summary))
    else:
        await errand.confirm({"account": errand.account.name, "all": "every mail in the trash, for good"})
    await errand.mailbox.delete(asked.id)
    return {"status": "deleted", "id": asked.id}


async def _post(errand: Errand, asked: arguments.Writing, envelope: Draft) -> Json:
    secrets = errand.services.config.secrets
    body = secrets.mask(well_formed(asked.body))
    text, html = await asyncio.to_thread(_halves, errand, body, asked.body_format)
    draft = replace(
        envelope,
        subject=secrets.mask(envelope.subject),
        text=text,
        html=html,
        cc=tuple(dict.fromkeys((*envelope.cc, *asked.cc))),
        bcc=tuple(asked.bcc),
        files=await _files(errand, asked.attachments),
    ).filled()
    if len(draft.recipients) > _MOST_RECIPIENTS:
        raise Denied(f"a mail may have at most {_MOST_RECIPIENTS} recipients")
    shown = await _shown(errand, draft, body if html else draft.text)
    if doubt := errand.account.doubts.get(hash(draft)):
        draft = replace(draft, key=doubt[0])
        if await errand.mailbox.was_sent(draft, doubt[1]):
            return _sent(errand, draft)
        shown["warning"] = "an earlier attempt to send this may have arrived"
    await errand.confirm(shown)
    return await _attempt(errand, draft)


async def _attempt(errand: Errand, draft: Draft) -> Json:
    doubts, began = errand.account.doubts, time.time()
    earlier = doubts.get(hash(draft))
    doubts[hash(draft)] = earlier or (draft.key, began)  # it stays if this call is cancelled
    try:
        await errand.mailbox.send(draft)
    except OutcomeUnknown:
        with suppress(ChannelError):
            if await errand.mailbox.was_sent(draft, began):
                return _sent(errand, draft)
        raise
    except ChannelError:
        if not earlier:
            doubts.pop(hash(draft), None)
        raise
    return _sent(errand, draft)


def _sent(errand: Errand, draft: Draft) -> Json:
    errand.account.doubts.pop(hash(draft), None)
    return outside(
        status="sent", to=list(draft.to), cc=list(draft.cc), bcc=list(draft.bcc), subject=draft.subject
    )


def _halves(errand: Errand, body: str, body_format: str) -> tuple[str, str]:
    if body_format == "markdown":
        return text_and_html(body, errand.services.config.secrets)
    return (text_of(body), body) if body_format == "html" else (body, "")


async def _files(errand: Errand, paths: list[str]) -> tuple[File, ...]:
    if not paths:
        return ()
    errand.require_folder()
    profile = await errand.mailbox.profile()
    if len(paths) > profile.most_attachments:
        raise Denied(f"this mailbox takes at most {profile.most_attachments} attachments")
    files: list[File] = []
    most = min(profile.most_attached_bytes, errand.services.config.settings.files.largest_out)
    for path in paths:
        files.append(await read_inside(errand.services, errand.scene, path, most))
        if sum(len(file.content) for file in files) > most:
            raise TooLarge(f"together they are over {most / 2**20:.3g} MiB")
    return tuple(files)


async def _shown(errand: Errand, draft: Draft, body: str) -> dict[str, str]:
    carried = draft.forwarded.attachments if draft.forwarded else ()
    sizes = [*((f.name, len(f.content)) for f in draft.files), *((e.name, e.size) for e in carried)]
    return {
        "from": (await errand.mailbox.profile()).address,
        **{name: ", ".join(getattr(draft, name)) for name in ("to", "cc", "bcc")},
        "subject": draft.subject,
        "body": body,
        "forwarded": forwarded_text(draft.forwarded) if draft.forwarded else "",
        "attachments": _listed(sizes),
    }


def _listed(sizes: Iterable[tuple[str, int]]) -> str:
    return "\n".join(f"{name} ({size:,} bytes)" for name, size in sizes)


def _named(errand: Errand, mail: Summary) -> dict[str, str]:
    return {
        "account": errand.account.name,
        "from": str(mail.sender),
        "subject": mail.subject,
        "received": f"{mail.received_at:%Y-%m-%d %H:%M %Z}",
    }
