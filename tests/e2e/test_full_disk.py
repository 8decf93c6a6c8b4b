"""The home on a small file system that really fills up."""

import os
import subprocess
from contextlib import suppress

import pytest

from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import hold
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import FIRST_OWNER


@pytest.fixture
def small_disk(tmp_path):
    """Ask for it before `own`, so that it outlasts the gateway."""
    (home := tmp_path / "home").mkdir()
    as_root = ["sudo", "-n"] if os.geteuid() else []
    options = f"size=24m,uid={os.geteuid()}"
    try:
        subprocess.run([*as_root, "mount", "-t", "tmpfs", "-o", options, "tmpfs", home], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this user cannot mount a tmpfs")
    yield home
    subprocess.run([*as_root, "umount", "--lazy", home], check=True)


def fill(home, spare=0):
    """Returns the file whose removal makes room."""
    with (filler := home / "filler").open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(1 << 16))
        file.truncate(file.tell() - spare)
    return filler


async def test_nothing_is_confirmed_or_lost_while_the_disk_is_full(small_disk, own):
    await own.start()
    working, sender, early, late = own.member(), own.owner(), own.member(), own.member()
    owner = own.telegram.chat(FIRST_OWNER)
    working.say(script(hold("full")))
    await own.model_hears('"hold": "full"')

    filler = fill(own.home, spare=1 << 19)  # room for a message, but not for a file or a turn
    early.say("stored")
    content = os.urandom(2 << 20)
    document = own.telegram.file(content, file_name="big.bin")
    own.telegram.push(message=sender.message(caption="keep this", document=document))
    await until(lambda: "big.bin" in own.output and "DISK_FULL" in own.output, lambda: own.output)
    await owner.expect("DISK_FULL")
    assert not own.requests("stored") and len(owner.texts) == 1
    filler.unlink()
    await early.expect("echo: stored")
    await sender.expect("echo: keep this")
    assert [path.read_bytes() == content for path in own.home.glob("files/*/*/*")] == [True]

    await own.telegram.all_confirmed()
    own.query("PRAGMA wal_checkpoint(TRUNCATE)")  # or the database could go on in space that it has
    filler = fill(own.home)
    late.say("sent while full")
    own.model.release("full")
    await until(lambda: "disk is full); trying again" in own.output, lambda: own.output)
    await until(lambda: len(owner.texts) == 2)  # though the outbox cannot be written
    assert len(own.telegram.unconfirmed) == 1 and late.texts == []
    filler.unlink()
    await late.expect("echo: sent while full")
    await working.ask("and on it goes")
    await own.settled()
    assert len(late.texts) == 1 and working.texts == ["released full", "echo: and on it goes"]
    log = own.home / "logs" / "switchboard.log"
    await until(lambda: log.read_text().count("turn completed") == 5, log.read_text)


async def test_a_start_says_that_the_disk_is_full_and_a_stop_is_bounded(small_disk, own):
    filler = fill(own.home)
    refused = await own.run("run")
    assert refused.returncode == 1 and "Is the disk full?" in refused.stderr
    assert "Traceback" not in refused.stderr
    filler.unlink()

    own.customise("from dsh_switchboard import upkeep; upkeep.STOP_WITHIN = 0.5")
    await own.start(ready=False)
    await until(lambda: "is online" in own.output)
    fill(own.home)
    own.member().say("sent while full")
    await until(lambda: "disk is full); trying again" in own.output, lambda: own.output)
    await own.stop()
    assert "cut short" in own.output and len(own.telegram.unconfirmed) == 1
