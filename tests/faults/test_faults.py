"""Every promise holds while everything goes wrong. `make faults` tries more seeds."""

import os

import pytest

from tests.faults.plan import plan
from tests.faults.promises import breaches, tally
from tests.faults.storm import Storm

FIRST, COUNT = int(os.environ.get("FAULT_SEED", "1")), int(os.environ.get("FAULT_SEEDS", "1"))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
async def test_every_promise_outlasts_a_storm(tmp_path, seed):
    steps = plan(seed)
    print(f"Again: make faults SEED={seed} SEEDS=1", *steps, sep="\n")  # noqa: T201 - shown on failure
    async with Storm(tmp_path, steps).running() as storm:
        await storm.blow()
        print("Tally:", tally(storm))  # noqa: T201
        assert not (found := breaches(storm)), "\n".join(found)
