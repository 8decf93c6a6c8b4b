"""GET /metrics, for Prometheus. No label names a person or a chat."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from aiohttp import web

from dsh_switchboard.console.visit import Visit
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.channel import ChannelState
from dsh_switchboard.model.turn import Turn
from dsh_switchboard.store import ledger, outbox

if TYPE_CHECKING:
    from prometheus_client import Metric

_Samples = dict[tuple[str, ...], float]


class Metrics:
    def __init__(self, services: Services, conversations: Conversations) -> None:
        self._services, self._conversations = services, conversations
        self._turns: Counter[tuple[str, ...]] = Counter()
        self._seconds: _Samples = {}

    def turn_ended(self, scene: Scene, turn: Turn) -> None:
        labels = (scene.address.channel, str(turn.ending))
        self._turns[labels] += 1
        self._seconds[labels] = self._seconds.get(labels, 0) + turn.ended_at - turn.started_at

    async def show(self, _visit: Visit) -> web.Response:
        from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

        database = self._services.database
        spent = await database.run(ledger.sums, ledger.Span(0, "0"), "model")
        families = list(self._families(spent, *await database.run(outbox.count)))
        registry: Any = SimpleNamespace(collect=lambda: families)
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    def _families(self, spent: dict[str, ledger.Figures], unsent: int, given_up: int) -> Iterator[Metric]:
        from prometheus_client.core import CounterMetricFamily as Total
        from prometheus_client.core import GaugeMetricFamily as Gauge

        services, currency = self._services, self._services.config.settings.budget.currency
        online: _Samples = {(c.name,): c.state is ChannelState.ONLINE for c in services.channels}
        tokens: _Samples = {
            (model, kind): getattr(figures, kind)
            for model, figures in spent.items()
            for kind in ("cached", "uncached", "output")
        }
        cost: _Samples = {(model, currency): figures.cost(currency) for model, figures in spent.items()}
        table: list[tuple[type[Gauge | Total], str, str, str, _Samples]] = [
            (Gauge, "harness_up", "1 while a Harness is ready", "", {(): services.hosts.is_ready}),
            (
                Gauge,
                "host_up",
                "The same for each",
                "host",
                {(h.name,): h.ready.is_set() for h in services.hosts},
            ),
            (Gauge, "channel_up", "1 while a channel is online", "channel", online),
            (
                Gauge,
                "pending",
                "Unanswered messages",
                "",
                {(): sum(len(c.backlog) for c in self._conversations)},
            ),
            (Gauge, "asks", "Open approvals and questions", "", {(): len(services.asks.undecided)}),
            (Gauge, "outbox", "Unsent messages", "state", {("waiting",): unsent, ("failed",): given_up}),
            (Total, "turns", "Turns since the start", "channel ending", dict(self._turns)),
            (Total, "turn_seconds", "Time in turns since the start", "channel ending", self._seconds),
            (Total, "tokens", "Tokens in the ledger", "model kind", tokens),
            (Total, "cost", "Cost in the ledger", "model currency", cost),
        ]
        for kind, name, meaning, labels, samples in table:
            family = kind(f"switchboard_{name}", meaning, labels=labels.split())
            for values, figure in samples.items():
                family.add_metric(values, figure)
            yield family
