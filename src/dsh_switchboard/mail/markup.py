"""Markdown as the two halves of a mail."""

from __future__ import annotations

from markdown_it import MarkdownIt

from dsh_switchboard.text.markdown import render
from dsh_switchboard.text.secrets import Secrets

# No HTML of the author's, and no pictures, which the reader's program would fetch.
_PARSER = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")


def text_and_html(markdown: str, secrets: Secrets) -> tuple[str, str]:
    """Secrets are masked again, since escapes may have hidden one."""
    text, html = render(markdown).with_links_spelled_out().text, _PARSER.render(markdown)
    return secrets.mask(text), secrets.mask(html)
