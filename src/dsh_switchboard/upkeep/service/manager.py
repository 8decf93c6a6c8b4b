"""What the three service managers have in common."""

from __future__ import annotations

import hashlib
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import platformdirs

from dsh_switchboard.config.home import Home, write_private
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.upkeep import STOP_WITHIN

KILL_AFTER = STOP_WITHIN + 5
RESTART_AFTER = 5
MARK = "Written by `switchboard service install`"


class Manager(ABC):
    encoding = "utf-8"

    def __init__(self, home: Home) -> None:
        self.home = home
        is_usual = home.path == platformdirs.user_data_path("switchboard", False).resolve()
        suffix = "" if is_usual else f"-{hashlib.sha256(bytes(home.path)).hexdigest()[:8]}"
        self.name = f"switchboard{suffix}"
        """Each home has a service of its own."""

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @abstractmethod
    def definition(self, environment: Mapping[str, str]) -> str: ...

    @abstractmethod
    def register(self) -> str:
        """Have the system take up the file. Returns what the user must still do, if anything."""

    @abstractmethod
    def unregister(self) -> None: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Also if it is not running."""

    @property
    def command(self) -> list[str]:
        """-P keeps the working folder, where an agent may write, off the module path."""
        return [sys.executable, "-P", "-m", "dsh_switchboard", "service", "run", str(self.home.path)]

    @property
    def is_installed(self) -> bool:
        if self.file.exists() and MARK not in self.file.read_bytes().decode(self.encoding, "replace"):
            raise SetupError(f"{self.file} is not Switchboard's own, and was left alone. Move it away first.")
        return self.file.exists()

    def install(self, environment: Mapping[str, str]) -> str:
        definition, is_new = self.definition(environment), not self.is_installed
        if not is_new:
            self.stop()
        write_private(self.file, definition, self.encoding)
        try:
            advice = self.register()
            self.start()
        except SetupError:
            if is_new:
                with suppress(SetupError):
                    self.unregister()
                self.file.unlink(missing_ok=True)
            raise
        return advice

    def uninstall(self) -> None:
        self.stop()
        self.unregister()
        self.file.unlink(missing_ok=True)


def call(*command: str) -> None:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=KILL_AFTER + 10, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"`{' '.join(command)}` could not be run: {error}") from None
    if done.returncode:
        raise SetupError(f"`{' '.join(command)}` failed: {(done.stderr or done.stdout).strip()}")
