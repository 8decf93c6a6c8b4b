"""How long a standby takes to answer in place of the active gateway."""

import signal

from bench.table import WARM_UP, Answers, Row, timed, typical
from dsh_switchboard.testing.waiting import until
from tests.support import postgres
from tests.support.gateway import Gateway
from tests.support.own_harness import OwnHarness


async def standby(gateway):
    (folder := gateway.folder / "second").mkdir()
    with postgres.running() as server:
        async with (
            Gateway(folder, gateway.model, gateway.telegram).staged() as second,
            OwnHarness(gateway).running() as harness,
        ):
            shared = {"harnesses": {"far": await harness.as_remote()}, "database": server.new_database()}
            for each in (gateway, second):
                each.configure(**shared, standby=True, plugin_address=f"127.0.0.1:{each.free_port()}")
            await gateway.start()
            answers, chat, crowd = (
                Answers(gateway.telegram),
                gateway.member(),
                [gateway.member() for _ in range(20)],
            )
            warm = await typical(lambda number: answers.turn(chat, f"q{number}"), 40, WARM_UP)
            yield Row("Warm turn, `chat`, on PostgreSQL and an untrimmed Harness", warm, "ms")
            for name, active, other, how in (
                ("is killed", gateway, second, signal.SIGKILL),
                ("freezes", second, gateway, signal.SIGSTOP),
            ):
                await other.stand_by()
                sent = len(gateway.telegram.sent)
                for each in crowd * 5:
                    each.say("load")
                await until(lambda sent=sent: len(gateway.telegram.sent) > sent + 20)
                active.process.send_signal(how)
                took = await timed(answers.turn(chat, name))
                yield Row(f"The active gateway {name} under load, to a new answer", took / 1000, "s", 10)
                await active.stop(signal.SIGKILL)
                await other.settled()
            await gateway.stop()
