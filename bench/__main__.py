"""Switchboard beside the Harness driven directly: `make bench`.

Both sides run the same Harness build, patch and instant scripted model, and take turns, so that noise falls
on both. Exits 1 if a target is missed.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from bench import measures
from bench.channels import other_channels
from bench.console import console
from bench.direct import direct_harness
from dsh_switchboard.testing import ScriptedModel
from tests.support.gateway import stage
from tests.support.telegram import Telegram


async def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "gateway")
        folder.mkdir()
        model = ScriptedModel(record=False)
        async with stage(folder, model=model, telegram=Telegram(validate=False)) as gateway:
            rows = [row async for row in measures.start_up(gateway)]
            async with direct_harness(Path(scratch, "direct"), gateway) as direct:
                for measure in (measures.warm_turns, measures.many_chats):
                    rows += [row async for row in measure(gateway, direct)]
            for measure in (measures.controls, measures.large_inputs, other_channels, console):
                rows += [row async for row in measure(gateway)]
    print("| Measure | Result | Target |\n|---|---|---|")
    for row in rows:
        print(row)
    return all(row.is_met for row in rows)


sys.exit(0 if asyncio.run(main()) else 1)
