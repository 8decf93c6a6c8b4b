"""Checks on each channel. What is particular to a platform is its type's `diagnose`."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator

from dsh_switchboard.channels import channel_type
from dsh_switchboard.doctor.exam import Exam
from dsh_switchboard.model.channel import ChannelState
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.finding import Finding
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.text.inert import Markdown

_PATIENCE = 40.0


async def each_channel(exam: Exam) -> AsyncIterator[Finding]:
    for findings in await asyncio.gather(*(_channel(exam, name) for name in exam.config.settings.channels)):
        for finding in findings:
            yield finding


async def _channel(exam: Exam, name: str) -> list[Finding]:
    config, say = exam.config, exam.say
    settings = config.settings.channels[name]
    kind, proxy = channel_type(settings.type), config.proxy_for(settings)

    def line(state: Markdown, problem: Problem | None = None, is_advice: bool = False) -> Finding:
        return Finding(say("status.channel", name=name, state=state), problem, is_advice)

    if missing := config.missing.get(name):
        return [line(say("state.dormant"), Problem("CHANNEL_NO_CREDENTIAL", missing))]
    live = exam.vitals.channels
    state, problem = (live or {}).get(name, (ChannelState.OFF, None))
    if problem:
        return [line(say(f"state.{state}"), problem)]
    named = map(Address.parse, filter(None, [*config.settings.chats, config.settings.owner_chat]))
    try:
        async with asyncio.timeout(_PATIENCE):
            if state is ChannelState.OFF:
                # A gateway that does not know this name may have the same bot under another.
                bot = await kind.check(settings, proxy, live is not None and name not in live)
                first = line(say("doctor.reached", bot=bot.name))
            else:
                first = line(say(f"state.{state}"))
            more = await kind.diagnose(settings, proxy, [chat for chat in named if chat.channel == name], say)
    except ProblemError as error:
        return [line(say("doctor.not_reached"), error.problem)]
    except TimeoutError:
        return [line(say("doctor.not_reached"), Problem("CHANNEL_NETWORK", "it did not answer"))]
    return [first, *(line(Markdown(each.summary), each.problem, each.is_advice) for each in more)]
