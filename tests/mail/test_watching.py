"""What the watcher leaves on disk."""

from datetime import UTC, datetime
from functools import partial
from unittest.mock import AsyncMock, Mock

import pytest

from dsh_switchboard.i18n import Texts
from dsh_switchboard.mail.settings import MailSettings
from dsh_switchboard.mail.watching import Watcher
from dsh_switchboard.mailbox.letters import Party, Profile, Summary
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.store import chats
from dsh_switchboard.store.database import open_database

BILL = Summary("1", "inbox", Party("bank@out.example"), (), "invoice", "", datetime.now(UTC), False, False)


async def follow(position):
    if not position:
        yield BILL, {"uid": 1}


async def test_a_crash_after_a_rules_notice_does_not_repeat_it(tmp_path):
    settings = MailSettings(type="mail", rules={"bills": {"subject": "invoice"}})
    account = Mock(settings=settings, mailbox=Mock(follow=follow))
    account.name = "inbox"
    directory = Mock(owner_chat=Address("tg", "private", "1"), rules={"tg": Mock()})
    directory.role.return_value, directory.texts.return_value = Role.STRANGER, Texts("en")
    notices = []

    async with open_database(tmp_path / "switchboard.db") as database:

        async def post(_chat, notice, along=lambda _db: None):
            notices.append(notice)
            await database.run(along)

        services = Mock(directory=directory, delivery=Mock(post=post))
        host = AsyncMock(recall=partial(database.run, chats.state_of, "inbox"))
        host.remember.side_effect = [EOFError("the crash"), None]
        with pytest.raises(EOFError):
            await Watcher(account, services, Mock()).run(host, Profile("me@in.example"), Mock())
        await Watcher(account, services, Mock()).run(host, Profile("me@in.example"), Mock())
    assert len(notices) == 1
