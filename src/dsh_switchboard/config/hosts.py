"""The Harnesses that a gateway drives, and which of them may hold a conversation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, SecretStr, ValidationInfo, field_validator
from yarl import URL

from dsh_switchboard.config.mistakes import Mistake
from dsh_switchboard.config.section import Command, Folder, ModeName, Section, WebAddress, as_list
from dsh_switchboard.net.proxy import is_loopback

DEFAULT_HOST = "default"
"""The one under [harness], and the only one that may be embedded."""


class HostSettings(Section):
    url: WebAddress | None = None
    token: SecretStr = SecretStr("")
    key: SecretStr = SecretStr("")
    """Its signing key, for one whose home cannot be read from here."""
    home: Folder | None = None
    ca_file: Folder | None = None
    restart_command: Command = ()
    modes: Annotated[tuple[ModeName, ...], BeforeValidator(as_list)] = ()

    @field_validator("home", mode="before")
    @classmethod
    def _is_spelled_out(cls, home: Any, known: ValidationInfo) -> Any:
        """It would name a folder of this machine, and leave the real one unguarded."""
        if known.data.get("key") and str(home).lstrip().startswith("~"):
            raise ValueError("with key, write its full path on that machine, without ~")
        return home

    @property
    def is_remote(self) -> bool:
        """It shares no disk with us."""
        return bool(self.key)

    def home_or(self, embedded: Path) -> Path:
        return (self.home or Path("~/.dsh").expanduser()) if self.url else embedded


def eligible_hosts(hosts: Mapping[str, HostSettings], mode: str, pinned: str | None = None) -> list[str]:
    """A host that lists modes takes no others, and those go nowhere else, whatever a chat is pinned to."""
    named = [name for name, host in hosts.items() if mode in host.modes]
    serving = named or [name for name, host in hosts.items() if not host.modes]
    return [pinned] if pinned in serving else serving


def mistakes_in(hosts: Mapping[str, HostSettings], *, has_plugin_address: bool) -> Iterator[Mistake]:
    for name, host in hosts.items():
        path, url = ("harnesses", name), URL(host.url or "")
        if not host.url and (name != DEFAULT_HOST or host.home or host.key):
            yield Mistake(
                (*path, "url"), f"it is required; only [harnesses.{DEFAULT_HOST}] may be the embedded one"
            )
        if url.query:
            yield Mistake((*path, "url"), "leave out ?token=…")
        if host.key and not host.home:
            yield Mistake((*path, "home"), "it is required with key: no file under it may ever be sent")
        if host.ca_file and not host.ca_file.is_file():
            yield Mistake((*path, "ca_file"), "there is no such file")
        if host.url and not is_loopback(url.host or ""):
            if url.scheme != "https":
                yield Mistake((*path, "url"), "off this machine it must be https://")
            if not host.key:
                yield Mistake(
                    (*path, "key"), "it is required off this machine; see `switchboard harness key`"
                )
            if not has_plugin_address:
                yield Mistake(
                    ("plugin_address",), f"write the host:port at which {name} can reach this machine"
                )
    for mode in get_args(ModeName):
        if hosts and not eligible_hosts(hosts, mode):
            yield Mistake(("harnesses",), f'no host takes {mode} mode; add "{mode}" to one\'s modes')
