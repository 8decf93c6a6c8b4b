"""QQ, through a client that speaks OneBot v11."""

from dsh_switchboard.channels.onebot.channel import OneBotChannel, check
from dsh_switchboard.channels.onebot.settings import OneBotSettings
from dsh_switchboard.model.channel import ChannelType

ONEBOT = ChannelType(
    title="QQ",
    settings=OneBotSettings,
    setup_steps=(
        "Log a spare QQ account in to SnowLuma, NapCat, LLBot or Lagrange. In its network settings, add a\n"
        "WebSocket server, and copy that server's port and token (the HTTP server's are different).\n"
        "Or have it dial in: add a WebSocket client for ws://127.0.0.1:6199/onebot/v11/ws, with a token."
    ),
    create=OneBotChannel,
    check=check,
)
