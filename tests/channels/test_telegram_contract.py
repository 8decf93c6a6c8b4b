import pytest

from dsh_switchboard.channels.telegram import TELEGRAM
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Manner, Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.contract import ChannelContract
from tests.support.telegram import TelegramPlatform


class TestTelegram(ChannelContract):
    make_platform = TelegramPlatform


@pytest.mark.parametrize(
    ("part", "kind"),
    [
        (Part("", file_name="hi.ogg", manner=Manner(is_voice=True)), "voice"),
        (Part("", file_name="sticker.gif", is_image=True, manner=Manner(is_casual=True)), "animation"),
        (Part("", file_name="chart.gif", is_image=True), "image"),
    ],
)
async def test_a_clip_is_played_and_a_sticker_moves(part, kind):
    async with TelegramPlatform().running() as telegram:
        channel = TELEGRAM.create("tg", TELEGRAM.settings.model_validate(telegram.settings()), Proxy())
        await channel.send_file(Address("tg", "private", "5"), part, b"content")
        await channel.close()
    assert [(each.file.kind, each.file.content) for each in telegram.sent] == [(kind, b"content")]
