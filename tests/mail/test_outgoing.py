"""What the core's parts come to as a mail."""

from unittest.mock import AsyncMock, Mock

import pytest

from dsh_switchboard.mail.outgoing import Replier
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.text.secrets import Secrets

ANN = Address("inbox", "private", "ann@out.example")


@pytest.fixture
def mailbox():
    return AsyncMock()


@pytest.fixture
def replier(mailbox, tmp_path):
    account = Mock(mailbox=mailbox)
    account.name = "inbox"
    services = Mock(**{"config.home.path": tmp_path, "config.secrets": Secrets()})
    return Replier(account, services, Mock())


async def test_a_mail_of_files_alone_has_its_subject_for_a_text(replier, mailbox):
    await replier.send(ANN, Part("", key="key", file_name="report.pdf"), b"%PDF")
    (draft,) = mailbox.send.call_args.args
    assert (draft.subject, draft.text, draft.html) == ("report.pdf", "report.pdf", "")


async def test_an_empty_mail_is_neither_sent_nor_in_doubt(replier, mailbox):
    part = Part("", key="key")
    await replier.send(ANN, part)
    assert await replier.find_sent(ANN, part, 0) is None
    assert not mailbox.method_calls
