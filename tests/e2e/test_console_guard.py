"""The console over plain HTTP: whom it answers, and what it does with odd input."""

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import hold
from dsh_switchboard.testing.waiting import until
from tests.support.telegram import TOKEN as BOT_TOKEN

TOKEN = "a-configured-console-token"
PUBLIC = "https://bots.example.com/switchboard"


async def get(gateway, path, method="GET", data=None, **headers):
    async with aiohttp.request(
        method, gateway.contact["url"] + path, data=data, headers=headers, allow_redirects=False
    ) as reply:
        reply.said = await reply.text()
        return reply


def bearer(gateway):
    return {"Authorization": f"Bearer {(gateway.home / 'console.token').read_text()}"}


async def log_in(gateway, token, **headers):
    reply = await get(gateway, "/login", "POST", {"token": token}, **headers)
    return reply, {"Cookie": reply.headers.get("Set-Cookie", "").partition(";")[0]}


async def test_all_but_health_and_the_login_page_refuses_without_the_token(shared):
    pages = [
        "/",
        "/chat",
        "/conversations",
        "/channels",
        "/mail",
        "/spend",
        "/access",
        "/operations",
        "/reference",
    ]
    for path in (*pages, "/metrics", "/changes", "/search", "/file", "/terminal", "/static/live.js", "/no"):
        assert (await get(shared, path)).status == 401
    for path in (*pages, "/send", "/login-link"):
        assert (await get(shared, path, "POST", Cookie="switchboard=9999999999.0")).status == 401
    assert (await get(shared, "/spend", Accept="text/html")).headers["Location"] == "login"
    for path in ("/healthz", "/login"):
        assert "default-src 'none'" in (reply := await get(shared, path)).headers["Content-Security-Policy"]
        assert reply.status == 200
    assert (shared.home / "console.token").stat().st_mode & 0o777 == 0o600


async def test_a_foreign_host_or_origin_is_refused_even_when_logged_in(shared):
    reply, cookie = await log_in(shared, (shared.home / "console.token").read_text())
    assert all(flag in reply.headers["Set-Cookie"] for flag in ("HttpOnly", "SameSite=Strict"))
    assert (await get(shared, "/", **cookie)).status == 200
    assert (await get(shared, "/", Host="rebound.example:3100", **cookie)).status == 421
    for origin in (
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {},
    ):
        assert (await get(shared, "/operations", "POST", {"do": "doctor"}, **origin, **cookie)).status == 403
    assert (await get(shared, "/terminal", Origin="http://127.0.0.1:1", **cookie)).status == 403
    assert (
        await get(shared, "/operations", "POST", {"do": "doctor"}, Origin=shared.contact["url"], **cookie)
    ).status == 200


async def test_behind_a_proxy_a_link_works_once_and_guessing_is_cut_off(own):
    own.configure(console={"token": TOKEN, "public_url": PUBLIC})
    await own.start_without_harness()
    proxied = {"Host": "bots.example.com", "Origin": "https://bots.example.com"}
    assert "Secure" in (await log_in(own, TOKEN, **proxied))[0].headers["Set-Cookie"]
    address, _, code = (await own.run("console")).stdout.strip().partition("#")
    assert address == f"{PUBLIC}/login"
    assert [(await log_in(own, code))[0].status for _ in range(12)] == [200, *[401] * 10, 429]
    assert (await get(own, "/metrics", Authorization=f"Bearer {TOKEN}")).status == 429
    assert (await log_in(own, (await own.run("console")).stdout.strip().partition("#")[2]))[0].status == 200


async def test_a_changed_token_outlasts_a_restart(own):
    own.configure(console={"token": TOKEN})
    await own.start_without_harness()
    form = {"do": "change_token", "token": "another ${token} of mine"}
    assert (await get(own, "/access", "POST", form, Authorization=f"Bearer {TOKEN}")).status == 200
    await own.stop()
    await own.start(ready=False)
    assert [(await log_in(own, token))[0].status for token in (TOKEN, form["token"])] == [401, 200]


async def test_metrics_count_turns_and_tokens(shared):
    await shared.member().ask("count me")
    await shared.settled()
    families = text_string_to_metric_families((await get(shared, "/metrics", **bearer(shared))).said)
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert (
        samples["switchboard_turns_total", "tg", "completed"] == samples["switchboard_channel_up", "tg"] == 1
    )
    assert samples["switchboard_tokens_total", "cached", "deepseek-flash"] == 300


@pytest.mark.parametrize("junk", ["", "x", "tg:private:", "no:group:1", "-1", "9" * 5000, "²", "\x00"])
async def test_a_bad_value_gets_a_reason_and_changes_nothing(shared, junk):
    before = (shared.home / "config.toml").read_text()
    for path in (
        "/conversations?chat=",
        "/channels?name=",
        "/channels?type=",
        "/spend?range=24h&chat=",
        "/access?skip=",
        "/file?id=",
    ):
        assert (await get(shared, path + junk, **bearer(shared))).status in (200, 404)
    actions = {
        "conversations": "stop answer",
        "channels": "save remove",
        "access": "grant invite",
        "operations": "retry send",
        "spend": "set_budget",
    }
    for page, names in actions.items():
        for name in names.split():
            form = dict.fromkeys(["chat", "name", "channel", "id", "key", "amount"], junk) | {
                "do": name,
                "scope": "chat",
            }
            assert (await get(shared, f"/{page}", "POST", form, **bearer(shared))).status == 422, (page, name)
    assert (shared.home / "config.toml").read_text() == before


async def test_a_proxys_password_is_on_no_page(own):
    own.configure(
        proxy="http://u:p%40ssw0rd-long@127.0.0.1:9", channels={"tg": {"proxy": "u:pw7@127.0.0.1:9"}}
    )
    await own.start_without_harness()
    pages = "".join(
        [(await get(own, path, **bearer(own))).said for path in ("/reference", "/channels?name=tg")]
    )
    assert pages.count("u:•••@127.0.0.1:9") == 2 and "ssw0rd" not in pages and "pw7" not in pages


async def test_a_removed_channel_has_its_last_word_and_leaves_no_right_to_its_successor(own):
    async def act(page, **form):
        assert (reply := await get(own, page, "POST", form, **bearer(own))).status == 200, reply.said

    await own.start()
    promoted = own.stranger()
    await act("/access", do="grant", channel="tg", id=str(promoted.id), role="owner")
    await promoted.ask(script(hold("removed")), "Step 1")
    await act("/channels", do="remove", name="tg")
    assert "Stopped" in str(promoted.texts) and not any(message.buttons for message in promoted.messages)
    await act("/channels", do="save", name="tg", type="telegram", token=BOT_TOKEN, api_url=own.telegram.url)
    promoted.say("still an owner?")
    await until(lambda: own.query("SELECT * FROM knocks"))
    await act("/channels", do="remove", name="tg")
    assert BOT_TOKEN not in (own.home / ".env").read_text()


async def test_another_currency_keeps_the_worth_of_the_limits(own):
    own.configure(budget={"overall": 100, "per_chat": False})
    await own.start_without_harness()
    await get(own, "/spend", "POST", {"do": "set_currency", "currency": "USD"}, **bearer(own))
    await until(lambda: own.output.count("is running on") == 2)
    await own.owner().ask("/usage", "Overall: $0.00 of $15.00 today")
