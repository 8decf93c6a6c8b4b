from __future__ import annotations

from typing import Annotated

from pydantic import Field, SecretStr, field_validator
from yarl import URL

from dsh_switchboard.config.settings import ChannelSettings


class WeComSettings(ChannelSettings):
    credentials = ("bot_id", "secret")

    bot_id: Annotated[str, Field(title="Bot ID")] = ""
    secret: Annotated[SecretStr, Field(title="Secret")] = SecretStr("")
    url: str = "wss://openws.work.weixin.qq.com"
    welcome: Annotated[str, Field(max_length=2000)] = ""
    bot_name: str = ""
    """WeCom neither tells it nor marks where a mention ends."""

    @field_validator("url")
    @classmethod
    def _is_a_socket(cls, url: str) -> str:
        if URL(url).scheme not in ("ws", "wss") or not URL(url).host:
            raise ValueError("write a full address, starting with wss:// or ws://")
        return url

    @field_validator("owners", "operators", "allow_users", "deny_users", "allow_groups", "deny_groups")
    @classmethod
    def _as_in_addresses(cls, ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(each.replace("/", "%2F") for each in ids)
