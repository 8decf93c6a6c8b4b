"""Telegram, through the Bot API."""

from dsh_switchboard.channels.telegram.channel import TelegramChannel, check
from dsh_switchboard.channels.telegram.diagnosis import diagnose
from dsh_switchboard.channels.telegram.settings import TelegramSettings
from dsh_switchboard.model.channel import ChannelType

TELEGRAM = ChannelType(
    title="Telegram",
    settings=TelegramSettings,
    setup_steps=(
        "In Telegram, send /newbot to @BotFather and copy the token that it gives you.\n"
        "If the bot will be in groups, also send /setprivacy and choose Disable."
    ),
    create=TelegramChannel,
    check=check,
    diagnose=diagnose,
)
