"""How a mailbox is reached."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, SecretStr, ValidationInfo, field_validator
from yarl import URL

from dsh_switchboard.config.section import Folder, Ids
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.mailbox.authenticity import COREMAIL
from dsh_switchboard.mailbox.letters import is_address

_PORTS = {"imap": 143, "imaps": 993, "smtp": 587, "smtps": 465}
_NETEASE = ("163.com", "126.com", "yeah.net")
_DOMAINS = {
    "qq.com": "qq.com",
    "foxmail.com": "qq.com",
    "vip.qq.com": "qq.com",
    "googlemail.com": "gmail.com",
} | {domain: domain for domain in (*_NETEASE, "gmail.com")}
"""Whose servers are imap.NAME and smtp.NAME."""
_AUTHSERV_IDS = {"imap.qq.com": ("mx.qq.com",), "imap.gmail.com": ("mx.google.com",)} | {
    f"imap.{domain}": (COREMAIL,) for domain in _NETEASE
}


@dataclass(frozen=True, slots=True)
class Server:
    host: str
    port: int
    is_tls: bool
    """From the first byte, rather than after STARTTLS."""

    @classmethod
    def at(cls, address: str) -> Server:
        url = URL(address)
        return cls(url.host or "", url.explicit_port or _PORTS[url.scheme], url.scheme.endswith("s"))


class MailboxSettings(ChannelSettings):
    backend: Annotated[
        Literal["imap", "agently"], Field(title="Backend: imap, or agently for QQ Agent Mail")
    ] = "imap"
    address: Annotated[str, Field(title="Mail address")] = ""
    password: Annotated[SecretStr, Field(title="Authorisation code or app password")] = SecretStr("")
    username: str = ""
    imap_url: Annotated[str, Field(title="IMAP server, such as imaps://imap.example.com")] = ""
    smtp_url: Annotated[str, Field(title="SMTP server, such as smtps://smtp.example.com")] = ""
    authserv_id: Ids = ()
    poll_seconds: Annotated[float, Field(gt=0, le=1500)] = 60
    cli_path: str = "agently-cli"
    cwd: Folder | None = None
    extra_args: Ids = ()
    extra_env: dict[str, str] = Field(default_factory=dict)
    command_timeout: PositiveFloat = 60
    login_link_timeout: PositiveFloat = 30
    login_timeout: PositiveFloat = 300

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        if address and not is_address(address):
            raise ValueError("write one address, such as me@example.com")
        return address

    @field_validator("imap_url", "smtp_url")
    @classmethod
    def _is_a_server(cls, address: str, info: ValidationInfo) -> str:
        url, scheme = URL(address), str(info.field_name).removesuffix("_url")
        if address and (url.scheme not in (scheme, f"{scheme}s") or not url.host or url.user):
            raise ValueError(f"write it as {scheme}s://host, or as {scheme}://host:port for STARTTLS")
        return address

    @property
    def bot(self) -> object:
        return self.backend, self.address

    @property
    def lacking(self) -> list[str]:
        """The settings without which this backend cannot work."""
        needed = {"address": self.address, "password": self.password}
        if self.address:
            needed |= {f"{scheme}_url": self._url(scheme) for scheme in ("imap", "smtp")}
        return [name for name, value in needed.items() if not value] if self.backend == "imap" else []

    @property
    def login(self) -> tuple[str, str]:
        return self.username or self.address, self.password.get_secret_value()

    @property
    def trusted_servers(self) -> tuple[str, ...]:
        return self.authserv_id or _AUTHSERV_IDS.get(self.server("imap").host, ())

    def server(self, scheme: Literal["imap", "smtp"]) -> Server:
        return Server.at(self._url(scheme))

    def _url(self, scheme: str) -> str:
        known = _provider_of(self.address)
        return getattr(self, f"{scheme}_url") or (f"{scheme}s://{scheme}.{known}" if known else "")

    @classmethod
    def questions(cls, answers: Mapping[str, str]) -> Iterator[str]:
        yield "backend"
        if answers.get("backend", "imap") == "imap":
            yield from ("address", "password")
            if not _provider_of(answers.get("address", "")):
                yield from ("imap_url", "smtp_url")


def _provider_of(address: str) -> str | None:
    return _DOMAINS.get(address.rpartition("@")[2].lower())
