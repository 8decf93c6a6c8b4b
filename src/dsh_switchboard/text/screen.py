"""What the agent may not say among people who are not trusted with this machine."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

_INVISIBLE = "[\u00ad\u200b-\u200f\u2060\ufeff]*"
_NOT_AFTER_WORD, _NOT_BEFORE_WORD = "(?<![A-Za-z0-9])", "(?![A-Za-z0-9])"
_RANDOM = r"(?=[\w+/=-]{0,200}\d)(?=[\w+/=-]{0,200}[A-Za-z])"  # letters and digits both, as no word has
_KEYS = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]{0,20000}(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?"
    rf"|{_NOT_AFTER_WORD}(?:"
    rf"(?:sk|rk|tvly|glpat|xox[abprs])-{_RANDOM}[\w-]{{20,}}"
    rf"|(?:gh[opusr]|github_pat|hf|npm|[sr]k_live)_{_RANDOM}\w{{24,}}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|(?:AIza|AKID|LTAI)[\w-]{16,}"
    r"|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}"
    r"|\d{8,12}:AA[\w-]{30,})"
    r"|(?:(?i:key|token|secret|password|passwd)|密钥|密码|令牌|授权码)[\"'`*]{0,2} ?[:=：是为][ \"'`*]{0,4}"
    rf"(?P<value>{_RANDOM}[\w+/=-]{{16,}})"
    rf"|Bearer (?P<bearer>{_RANDOM}[\w+/=.-]{{20,}})",
    re.ASCII,
)
_LAST_WORD = re.compile(r"[!-~]{1,200}\Z")
_PLAIN_WORD = re.compile(r"[A-Za-z']{0,15}[.,!?]?")
_REST_OF_PATH = r"(?:[/\\][^\s\"'`<>|)\]，。；）」]*)?"


class Screen:
    """Each mask is as long as what it hides, so that spans into the text still fit."""

    def __init__(self, folders: Iterable[str], words: Iterable[str]) -> None:
        blocked = sorted(set(filter(None, words)), key=len, reverse=True)
        paths = sorted(
            {re.sub(r"[/\\]+", "/", folder).rstrip("/") for folder in folders} - {""}, reverse=True
        )
        patterns = [*map(_path_pattern, paths), *map(_word_pattern, blocked)]
        self._others = re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)
        self._longest_word = len(blocked[0]) if blocked else 0

    def mask(self, text: str) -> str:
        return self._others.sub(_masked, _KEYS.sub(_masked, text))

    def mask_unfinished(self, text: str) -> str:
        """For text that is still being written: an ending that may grow into any of these is held back."""
        text = self.mask(text)
        text = text[: max(0, len(text) - self._longest_word)]
        last = _LAST_WORD.search(text, max(0, len(text) - 200))
        return text[: last.start()] if last and not _PLAIN_WORD.fullmatch(last[0]) else text


@lru_cache(maxsize=256)
def screen_for(folders: tuple[str, ...], words: tuple[str, ...]) -> Screen:
    return Screen(folders, words)


def _masked(found: re.Match[str]) -> str:
    start = found.start(found.lastgroup or 0) - found.start()
    return found[0][:start] + re.sub(r"[^\n]", "•", found[0][start:])


def _path_pattern(folder: str) -> str:
    """Not where it is the end of a web address, or the start of another folder's name."""
    either_slash = r"[/\\]{1,2}".join(map(re.escape, folder.split("/")))
    return rf"(?<![A-Za-z0-9.]){either_slash}(?![A-Za-z0-9_-]){_REST_OF_PATH}"


def _word_pattern(word: str) -> str:
    """In either width, and with invisible characters between its own."""
    forms = (f"[{re.escape(c)}{chr(ord(c) + 0xFEE0)}]" if "!" <= c <= "~" else re.escape(c) for c in word)
    before, after = (word[end].isascii() and word[end].isalnum() for end in (0, -1))
    return _NOT_AFTER_WORD * before + _INVISIBLE.join(forms) + _NOT_BEFORE_WORD * after
