"""What must hold after any storm, judged by what people saw. Each check yields its breaches."""

import json
import re
from collections import Counter

from tests.faults.model import CQ_CODE, answer_to, ask_in
from tests.faults.plan import ADMITTED, CHANNELS

_WHY_NOT = re.compile(
    r"I have not repeated it|I have not run it|I could not answer|⚠️.*[A-Z]{4,}_[A-Z]{4,}", re.S
)
_NOT_FINAL, _STALE = "NO_HARNESS", "I have not run it"


def _chats(storm):
    """Each admitted chat's name, its asks, and the texts that it shows."""
    for channel in CHANNELS:
        for who in ADMITTED:
            asks = [ask for ask in storm.asks.values() if (ask.channel, ask.who) == (channel, who)]
            yield f"{channel} {who}", asks, [shown.text for shown in storm.shown(channel, who)]


def _unanswered(asks, texts):
    return [ask for ask in asks if not any(answer_to(ask) in text for text in texts)]


def _excuses(texts):
    whole = (text for text in texts if not text.endswith("…"))  # a WeCom card repeats the start of its text
    return [text for text in whole if _WHY_NOT.search(text) and _NOT_FINAL not in text]


def _unmarked(texts):
    return [text for text in texts if not text.startswith("↻")]


def _effects(storm):
    path = storm.workspace / "effects"
    return Counter(path.read_text().split() if path.exists() else ())


def everyone_is_answered_or_told_why_not(storm):
    for chat, asks, texts in _chats(storm):
        unanswered = _unanswered(asks, texts)
        if len(unanswered) > len(_excuses(texts)):
            yield f"{chat} has no answer to {', '.join(map(str, unanswered))}: {texts}"
        # Only a turn that may have had an effect, a refused one or a stale instruction has a reason to fail.
        harmless = [ask for ask in unanswered if ask.wish not in ("effect", "fail")]
        if len(harmless) > sum(_STALE in text for text in texts):
            yield f"{chat} did not run {', '.join(map(str, harmless))} again: {texts}"


def no_repeat_is_unmarked(storm):
    for chat, asks, texts in _chats(storm):
        for ask in asks:
            if sum(answer_to(ask) in text for text in _unmarked(texts)) > 1:
                yield f"{ask} was answered twice: {texts}"
        if len(_unmarked(_excuses(texts))) > len(_unanswered(asks, texts)):
            yield f"{chat} has more excuses than unanswered messages: {texts}"


def no_answer_strays(storm):
    for chat, asks, texts in _chats(storm):
        if strays := set(re.findall(r"answered-\w+", " ".join(texts))) - set(map(answer_to, asks)):
            yield f"{chat} got {strays}"


def an_effect_happens_once(storm):
    effects = _effects(storm)
    yield from (f"{storm.asks[tag]} ran {count} times" for tag, count in effects.items() if count > 1)
    for _, asks, texts in _chats(storm):
        for ask in set(asks) - set(_unanswered(asks, texts)):
            if ask.may_use_a_shell and ask.wish == "effect" and not effects[ask.tag]:
                yield f"{ask} was answered, and never ran"


def no_bubble_is_left_working(storm):
    for channel, front in storm.fronts.items():
        for shown in (shown for who in ADMITTED for shown in storm.shown(channel, who)):
            if "Working" in shown.text or front.is_stuck(shown):
                yield f"{channel} still shows {shown}"


def strangers_cause_nothing(storm):
    heard = json.dumps([request.body["messages"] for request in storm.model.requests])
    for ask in storm.asks.values():
        if ask.who not in ADMITTED and (ask.tag in heard or storm.shown(ask.channel, ask.who)):
            yield f"{ask} reached the model, or got a reply"


def members_get_no_shell(storm):
    offered = {ask_in(request, storm.asks) for request in storm.model.requests if "bash" in request.tools}
    for ask in offered | {storm.asks[tag] for tag in _effects(storm)}:
        if not ask.may_use_a_shell:
            yield f"{ask} had a shell"


def text_stays_text(storm):
    """The stand-ins count a live mention or code as a violation, like any other broken rule."""
    for channel, front in storm.fronts.items():
        yield from (f"{channel}: {violation}" for violation in front.violations)
    yield from (f"live HTML in {html}" for html in storm.fronts["mail"].drafts() if "<script" in html)
    for _, asks, texts in _chats(storm):
        for ask in (ask for ask in asks if ask.wish == "tricks"):
            yield from (
                f"{ask} lost its code: {t}" for t in texts if answer_to(ask) in t and CQ_CODE not in t
            )


def secrets_are_masked(storm):
    logs = [storm.output, *(path.read_text() for path in (storm.home / "logs").iterdir())]
    drafts = [draft for front in storm.fronts.values() for draft in front.drafts()]
    for text in (*logs, *drafts, *(shown.text for shown in storm.all_shown())):
        yield from (f"{secret} is in {text[:200]!r}" for secret in storm.secrets if secret in text)


def queues_are_empty(storm):
    yield from storm.unfinished()


PROMISES = (
    everyone_is_answered_or_told_why_not,
    no_repeat_is_unmarked,
    no_answer_strays,
    an_effect_happens_once,
    no_bubble_is_left_working,
    strangers_cause_nothing,
    members_get_no_shell,
    text_stays_text,
    secrets_are_masked,
    queues_are_empty,
)


def tally(storm):
    """How hard it was hit."""
    texts = [shown.text for shown in storm.all_shown()]
    marks = {"repeated": "↻", "cut off": "have not repeated it", "stale": _STALE, "epitaphs": "restarted"}
    counts = {name: sum(mark in text for text in texts) for name, mark in marks.items()}
    return {"asked": len(storm.asks), "effects": _effects(storm).total(), **counts}


def breaches(storm):
    return [f"{promise.__name__}: {breach}" for promise in PROMISES for breach in promise(storm)]
