"""Named folders, and which of them a text is about."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_switchboard.config.load import Config
from dsh_switchboard.core.modes import AGENT
from dsh_switchboard.harness.hosts import Hosts
from dsh_switchboard.harness.rpc import HarnessAway, HarnessRefused


@dataclass(frozen=True, slots=True)
class Workspace:
    title: str
    path: str

    @property
    def names(self) -> set[str]:
        names = {self.title, self.path}
        with suppress(ValueError):
            names.add(f"~/{Path(self.path).relative_to(Path.home())}")
        return set(filter(None, map(_squeezed, names)))


def mentioned(workspaces: Sequence[Workspace], task: str) -> list[Workspace]:
    """Those whose title or path is the longest to occur in the task: one, or none, or a tie."""
    text = _squeezed(task)
    lengths = {
        each: max((len(name) for name in each.names if name in text), default=0) for each in workspaces
    }
    longest = max(lengths.values(), default=0)
    return _distinct([each for each, length in lengths.items() if length == longest > 0])


def named(workspaces: Sequence[Workspace], name: str) -> list[Workspace]:
    return _distinct(
        [each for each in workspaces if {_squeezed(name), _squeezed(name).rstrip("/")} & each.names]
    )


class Workspaces:
    """Those in config.toml, and the Harness's own as last seen."""

    def __init__(self, config: Config, hosts: Hosts) -> None:
        self._config, self._hosts = config, hosts
        self._theirs: list[Workspace] = []

    async def all(self) -> list[Workspace]:
        with suppress(HarnessAway, HarnessRefused):
            self._theirs = [
                Workspace(title, path)
                for title, path in await self._hosts.any_serving(AGENT.name).holdings.workspaces()
            ]
        ours = [Workspace(title, str(path)) for title, path in self._config.settings.workspaces.items()]
        return list(dict.fromkeys([*ours, *self._theirs]))


def _distinct(workspaces: Sequence[Workspace]) -> list[Workspace]:
    """Two titles for one folder are no tie."""
    return list({each.path: each for each in reversed(workspaces)}.values())[::-1]


def _squeezed(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().replace("\\", "/").split())
