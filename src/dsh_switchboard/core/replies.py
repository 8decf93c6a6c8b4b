"""The messages that end a turn."""

from __future__ import annotations

from dataclasses import dataclass

from dsh_switchboard.core.alerts import NO_BALANCE
from dsh_switchboard.core.delivery import Delivery
from dsh_switchboard.core.directory import Directory
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Button, Keyboard, Outgoing, Purpose
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.records import Entry
from dsh_switchboard.text.inert import escape


@dataclass(frozen=True, slots=True)
class Replies:
    """To one entry, in its sender's language."""

    address: Address
    entry: Entry
    directory: Directory
    delivery: Delivery

    @property
    def say(self) -> Texts:
        return self.directory.texts(self.address, self.entry.message.sender)

    def text(
        self, markdown: str, purpose: Purpose = "notice", buttons: Keyboard = (), code: str = ""
    ) -> Outgoing:
        if self.is_muted and purpose != "answer":
            return Outgoing("", purpose, code=code)
        return Outgoing(markdown, purpose, buttons, self.entry.message.ref, code)

    @property
    def is_muted(self) -> bool:
        """Where the agent passes as a member, or spoke unasked, only its own words show."""
        is_unasked = self.entry.message.is_wake and not self.entry.is_prompted
        return is_unasked or self.directory.is_discreet(self.address)

    def problem(self, problem: Problem, *, tools_ran: bool = False, retry: bool = True) -> Outgoing:
        """Members of a group get one line; the cause and the fix go to the owner."""
        buttons = self._second_chances(tools_ran) if retry else ()
        if self._is_public and problem.code.startswith("BUDGET_"):  # the owner has had the figures
            return self.text(self.say.cause(problem), "error", code=problem.code)
        if self._is_public:
            if problem.code != NO_BALANCE:  # that is told once for all chats
                self.delivery.alert(problem, self.address.key)
            return self.text(
                self.say("turn.failed_briefly", code=problem.code), "error", buttons, problem.code
            )
        return self.text(self.say.problem(problem), "error", buttons, problem.code)

    def about_file(self, name: str, problem: Problem) -> Outgoing:
        told = f"⚠️ {self.say.cause(problem)}" if self._is_public else self.say.problem(problem)
        if self._is_public and problem.code.startswith("VOICE_"):
            self.delivery.alert(problem)
        return self.text(f"📎 {escape(name)}\n{told}", "remark", code=problem.code)

    async def tell_of_fallback(self, problem: Problem, failed: str, other: str, *, is_blind: bool) -> None:
        if self._is_public:
            self.delivery.alert(problem, failed)
        cause = "" if self._is_public else f"{self.say.cause(problem)} "
        told = f"↪ {cause}{self.say('model.fallback', failed=failed, other=other)}"
        told += f" {self.say('model.blind')}" * is_blind
        await self.delivery.post(self.address, self.text(told, "aside"))

    def outage(self, problem: Problem) -> Outgoing:
        told = self.say("turn.kept") if self._is_public else self.say.problem(problem)
        return self.text(told, "remark", code=problem.code)

    def stopped(self) -> Outgoing:
        return self.text(self.say("turn.stopped"), code="STOPPED")

    def interrupted(self) -> Outgoing:
        return self.text(self.say("turn.interrupted"), "error", self._second_chances(True), "INTERRUPTED")

    def stale(self, age: float) -> Outgoing:
        run = Button(self.say("button.run"), f"/retry {self.entry.ticket}")
        told = self.say("turn.stale", age=self.say.duration(age), command=run.command)
        return self.text(told, "notice", ((run,),), "STALE")

    @property
    def _is_public(self) -> bool:
        return self.is_muted or (self.address.is_group and self.directory.chat(self.address).mode.restricted)

    def _second_chances(self, tools_ran: bool) -> Keyboard:
        names = ("continue", "retry") if tools_ran else ("retry",)
        return (tuple(Button(self.say(f"button.{name}"), f"/{name} {self.entry.ticket}") for name in names),)
