"""A voice message, from the platform to the answer."""

import pytest

from tests.support import speech


def send_voice(chat, samples):
    voice = chat.telegram.file(speech.opus(samples), duration=4, mime_type="audio/ogg")
    chat.telegram.push(message=chat.message(voice=voice))


@pytest.mark.needs("espeak-ng")
async def test_a_spoken_clip_is_shown_as_text_and_then_answered(own):
    own.configure(voice={"model": str(speech.tiny_model())})
    await own.start()
    owner = own.owner()
    send_voice(owner, speech.spoken())
    await owner.expect("echo: ")
    await own.settled()
    transcript, answer = owner.texts
    assert all(word in transcript.lower() for word in speech.KEY_WORDS), transcript
    assert transcript.startswith("🎤 ") and answer == transcript.replace("🎤", "echo:")


async def test_without_the_extra_the_sender_is_told_how_to_get_it(own):
    own.customise("import sys; sys.modules['faster_whisper'] = None")
    await own.start()
    owner = own.owner()
    send_voice(owner, speech.silence(1))
    assert "make voice" in (await owner.expect("Speech recognition is not installed.")).text
