"""Run the gateway in the background, under the system's own service manager."""

from __future__ import annotations

import sys

from dsh_switchboard.config.home import Home
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.upkeep.service.launchd import Launchd
from dsh_switchboard.upkeep.service.manager import Manager
from dsh_switchboard.upkeep.service.systemd import Systemd
from dsh_switchboard.upkeep.service.task_scheduler import TaskScheduler

MANAGERS: dict[str, type[Manager]] = {"linux": Systemd, "darwin": Launchd, "win32": TaskScheduler}


def manager_of(home: Home) -> Manager:
    if sys.platform not in MANAGERS:
        raise SetupError(f"There is no service for {sys.platform}. Have your system start `switchboard run`.")
    return MANAGERS[sys.platform](home)
