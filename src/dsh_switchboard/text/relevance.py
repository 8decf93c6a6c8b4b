"""Find the texts that bear on a query, in Chinese as in English, with no index."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Chinese characters
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_MOST_TOKENS = 64
_FOLDED_AT_ONCE = 250  # ordering a run of accents takes the square of its length
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b


def folded(text: str) -> str:
    """In one case and one width."""
    pieces = (text[at : at + _FOLDED_AT_ONCE] for at in range(0, len(text), _FOLDED_AT_ONCE))
    return "".join(unicodedata.normalize("NFKC", piece) for piece in pieces).casefold()


def occurs(word: str, text: str) -> bool:
    """Both are `folded`. Where words have spaces between them, it must not be part of a longer one."""
    at = text.find(word) if word else -1
    while at >= 0:
        end = at + len(word)
        if not (_continues(text[at - 1 : at], word[0]) or _continues(word[-1], text[end : end + 1])):
            return True
        at = text.find(word, at + 1)
    return False


def any_occurs(words: Iterable[str], text: str) -> bool:
    return any(occurs(folded(word), text) for word in words)


def ranked(query: str, texts: Sequence[str], most: int) -> list[int]:
    """The indexes of the best matches among `folded` texts. A word also finds those that start with it."""
    scores: dict[int, float] = {}
    usual_length = sum(map(len, texts)) / max(1, len(texts))
    for token in _tokens(folded(query)):
        start = re.compile(
            rf"{token}(?<![^\W_{_UNSPACED}]{token})" if _continues(token[0], token[0]) else token
        )
        counts = {i: n for i, text in enumerate(texts) if token in text and (n := len(start.findall(text)))}
        rarity = math.log(1 + (len(texts) - len(counts) + 0.5) / (len(counts) + 0.5))
        for index, count in counts.items():
            length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(texts[index]) / usual_length
            scores[index] = scores.get(index, 0) + rarity * count / (count + _SATURATION * length)
    return sorted(scores, key=lambda index: -scores[index])[:most]


def _tokens(query: str) -> list[str]:
    """Words, and pairs of characters where nothing marks the words."""
    tokens: list[str] = []
    for found in _TOKEN.finditer(query):
        run = found[0]
        tokens += [run[at : at + 2] for at in range(max(1, len(run) - 1))] if found[1] else [run]
    return list(dict.fromkeys(tokens))[:_MOST_TOKENS]


def _continues(before: str, after: str) -> bool:
    return all(character.isalnum() and character < "\u3040" for character in (before, after))
