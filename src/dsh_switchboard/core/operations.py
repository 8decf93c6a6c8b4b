"""All that a person can have done. Each operation checks their right itself, whoever calls it."""

from __future__ import annotations

from dsh_switchboard.core.administration import Administration
from dsh_switchboard.core.authoring import Authoring
from dsh_switchboard.core.connecting import Connecting
from dsh_switchboard.core.control import Control
from dsh_switchboard.core.forgetting import Forgetting
from dsh_switchboard.core.projects import Projects
from dsh_switchboard.core.tuning import Tuning
from dsh_switchboard.core.upkeep import Upkeep
from dsh_switchboard.text.markdown import render


class Operations(Control, Projects, Tuning, Administration, Upkeep, Connecting, Authoring, Forgetting):
    def decide(self, code: str, approved: bool) -> None:
        opened = self.services.asks.decide(self.address, self.person, code, approved)
        self.audit(
            "approved" if approved else "rejected",
            opened.scene.address.key,
            render(opened.whole_body[:2000]).text,
        )

    def answer(self, code: str, text: str) -> None:
        self.services.asks.answer(self.address, self.person, code, text)

    def pick(self, code: str, number: int | None) -> None:
        self.services.asks.pick(self.address, self.person, code, number)
