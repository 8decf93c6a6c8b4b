"""macOS: a launchd agent in the user's background domain, which outlasts a login."""

from __future__ import annotations

import plistlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.upkeep.service.manager import KILL_AFTER, MARK, RESTART_AFTER, Manager, call
from dsh_switchboard.upkeep.service.runner import wait_until


class Launchd(Manager):
    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"

    def definition(self, environment: Mapping[str, str]) -> str:
        job = {
            "Label": self._label,
            "ProgramArguments": self.command,
            "EnvironmentVariables": dict(environment),
            "LimitLoadToSessionType": "Background",
            "ProcessType": "Interactive",  # or the system throttles it
            "RunAtLoad": True,
            "KeepAlive": True,
            "ThrottleInterval": RESTART_AFTER,
            "ExitTimeOut": KILL_AFTER,
        }
        return f"{plistlib.dumps(job).decode()}<!-- {MARK} -->\n"

    def register(self) -> str:
        call("launchctl", "enable", self._target)
        return ""

    def unregister(self) -> None:
        """Without its file, nothing loads it."""

    def start(self) -> None:
        if not self._is_loaded():
            call("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        with suppress(SetupError):  # it fails both when the job is not loaded and while it is still ending
            call("launchctl", "bootout", self._target)
        if not wait_until(lambda: not self._is_loaded(), KILL_AFTER + 1):
            raise SetupError(f"launchd still has {self._target}. See: launchctl print {self._target}")

    def _is_loaded(self) -> bool:
        with suppress(SetupError):
            call("launchctl", "print", self._target)
            return True
        return False

    @property
    def _label(self) -> str:
        return f"local.{self.name}"

    @property
    def _domain(self) -> str:
        return f"user/{Path.home().stat().st_uid}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{self._label}"
