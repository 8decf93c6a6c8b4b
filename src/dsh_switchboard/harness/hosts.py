"""All the Harnesses of a gateway. A session stays on the one that it began on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from dsh_switchboard.config.hosts import eligible_hosts
from dsh_switchboard.config.load import Config
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.turn import Schedule


class Hosts:
    def __init__(self, config: Config) -> None:
        self._settings = config.hosts
        self._harnesses = {name: Harness(config, name) for name in config.hosts}
        self._chosen = dict.fromkeys(config.hosts, 0)

    def __iter__(self) -> Iterator[Harness]:
        return iter(self._harnesses.values())

    def __getitem__(self, name: str) -> Harness:
        if name not in self._harnesses:
            raise HarnessAway(f"there is no [harnesses.{name}] any more")
        return self._harnesses[name]

    def __contains__(self, name: str) -> bool:
        return name in self._harnesses

    def serving(self, mode: str, pinned: str | None = None) -> list[Harness]:
        return [self._harnesses[name] for name in eligible_hosts(self._settings, mode, pinned)]

    def any_serving(self, mode: str, pinned: str | None = None) -> Harness:
        """For what does not depend on a session: one that is ready, if any is."""
        serving = self.serving(mode, pinned)
        return next((each for each in serving if each.ready.is_set()), serving[0])

    def least_loaded(self, mode: str, pinned: str | None, load: Callable[[str], int]) -> Harness:
        """Given a choice, a new session waits for whichever comes up first. Equals take turns."""
        serving = self.serving(mode, pinned)
        candidates = serving if len(serving) == 1 else [each for each in serving if each.ready.is_set()]
        if not candidates:
            raise HarnessAway("none of its hosts is ready")
        chosen = min(candidates, key=lambda each: (load(each.name), self._chosen[each.name]))
        self._chosen[chosen.name] = 1 + max(self._chosen.values())
        return chosen

    @property
    def is_ready(self) -> bool:
        return any(each.ready.is_set() for each in self)

    async def schedules(self) -> list[tuple[Harness, Schedule]]:
        """Of those that answer. Raises HarnessAway if none can."""
        if not self.is_ready:
            raise HarnessAway("the link is down")
        found: list[tuple[Harness, Schedule]] = []
        for harness in self:
            with suppress(HarnessAway):
                found += [(harness, schedule) for schedule in await harness.holdings.schedules()]
        return found
