"""Transcribe one clip, in a process of its own."""

from __future__ import annotations

from pathlib import Path

from dsh_switchboard.media.audio import decode
from dsh_switchboard.media.job import serve
from dsh_switchboard.model.problem import ProblemError


def transcribe(clip: str, longest: int, model: str, language: str | None) -> str:
    samples = decode(Path(clip).read_bytes(), longest)
    folder = Path(model).expanduser()
    # Without the first, faster-whisper would take the folder for a name; without the second, go online.
    for needed in ("model.bin", "tokenizer.json"):
        if not (folder / needed).is_file():
            raise ProblemError("VOICE_MODEL", f"the model's folder has no {needed}")

    from faster_whisper import WhisperModel  # slow, so only after what can be refused

    try:
        whisper = WhisperModel(str(folder), device="cpu", compute_type="int8")
    except Exception as error:  # the tokenizer raises nothing narrower
        raise ProblemError("VOICE_MODEL", "its files are damaged, or not in CTranslate2's format") from error
    if language and language not in whisper.supported_languages:
        raise ProblemError("VOICE_MODEL", f"it does not know the language {language!r} of voice.language")
    segments, _ = whisper.transcribe(samples, language=language, vad_filter=True)
    return "".join(segment.text for segment in segments).strip()


if __name__ == "__main__":
    serve(transcribe)
