"""An event with any one field missing or of the wrong type is skipped, or is stored and can be read back."""

import json

import pytest

from dsh_switchboard.channels.feishu import events as feishu
from dsh_switchboard.channels.feishu.cards import Cards
from dsh_switchboard.channels.onebot import events as onebot
from dsh_switchboard.channels.telegram import updates as telegram
from dsh_switchboard.channels.wecom import callbacks as wecom
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.records import Entry
from dsh_switchboard.net.failures import MALFORMED
from dsh_switchboard.store import inbox, lines
from dsh_switchboard.store.database import open_database

ODD = (None, True, -1, 2**70, 1.5, float("inf"), "", "x", "\ud83d", [], [None], {}, {"x": 1})
_ANN = {"id": 7, "first_name": "Ann", "language_code": "en", "is_bot": False}
TELEGRAM = {
    "message": {
        "message_id": 2,
        "date": 1,
        "chat": {"id": -1, "type": "group", "title": "Team"},
        "from": _ANN,
        "caption": "@bot see",
        "caption_entities": [{"type": "mention", "offset": 0, "length": 4}],
        "document": {"file_id": "f", "file_name": "a.txt", "file_size": 1},
        "reply_to_message": {"message_id": 1, "from": _ANN, "text": "said"},
    }
}
ONEBOT = {
    "post_type": "message",
    "message_type": "group",
    "message_id": 2,
    "time": 1,
    "group_id": 3,
    "group_name": "Team",
    "sender": {"user_id": 7, "nickname": "Ann"},
    "message": [
        {"type": "text", "data": {"text": "see"}},
        {"type": "file", "data": {"name": "a", "size": "1"}},
    ],
}
WECOM = {
    "cmd": "aibot_msg_callback",
    "headers": {"req_id": "r"},
    "body": {
        "msgid": "m",
        "create_time": 1,
        "chatid": "g",
        "from": {"userid": "ann"},
        "msgtype": "text",
        "text": {"content": "see"},
        "quote": {"msgtype": "file", "file": {"url": "u", "aeskey": "k"}},
    },
}
FEISHU = {
    "header": {"event_type": "im.message.receive_v1"},
    "event": {
        "sender": {"sender_id": {"open_id": "ou_ann"}, "sender_type": "user"},
        "message": {
            "message_id": "om_2",
            "parent_id": "om_1",
            "chat_id": "oc_1",
            "chat_type": "group",
            "create_time": "1000",
            "message_type": "file",
            "content": json.dumps({"file_key": "f", "file_name": "a.txt"}),
            "mentions": [{"key": "@_user_1", "id": {"open_id": "ou_bot"}, "name": "Bot"}],
        },
    },
}


def variants(value):
    yield from ODD
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {name: each for name, each in value.items() if name != key}
            yield from (value | {key: odd} for odd in variants(inner))
    elif isinstance(value, list):
        for at, inner in enumerate(value):
            yield from ([*value[:at], odd, *value[at + 1 :]] for odd in variants(inner))


@pytest.mark.parametrize(
    ("reader", "event"),
    [
        (telegram.Reader("c", 1, "bot"), TELEGRAM),
        (onebot.Reader("c", "1"), ONEBOT),
        (wecom.Reader("c", "1", "Bot"), WECOM),
        (feishu.Reader("c", "ou_bot", Cards("c", "secret")), FEISHU),
    ],
    ids=["telegram", "onebot", "wecom", "feishu"],
)
async def test_no_odd_event_poisons_the_inbox(tmp_path, reader, event):
    def read_back(db, message):
        with db.begin_nested() as trial:
            lines.add(db, [message])
            inbox.add(db, Entry(message, message.sent_at))
            found = inbox.pending(db, commands=False), lines.latest(db, message.address, 5)
            trial.rollback()
        return list(map(len, found))

    assert isinstance(reader.read(event), Message)
    async with open_database(tmp_path / "db") as database:
        for odd in variants(event):
            try:
                message = reader.read(odd)
            except MALFORMED:
                continue
            if isinstance(message, Message):
                assert await database.run(read_back, message) == [1, 1], odd
