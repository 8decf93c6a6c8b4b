"""Approvals and questions: shown in the turn's chat, and answered there once, by someone entitled."""

from __future__ import annotations

import asyncio
import json
import logging
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from dsh_switchboard.config.load import Config
from dsh_switchboard.core import ask_texts
from dsh_switchboard.core.delivery import Delivery
from dsh_switchboard.core.directory import Directory
from dsh_switchboard.core.seams import Refusal, Scene
from dsh_switchboard.harness.hosts import Hosts
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.ask import Answer, Approval, Ask, Question
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import Keyboard, Outgoing
from dsh_switchboard.model.records import Bubble
from dsh_switchboard.text.inert import escape, one_line

log = logging.getLogger(__name__)

CODE_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # nothing that reads as something else
_CLOCK_SLACK = 15.0  # seconds between the platform's clock and ours
_LONGEST_IN_BUBBLE = 2_500  # a longer body is sent ahead, so that closing the bubble cannot cut it


@dataclass(slots=True, eq=False)
class Opened:
    code: str
    scene: Scene
    say: Texts
    question: Question | None
    """None for an approval."""
    body: str
    whole_body: str
    bubble: Bubble
    picked: set[int] = field(default_factory=set)
    reply: asyncio.Future[tuple[bool | Answer, str]] = field(default_factory=asyncio.Future)
    """What was decided, and the line that says so."""

    @property
    def is_relayed(self) -> bool:
        return self.bubble.address.channel != self.scene.address.channel

    @property
    def reply_to(self) -> str:
        return "" if self.is_relayed else self.scene.reply_to

    def was_shown_by(self, moment: float) -> bool:
        return 0 < self.bubble.shown_at <= moment + _CLOCK_SLACK

    def prompt(self) -> Outgoing:
        buttons: Keyboard
        if self.question:
            hint = ask_texts.question_hint(self.say, self.question)
            if self.is_relayed or self.scene.address.is_task:  # there, plain text is a message of its own
                hint = self.say("question.hint_command", code=self.code)
            buttons = ask_texts.question_buttons(self.say, self.question, self.code, self.picked)
        else:
            hint = self.say("approval.hint", code=self.code)
            buttons = ask_texts.approval_buttons(self.say, self.code)
        return Outgoing(f"{self.body}\n\n{hint}", "ask", buttons, self.reply_to)


class Asks:
    def __init__(self, config: Config, hosts: Hosts, directory: Directory, delivery: Delivery) -> None:
        self._config, self._hosts, self._directory, self._delivery = config, hosts, directory, delivery
        self._open: dict[str, Opened] = {}

    async def attend(self, ask: Ask, scene: Scene, arguments: str) -> None:
        """Put an ask to the chat and give the Harness the reply. Cancel this to withdraw it."""
        say = self._directory.texts(scene.address, scene.principal)
        if isinstance(ask.about, Approval):
            body = ask_texts.approval_body(say, ask.about, self._config.secrets.mask(arguments))
            await self._put(
                scene, say, None, body, lambda reply: self._hosts[ask.host].decide(ask, reply is True)
            )
        else:
            await self._interview(ask, ask.about, scene, say)

    async def confirm(self, scene: Scene, tool: str, shown: Mapping[str, str]) -> bool:
        """An approval of our own, with nothing left out of `shown`. False also if time ran out."""
        say, arguments = self._directory.texts(scene.address, scene.principal), json.dumps(dict(shown))
        body = ask_texts.approval_body(say, Approval(tool, "", ""), arguments, whole=True)
        return await self._put(scene, say, None, body) is True

    async def _interview(self, ask: Ask, questions: Sequence[Question], scene: Scene, say: Texts) -> None:
        answers: list[Answer] = []

        async def pass_on(reply: bool | Answer | None) -> None:
            if not isinstance(reply, Answer):
                so_far = "; ".join(f"{a.question_id}: {a.text or ', '.join(a.selected)}" for a in answers)
                await self._hosts[ask.host].leave_unanswered(
                    ask, f"Nobody answered in time. Answered: {so_far or 'none'}"
                )
            elif len(answers) + 1 == len(questions):
                await self._hosts[ask.host].answer(ask, [*answers, reply])

        for number, question in enumerate(questions, 1):
            body = ask_texts.question_body(say, question, number, len(questions))
            reply = await self._put(scene, say, question, body, pass_on)
            if not isinstance(reply, Answer):
                return
            answers.append(reply)

    async def _put(
        self,
        scene: Scene,
        say: Texts,
        question: Question | None,
        body: str,
        pass_on: Callable[[bool | Answer | None], Awaitable[None]] | None = None,
    ) -> bool | Answer | None:
        """None if time ran out."""
        place, is_attended = scene.address, self._delivery.capabilities(scene.address).attended
        if not is_attended and (owner_chat := self._directory.owner_chat):
            place = owner_chat
        headed = body if place == scene.address else f"{escape(scene.address.key)}\n{body}"
        short = headed if len(headed) <= _LONGEST_IN_BUBBLE else say("ask.see_above")
        verdict: str = say("ask.closed")
        bubble = Bubble(place, self._config.secrets.mask(f"{short}\n\n{verdict}"))
        opened = Opened(self._new_code(), scene, say, question, short, body, bubble)
        ahead = [Outgoing(headed, "remark", reply_to=opened.reply_to)] if short != headed else []
        kind = "question" if question else "approval"
        self._open[opened.code] = opened
        try:
            await self._delivery.post(place, *ahead, opened.prompt(), opens=bubble)
            await asyncio.wait([opened.reply], timeout=getattr(self._config.settings.timeouts, kind))
            del self._open[opened.code]
            reply, verdict = (
                opened.reply.result() if opened.reply.done() else (None, say(f"{kind}.timed_out"))
            )
            is_discreet = self._directory.is_discreet(place)
            if (reply is None or self._delivery.capabilities(place).edits != "any") and not is_discreet:
                await self._delivery.post(place, Outgoing(verdict, "aside"))
            if pass_on:
                await self._persist(scene.host, lambda: pass_on(reply))
            return reply
        finally:
            self._open.pop(opened.code, None)
            await self._delivery.post(place, Outgoing(f"{short}\n\n{verdict}", "aside"), closes=bubble)

    async def _persist(self, host: str, tell_harness: Callable[[], Awaitable[None]]) -> None:
        while True:
            await self._hosts[host].ready.wait()
            try:
                return await tell_harness()
            except HarnessAway:
                await asyncio.sleep(0.1)

    def as_command(self, message: Message) -> str | None:
        """The command that plain text stands for, if it answers the one thing that its sender was asked."""
        here = [opened for opened in self.open_in(message.address) if not opened.is_relayed]
        if message.patient or not message.text or len(here) != 1:
            return None
        opened = here[0]
        if opened.scene.principal.id != message.sender.id or not opened.was_shown_by(message.sent_at):
            return None
        if opened.question:  # beside a task, plain text is a new task
            is_here = self._is_at(opened.scene.address, message.address)
            return f"/answer {opened.code} {message.text}" if is_here else None
        approved = ask_texts.yes_or_no(message.text)
        return None if approved is None else f"/{'approve' if approved else 'reject'} {opened.code}"

    def only_approval(self, message: Message) -> str:
        """The code that /approve or /reject means when it comes with none."""
        seen = [
            o for o in self.open_in(message.address) if not o.question and o.was_shown_by(message.sent_at)
        ]
        if len(seen) != 1:
            raise Refusal("ask.which" if seen else "ask.gone")
        return seen[0].code

    def take_spoken_answer(self, message: Message) -> bool:
        """A transcript may answer a question. It never approves: it may be misheard."""
        command, _, rest = (self.as_command(message) or "").partition(" ")
        if command == "/answer":
            with suppress(Refusal):
                self.answer(message.address, message.sender, *rest.split(" ", 1))
                return True
        return False

    def decide(self, address: Address, person: Person, code: str, approved: bool) -> Opened:
        opened = self._find(address, person, code, is_question=False)
        log.info(
            "%s %s approval %s in %s.", person.id, "gave" if approved else "refused", opened.code, address.key
        )
        verdict = opened.say("approval.approved" if approved else "approval.rejected", name=person.label)
        opened.reply.set_result((approved, verdict))
        return opened

    def answer(self, address: Address, person: Person, code: str, text: str) -> None:
        opened = self._find(address, person, code, is_question=True)
        assert opened.question
        answer = ask_texts.read_answer(opened.question, text) if text else None
        if answer is None:
            raise Refusal("question.choose_one")
        options = (option for option in opened.question.options if option.label in answer.selected)
        chosen = ", ".join(ask_texts.label_of(opened.say, opened.question, option) for option in options)
        opened.reply.set_result(
            (answer, opened.say("question.answered", answer=one_line(chosen or text, 200)))
        )

    def pick(self, address: Address, person: Person, code: str, number: int | None) -> None:
        """Tick or untick one of several options; with no number, send what is ticked."""
        opened = self._find(address, person, code, is_question=True)
        assert opened.question
        if number is None:
            self.answer(address, person, code, " ".join(map(str, sorted(opened.picked))))
        elif 1 <= number <= len(opened.question.options):
            opened.picked ^= {number}
            self._delivery.preview(opened.bubble, opened.prompt())

    def _find(self, address: Address, person: Person, code: str, *, is_question: bool) -> Opened:
        here = self.open_in(address)
        opened = next((o for o in here if o.code == code.upper() and bool(o.question) == is_question), None)
        if opened is None:
            raise Refusal("ask.gone")
        if address.channel == opened.scene.address.channel:
            is_entitled = self._directory.may_control(address, person, opened.scene.principal)
        else:  # an id means nothing on another channel
            is_entitled = self._directory.role(address, person) is Role.OWNER
        if not is_entitled:
            raise Refusal("refused.not_yours")
        return opened

    @property
    def undecided(self) -> list[Opened]:
        return [opened for opened in self._open.values() if not opened.reply.done()]

    def open_in(self, address: Address) -> list[Opened]:
        return [
            opened
            for opened in self.undecided
            if self._is_at(opened.scene.address, address)
            or self._is_at(opened.bubble.address.shown_in, address)
        ]

    def _is_at(self, place: Address, address: Address) -> bool:
        return self._directory.current(place) == address

    def _new_code(self) -> str:
        while (code := "".join(secrets.choice(CODE_ALPHABET) for _ in range(4))) in self._open:
            pass
        return code
