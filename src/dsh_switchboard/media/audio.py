"""A clip's bytes as the samples that Whisper takes. Needs the `voice` extra."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
import numpy
import pysilk
from numpy.typing import NDArray

from dsh_switchboard.model.problem import ProblemError

_RATE = 16_000
_SILK = (b"#!SILK_V3", b"\x02#!SILK_V3")
# FFmpeg also reads playlists and scripts, and would open the files and addresses in them.
_SELF_CONTAINED = {"format_whitelist": "ogg,amr,mp3,wav,mov,aac,flac,matroska", "protocol_whitelist": "none"}
_NOT_AUDIO = "it is damaged, or not in a known audio format"


class _Sound(io.BytesIO):
    """Mono, 16 bits. The length is counted while decoding, since a header may lie or be missing."""

    def __init__(self, longest: int) -> None:
        super().__init__()
        self._longest = longest

    def write(self, samples: Any, /) -> int:
        written = super().write(samples)
        if self.tell() > self._longest * _RATE * 2:
            raise ProblemError("VOICE_FAILED", f"it is longer than {self._longest / 60:g} minutes")
        return written


def decode(clip: bytes, longest: int) -> NDArray[numpy.float32]:
    sound = _Sound(longest)
    try:
        if clip.startswith(_SILK):
            pysilk.decode(io.BytesIO(clip), sound, _RATE)
        else:
            for frame in _frames(clip):
                sound.write(frame.to_ndarray().tobytes())
    except (av.FFmpegError, pysilk.SilkError) as error:
        raise ProblemError("VOICE_FAILED", _NOT_AUDIO) from error
    if not sound.tell():
        raise ProblemError("VOICE_FAILED", _NOT_AUDIO)
    return numpy.frombuffer(sound.getvalue(), numpy.int16).astype(numpy.float32) / numpy.float32(32768)


def _frames(clip: bytes) -> Iterator[av.AudioFrame]:
    resampler = av.AudioResampler("s16", "mono", _RATE)
    with av.open(io.BytesIO(clip), "r", container_options=_SELF_CONTAINED, metadata_errors="ignore") as media:
        if not media.streams.audio:
            raise ProblemError("VOICE_FAILED", "it has no sound")
        for packet in media.demux(media.streams.audio[0]):
            with suppress(av.FFmpegError):  # FFmpeg cannot decode AMR's comfort noise
                for frame in packet.decode():
                    yield from resampler.resample(frame)
    yield from resampler.resample(None)
