"""Connecting each type of channel with `switchboard init`."""

import socket
import tomllib

import aiohttp
import pytest

from dsh_switchboard.testing.platform import Place, Talk
from tests.support.feishu import Feishu
from tests.support.onebot import OneBot
from tests.support.terminal import terminal
from tests.support.wecom import WeCom

QUESTIONS = {
    OneBot: {"url": "WebSocket server, such", "token": "Access token"},
    WeCom: {"bot_id": r"Bot ID \(", "secret": r"Secret \("},
    Feishu: {"app_id": r"App ID \(", "app_secret": r"App Secret \(", "api_url": "API address"},
}


async def choose(screen, channel):
    await screen.answer("Change it or its key", "n")
    await screen.answer("Channel to connect", channel)


def written(gateway, name):
    return tomllib.loads((gateway.home / "config.toml").read_text())["channels"][name]


@pytest.mark.parametrize("make", QUESTIONS)
async def test_a_wrong_secret_is_asked_for_again_and_the_right_one_ends_in_an_answer(own, make):
    platform = make()
    async with platform.running():
        settings = platform.settings()
        own.customise(
            "from dsh_switchboard.channels.wecom.settings import WeComSettings as W\n"
            f"W.model_fields['url'].default = {platform.url!r}\n"
        )
        with terminal(own, "init") as screen:
            await choose(screen, settings["type"])
            for typed in (platform.settings(wrong_secret=True), settings):
                for field, question in QUESTIONS[make].items():
                    await screen.answer(question, typed[field], hidden=field.endswith(("secret", "token")))
                if make is OneBot and typed != settings:
                    await screen.answer("Try again", "y")
            pair = await screen.expect(r"/pair \S+")
            assert await screen.exit_code() == 0 and "refused" in screen.text
        assert any(value.startswith("${") for value in written(own, settings["type"]).values())
        await own.start()
        user = Talk(platform, Place(platform.user_id(1)))
        await user.ask(pair, "owner")
        await user.ask("hello")
        await own.stop()


async def test_qq_can_change_from_listening_to_dialling(own):
    async with OneBot().running() as qq:
        own.configure(channels={"qq": {"type": "onebot", "listen": "6199", "token": "old", "owners": [1]}})
        with terminal(own, "init") as screen:
            await choose(screen, "qq")
            await screen.answer("Replace the credentials", "y")
            await screen.answer("WebSocket server, such", qq.settings()["url"])
            await screen.answer("Access token", qq.settings()["token"], hidden=True)
            assert await screen.exit_code() == 0
    assert written(own, "qq") == qq.settings() | {"token": "${QQ_TOKEN}", "owners": [1]}


async def test_the_task_api_needs_a_free_port(own):
    with socket.create_server(("127.0.0.1", 0)) as taken, terminal(own, "init") as screen:
        port = taken.getsockname()[1]
        await choose(screen, "http")
        await screen.answer("Port", str(port))
        await screen.answer("Try again", "y")
        taken.close()
        await screen.answer("Port", str(port))
        assert await screen.exit_code() == 0
    await own.start()
    headers = {"Authorization": f"Bearer {(own.home / 'http.token').read_text()}"}
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}/health", headers=headers) as reply:
        assert reply.status == 200
