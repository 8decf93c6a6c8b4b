"""Markdown as the two halves of a mail."""

from __future__ import annotations

from markdown_it import MarkdownIt

from dsh_switchboard.mailbox.html import text_of
from dsh_switchboard.text.inert import escape
from dsh_switchboard.text.markdown import render
from dsh_switchboard.text.screen import Screen
from dsh_switchboard.text.secrets import Secrets

# No HTML of the author's, and no pictures, which the reader's program would fetch.
_PARSER = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")


def screened(markdown: str, screen: Screen | None) -> str:
    """The core screens the source, where markup may break up a word. If one shows, the markup goes."""
    if screen is None:
        return markdown
    for reading in (_text(markdown), text_of(_PARSER.render(markdown))):  # they differ over a**b**c
        if (masked := screen.mask(reading)) != reading:
            return "\n".join(map(escape, masked.splitlines()))
    return markdown


def text_and_html(markdown: str, secrets: Secrets) -> tuple[str, str]:
    """Secrets are masked again, since escapes may have hidden one."""
    return secrets.mask(_text(markdown)), secrets.mask(_PARSER.render(markdown))


def _text(markdown: str) -> str:
    return render(markdown).with_links_spelled_out().text
