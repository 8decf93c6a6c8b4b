"""WeCom's AI Bot, through the long connection."""

from dsh_switchboard.channels.wecom.channel import WeComChannel, check
from dsh_switchboard.channels.wecom.settings import WeComSettings
from dsh_switchboard.model.channel import ChannelType

WECOM = ChannelType(
    title="WeCom",
    settings=WeComSettings,
    setup_steps=(
        "In WeCom, open Workbench > AI Bot (工作台 > 智能机器人) and create a bot in API mode (API 模式).\n"
        "Choose the long connection (长连接), save, and copy the Bot ID and the Secret.\n"
        "A bot takes one connection: stop any other program that uses it."
    ),
    create=WeComChannel,
    check=check,
)
