"""All that a person can have done. Each operation checks their right itself, whoever calls it."""

from __future__ import annotations

from dsh_switchboard.core.operations.administration import Administration
from dsh_switchboard.core.operations.authoring import Authoring
from dsh_switchboard.core.operations.connecting import Connecting
from dsh_switchboard.core.operations.control import Control
from dsh_switchboard.core.operations.forgetting import Forgetting
from dsh_switchboard.core.operations.posting import Posting
from dsh_switchboard.core.operations.projects import Projects
from dsh_switchboard.core.operations.tuning import Tuning
from dsh_switchboard.core.operations.upkeep import Upkeep
from dsh_switchboard.text.markdown import render


class Operations(
    Control, Projects, Tuning, Administration, Upkeep, Posting, Connecting, Authoring, Forgetting
):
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
