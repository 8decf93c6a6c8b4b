"""The core's own TurnObserver."""

from __future__ import annotations

import logging

from dsh_switchboard.core.seams import Scene
from dsh_switchboard.model.turn import Turn

log = logging.getLogger(__name__)


class TurnLog:
    """One line a turn, with none of what was said."""

    def turn_ended(self, scene: Scene, turn: Turn) -> None:
        problem = f" ({turn.problem.code}: {turn.problem.detail})" if turn.problem else ""
        seconds = turn.ended_at - turn.started_at
        log.info(
            "%s: turn %s in %.1f s, %d tokens%s",
            scene.address.key,
            turn.ending,
            seconds,
            turn.usage.total,
            problem,
        )
