from dsh_switchboard.testing.contract import ChannelContract
from tests.support.telegram import TelegramPlatform


class TestTelegram(ChannelContract):
    make_platform = TelegramPlatform
