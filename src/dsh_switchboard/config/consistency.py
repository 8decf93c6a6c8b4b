"""The mistakes that no key shows alone. Each check raises Mistake."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from pydantic import SecretStr
from yarl import URL

from dsh_switchboard.config.hosts import DEFAULT_HOST, eligible_hosts, mistakes_in
from dsh_switchboard.config.mistakes import KeyPath, Mistake
from dsh_switchboard.config.settings import ChannelSettings, Settings
from dsh_switchboard.model.chat import Address


def check_references(settings: Settings, unset: Mapping[KeyPath, str], built_in: Collection[str]) -> None:
    for path, reference in unset.items():
        if not _is_credential(settings, path) and path not in (("console", "token"), ("harness", "token")):
            raise Mistake(
                path, f"{reference} is not set; add it to the environment or to .env beside this file"
            )
    if settings.harness.url and URL(settings.harness.url).query:
        raise Mistake(("harness", "url"), "leave out ?token=…, and put the token in harness.token")
    if settings.harness.home and not settings.harness.url:
        raise Mistake(("harness", "home"), "set harness.url too; the embedded Harness has a home of its own")
    folders = (settings.workspace, *settings.workspaces.values())
    if settings.files.folder and any(map(settings.files.folder.is_relative_to, folders)):
        raise Mistake(
            ("files", "folder"),
            "choose one outside the workspaces, where anyone's files cannot pose as yours",
        )
    chats: dict[KeyPath, str] = {("chats", key): key for key in settings.chats}
    if settings.owner_chat:
        chats[("owner_chat",)] = settings.owner_chat
    for path, key in chats.items():
        if (channel := Address.parse(key).channel) not in (*settings.channels, *built_in):
            raise Mistake(path, f"there is no [channels.{channel}]; start the key with a channel's name")
        possible = settings.channels.get(channel, ChannelSettings).only_modes
        if possible and path[0] == "chats" and settings.chats[key].mode not in (None, *possible):
            raise Mistake((*path, "mode"), f"on this channel it should be {' or '.join(possible)}")


def check_hosts(settings: Settings) -> None:
    hosts = settings.harnesses
    if hosts and settings.harness.url:
        raise Mistake(("harness", "url"), f"beside [harnesses], move it to [harnesses.{DEFAULT_HOST}]")
    for mistake in mistakes_in(hosts, has_plugin_address=bool(settings.plugin_address)):
        raise mistake
    if settings.providers and (settings.harness.url or (hosts and all(host.url for host in hosts.values()))):
        raise Mistake(("providers",), "with harness.url set, add providers in that Harness instead")
    for key, chat in settings.chats.items():
        if chat.harness and chat.harness not in hosts:
            raise Mistake(("chats", key, "harness"), f"there is no [harnesses.{chat.harness}]")
        if chat.harness and chat.mode and chat.harness not in eligible_hosts(hosts, chat.mode):
            raise Mistake(
                ("chats", key, "harness"), f"by the hosts' modes, it does not take {chat.mode} mode"
            )
    if settings.standby and not settings.database:
        raise Mistake(("standby",), "set database too: the gateways share one PostgreSQL database")
    if settings.standby and not (hosts and all(host.is_remote for host in hosts.values())):
        raise Mistake(
            ("standby",), "each Harness must outlive this gateway: give [harnesses.NAME] a url and a key"
        )


def _is_credential(settings: Settings, path: KeyPath) -> bool:
    channel = settings.channels.get(path[1]) if path[0] == "channels" and len(path) == 3 else None
    is_secret = isinstance(getattr(channel, path[-1], None), SecretStr)
    return channel is not None and (is_secret or path[-1] in channel.credentials)
