"""What the contract suite needs from a platform's stand-in, and a running gateway on one."""

from __future__ import annotations

import itertools
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from dsh_switchboard.testing.model import ScriptedModel
from dsh_switchboard.testing.rig import Rig
from dsh_switchboard.testing.waiting import until

_OWNERS, _MEMBERS, _GROUPS = range(100, 160), range(200, 260), range(300, 330)


@dataclass(frozen=True, slots=True)
class Place:
    """A person, in a group or else in private."""

    user: str
    group: str = ""


@dataclass(frozen=True, slots=True)
class Upload:
    kind: Literal["image", "file"]
    name: str
    content: bytes


@dataclass(slots=True)
class Shown:
    """A message of the bot's, as a person sees it now."""

    text: str = ""
    buttons: Mapping[str, Any] = field(default_factory=dict)
    """By label, whatever `press` needs."""
    file: Upload | None = None
    is_live: bool = False
    """The app shows it as still being written."""


class Platform(Protocol):
    """A strict stand-in on loopback, with one bot."""

    has_buttons: bool
    violations: list[str]
    """What the real platform would have refused, or misread, through the bot's fault."""
    downloads: int

    def running(self) -> AbstractAsyncContextManager[object]: ...

    def settings(self, *, wrong_secret: bool = False) -> dict[str, Any]:
        """The channel's table in config.toml."""

    def user_id(self, number: int) -> str: ...

    def group_id(self, number: int) -> str: ...

    async def say(
        self, place: Place, text: str, *, mention: bool = False, quote: str = "", upload: Upload | None = None
    ) -> None:
        """Waits for the bot's link. `quote` is what someone said before. An upload may come with no text."""

    async def redeliver(self) -> None:
        """Deliver the last message once more."""

    def shown(self, place: Place) -> Sequence[Shown]:
        """Oldest first."""

    async def press(self, place: Place, message: Shown, label: str) -> None: ...

    async def cut(self) -> None:
        """Drop every connection of the bot's."""

    def lose_next_receipt(self) -> None:
        """The next message that is sent arrives, but the bot is not told so."""


class Talk:
    """One person's view of one chat."""

    def __init__(self, platform: Platform, place: Place) -> None:
        self.platform, self.place = platform, place
        self._read = 0

    @property
    def shown(self) -> Sequence[Shown]:
        return self.platform.shown(self.place)

    @property
    def texts(self) -> list[str]:
        return [message.text for message in self.shown]

    async def say(self, text: str, **options: Any) -> None:
        self._read = len(self.shown)
        await self.platform.say(self.place, text, **options)

    async def expect(self, fragment: str) -> Shown:
        """The first message since this person last spoke that holds `fragment`."""

        def find() -> Shown | None:
            return next((message for message in self.shown[self._read :] if fragment in message.text), None)

        return await until(find, lambda: f"{fragment!r} in {self.place}, which shows {self.texts}")

    async def ask(self, text: str, fragment: str = "", **options: Any) -> Shown:
        """Say something and wait for the reply, by default the scripted model's echo."""
        await self.say(text, **options)
        return await self.expect(fragment or f"echo: {text}")

    async def press(self, fragment: str) -> None:
        """The newest button since this person last spoke whose label holds `fragment`."""

        def find() -> tuple[Shown, str] | None:
            offered = (
                (shown, label) for shown in reversed(self.shown[self._read :]) for label in shown.buttons
            )
            return next((button for button in offered if fragment in button[1]), None)

        await self.platform.press(
            self.place, *await until(find, lambda: f"a button {fragment!r} in {self.shown}")
        )

    async def files(self, count: int) -> list[Upload]:
        def received() -> list[Upload] | None:
            files = [message.file for message in self.shown if message.file]
            return files if len(files) >= count else None

        return await until(received, lambda: f"{count} files in {self.place}, which shows {self.texts}")


class Stage(Rig):
    """A gateway with a channel named `under-test`, and fresh people and groups for each test."""

    def __init__(self, folder: Path, model: ScriptedModel, platform: Platform) -> None:
        super().__init__(folder, model)
        self.platform = platform
        self.config["channels"] = {"under-test": channel_table(platform)}
        self._owners, self._members, self._groups = iter(_OWNERS[1:]), iter(_MEMBERS), iter(_GROUPS)
        self._strangers = itertools.count(900)

    def first_owner(self, platform: Platform | None = None) -> Talk:
        """Who gets the alerts."""
        platform = platform or self.platform
        return Talk(platform, Place(platform.user_id(_OWNERS[0])))

    def owner(self, group: str = "") -> Talk:
        return self._talk(next(self._owners), group)

    def member(self, group: str = "") -> Talk:
        return self._talk(next(self._members), group)

    def stranger(self, group: str = "") -> Talk:
        return self._talk(next(self._strangers), group)

    def group(self) -> str:
        """An admitted one."""
        return self.platform.group_id(next(self._groups))

    def _talk(self, number: int, group: str) -> Talk:
        return Talk(self.platform, Place(self.platform.user_id(number), group))


def channel_table(platform: Platform, *, wrong_secret: bool = False) -> dict[str, Any]:
    return platform.settings(wrong_secret=wrong_secret) | {
        "pacing": False,
        "owners": [platform.user_id(number) for number in _OWNERS],
        "allow_users": [platform.user_id(number) for number in _MEMBERS],
        "allow_groups": [platform.group_id(number) for number in _GROUPS],
    }


@asynccontextmanager
async def on_stage(folder: Path, platform: Platform) -> AsyncIterator[Stage]:
    """Configured but not started. By the end, the bot must have broken none of the platform's rules."""
    async with (
        ScriptedModel().running() as model,
        platform.running(),
        Stage(folder, model, platform).staged() as stage,
    ):
        yield stage
    assert platform.violations == []
