import time
from types import SimpleNamespace
from unittest.mock import MagicMock

from dsh_switchboard.core.modes import CHAT
from dsh_switchboard.core.progress import Progress
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.model.channel import Capabilities
from dsh_switchboard.model.turn import Turn
from dsh_switchboard.testing.waiting import until
from dsh_switchboard.text.secrets import Secrets
from dsh_switchboard.text.split import Limit


async def test_a_live_message_is_kept_alive_after_the_clock_is_set_back(monkeypatch):
    delivery, now = MagicMock(), time.time()
    delivery.screen.return_value = None
    delivery.preview.side_effect = lambda bubble, _message: setattr(bubble, "ref", "shown")
    delivery.capabilities.return_value = Capabilities(
        Limit(100), "markdown", edits="live", keep_alive=0.02, preview_after=0, preview_every=0.01
    )
    config = SimpleNamespace(secrets=Secrets())
    services = SimpleNamespace(delivery=delivery, config=config, tasks=Tasks(), has_spoken=lambda _: False)
    progress = Progress(services, replies := MagicMock(), CHAT, Turn(1, now, draft="<think>hm</think>so far"))
    before = await until(lambda: delivery.preview.call_count, "the first frame")
    assert replies.text.call_args_list[0].args[0] == "so far …"
    monkeypatch.setattr(time, "time", lambda: now - 3600)
    await until(lambda: delivery.preview.call_count > before, "another frame", timeout=5)
    progress.stop()
