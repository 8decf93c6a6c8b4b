"""`make bench`, or `make bench ONLY="race doors"` for some of its parts. Exits 1 if a target is missed."""

import asyncio
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench.console import console
from bench.controls import controls
from bench.crowds import crowds
from bench.doors import doors
from bench.race import kills, race
from bench.soak import soak
from bench.stalls import with_stalls
from bench.standby import standby
from dsh_switchboard.testing import ScriptedModel
from tests.support.gateway import stage
from tests.support.telegram import Telegram

PARTS = {
    "race": race,
    "kills": kills,
    "controls": controls,
    "doors": partial(with_stalls, measure=doors),
    "crowds": partial(with_stalls, measure=crowds),
    "console": console,
    "standby": standby,
    "soak": soak,
}


async def main(names):
    if unknown := set(names) - set(PARTS):
        sys.exit(f"There is no part {unknown.pop()}. There are: {', '.join(PARTS)}.")
    are_met = True
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            print(f"\n| `{name}` | Result | Target |\n|---|---|---|")
            (folder := Path(scratch, name)).mkdir()
            model, telegram = ScriptedModel(record=False), Telegram(validate=False)
            async with stage(folder, model=model, telegram=telegram) as gateway:
                del gateway.env["SSL_CERT_FILE"]  # users pay for loading it, and so does nanobot
                async for row in PARTS[name](gateway):
                    print(row, flush=True)
                    are_met &= row.is_met
    return are_met


sys.exit(0 if asyncio.run(main(sys.argv[1:] or list(PARTS))) else 1)
