"""Speech to text."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from dsh_switchboard.config.settings import VoiceSettings
from dsh_switchboard.net.proxy import Proxy


class Transcriber:
    def __init__(self, settings: VoiceSettings, models: Path, proxy: Proxy) -> None:
        self._settings, self._models, self._proxy = settings, models, proxy

    async def transcribe(self, clip: Path, on_download: Callable[[float], None]) -> str:
        raise NotImplementedError
