"""Speech to text."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from dsh_switchboard.config.settings import VoiceSettings
from dsh_switchboard.media.workers import Workers
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.net.proxy import Proxy

LONGEST_CLIP = 300  # seconds
_EXTRA = ("faster_whisper", "pysilk")
_MODEL_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}


class Transcriber:
    def __init__(self, settings: VoiceSettings, models: Path, proxy: Proxy) -> None:
        self._settings, self._models, self._proxy = settings, models, proxy
        self._waiting_for_model: list[Callable[[float], None]] = []
        self._listeners = Workers(
            "dsh_switchboard.media.voice_job",
            "VOICE_FAILED",
            at_once=1,
            seconds=600,
            memory_mib=8192,
            variables=_NO_TELEMETRY,
        )
        self._downloaders = Workers(
            "dsh_switchboard.media.model_job",
            "VOICE_MODEL",
            at_once=1,
            seconds=6 * 3600,
            memory_mib=1024,
            variables={name: value for name, value in os.environ.items() if name.startswith("HF_")}
            | _NO_TELEMETRY,
        )

    async def transcribe(self, clip: Path, on_download: Callable[[float], None]) -> str:
        """Empty if nobody speaks."""
        if not all(map(find_spec, _EXTRA)):
            raise ProblemError("VOICE_NOT_INSTALLED")
        model = await self._model_folder(on_download)
        language = self._settings.language or None
        return await self._listeners.run(
            {"clip": str(clip), "longest": LONGEST_CLIP, "model": str(model), "language": language}
        )

    async def _model_folder(self, on_download: Callable[[float], None]) -> Path:
        name = self._settings.model
        if not _MODEL_NAME.fullmatch(name):
            return Path(name)
        folder = self._models / name.replace("/", "--")
        if not await asyncio.to_thread(folder.is_dir):
            self._waiting_for_model.append(on_download)
            try:
                await self._downloaders.run(
                    {"name": name, "folder": str(folder), "proxy": asdict(self._proxy)}, self._tell_waiting
                )
            finally:
                self._waiting_for_model.remove(on_download)
        return folder

    def _tell_waiting(self, share: float) -> None:
        for on_download in self._waiting_for_model:
            on_download(share)
