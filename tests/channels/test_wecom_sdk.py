"""WeCom's own Node SDK against the same stand-in: its frames and its crypto beside ours."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from dsh_switchboard.channels.wecom import media, wire
from dsh_switchboard.model.outbound import Button, Part
from dsh_switchboard.testing.platform import Place
from dsh_switchboard.testing.waiting import until
from tests.support.wecom import SECRET, Host, WeCom

pytestmark = pytest.mark.needs("npm")

PEER = Path(__file__).parents[1] / "support" / "wecom_peer"
ANN = Place("ann")


@pytest.fixture(scope="module")
def modules():
    folder, manifest = Path(sys.prefix) / "wecom_peer", (PEER / "package.json").read_text()
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        installed = folder / "installed.json"
        if not installed.exists() or installed.read_text() != manifest:
            (folder / "package.json").write_text(manifest)
            install = [shutil.which("npm"), "install", "--no-package-lock", "--ignore-scripts", "--no-audit"]
            subprocess.run(install, cwd=folder, check=True, timeout=180)
            installed.write_text(manifest)
    return folder / "node_modules"


@asynccontextmanager
async def sdk_bot(wecom, modules):
    """Yields a function that waits for its next report."""
    command = ["node", PEER / "peer.cjs", wecom.url, wecom.bot_id, SECRET]
    env = {"PATH": os.environ["PATH"], "NODE_PATH": str(modules)}
    process = await asyncio.create_subprocess_exec(*command, env=env, stdout=subprocess.PIPE)

    async def report():
        return json.loads(await asyncio.wait_for(process.stdout.readline(), 30))

    try:
        yield report
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


def comparable(wecom):
    """Without the ids that a client makes up. The SDK sends chunks side by side, in any order."""
    text = json.dumps(wecom.frames).replace(wecom.bot_id, "bot")
    text = re.sub(r'"req_id": "(\w+)_\d{13}_[0-9a-f]{8}"', r'"req_id": "\1"', text)
    frames = json.loads(re.sub(r'"(id|task_id)": "[^"]+"', r'"\1": ""', text))
    chunks = [frame for frame in frames if frame["cmd"].endswith("chunk")]
    return (
        [frame for frame in frames if frame["cmd"] != "ping" and frame not in chunks],
        sorted(chunks, key=lambda frame: frame["body"]["chunk_index"]),
        next(frame for frame in frames if frame["cmd"] == "ping"),
    )


async def test_our_frames_are_the_sdks(modules, monkeypatch):
    monkeypatch.setattr(wire, "PING_EVERY", 0.05)
    async with WeCom().running() as theirs, sdk_bot(theirs, modules) as report:
        await theirs.event(ANN, "enter_chat")
        assert await report() == {"welcomed": "ann"}
        await theirs.say(ANN, "go")
        assert await report() == {"answered": "go"}
        await theirs.press(ANN, theirs.shown(ANN)[-1], "Yes")
        assert await report() == {"pressed": "/approve AB12"}
        await until(lambda: any(frame["cmd"] == "ping" for frame in theirs.frames))

    async with WeCom().running() as ours, Host(ours, welcome="Hello").running() as host:
        await ours.event(ANN, "enter_chat")
        message, channel = await host.hears(ANN, "go"), host.channel
        address, ref = message.address, message.ref
        stream = await channel.send(address, Part("鲸", reply_to=ref, is_live=True))
        await channel.edit(address, stream, Part("鲸鱼", purpose="answer"))
        await channel.send_file(address, Part("", reply_to=ref, file_name="月报.pdf"), b"ab" * 300_000)
        await channel.send(address, Part("pushed"))
        await channel.send(
            address, Part("Run it?", reply_to=ref, buttons=((Button("Yes", "/approve AB12"),),))
        )
        await ours.press(ANN, ours.shown(ANN)[-1], "Yes")
        await channel.acknowledge(await host.next_event(), "Not yours", spent=False)
        await until(lambda: any(frame["cmd"] == "ping" for frame in ours.frames))

    assert comparable(ours) == comparable(theirs)
    assert ours.shown(ANN) == theirs.shown(ANN)
    assert ours.violations == theirs.violations == []


async def test_the_sdk_opens_the_stand_ins_files_and_we_open_what_it_pads(modules):
    async with WeCom().running() as wecom, sdk_bot(wecom, modules) as report:
        for size in range(1, 34):  # every length of padding
            content = os.urandom(size)
            payload = wecom.attach("file", content, "周报.pdf")
            await wecom.deliver(ANN, payload)
            seen = await report()
            assert (seen["filename"], seen["content"]) == ("周报.pdf", content.hex())
            assert media.decrypt(bytes.fromhex(seen["sealed"]), payload["file"]["aeskey"]) == content


async def test_whichever_subscribes_second_kicks_the_other(modules):
    async with WeCom().running() as wecom, Host(wecom).running() as host, sdk_bot(wecom, modules) as report:
        assert (await host.failure()).problem.code == "WECOM_KICKED"
        await host.listen()
        assert await report() == {"kicked": True}
