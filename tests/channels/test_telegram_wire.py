"""What the Bot API server's source does, and its reference does not say."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from aiohttp import web

from dsh_switchboard.channels.telegram import TELEGRAM
from dsh_switchboard.channels.telegram.updates import Reader
from dsh_switchboard.model.channel import Misconfigured, Refused, TooLarge, Unreachable
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Attachment
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.testing.waiting import until
from tests.support.telegram import BOT, TOKEN, ApiError, Telegram


@asynccontextmanager
async def linked(answer=None, **settings):
    async def before(_method, _params):
        if isinstance(answer, ApiError):
            raise answer
        return answer and web.json_response({"ok": True, "result": answer})

    async with Telegram(validate=False).running() as telegram:
        table = TELEGRAM.settings(type="telegram", token=TOKEN, api_url=telegram.url, **settings)
        telegram.before, channel = before, TELEGRAM.create("tg", table, Proxy())
        try:
            yield telegram, channel
        finally:
            await channel.close()


@asynccontextmanager
async def listening(channel):
    heard = []

    async def receive(events):
        heard.extend(events)

    host = SimpleNamespace(menus={"en": []}, online=lambda _identity: None, receive=receive)
    task = asyncio.create_task(channel.listen(host))
    try:
        yield heard, task
    finally:
        task.cancel()
        await asyncio.wait([task])


async def test_an_album_stays_whole_though_a_quickly_repeated_poll_gets_one_update():
    async with linked() as (telegram, channel), listening(channel) as (heard, _):
        for _ in range(3):
            telegram.chat(7).say(None, photo=telegram.photo(b"picture"), media_group_id="album")
        await telegram.all_confirmed()
        assert [len(message.attachments) for message in heard] == [3]


async def test_a_short_poll_that_is_held_for_three_seconds_is_no_failure():
    async with linked(poll_seconds=1) as (telegram, channel), listening(channel) as (_, task):
        await until(lambda: task.done() or sum(call[0] == "getUpdates" for call in telegram.calls) > 2)
        assert not task.done()


@pytest.mark.parametrize(
    "error", [ApiError(400, "Logged out"), ApiError(421, "Misdirected Request: unallowed token specified")]
)
async def test_an_answer_is_kept_while_the_server_does_not_serve_this_bot(error):
    async with linked(error) as (_, channel):
        with pytest.raises(Misconfigured):
            await channel.send(Address("tg", "private", "7"), Part("hello"))


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (ApiError(400, "Bad Request: wrong file_id or the file is temporarily unavailable"), Unreachable, ""),
        ({"file_id": "a"}, TooLarge, "20 MiB"),
        ({"file_id": "a", "file_path": f"/data/{TOKEN}/photos/a.jpg"}, Refused, "--local"),
        ({"file_id": "a", "file_path": "C:\\data\\a.jpg"}, Refused, "--local"),
    ],
)
async def test_a_file_with_no_address_says_what_to_do(answer, kind, words):
    async with linked(answer) as (_, channel):
        with pytest.raises(kind) as raised:
            await channel.download(Attachment("file", "a"), None)
        assert words in str(raised.value) and TOKEN not in str(raised.value)


@pytest.mark.parametrize("kind", ["checklist", "game", "invoice", "paid_media"])
def test_what_cannot_be_read_is_not_passed_over_in_silence(kind):
    message = Telegram(validate=False).chat(7).message(**{kind: {}})
    assert Reader("tg", BOT["id"], BOT["username"]).read({"message": message}).has_unreadable
