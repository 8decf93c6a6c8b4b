"""Commands that try a channel without the agent."""

from __future__ import annotations

from dsh_switchboard.core.seams import Command, Invocation, Refusal
from dsh_switchboard.media.pictures import sample_picture
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.outbound import File, Outgoing


async def ping(call: Invocation) -> str:
    return call.say("media.pong")


async def image_test(call: Invocation) -> Outgoing:
    return _send(call, File("switchboard-test.png", sample_picture()))


async def file_test(call: Invocation) -> Outgoing:
    return _send(call, File("switchboard-test.txt", f"{call.say('media.test_caption')}\n".encode()))


def _send(call: Invocation, file: File) -> Outgoing:
    if not call.do.services.delivery.capabilities(call.message.address).largest_file:
        raise Refusal("media.no_files")
    return Outgoing("", file=file)


COMMANDS = (
    Command("bot-ping", Role.MEMBER, ping, "about"),
    Command("bot-image-test", Role.MEMBER, image_test, "about"),
    Command("bot-file-test", Role.MEMBER, file_test, "about"),
)
