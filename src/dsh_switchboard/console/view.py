"""Templates, and how values are written in them. Every value is escaped, with known secrets masked."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from dsh_switchboard import __version__
from dsh_switchboard.console.pages import PAGES
from dsh_switchboard.console.texts import console_tables
from dsh_switchboard.core.services import Services
from dsh_switchboard.i18n import LANGUAGES, Texts
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.spend import written
from dsh_switchboard.text.markdown import render

_LONGEST_RENDERED = 300_000


class View:
    def __init__(self, services: Services) -> None:
        self._services, config = services, services.config
        self._mask, self._zone = config.secrets.mask, ZoneInfo(config.timezone)
        self._jinja = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=lambda value: self._mask(value) if type(value) is str else value,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._jinja.filters |= {
            "markdown": lambda text: _html(self._mask(text)),
            "plain": lambda text: render(text).text,
            "money": lambda amount: written(amount, config.settings.budget.currency),
            "count": "{:,}".format,
            "percent": "{:.0%}".format,
            "when": self._when,
            "name": self._name,
        }
        self._jinja.globals |= {
            "version": __version__,
            "pages": [page.name for page in PAGES],
            "languages": {code: Texts(code)("language.name") for code in LANGUAGES},
            "link": lambda page, **query: f"{page}?{urlencode(query)}",
        }

    def render(self, page: str, language: str, values: Mapping[str, Any]) -> str:
        tables = _tables(language)
        common = {
            "page": page,
            "currency": self._services.config.settings.budget.currency,
            "language": language,
            "say": Texts(language),
            "texts": tables,
            "ui": tables["ui"],
        }
        return self._jinja.get_template(f"{page}.html").render({**common, **values})

    def _when(self, moment: float, layout: str = "") -> str:
        then = datetime.fromtimestamp(moment, self._zone)
        is_today = then.date() == datetime.now(self._zone).date()
        return then.strftime(layout or ("%H:%M:%S" if is_today else "%Y-%m-%d %H:%M"))

    def _name(self, address: Address | str) -> str:
        return self._services.directory.names.of(
            Address.parse(address) if isinstance(address, str) else address
        )


@cache
def _tables(language: str) -> dict[str, SimpleNamespace]:
    return {name: SimpleNamespace(**table) for name, table in console_tables(language).items()}


@cache
def _parser() -> MarkdownIt:
    """No HTML, and no pictures, which would be fetched from wherever their author likes."""
    parser = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")
    parser.validateLink = lambda url: url.lower().startswith(("https://", "http://", "mailto:"))  # type: ignore[method-assign]
    return parser


@lru_cache(maxsize=256)
def _html(markdown: str) -> Markup:
    if len(markdown) > _LONGEST_RENDERED:
        return Markup('<p class="text">{}</p>').format(markdown)
    html: str = _parser().render(markdown)
    # Text is escaped by now, so these can only be the parser's own tags. The policy forbids inline styles.
    for made, wanted in (
        ("<a href=", '<a target="_blank" rel="noopener noreferrer" href='),
        (' style="text-align:', ' class="align-'),
        ("<pre>", '<pre tabindex="0">'),
    ):
        html = html.replace(made, wanted)
    return Markup(html)
