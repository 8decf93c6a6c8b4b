"""From the parts that the core sends to one well-formed mail."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.services import Services
from dsh_switchboard.mail.account import Account
from dsh_switchboard.mail.held import Held
from dsh_switchboard.mail.markup import screened, text_and_html
from dsh_switchboard.mail.threads import Thread, key_in
from dsh_switchboard.mailbox.letters import Draft, is_address
from dsh_switchboard.model.channel import OutcomeUnknown, Refused
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Outgoing, Part
from dsh_switchboard.text.inert import one_line

MOST_BYTES = 20 << 20
_FORGOTTEN_AFTER = 60.0
_RELEASE = "held"  # the code of a part that only sets off what is held
_ABOUT_FILES = ("FILE_", "DOWNLOAD_", "VOICE_")


def is_worth_mailing(address: Address, part: Part) -> bool:
    """Progress, and news of an outage, would be stale by the time that they were read."""
    if part.purpose == "ask":
        return not address.topic  # only `owner_chat` has none; a thread's asks wait in the console
    if part.purpose == "remark":
        return not part.code or part.code.startswith(_ABOUT_FILES)
    return part.purpose in ("answer", "error", "notice")


class Replier:
    def __init__(self, account: Account, services: Services, conversations: Conversations) -> None:
        self._account, self._services, self._conversations = account, services, conversations
        self._held = Held(services.config.home.path / "mail" / account.name, MOST_BYTES)

    async def send(self, address: Address, part: Part, content: bytes | None = None) -> str:
        if not (is_worth_mailing(address, part) and is_address(address.id)):
            return ""
        if content is not None or not _ends_a_mail(part):
            await asyncio.to_thread(self._held.add, address, part, content)
        if not _ends_a_mail(part):
            return ""
        draft = await asyncio.to_thread(self._draft, address, part)
        try:
            if draft:
                await self._account.mailbox.send(draft)
        except Refused:
            await asyncio.to_thread(self._held.clear, address)
            raise
        await asyncio.to_thread(self._held.clear, address)
        return draft.key if draft else ""

    async def find_sent(self, address: Address, part: Part, since: float) -> str | None:
        if not (is_worth_mailing(address, part) and is_address(address.id) and _ends_a_mail(part)):
            return None
        if (draft := await asyncio.to_thread(self._draft, address, part)) is None:
            return None
        if not await self._account.mailbox.was_sent(draft, since):
            raise OutcomeUnknown("MAIL_UNCERTAIN")
        await asyncio.to_thread(self._held.clear, address)
        return draft.key

    async def release_forgotten(self) -> None:
        """A scheduled turn may send a file and then say nothing."""
        while True:
            await asyncio.sleep(_FORGOTTEN_AFTER)
            busy = {each.address for each in self._conversations if each.backlog}
            if self._services.delivery.is_done_with(self._account.name):
                with suppress(FileNotFoundError):  # it was sent meanwhile
                    waiting = await asyncio.to_thread(
                        self._held.untouched_since, time.time() - _FORGOTTEN_AFTER
                    )
                    for address in set(waiting) - busy:
                        await self._services.delivery.post(address, Outgoing("…", code=_RELEASE))

    def _draft(self, address: Address, last: Part) -> Draft | None:
        """None if there is nothing to send."""
        held, files = self._held.read(address)
        parts = [*(part for part in held if part.key != last.key), last]
        markdown = "\n\n".join(part.text for part in parts if part.text and part.code != _RELEASE)
        if any(part.purpose == "answer" for part in parts):  # what we tell an owner is not screened
            markdown = screened(markdown, self._services.delivery.screen(address))
        text, html = text_and_html(markdown, self._services.config.secrets)
        if not (text or files):
            return None
        ref = next((part.reply_to for part in reversed(parts) if part.reply_to), "")
        opening = text.lstrip("↻ \n").partition("\n")[0] or ", ".join(file.name for file in files)
        thread = Thread.from_ref(ref) if ref else Thread(one_line(opening, 70), ())
        return Draft(
            (address.id,),
            thread.subject,
            text,
            html,
            files=tuple(files),
            references=thread.references,
            is_automatic=True,
            key=key_in(address.topic, last.key),
        ).filled()


def _ends_a_mail(part: Part) -> bool:
    return part.is_last_word or (part.purpose == "ask" and not part.more_follows)
