"""How long the gateway's event loop was ever kept from running."""

from bench.table import Row

# It runs in the gateway, from the moment that it is ready.
_WATCH = """
import asyncio, os, time
forever = asyncio.BaseEventLoop.run_forever

def tick(loop, due):
    if (late := time.monotonic() - due) > 0.01:
        with open(os.path.join(os.environ["PYTHONPATH"], "stalls"), "a") as file:
            print(late, file=file)
    loop.call_later(0.002, tick, loop, time.monotonic() + 0.002)

def run_forever(loop):
    loop.call_soon(tick, loop, time.monotonic())
    forever(loop)

asyncio.BaseEventLoop.run_forever = run_forever
"""


async def with_stalls(gateway, measure):
    """`measure` starts the gateway, and yields None once it has."""
    file, stalls = gateway.folder / "stalls", {}
    gateway.customise(_WATCH)
    async for row in measure(gateway):
        if row:
            stalls[row.name] = 1000 * max(map(float, file.read_text().split()), default=0.01)
            yield row
        file.write_text("")
    worst = max(stalls, key=stalls.get)
    yield Row(f"The event loop's longest stall in these ({worst})", stalls[worst], "ms", 100)
