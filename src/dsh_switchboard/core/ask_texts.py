"""How an approval or a question reads, and how a typed reply to one is understood."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Collection

from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.ask import Answer, Approval, Option, Question
from dsh_switchboard.model.outbound import Button, Keyboard
from dsh_switchboard.text.inert import Markdown, code_block, escape, one_line, reveal

_YES = frozenset({"yes", "y", "ok", "approve", "通过", "同意", "允许", "批准", "да", "разрешить"})
_NO = frozenset({"no", "n", "reject", "deny", "拒绝", "不同意", "不允许", "驳回", "нет", "отклонить"})
_LONGEST_ARGUMENT = 12_000
_MOST_BUTTONS = 12


def yes_or_no(text: str) -> bool | None:
    word = text.strip().rstrip(".!。！").casefold()
    return True if word in _YES else False if word in _NO else None


def approval_body(say: Texts, approval: Approval, arguments: str, *, whole: bool = False) -> str:
    lines: list[str] = [say("approval.title", tool=approval.tool)]
    for name, value in _named_values(arguments):
        if len(value) > _LONGEST_ARGUMENT and not whole:
            half = _LONGEST_ARGUMENT // 2
            omitted = say("approval.omitted", count=len(value) - _LONGEST_ARGUMENT)
            lines += [f"{escape(name)}:", code_block(value[:half]), omitted, code_block(value[-half:])]
        elif name == "command" or len(value) > 80 or value != one_line(value):
            lines += [f"{escape(name)}:", code_block(value)]
        elif not (name == "justification" and value in approval.reason):
            lines.append(f"{escape(name)}: {escape(reveal(value))}")
    if approval.reason:
        lines.append(say("approval.reason", reason=reveal(approval.reason)))
    return "\n".join(lines)


def _named_values(arguments: str) -> list[tuple[str, str]]:
    try:
        named = dict(json.loads(arguments or "{}"))
    except (ValueError, TypeError):
        return [("arguments", arguments)]
    return [
        (reveal(k), v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)) for k, v in named.items()
    ]


def approval_buttons(say: Texts, code: str) -> Keyboard:
    return (tuple(Button(say(f"button.{verb}"), f"/{verb} {code}") for verb in ("approve", "reject")),)


def question_body(say: Texts, question: Question, number: int, total: int) -> str:
    if question.approving_label:
        head = f"{say('question.plan')}\n\n{question.detail}"
    else:
        counter = f"({number}/{total}) " if total > 1 else ""
        head = "\n\n".join(filter(None, [f"❓ {counter}{question.text}", question.detail]))
    options = [
        f"{index}. {escape(label_of(say, question, option))}"
        + (f" — {escape(option.description)}" if option.description and not question.approving_label else "")
        for index, option in enumerate(question.options, 1)
    ]
    return "\n\n".join(filter(None, [head, "\n".join(options)]))


def question_hint(say: Texts, question: Question) -> Markdown:
    if question.approving_label:
        return say("question.hint_plan")
    return say(
        f"question.hint_{'text' if not question.options else 'several' if question.several else 'one'}"
    )


def question_buttons(say: Texts, question: Question, code: str, picked: Collection[int]) -> Keyboard:
    verb = "pick" if question.several else "answer"
    rows = [
        Button(
            f"{'✓ ' * (n in picked)}{n}. {one_line(label_of(say, question, option), 48)}",
            f"/{verb} {code} {n}",
        )
        for n, option in enumerate(question.options[:_MOST_BUTTONS], 1)
    ]
    if question.several and rows:
        rows.append(Button(say("button.done"), f"/pick {code}"))
    return tuple((button,) for button in rows)


def label_of(say: Texts, question: Question, option: Option) -> str:
    if not question.approving_label:
        return option.label
    return say("question.plan_yes" if option.label == question.approving_label else "question.plan_no")


def read_answer(question: Question, text: str) -> Answer | None:
    """Numbers or a label choose options; anything else is free text. None if only one may be chosen."""
    typed = unicodedata.normalize("NFKC", text).strip()
    labels = [option.label for option in question.options]
    if re.fullmatch(r"([0-9]{1,3}([\s,;、.]+|$))+", typed):
        numbers = list(dict.fromkeys(map(int, re.findall("[0-9]+", typed))))
        if all(1 <= number <= len(labels) for number in numbers):
            chosen = tuple(labels[number - 1] for number in numbers)
            return Answer(question.id, chosen) if question.several or len(chosen) == 1 else None
    if question.approving_label and yes_or_no(typed):
        return Answer(question.id, (question.approving_label,))
    named = tuple(label for label in labels if label.casefold() == text.strip().casefold())
    return Answer(question.id, named[:1]) if named else Answer(question.id, text=text)
