"""What a line is, as far as can be told without a model. All take `folded` text."""

from __future__ import annotations

import re

_ADDRESS = re.compile(r"https?://\S+")
_QUESTION = re.compile(
    r"\w.*\?[\s!?]*$|[吗么呢嘛][\s~。!]*$|请问|求问|有没有人|谁知道|怎么[办做弄]|为什么|为啥|是不是|能不能",
    re.MULTILINE,
)
_THE_AGENT = re.compile(r"^\W*(?:hey |hi )?(?:机器人|бот\b|bot(?![a-z]))")
_YOU = re.compile(r"你(?!们)|您|\b(?:you|your|u|ты|тебя|тебе)\b(?! (?:guys|all))")
_LOOKED_AT = 300  # characters at the end; a question comes last


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(_ADDRESS.sub("", text)[-_LOOKED_AT:]))


def asks_the_agent(text: str, *, has_just_spoken: bool) -> bool:
    return bool(_THE_AGENT.match(text) or (has_just_spoken and _YOU.search(text))) and is_question(text)
