"""Who may do what, the console's token, the audit log, and where data can go."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from yarl import URL

from dsh_switchboard.config.load import CONSOLE
from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.core.operations import Operations
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.store import audit

_SHORTEST_TOKEN = 16
_MOST_KNOCKS, _DEEDS_A_PAGE = 200, 50
_ROLES = {role.word: role for role in Role if role is not Role.STRANGER}


async def read(visit: Visit) -> dict[str, Any]:
    services, directory = visit.services, visit.services.directory
    chatting = [link.name for link in services.channels if link.channel.capabilities.attended]
    skipped = visit.number("skip")
    return {
        "channels": chatting,
        "rules": directory.rules,
        "roles": list(_ROLES),
        "listed": [
            (subject, directory.standing(subject).word, directory.granted(subject) is not None)
            for name in chatting
            for subject in directory.listed(name)
        ],
        "knocks": [knock for name in chatting for knock in await _on(visit, name).knocks(_MOST_KNOCKS)],
        "deeds": (deeds := await services.database.run(audit.latest, _DEEDS_A_PAGE, skipped)),
        "older": skipped + _DEEDS_A_PAGE if len(deeds) == _DEEDS_A_PAGE else 0,
        "hosts": [each for each in _hosts(services) if each[0]],
        "is_attached": services.config.is_attached,
    }


async def grant(visit: Visit) -> Done:
    """To one stranger, to the id that was typed, or to those ticked."""
    role, keys = _role(visit), [str(key) for key in visit.form.getall("subject", ())]
    if admitted := visit.value("admit"):
        role, keys = Role.MEMBER, [admitted]
    elif typed := visit.value("id"):
        if typed.startswith("@") or "/" in typed or len(typed.split()) > 1:
            raise Refusal("budget.unknown")
        channel = _on(visit, visit.value("channel")).address.channel
        keys = [Address(channel, "group" if visit.value("kind") == "group" else "private", typed).key]
    if not keys:
        raise SetupError(visit.text("access-knocks.choose_note"))
    for subject in map(visit.known, keys):
        await _on(visit, subject.channel).grant(subject, min(role, Role.MEMBER) if subject.is_group else role)
    return Done(visit.text("ui.saved"))


async def invite(visit: Visit) -> Done:
    channel, role = visit.value("channel"), max(_role(visit), Role.MEMBER)
    do = _on(visit, channel)
    if role is Role.OWNER and visit.services.directory.owners(channel):
        raise SetupError(visit.text("access-codes.has_owner_note"))
    code, link = await do.invite(role)
    return Done(output=f"{visit.text('access-codes.send_note')}\n/pair {code}\n{link}".strip())


async def forget(visit: Visit) -> Done:
    person = visit.known(f"{visit.value('channel')}:private:{visit.value('id')}")
    await visit.do(person).forget(person.id)
    return Done(visit.text("ui.done"))


async def change_token(visit: Visit) -> Done:
    token = visit.value("token")
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise SetupError(visit.text("access-token.short_note", least=_SHORTEST_TOKEN))
    return replace(await _use(visit, token), toast=visit.text("ui.saved"))


async def regenerate_token(visit: Visit) -> Done:
    token = secrets.token_urlsafe(32)
    return replace(await _use(visit, token), output=f"{visit.text('access-token.once_note')}\n{token}")


async def _use(visit: Visit, token: str) -> Done:
    visit.site.keys.change_token(token)
    await visit.do().audit("token")
    return Done(renews_login=True)


def _on(visit: Visit, channel: str) -> Operations:
    if channel not in visit.services.config.settings.channels:
        raise Refusal("connect.unknown")
    return visit.do(Address(channel, "private", CONSOLE))


def _role(visit: Visit) -> Role:
    return _ROLES.get(visit.value("role"), Role.MEMBER)


def _hosts(services: Services) -> Iterator[tuple[str | None, str, str]]:
    """Each host, the key of the text that says what it gets, and whose setting it is."""
    config, settings = services.config, services.config.settings
    for link in services.channels:
        yield link.channel.own_host, "platform", link.name
        yield URL(settings.channels[link.name].proxy or "").host, "proxy", link.name
    for name, host in config.hosts.items():
        yield (
            URL(host.url or "").host,
            "harness",
            f"harnesses.{name}" if settings.harnesses else "harness.url",
        )
    yield URL(config.database_url).host, "database", "database"
    yield URL(settings.alert_webhook.get_secret_value()).host, "alerts", "alert_webhook"
    if config.deepseek.key and not config.is_attached:
        yield URL(config.deepseek.url).host, "model", "DeepSeek"
        yield URL(config.deepseek.search_url).host, "search", "DeepSeek"
    for name, provider in settings.providers.items():
        yield URL(provider.url).host, "model", name
    yield URL(settings.search.address).host, "search", "search"
    yield URL(config.proxy.url).host, "proxy", "proxy"
    if find_spec("faster_whisper"):
        yield URL(os.environ.get("HF_ENDPOINT", "https://huggingface.co")).host, "voice", "voice.model"


PAGE = Page("access", read, (grant, invite, forget, change_token, regenerate_token))
