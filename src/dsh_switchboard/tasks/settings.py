from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import Field, SecretStr

from dsh_switchboard.config.section import Folder, Ids
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.model.chat import Person
from dsh_switchboard.net.addresses import LOOPBACK

CALLER = Person("api", "the task API")
"""Whoever holds the token."""


class TaskSettings(ChannelSettings):
    host: str = LOOPBACK
    port: Annotated[int, Field(ge=1, le=65535, title="Port")] = 49990
    token: SecretStr = SecretStr("")
    token_file: Folder | None = None
    operators: Ids = (CALLER.id,)

    @property
    def bot(self) -> object:
        return self.port

    @classmethod
    def questions(cls, answers: Mapping[str, str]) -> Iterator[str]:
        yield "port"
