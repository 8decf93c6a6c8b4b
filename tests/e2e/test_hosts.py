"""Several Harnesses behind one gateway."""

import asyncio
import json
from collections import Counter
from contextlib import AsyncExitStack

import aiohttp
import pytest

from dsh_switchboard.config.variables import harness_credentials
from dsh_switchboard.harness.presets import ENDPOINT_CREDENTIAL
from dsh_switchboard.harness.rpc import HarnessAway, Login, Rpc
from dsh_switchboard.net.tls import self_signed
from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import call, shell
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import stage
from tests.support.own_harness import OwnHarness


@pytest.fixture(scope="module")
async def pair(tmp_path_factory):
    """Both are set up as if on other machines, so their plugins call us over TLS. One serves https."""
    async with stage(tmp_path_factory.mktemp("hosts")) as gateway, AsyncExitStack() as stack:
        hosts = {
            name: OwnHarness(gateway, name, https=name == "south", ui=False) for name in ("north", "south")
        }
        await asyncio.gather(*(stack.enter_async_context(host.running()) for host in hosts.values()))
        tables = dict(
            zip(hosts, await asyncio.gather(*map(OwnHarness.as_remote, hosts.values())), strict=True)
        )
        gateway.configure(harnesses=tables, plugin_address=f"127.0.0.1:{gateway.free_port()}")
        await gateway.start()
        await both_ready(gateway)
        yield gateway, hosts


async def both_ready(gateway):
    """The vitals wait for the first attempt on each host."""
    url, headers = f"{gateway.contact['url']}/vitals", {"Authorization": f"Bearer {gateway.contact['token']}"}
    async with aiohttp.request("GET", url, headers=headers) as reply:
        assert [host["problem"] for host in (await reply.json())["harnesses"].values()] == [None, None]


def host_of(gateway, hosts, fragment):
    (name,) = (name for name, host in hosts.items() if host.holds(gateway.requests(fragment)[0].session_id))
    return name


async def test_two_share_100_conversations_and_one_may_die(pair):
    gateway, hosts = pair
    chats = [gateway.owner() for _ in range(20)] + [gateway.member() for _ in range(80)]
    await asyncio.gather(*(chat.ask(f"first {chat.id}") for chat in chats))
    placed = {chat: host_of(gateway, hosts, f"first {chat.id}") for chat in chats}
    assert min(Counter(placed.values())[name] for name in hosts) >= 40

    hosts["south"].process.kill()
    await hosts["south"].process.wait()
    for chat in chats:
        chat.say(f"second {chat.id}")
    await asyncio.gather(
        *(chat.expect(f"echo: second {chat.id}") for chat in chats if placed[chat] == "north")
    )
    await gateway.member().ask("a newcomer")
    assert host_of(gateway, hosts, "a newcomer") == "north"
    assert len(gateway.requests("second")) == Counter(placed.values())["north"]

    await hosts["south"].start()
    await asyncio.gather(
        *(chat.expect(f"echo: second {chat.id}") for chat in chats if placed[chat] == "south")
    )
    await gateway.settled()
    for chat in chats:
        first, second = (gateway.requests(f"{which} {chat.id}") for which in ("first", "second"))
        assert [request.session_id for request in second] == [first[0].session_id]
        assert f"echo: first {chat.id}" in str(second[0].body)


async def test_files_travel_both_ways_and_the_guard_holds(pair):
    gateway, hosts = pair
    owner, member = gateway.owner(), gateway.member()
    document = gateway.telegram.file("内容".encode(), file_name="周报.bin")
    gateway.telegram.push(message=owner.message(caption="keep this", document=document))
    await owner.expect("echo:")
    (copy,) = (path for host in hosts.values() for path in host.home.rglob("*周报.bin"))
    heard = str(gateway.model.requests[-1].body["messages"])
    assert copy.read_text() == "内容" and str(copy) in heard and str(gateway.home) not in heard

    await owner.ask(script(shell("echo made > made.txt"), call("send_file", path="made.txt")), "result:")
    assert (await until(lambda: [m.file for m in owner.messages if m.file]))[0].content == b"made\n"
    await member.ask(script(shell("true")), "not available in this chat")


async def test_each_side_refuses_a_certificate_that_it_was_not_given(pair):
    gateway, hosts = pair
    (other := gateway.folder / "other.pem").write_bytes(self_signed()[0])
    for ca_file, said in ((None, "verify failed"), (other, "verify failed"), (gateway.home, "ca_file")):
        with pytest.raises(HarnessAway, match=said):
            async with Rpc.connect(Login(hosts["south"].url, ca_file=ca_file)):
                pass

    await (owner := gateway.owner()).ask("the right certificate")
    host = hosts[host_of(gateway, hosts, "the right certificate")]
    right = harness_credentials(host.home)["refs"][ENDPOINT_CREDENTIAL]
    wrong = json.dumps(json.loads(right) | {"certificate": other.read_text()})
    async with host.browser() as browser:
        await browser.rpc.call("credentials/set", ref=ENDPOINT_CREDENTIAL, value=wrong)
        await owner.ask("another certificate", "⚠️")
        await browser.rpc.call("credentials/set", ref=ENDPOINT_CREDENTIAL, value=right)
    assert not gateway.requests("another certificate")


async def test_strangers_and_shells_never_share_a_host(pair):
    gateway, hosts = pair
    earlier = [gateway.member() for _ in range(2)]
    for chat in earlier:
        await chat.ask(f"before {chat.id}")
    assert {host_of(gateway, hosts, f"before {chat.id}") for chat in earlier} == set(hosts)
    pinned = gateway.member()
    await gateway.restart(
        harnesses={"north": {"modes": ["agent"]}}, chats={f"tg:private:{pinned.id}": {"harness": "north"}}
    )
    await both_ready(gateway)
    (misplaced,) = (chat for chat in earlier if host_of(gateway, hosts, f"before {chat.id}") == "north")
    async with hosts["north"].browser() as browser:  # a turn that begins there, as a schedule's does
        await (await browser.type(gateway.requests(f"before {misplaced.id}")[0].session_id, "left behind"))
    assert not gateway.requests("left behind")
    owners = [gateway.owner() for _ in range(3)]
    for chat in (*earlier, pinned, *owners):
        await chat.ask(f"after {chat.id}")
        assert host_of(gateway, hosts, f"after {chat.id}") == ("north" if chat in owners else "south")
