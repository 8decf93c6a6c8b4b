"""Feishu and Lark, through a custom app's long connection."""

from dsh_switchboard.channels.feishu.channel import FeishuChannel, check
from dsh_switchboard.channels.feishu.settings import FeishuSettings
from dsh_switchboard.model.channel import ChannelType

FEISHU = ChannelType(
    title="Feishu / Lark",
    settings=FeishuSettings,
    setup_steps=(
        "At https://open.feishu.cn/app (Lark: https://open.larksuite.com/app), create a custom app, add the\n"
        "Bot feature, grant the scopes listed in docs/feishu.md and publish a version. Copy the App ID and\n"
        "App Secret. Later, with Switchboard running, choose the long connection under Events & Callbacks,\n"
        "add the event im.message.receive_v1 and the callback card.action.trigger, and publish again."
    ),
    create=FeishuChannel,
    check=check,
)
