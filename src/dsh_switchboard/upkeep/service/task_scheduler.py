"""Windows: a scheduled task that runs whether or not its user is logged on."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from xml.sax.saxutils import escape

import psutil

from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.upkeep.service.manager import KILL_AFTER, MARK, Manager, call
from dsh_switchboard.upkeep.service.runner import Runner, wait_until

# The scheduler restarts only a task that could not be launched. So this one is due every minute, which does
# nothing while it runs, and brings it back after a crash or a boot.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{mark}</Description></RegistrationInfo>
  <Triggers>
    <TimeTrigger>
      <Repetition><Interval>PT1M</Interval></Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Owner">
      <UserId>{user}</UserId>
      <LogonType>S4U</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Owner">
    <Exec>
      <Command>"{program}"</Command>
      <Arguments>{arguments}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


class TaskScheduler(Manager):
    encoding = "utf-16"

    @property
    def file(self) -> Path:
        return Runner(self.home).folder / "task.xml"

    def definition(self, environment: Mapping[str, str]) -> str:
        """A task has no environment of its own, so the variables are arguments."""
        program, *arguments = self.command
        for name in re.findall(r"%([^%]+)(?=%)", f"{program} {self.home.path}"):
            if name in os.environ:
                raise SetupError(f"Windows would read %{name}% in a path as a variable. Rename that folder.")
        arguments += ["--watch", *(f"--set={name}={value}" for name, value in environment.items())]
        return _TASK.format(
            mark=MARK,
            user=escape(psutil.Process().username()),
            program=escape(program),
            arguments=escape(subprocess.list2cmdline(arguments)),
        )

    def register(self) -> str:
        try:
            self._tell("/Create", "/XML", str(self.file), "/F")
        except SetupError as error:
            raise SetupError(f"{error}\nA task that outlasts a logout needs an elevated terminal.") from None
        return ""

    def unregister(self) -> None:
        self._tell("/Delete", "/F")

    def start(self) -> None:
        self._tell("/Change", "/ENABLE")
        self._tell("/Run")

    def stop(self) -> None:
        """/End kills at once, so the gateway is asked first."""
        self._tell("/Change", "/DISABLE")
        runner = Runner(self.home)
        runner.stop_request.touch()
        wait_until(lambda: not runner.is_running(), KILL_AFTER)
        with suppress(SetupError):  # it has ended
            self._tell("/End")

    def _tell(self, verb: str, *options: str) -> None:
        call("schtasks", verb, "/TN", self.name, *options)
