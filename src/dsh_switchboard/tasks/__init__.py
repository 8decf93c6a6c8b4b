"""Tasks: each a conversation of its own in a named workspace, from the HTTP API or from a chat."""

from dsh_switchboard.model.channel import ChannelType
from dsh_switchboard.tasks.channel import TaskChannel, check
from dsh_switchboard.tasks.settings import TaskSettings

HTTP = ChannelType(
    title="Task API (HTTP)",
    settings=TaskSettings,
    setup_steps=(
        "Programs on this machine will be able to give the agent tasks. Its token is made at the first\n"
        "start, in a .token file beside config.toml. Whoever holds it has a shell here."
    ),
    create=TaskChannel,
    check=check,
)
