"""The Mode seam: what differs from one way of taking part in a chat to another. Prompts are in `prompts/`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from dsh_switchboard.config.settings import Busy, Trigger
from dsh_switchboard.model.chat import Role


@dataclass(frozen=True, slots=True)
class Mode:
    name: str
    heard: Role
    """The least role whose messages reach the agent."""
    allowed_tools: frozenset[str] | None
    """Of the Harness's own; None means its full preset."""
    trigger: Trigger
    busy: Busy
    effort: str
    shows_progress: bool = False
    speech: Literal["answer", "bursts", "tools"] = "answer"
    """What becomes of the text that the model writes. With `tools`, nothing."""

    @property
    def restricted(self) -> bool:
        return self.allowed_tools is not None

    @property
    def is_self_paced(self) -> bool:
        """A message starts no turn by itself: the mode's Attention chooses the moment."""
        return self.speech != "answer"


_WEB = frozenset({"web_search", "web_fetch"})

AGENT = Mode("agent", Role.OPERATOR, None, trigger="all", busy="steer", effort="high", shows_progress=True)
CHAT = Mode(
    "chat", Role.MEMBER, _WEB | {"ask_user_question"}, trigger="addressed", busy="queue", effort="low"
)
SOCIAL = replace(CHAT, name="social", allowed_tools=_WEB, speech="bursts")
AUTONOMOUS = replace(SOCIAL, name="autonomous", speech="tools")
MODES = {mode.name: mode for mode in (AGENT, CHAT, SOCIAL, AUTONOMOUS)}

# Two, so that the session that reads a group's talk is never the one that can reach the web.
STUDY = replace(AUTONOMOUS, name="study", allowed_tools=frozenset())
RESEARCH = replace(AUTONOMOUS, name="research", allowed_tools=_WEB)
BACKSTAGE_MODES = {f"!{mode.name}": mode for mode in (STUDY, RESEARCH)}
"""By the topic of their conversation."""


def named(*modes: Mode) -> frozenset[str]:
    return frozenset(mode.name for mode in modes)
