"""The console's texts. A table named `page-section` is that section's, and is what search finds."""

from __future__ import annotations

from functools import cache

from dsh_switchboard.i18n import catalog


def console_texts(language: str) -> dict[str, str]:
    return catalog(language, __package__)


@cache
def console_tables(language: str) -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, str]] = {}
    for name, text in console_texts(language).items():
        table, _, key = name.partition(".")
        tables.setdefault(table, {})[key] = text
    return tables
