"""What all tables of config.toml share."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict
from yarl import URL


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _full_path(path: Path) -> Path:
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (the method raises for an unknown user)
    if not path.is_absolute():
        raise ValueError("write a full path, or one that starts with ~")
    return path


def _command(value: Any) -> Any:
    if isinstance(value, str):
        return [word.strip('"') for word in shlex.split(value, posix=os.name != "nt")]
    return value


def _web_address(value: str) -> str:
    url = URL(value)
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("write a full address, starting with https:// or http://")
    return value.rstrip("/")


ModeName = Literal["agent", "chat", "social", "autonomous"]
WebAddress = Annotated[str, AfterValidator(_web_address)]
Command = Annotated[tuple[str, ...], BeforeValidator(_command)]
Folder = Annotated[Path, AfterValidator(_full_path)]
Ids = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True
    )
