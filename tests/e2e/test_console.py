"""Each page's main action, in a real browser."""

import re
import tomllib

import pytest
from playwright.async_api import expect

from dsh_switchboard.media.pictures import sample_picture
from dsh_switchboard.testing import script
from dsh_switchboard.testing.rig import KEY
from dsh_switchboard.testing.steps import ask, call, hold, question, shell_with_approval
from dsh_switchboard.testing.waiting import until
from tests.support.browser import chromium, logged_in, violations
from tests.support.gateway import FIRST_OWNER
from tests.support.telegram import TOKEN, ApiError

pytestmark = pytest.mark.needs("chromium")

PAGES = ("", "chat", "conversations", "channels", "spend", "access", "operations", "reference")
PAGES += ("mail", "personas?name=whale", "social", "autonomous", "slang", "stickers")
MARKUP = "<img src=x onerror=alert(1)> ![p](https://a.example/p.png) [j](javascript:alert(1))"


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as launched:
        yield launched


@pytest.fixture
async def page(browser, shared):
    async with logged_in(browser, shared) as opened:
        yield opened


async def click(within, name):
    await within.get_by_role("button", name=name).last.click()


async def shows(within, text):
    await expect(within.locator("main") if hasattr(within, "goto") else within).to_contain_text(text)


async def write(page, text):
    await expect(page.locator(".busy")).to_have_count(0)
    await page.fill("textarea", text)
    await page.press("textarea", "Enter")


async def test_a_new_install_gets_a_key_a_channel_and_an_owner_without_a_terminal(browser, own):
    del own.env["DEEPSEEK_API_KEY"], own.env["TELEGRAM_TOKEN"]
    own.configure(channels=None, console={"port": own.free_port()})
    usual = own.model.respond
    own.model.respond = lambda r: usual(r) if r.headers["x-api-key"] == KEY else {"status": 401}
    await own.start()
    async with logged_in(browser, own) as page:
        assert await violations(page) == []
        for key, said in (
            ("sk-mistyped-key", "refused the API key"),
            (KEY, "Connect a model deepseek-flash"),
        ):
            await page.get_by_label("DeepSeek API key").fill(key)
            await page.keyboard.press("Enter")
            await shows(page, said)
        await page.get_by_role("link", name="Add a channel").click()
        await page.get_by_role("link", name="Telegram").click()
        await page.get_by_label("API address").fill(own.telegram.url)
        await click(page, "Test")
        await shows(page, "Fill in token")
        await page.get_by_label("Token").fill(f" {TOKEN} ")
        await click(page, "Test")
        await shows(page, "This channel is @switch_bot")
        await click(page, "Save")
        await shows(page, "online")
        await page.goto("/")
        await click(page, "Show a pairing code")
        await shows(page, "/pair ")
        user = own.stranger()
        await user.ask(re.search(r"/pair \S+", await page.inner_text("main"))[0], "Your role: owner")
        await user.ask("hello from my phone")
        await shows(page, "hello from my phone")
        await expect(page.locator("#setup")).to_have_count(0)
    written = (own.home / "config.toml").read_text()
    assert (
        KEY not in written and tomllib.loads(written)["channels"]["telegram"]["token"] == "${TELEGRAM_TOKEN}"
    )


async def test_a_channel_is_edited_and_removed_while_it_runs_and_its_secret_is_never_shown(browser, own):
    await own.start()
    owner, newcomer, started = own.owner(), own.stranger(), own.harness().pid
    owner.say(script(hold("edited")))
    await own.model_hears("edited")
    async with logged_in(browser, own) as page:
        await page.goto("/channels?name=tg")
        assert TOKEN not in await page.content()
        for field, typed, said in (
            ("api_url", "http://127.0.0.1:9", "enter the secret again"),
            ("owners", "@me", "numeric ids"),
        ):
            await page.fill(f"[name={field}]", typed)
            await click(page, "Save")
            await shows(page, said)
            await page.reload()
        await page.fill("[name=allow_users]", f"{newcomer.id}， 7")
        await click(page, "Save")
        await shows(page, "online")
        own.model.release("edited")
        await owner.expect("released edited")
        await newcomer.ask("let in by the form")
        await page.get_by_role("link", name="Edit").click()
        await click(page, "Remove")
        await shows(page, "No channel is connected")
        for name in PAGES:
            assert (await page.goto(f"/{name}")).ok
    assert own.harness().pid == started and not tomllib.loads((own.home / "config.toml").read_text()).get(
        "channels"
    )
    assert sum("released edited" in text for text in owner.texts) == 1


@pytest.mark.needs("bwrap")
async def test_chat_streams_takes_files_asks_for_approval_and_stops(page, shared):
    await page.goto("/chat")
    picture = {"name": "猫.png", "mimeType": "image/png", "buffer": sample_picture()}
    await page.set_input_files("[name=files]", picture)
    await write(page, "what is this?")
    await shows(page, "echo: what is this?")
    assert len(shared.requests("what is this?")[0].pictures) == 1
    await write(
        page,
        script(
            shell_with_approval("echo '<b>' > page.html"), call("send_file", path="page.html"), hold("web")
        ),
    )
    await click(page, "Approve")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="page.html").click()
    assert (await (await download.value).path()).read_text() == "<b>\n"
    await page.fill("textarea", "a draft")
    await page.click("#stop")
    await shows(page, "Stopped")
    await expect(page.locator("textarea")).to_have_value("a draft")
    await page.reload()
    await expect(page.get_by_alt_text("猫.png")).to_have_js_property("complete", True)
    await shows(page, "Approved by")


async def test_a_persona_is_tried_as_a_member_would_meet_it(page, shared):
    (shared.home / "personas").mkdir()
    (shared.home / "personas" / "鲸鱼.md").write_text("You are a whale.")
    await page.goto("/chat?as=member")
    await page.get_by_label("Try a persona").select_option("鲸鱼")
    await page.wait_for_url(re.compile("persona="))
    await write(page, script({"text": "one by one " * 60 + "end", "delay": 0.01}))
    await shows(page.locator(".message.draft"), "one by one")
    await shows(page.locator(".message.answer"), "end")
    request = shared.requests("one by one")[0]
    assert "You are a whale." in request.body["system"] and "bash" not in request.tools


async def test_conversations_are_answered_changed_stopped_and_reset(page, shared):
    owner = shared.owner(first_name="Ada")
    await page.goto("/conversations")
    owner.say(script(ask(question("Tea?", "Green", "Black")), shell_with_approval("true"), hold("page")))
    await page.get_by_label("2. Black").check()
    await click(page, "Answer")
    await click(page, "Reject")
    await until(
        lambda: "Rejected by Console" in str(owner.texts) and "✅ Black" in str(owner.texts),
        lambda: owner.texts,
    )
    await page.locator("#list").get_by_role("link", name="Ada").click()
    await click(page, "Stop the turn")
    await owner.expect("Stopped")
    await page.select_option("[name=model]", "deepseek-v4-pro")
    await click(page.locator("#settings"), "Save")
    await shows(page, "set here")
    await click(page, "Reset")
    await expect(page.locator("#toast")).to_have_text("Done.")
    await owner.ask("on the new model")
    await shows(page, "echo: on the new model")
    request = shared.requests("on the new model")[0]
    assert request.body["model"] == "deepseek-v4-pro" and "Tea?" not in str(request.body)


async def test_spend_goes_down_to_a_step_and_sets_a_budget(page, shared):
    member = shared.member(group := shared.group(), first_name="Mei")
    await member.ask(script(call("tick_task", number=1)), "result:", mention=True)
    for period in ("24 hours", "30 days"):
        await page.goto("/spend")
        await page.get_by_role("link", name=period).click()
        detail = page.locator("#detail")
        for name in (f"Group{-group}", "Mei", re.compile(r"\d\d:\d\d")):
            await detail.locator("tbody").get_by_role("link", name=name).click()
        await expect(detail.locator("tbody tr")).to_have_text(
            [re.compile(r"deepseek-flash\s*300\s*100\s*7")] * 2
        )
    await page.select_option("[name=scope]", "chat")
    await page.get_by_label("Chat key").fill(f"tg:group:{group}")
    await page.get_by_label("Limit").fill("0")
    await click(page, "Set a budget")
    await shows(page.locator("#budgets"), "/ ¥0.00 set here")
    await member.ask("once more", "This month's budget", mention=True)


async def test_access_admits_invites_audits_and_changes_the_token(browser, page, shared):
    await page.goto("/access")
    strangers = [shared.stranger(first_name=f"Knock{number}") for number in range(3)]
    for stranger in strangers:
        stranger.say("hello?")
    await expect(page.locator("#knocks li")).to_have_count(3)
    await click(page.locator("#knocks li").first, "Admit")
    await expect(page.locator("#knocks li")).to_have_count(2)
    await click(page, "Tick all")
    await click(page, "Give those ticked")
    await shows(page.locator("#people"), "Knock0")
    await expect(page.locator("#knocks li")).to_have_count(0)
    for stranger in strangers:
        await stranger.ask("let in")
    await click(page, "Make a code")
    await shows(page, "/pair ")
    await shared.stranger().ask(
        re.search(r"/pair \S+", await page.inner_text("#codes"))[0], "Your role: member"
    )
    await shows(page.locator("#audit"), "Used a code")

    async with logged_in(browser, shared) as other:
        await page.get_by_label("New token").fill("a token that I can remember")
        await click(page, "Change the token")
        await shows(page.locator("#audit"), "Changed the token")
        await other.get_by_label("Console token").fill("a token that I can remember")
        assert await violations(other) == []
        await click(other, "Log in")
        await click(other, "Log out")
        await other.wait_for_url("**/login")
        await other.goto("/access")
        await expect(other.get_by_label("Console token")).to_be_visible()


async def test_operations_sends_retries_checks_and_restarts(browser, own):
    async def refuse_once(method, _params):
        if method == "sendMessage":
            own.telegram.before = None
            raise ApiError(403, "Forbidden: bot was blocked by the user")

    own.configure(console={"port": own.free_port()})
    await own.start()
    owner = own.owner()
    async with logged_in(browser, own) as page:
        await page.goto("/operations")
        own.telegram.before = refuse_once
        await page.get_by_label("Chat key").fill(f"tg:private:{owner.id}")
        await click(page, "Send")
        await shows(page.locator("#log"), "was given up")
        await click(page, "Retry")
        await owner.expect("A test from the console.")
        await shows(page, "Everything has been delivered")
        await click(page, "Run the checks")
        await shows(page, "Channel tg: online")
        await click(page, "Restart Switchboard")
        await expect(page.locator(".log span", has_text="is running on")).to_have_count(2)
    await owner.ask("after the restart")


async def test_search_leads_by_keyboard_and_every_result_has_its_place(page, shared):
    await page.keyboard.press("/")
    await page.keyboard.type("regen")
    await expect(page.locator("dialog a")).to_have_count(1)
    await page.keyboard.press("Enter")
    await page.wait_for_url("**/access#token")
    entries = await page.evaluate("fetch('search').then(reply => reply.json())")
    in_passing = ("#setup", "#asks", "conversations#settings", "#recent", "channels#form")
    in_passing += ("#manners", "#state", "#talk", "#journal", "#memory", "#terms", "slang#add")
    links = {link for _, _, link, _ in entries if "#" in link and not link.endswith(in_passing)}
    assert len(links) > 100
    for path in {link.partition("#")[0] for link in links}:
        await page.goto(path)
        ids = await page.evaluate(
            "[...document.querySelectorAll('[id]')].map(each => each.getAttribute('id'))"
        )
        assert {link.partition("#")[2] for link in links if link.startswith(f"{path}#")} <= set(ids)


@pytest.mark.parametrize(
    ("locale", "scheme", "width"), [("en", "light", 1280), ("zh-CN", "dark", 1280), ("ru", "light", 360)]
)
async def test_every_page_is_accessible_fits_and_keeps_text_inert(browser, lent, locale, scheme, width):
    member = lent.member(first_name=MARKUP)
    few = {"owners": [FIRST_OWNER], "operators": None, "allow_users": [member.id]}  # axe is slow on 250 rows
    await lent.edit(channels={"tg": few})
    await member.ask(f"{MARKUP} {KEY}", "echo:")
    options = {"locale": locale, "color_scheme": scheme, "viewport": {"width": width, "height": 800}}
    async with logged_in(browser, lent, **options) as page:
        for name in (*PAGES, "channels?name=tg", f"conversations?chat=tg:private:{member.id}"):
            assert (await page.goto(f"/{name}")).ok
            assert await page.get_attribute("html", "lang") == locale[:2]
            assert await violations(page) == [], name
            assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
            assert await page.locator("main img:not([src^=file]), a[href^=javascript]").count() == 0
            assert KEY not in await page.content()
        await shows(page, "<img src=x onerror=alert(1)>")
