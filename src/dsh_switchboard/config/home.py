"""The folder that holds all of one Switchboard's state."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from dsh_switchboard.model.problem import SetupError

LEAST_ROOM = 1 << 20


@dataclass(frozen=True, slots=True)
class Home:
    path: Path

    @classmethod
    def locate(cls) -> Home:
        chosen = os.environ.get("SWITCHBOARD_HOME")
        path = Path(chosen).expanduser() if chosen else platformdirs.user_data_path("switchboard", False)
        return cls(path.resolve())

    def create(self) -> None:
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            self.path.chmod(0o700)
        except OSError as error:
            raise SetupError(f"{self.path} cannot be used: {error.strerror}. Set SWITCHBOARD_HOME.") from None

    def is_full(self) -> bool:
        return shutil.disk_usage(self.path).free < LEAST_ROOM

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def dotenv(self) -> Path:
        return self.path / ".env"

    @property
    def database(self) -> Path:
        return self.path / "switchboard.db"

    @property
    def harness(self) -> Path:
        return self.path / "harness"

    @property
    def soul(self) -> Path:
        return self.path / "soul.md"

    @property
    def personas(self) -> Path:
        return self.path / "personas"

    @property
    def prompts(self) -> Path:
        return self.path / "prompts"

    @property
    def log(self) -> Path:
        return self.path / "logs" / "switchboard.log"

    @property
    def lock(self) -> Path:
        return self.path / "gateway.lock"

    @property
    def contact(self) -> Path:
        """Where the running gateway listens, and its token."""
        return self.path / "gateway.json"

    @property
    def waiting(self) -> Path:
        """Why a gateway does not listen yet. Docker's health check reads it too."""
        return self.path / "gateway.waiting"

    def stamp(self) -> tuple[tuple[int, ...], ...]:
        """It changes when config.toml or .env does, or who may read them."""
        stamps = []
        for path in (self.config, self.dotenv):
            with suppress(OSError):
                stat = path.stat()
                stamps.append((stat.st_mtime_ns, stat.st_size, stat.st_mode, stat.st_uid))
        return tuple(stamps)


def write_private(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Replace a file in one step, readable by the user alone. A failure leaves nothing behind."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor, unfinished = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w", encoding=encoding, newline="") as file:
            file.write(text)
        Path(unfinished).replace(path)
    finally:
        Path(unfinished).unlink(missing_ok=True)
