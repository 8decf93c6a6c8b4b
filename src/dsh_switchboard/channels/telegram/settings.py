from __future__ import annotations

import re
from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from dsh_switchboard.config.section import WebAddress
from dsh_switchboard.config.settings import ChannelSettings


class TelegramSettings(ChannelSettings):
    credentials = ("token",)

    token: Annotated[SecretStr, Field(title="Bot token")] = SecretStr("")
    api_url: WebAddress = "https://api.telegram.org"
    poll_seconds: Annotated[int, Field(ge=1, le=50)] = 25

    @field_validator("owners", "operators", "allow_users", "deny_users", "allow_groups", "deny_groups")
    @classmethod
    def _ids_are_numbers(cls, ids: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"-?[0-9]+", each) for each in ids):
            raise ValueError("write numeric ids, such as [123, 456], not names; send the bot /id to see one")
        return ids
