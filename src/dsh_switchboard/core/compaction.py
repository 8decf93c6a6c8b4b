"""Keep a long conversation cheap. The Harness's own threshold is most of a million tokens."""

from __future__ import annotations

import logging
from contextlib import suppress

from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.seams import Scene
from dsh_switchboard.core.services import Services
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.model.turn import Turn

log = logging.getLogger(__name__)

_RESTRICTED_SHARE = 1 / 3  # small talk needs less of its past than work does
_WINDOW_SHARE = 3 / 4  # the rest is room for the summary


class Compaction:
    """Between turns, through the Harness's own command, so that no setting of its user's is changed."""

    def __init__(self, services: Services, conversations: Conversations) -> None:
        self._services, self._conversations = services, conversations

    def turn_ended(self, scene: Scene, turn: Turn) -> None:
        if turn.requests and turn.context_tokens > self._threshold(scene, turn.requests[-1].model):
            self._services.tasks.spawn(self._compact(scene))

    def _threshold(self, scene: Scene, model: str) -> float:
        config = self._services.config
        wanted = config.settings.harness.compact_above * (_RESTRICTED_SHARE if scene.restricted else 1)
        provider = config.settings.providers.get(config.route(model)[0] or "")
        return min(wanted, provider.context_window * _WINDOW_SHARE) if provider else wanted

    async def _compact(self, scene: Scene) -> None:
        with suppress(HarnessAway, ProblemError):  # the next turn has begun; it is tried again after that
            if found := await self._conversations.find(scene.session_id):
                log.info("%s: %s", scene.address.key, await (await found[1].sync()).command("/compact"))
