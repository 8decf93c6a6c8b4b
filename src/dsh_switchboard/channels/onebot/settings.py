from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator
from yarl import URL

from dsh_switchboard.config.section import Ids
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.net.addresses import LOOPBACK

SHIELD = ("#sl", "#status", "#help", "#version", "#restart", "#状态", "#帮助", "#版本", "#重启")
"""What SnowLuma, and the bot frameworks that share an account, answer by themselves."""


class OneBotSettings(ChannelSettings):
    url: Annotated[
        str, Field(title="Its WebSocket server, such as ws://127.0.0.1:3001 (Enter if it dials in)")
    ] = ""
    listen: Annotated[str, Field(title="Where to listen for it", examples=["127.0.0.1:6199"])] = ""
    token: Annotated[SecretStr, Field(title="Access token")] = SecretStr("")
    shield: Ids = SHIELD

    @property
    def bot(self) -> object:
        return self.url or self.listen

    @classmethod
    def questions(cls, answers: Mapping[str, str]) -> Iterator[str]:
        yield "url"
        if "url" not in answers:
            yield "listen"
        yield "token"

    @field_validator("url")
    @classmethod
    def _is_a_socket_address(cls, value: str) -> str:
        url = URL(value)
        if url.scheme not in ("ws", "wss") or not url.host:
            raise ValueError("write a full address, such as ws://127.0.0.1:3001")
        if url.user or "access_token" in url.query:
            raise ValueError("write the token as `token`, where it is kept out of logs")
        return value

    @field_validator("listen")
    @classmethod
    def _is_a_port(cls, value: str) -> str:
        found = re.fullmatch(r"(?:([\w.-]+|\[[0-9a-fA-F:]+\]):)?([0-9]{1,5})", value)
        if not found or not 0 < int(found[2]) < 65536:
            raise ValueError('write a port, or a host and a port, such as "127.0.0.1:6199"')
        return f"{found[1] or LOOPBACK}:{found[2]}"

    @field_validator("owners", "operators", "allow_users", "deny_users", "allow_groups", "deny_groups")
    @classmethod
    def _ids_are_numbers(cls, ids: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[0-9]+", each) for each in ids):
            raise ValueError("write QQ numbers, such as [10001, 10002], not names")
        return ids

    @model_validator(mode="after")
    def _has_one_direction(self) -> Self:
        if bool(self.url) == bool(self.listen):
            raise ValueError("keep exactly one of `url` and `listen` in config.toml")
        return self
