import os
import socket
import time

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from dsh_switchboard.media.download import Downloader
from dsh_switchboard.media.pictures import for_model, sample_picture
from dsh_switchboard.media.shelf import Shelf, file_id, safe_name
from dsh_switchboard.model.channel import Refused, TooLarge
from dsh_switchboard.model.chat import Address
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.net.serve import serve
from tests.support import proxies

CHAT = Address("c", "group", "1")


@pytest.fixture
async def site():
    async def answer(request):
        if "to" in request.query:
            raise web.HTTPFound(request.query["to"])
        if "endless" in request.query:
            await (response := web.StreamResponse()).prepare(request)
            while True:
                await response.write(bytes(1 << 16))
        headers = {"Content-Disposition": request.query["as"]} if "as" in request.query else {}
        return web.Response(text=request.headers.get("Authorization", "content"), headers=headers)

    app = web.Application()
    app.router.add_get("/", answer)
    async with serve(app) as url:
        yield URL(url)


@pytest.fixture
def names(monkeypatch):
    """Each name gives its answers in turn, then keeps to the last."""
    answers, real = {}, socket.getaddrinfo

    def resolve(host, *rest, **more):
        told = answers.get(host, ["127.0.0.1"])
        return real(told.pop(0) if len(told) > 1 else told[0], *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return answers


@pytest.mark.parametrize(
    ("given_name", "kept"),
    [
        ("周报 (1).pdf", "周报 (1).pdf"),
        (r"C:\Users\me\a:b?.txt", "a_b_.txt"),
        ("..", "file"),
        (".env", "env"),
        ("CON.txt", "_CON.txt"),
        ("鲸" * 100 + ".docx", "鲸" * 48 + ".docx"),
    ],
)
def test_names_stay_real_but_safe(given_name, kept):
    assert safe_name(given_name, "file") == kept


@given(st.text())
def test_any_name_is_one_plain_visible_file(name):
    kept = safe_name(name, "file")
    assert 0 < len(kept.encode()) <= 150 and kept[0] not in ".-" and not set(kept) & set("/\\\0\n")


def test_the_sweep_removes_old_files_of_ours_and_nothing_else(tmp_path):
    shelf = Shelf(tmp_path)
    old, new = shelf.put(CHAT, "a", b""), shelf.put(CHAT, "a", b"")
    (theirs := tmp_path / "photos" / "20200101").mkdir(parents=True)
    for folder in (old.parent, theirs):
        os.utime(folder, (0, 0))
    shelf.sweep(time.time() - 60)
    assert [shelf.find(CHAT, file_id(str(path))) for path in (old, new)] == [None, new] and theirs.exists()


def test_a_broken_picture_is_no_picture():
    assert for_model(sample_picture()).content == sample_picture()
    assert for_model(sample_picture()[:200]) is None and for_model(b"%!PS-Adobe-3.0") is None


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("attachment; filename*=UTF-8''%E5%91%A8%E6%8A%A5%20100%2541.pdf", "周报 100%41.pdf"),
        ('attachment; filename="%E5%91%A8%E6%8A%A5.pdf"', "周报.pdf"),
        ('attachment; filename="my report 100%.txt"', "my report 100%.txt"),
    ],
)
async def test_a_name_comes_from_the_header(site, header, name):
    assert (await Downloader(Proxy(), site.host, 100)(str(site % {"as": header}))).name == name


async def test_the_limit_holds_while_reading(site):
    with pytest.raises(TooLarge):
        await Downloader(Proxy(), site.host, 1 << 20)(str(site % {"endless": 1}))


async def test_only_the_channels_own_host_may_be_private(site, names):
    fetch = Downloader(Proxy(), "own.test", 100)
    own = site.with_host("own.test")
    assert (await fetch(str(own), {"Authorization": "token"})).content == b"token"
    names["fickle.test"] = ["198.18.0.1", "127.0.0.1"]
    others = [site, site.with_host("other.test"), site.with_host("fickle.test"), own % {"to": str(site)}]
    for url in others:
        with pytest.raises(Refused, match="not a public host"):
            await fetch(str(url))
    with pytest.raises(Refused):
        await fetch("file:///etc/hostname")


async def test_behind_a_fake_ip_proxy_it_works_and_a_token_stays_with_its_host(site, names):
    names["media.test"] = ["198.18.0.7"]
    async with proxies.Proxy(
        "socks5", dict.fromkeys(["own.test", "media.test"], site.port)
    ).running() as proxy:
        fetch = Downloader(Proxy(proxy.url), "own.test", 100)
        found = await fetch("http://own.test/?to=http://media.test/", {"Authorization": "token"})
    assert found.content == b"content" and proxy.asked_for == ["own.test", "media.test"]
