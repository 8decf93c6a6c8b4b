"""Linux: a unit of the user's own systemd."""

from __future__ import annotations

import getpass
import json
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.upkeep.service.manager import KILL_AFTER, MARK, RESTART_AFTER, Manager, call

_UNIT = """\
# {mark}. Put changes in a drop-in: systemctl --user edit {name}
[Unit]
Description=Switchboard
StartLimitIntervalSec=0

[Service]
# Through env, because systemd refuses a program whose path has a quote in it.
ExecStart=/usr/bin/env {command}
{environment}
Restart=always
RestartSec={restart_after}
# The gateway alone is asked to stop, so that its Harness can finish a turn.
KillMode=mixed
TimeoutStopSec={kill_after}

[Install]
WantedBy=default.target
"""


class Systemd(Manager):
    @property
    def file(self) -> Path:
        return platformdirs.user_config_path() / "systemd" / "user" / f"{self.name}.service"

    def definition(self, environment: Mapping[str, str]) -> str:
        return _UNIT.format(
            mark=MARK,
            name=self.name,
            command=" ".join(_quoted(word).replace("$", "$$") for word in self.command),
            environment="\n".join(f"Environment={_quoted(f'{k}={v}')}" for k, v in environment.items()),
            restart_after=RESTART_AFTER,
            kill_after=KILL_AFTER,
        )

    def register(self) -> str:
        call("systemctl", "--user", "daemon-reload")
        self._tell("enable")
        try:
            call("loginctl", "--no-ask-password", "enable-linger")
        except SetupError:
            return f"It will stop at logout, until you run: sudo loginctl enable-linger {getpass.getuser()}"
        return ""

    def unregister(self) -> None:
        self._tell("disable")
        self.file.unlink()
        call("systemctl", "--user", "daemon-reload")

    def start(self) -> None:
        self._tell("start")

    def stop(self) -> None:
        self._tell("stop")

    def _tell(self, verb: str) -> None:
        call("systemctl", "--user", verb, self.file.name)


def _quoted(word: str) -> str:
    return json.dumps(word, ensure_ascii=False).replace("%", "%%")  # systemd reads JSON's escapes
