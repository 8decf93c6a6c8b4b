from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import Field, SecretStr

from dsh_switchboard.config.section import WebAddress
from dsh_switchboard.config.settings import ChannelSettings


class FeishuSettings(ChannelSettings):
    credentials = ("app_id", "app_secret")

    app_id: Annotated[str, Field(title="App ID")] = ""
    app_secret: Annotated[SecretStr, Field(title="App Secret")] = SecretStr("")
    api_url: Annotated[WebAddress, Field(title="API address (for Lark: https://open.larksuite.com)")] = (
        "https://open.feishu.cn"
    )
    streaming: bool = True

    @classmethod
    def questions(cls, answers: Mapping[str, str]) -> Iterator[str]:
        yield from (*cls.credentials, "api_url")
