"""What is erased leaves the disk, ours and the Harness's."""

import hashlib
import io

import zstandard
from PIL import Image

from dsh_switchboard.media.pictures import sample_picture
from dsh_switchboard.testing.steps import call
from dsh_switchboard.testing.waiting import until
from tests.support.company import company, group_in


def holding(home, needle):
    """The files in which it stands, packed or not."""

    def content(path):
        if path.suffix != ".zstd":
            return path.read_bytes()
        return zstandard.ZstdDecompressor().stream_reader(path.read_bytes(), read_across_frames=True).read()

    files = (path for path in home.rglob("*") if path.is_file() and "compile-cache" not in path.parts)
    return [path.name for path in files if needle in content(path)]


def another_picture():
    Image.new("RGB", (40, 40), "teal").save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


async def show(gateway, chat, picture):
    gateway.telegram.push(message=chat.message(photo=gateway.telegram.photo(picture), caption="see"))
    await chat.expect("echo")


async def test_forget_erases_a_person_and_leaves_everyone_else(tmp_path):
    async with company(tmp_path) as gateway:
        await gateway.start()
        owner, bob = await group_in(gateway, "autonomous", "Bob")
        ann, other = gateway.member(first_name="Zebrina"), gateway.member()
        in_group = gateway.telegram.chat(ann.id, owner.id, first_name="Zebrina")
        await ann.ask("zebra in private")
        for chat, picture in ((ann, sample_picture()), (ann, another_picture()), (other, sample_picture())):
            await show(gateway, chat, picture)
        remember = (
            call("memory", action="remember", kind="impression", about=ann.id, text="has a zebra"),
            call("memory", action="remember", text="Zebrina moves in May"),
            call("memory", action="remember", text="the group likes soup"),
        )
        gateway.turns.on("zebra in the group", *remember, call("rest", speakers=[str(ann.id), "7"]))
        bob.say("a fine giraffe", quoting=in_group.say("zebra in the group", mention=True))
        await gateway.clock.passes()
        await until(lambda: "session.v4.jsonl.zstd" in holding(gateway.home, b"has a zebra"))

        await other.ask(f"/forget {ann.id} confirm", "Only an owner")
        sure = await owner.ask(f"/forget {ann.id}", "for good")
        assert await bob.press(sure, "Erase") == "" and holding(gateway.home, b"zebra")
        await owner.press(sure, "Erase")
        await owner.expect("It is erased")
        await gateway.settled()
        for needle in (b"zebra", b"Zebrina", another_picture()):
            assert holding(gateway.home, needle) == []
        assert gateway.query("SELECT text FROM memories") == [("the group likes soup",)]
        assert '"speakers": ["7"]' in gateway.query("SELECT state FROM presences")[0][0]
        assert gateway.query("SELECT 1 FROM lines WHERE text = 'a fine giraffe'")
        assert hashlib.sha256(sample_picture()).hexdigest() in holding(gateway.home, sample_picture())

        await other.ask("still there")
        await ann.ask("hello again")
        assert len(gateway.requests("still there")[0].pictures) == 1
        assert len(gateway.requests("hello again")[0].body["messages"]) == 1
        await gateway.stop()
        assert holding(gateway.home, b"zebra") == []


async def test_talk_and_sessions_past_the_retention_period_go_and_agent_sessions_stay(own):
    await own.start()
    member, owner = own.member(), own.owner()
    await member.ask("an old ostrich")
    await owner.ask("an old project")
    await own.stop()
    for table, column in (("lines", "at"), ("sessions", "begun_at"), ("inbox", "finished_at")):
        own.query(f"UPDATE {table} SET {column} = {column} - 31 * 86400")
    await own.start()
    await until(lambda: len(own.query("SELECT id FROM sessions")) == 1)
    await member.ask("a new day")
    await own.stop()
    assert holding(own.home, b"ostrich") == [] and "session.v4.jsonl.zstd" in holding(
        own.home, b"old project"
    )
