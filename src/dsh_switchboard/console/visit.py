"""One request to the console: who it acts as, what it sent, and its language."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from aiohttp import web
from multidict import MultiDict, MultiMapping

from dsh_switchboard.config.mistakes import Mistake
from dsh_switchboard.console.channel import OWNERS_CHAT, BrowserChannel
from dsh_switchboard.console.keys import Keys
from dsh_switchboard.console.texts import console_texts
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.operations import Operations
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.i18n import Texts, language_of
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.problem import ProblemError, SetupError
from dsh_switchboard.social.company import Company
from dsh_switchboard.social.operations import Hosting
from dsh_switchboard.store import lines
from dsh_switchboard.text.inert import well_formed
from dsh_switchboard.text.markdown import render

if TYPE_CHECKING:
    from dsh_switchboard.console.view import View

AT_CONSOLE = Person("@console", "Console", at_console=True)
FORESEEN = (Refusal, ProblemError, SetupError, Mistake)
"""What an operation raises when it will not be done, and says why."""


@dataclass(frozen=True)
class Site:
    services: Services
    conversations: Conversations
    company: Company
    browser: BrowserChannel
    keys: Keys

    @cached_property
    def view(self) -> View:
        from dsh_switchboard.console.view import View  # a gateway that shows no page loads no Jinja

        return View(self.services)


@dataclass
class Visit:
    site: Site
    request: web.Request
    form: MultiMapping[Any] = field(default_factory=MultiDict)

    @property
    def services(self) -> Services:
        return self.site.services

    @cached_property
    def language(self) -> str:
        accepted = (
            tag.partition(";")[0].strip()
            for tag in self.request.headers.get("Accept-Language", "").split(",")
        )
        wished = map(language_of, (self.request.cookies.get("language", ""), *accepted))
        return next(filter(None, wished), self.services.config.settings.language)

    def do(self, address: Address = OWNERS_CHAT) -> Operations:
        return Operations(self.services, self.site.conversations, address, AT_CONSOLE)

    def host(self, address: Address | None = None) -> Hosting:
        """For the chat that the request names, unless one is given."""
        return Hosting(self.do(address or self.address("chat")), self.site.company)

    async def groups(self) -> list[Address]:
        """Those that are admitted."""
        directory = self.services.directory
        listed = [each for link in self.services.channels for each in directory.listed(link.name)]
        known = dict.fromkeys(
            each.chat for each in (*listed, *await self.services.database.run(lines.conversations))
        )
        return [each for each in known if each.is_group and directory.is_admitted(each)]

    def number(self, name: str) -> int:
        """0 unless it is one."""
        return int(self.value(name)[:9]) if self.value(name).isdecimal() else 0

    def value(self, name: str) -> str:
        """From the form, or else from the address."""
        given = self.form.get(name, self.request.query.get(name, ""))
        return well_formed(given).replace("\r\n", "\n").strip() if isinstance(given, str) else ""

    def address(self, name: str) -> Address:
        return self.known(self.value(name))

    def known(self, key: str) -> Address:
        """A chat on a channel that is there."""
        address = self.parsed(key)
        if address.channel not in self.services.directory.rules or not address.id:
            raise Refusal("connect.unknown")
        return address

    @staticmethod
    def parsed(key: str) -> Address:
        try:
            return Address.parse(key)
        except ValueError:
            raise Refusal("recipient.malformed", key=key) from None

    def text(self, key: str, /, **values: object) -> str:
        return console_texts(self.language)[key].format_map(values)

    def explain(self, error: Exception) -> str:
        say, said = Texts(self.language), str(error)
        if isinstance(error, Refusal):
            said = render(say(error.key, **error.values)).text
        elif isinstance(error, ProblemError):
            said = f"{render(say.cause(error.problem)).text} {error.problem.detail}".strip()
        return self.services.config.secrets.mask(said)

    async def render(self, page: str, values: Mapping[str, Any], status: int = 200) -> web.Response:
        theme, waiting = self.request.cookies.get("theme", ""), len(self.services.asks.undecided)
        values = {"theme": theme, "query": self.request.query, "waiting": waiting, **values}
        html = await asyncio.to_thread(lambda: self.site.view.render(page, self.language, values))
        return web.Response(
            body=html.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
        )


Handler = Callable[[Visit], Awaitable[web.StreamResponse]]
