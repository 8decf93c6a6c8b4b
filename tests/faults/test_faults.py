"""Every promise holds while everything goes wrong. `make faults` tries more seeds."""

import os
from contextlib import suppress

import pytest

from dsh_switchboard.testing.waiting import until
from tests.faults.plan import ADMITTED, plan
from tests.faults.promises import breaches, queues_are_empty, tally
from tests.faults.storm import Storm

FIRST, COUNT = int(os.environ.get("FAULT_SEED", "1")), int(os.environ.get("FAULT_SEEDS", "1"))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
async def test_every_promise_outlasts_a_storm(tmp_path, seed):
    steps = plan(seed)
    print(f"Again: make faults SEED={seed} SEEDS=1", *steps, sep="\n")  # noqa: T201 - shown on failure
    async with Storm(tmp_path, steps).running() as storm:
        await storm.blow()
        with suppress(AssertionError):  # the promises say better what is missing
            for ask in storm.asks.values():
                await until(lambda ask=ask: ask.who not in ADMITTED or storm.is_stored(ask))
            await until(lambda: not any(queues_are_empty(storm)))
        print("Tally:", tally(storm))  # noqa: T201
        assert not (found := breaches(storm)), "\n".join(found)
