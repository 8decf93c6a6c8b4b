"""The example channel passes its own tests as a package apart, found through its entry point."""

import asyncio
import os
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from dsh_switchboard.net.proxy import Proxy
from tests.support import proxies

EXAMPLE = Path(__file__).parents[2] / "examples" / "irc"


def test_the_example_channel_keeps_the_contract(tmp_path):
    # What an installer would write. Installed for real, IRC would be offered by set-up in every other test.
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    ((group, entries),) = project["entry-points"].items()
    (record := tmp_path / "switchboard_irc-0.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0\n")
    lines = [f"[{group}]", *map(" = ".join, entries.items())]
    (record / "entry_points.txt").write_text("\n".join(lines))

    # These take half of the time, and try the core more than the channel.
    chosen = "not (kill_9 or slow_answer or side_by_side)"
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-k", chosen, f"--basetemp={tmp_path / 'runs'}"],
        cwd=EXAMPLE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, EXAMPLE)))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_stream_follows_the_proxy_setting_and_keeps_the_greeting(scheme):
    async def echo(reader, writer):
        writer.write(await reader.readline())
        writer.close()

    with closing(await asyncio.start_server(echo, "127.0.0.1", 0)) as server:
        ports = {"irc.test": server.sockets[0].getsockname()[1]}
        async with proxies.Proxy(scheme, ports, b"welcome\n").running() as proxy:
            reader, writer = await Proxy(proxy.url).open_stream("irc.test", 6667, tls=False)
            with closing(writer):
                writer.write(b"hello\n")
                assert await reader.read() == b"welcome\nhello\n"
            with pytest.raises(OSError):
                await Proxy(proxy.url).open_stream("unknown.test", 6667, tls=False)
