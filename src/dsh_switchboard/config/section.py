"""What all tables of config.toml share."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _full_path(path: Path) -> Path:
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (the method raises for an unknown user)
    if not path.is_absolute():
        raise ValueError("write a full path, or one that starts with ~")
    return path


Folder = Annotated[Path, AfterValidator(_full_path)]
Ids = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True
    )
