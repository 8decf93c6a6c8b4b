import asyncio

from dsh_switchboard.mailbox.turnstile import Turnstile
from dsh_switchboard.model.channel import RateLimited


async def test_calls_take_turns_and_one_too_many_is_refused():
    turnstile, steps = Turnstile(2, retry_after=5), []

    async def call(name):
        async with turnstile.turn():
            steps.append(name)
            await asyncio.sleep(0)
            steps.append(name)

    *_, refusal = await asyncio.gather(*map(call, "abc"), return_exceptions=True)
    await call("d")
    assert isinstance(refusal, RateLimited) and "".join(steps) == "aabbdd"
