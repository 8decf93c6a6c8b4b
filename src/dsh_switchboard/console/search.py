"""GET /search: everything that the search box can find."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urlencode

from aiohttp import web

from dsh_switchboard.console.forms import settings_in_force
from dsh_switchboard.console.pages import PAGES
from dsh_switchboard.console.pages.reference import listed_commands
from dsh_switchboard.console.texts import console_tables
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.i18n import catalog
from dsh_switchboard.store import sessions

_Entry = tuple[str, str, str, str]
"""Its label, where it is, its link, and more words that find it."""


async def search_index(visit: Visit) -> web.Response:
    records = await visit.services.database.run(sessions.all_of, None)
    names, place = visit.services.directory.names, visit.text("nav.conversations")
    chats = [
        (names.of(address), place, f"conversations?{urlencode({'chat': address.key})}", address.key)
        for address in dict.fromkeys(record.address for record in records if not record.address.is_task)
    ]
    return web.json_response([*_sections(visit.language), *_details(visit), *chats])


def _sections(language: str) -> Iterator[_Entry]:
    tables, english = console_tables(language), console_tables("en")
    for page in PAGES:
        title, path = tables["nav"][page.name], f".{page.path}"
        yield title, "", path, page.name
        for name, table in tables.items():
            owner, _, section = name.partition("-")
            for key, text in table.items() if owner == page.name else ():
                if not key.endswith("_note"):
                    place = title if key == "title" else f"{title} › {table['title']}"
                    yield text, place, f"{path}#{section}", english[name][key]


def _details(visit: Visit) -> Iterator[_Entry]:
    channels, reference, texts = (
        visit.text("nav.channels"),
        visit.text("nav.reference"),
        catalog(visit.language),
    )
    labels = console_tables(visit.language)["field"]
    for name, settings in visit.services.config.settings.channels.items():
        link = f"channels?{urlencode({'name': name})}"
        yield name, channels, link, settings.type
        for key in type(settings).model_fields.keys() - {"type"}:
            yield labels.get(key, key), f"{channels} › {name}", f"{link}#field-{key}", key
    for command in listed_commands():
        yield (
            f"/{command.name}",
            texts[f"help.{command.name}"],
            f"reference#command-{command.name}",
            " ".join(command.aliases),
        )
    for tool in visit.services.tools:
        yield tool, reference, f"reference#tool-{tool}", ""
    for key, _, _ in settings_in_force(visit.services.config.settings):
        yield key, "config.toml", f"reference#setting-{key}", ""
