"""The folder that holds all of one Switchboard's state."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from dsh_switchboard.model.problem import SetupError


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


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by the user alone."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", newline="", dir=path.parent, delete=False
    ) as file:
        file.write(text)
    Path(file.name).replace(path)
