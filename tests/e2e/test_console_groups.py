"""The console's pages for personas, the self-paced modes, slang and stickers."""

import json
import re

import pytest
from playwright.async_api import expect

from dsh_switchboard.media.pictures import sample_picture
from dsh_switchboard.testing.steps import call
from dsh_switchboard.testing.waiting import until
from tests.e2e.test_console import MARKUP, click, shows
from tests.support.browser import chromium, logged_in, violations
from tests.support.company import company, group_in
from tests.support.onebot import OneBot

pytestmark = pytest.mark.needs("chromium")


@pytest.fixture(scope="module")
async def gateway(tmp_path_factory):
    async with OneBot().running() as qq, company(tmp_path_factory.mktemp("pages")) as staged:
        staged.qq = qq
        staged.configure(channels={"qq": qq.settings()})
        await staged.start()
        yield staged


@pytest.fixture(scope="module")
async def page(gateway):
    async with chromium() as browser, logged_in(browser, gateway) as opened:
        opened.on("dialog", lambda dialog: dialog.accept())
        yield opened


async def test_a_persona_is_warned_about_as_it_is_typed_and_a_prompt_is_restored(page, gateway):
    _, ann = await group_in(gateway, "chat", "Ann")
    await page.goto("/personas")
    await page.fill("[name=as]", "猫")
    await page.fill("[name=source]", "Purr. When bored say [SILENT]")
    await shows(page, "belongs to social mode")
    await page.fill("[name=source]", "Purr.\nAlways.")
    await expect(page.locator("#persona output").first).to_be_empty()
    await click(page.locator("#persona"), "Save")
    await page.wait_for_url(re.compile("name="))  # and for its scripts
    await page.select_option("#persona [name=chat]", f"tg:group:{ann.id}")
    await click(page, "Use it there")
    await shows(page, "Used in")

    for text in ("First edit.", "Second edit."):
        await page.fill("[name=behaviour]", text)
        await click(page.locator("#behaviour"), "Save")
        await expect(page.locator(".busy")).to_have_count(0)
    await click(page.locator("#behaviour li"), "Restore")
    await expect(page.locator("[name=behaviour]")).to_have_value("First edit.")
    await ann.ask("who are you", mention=True)
    system = gateway.requests("who are you")[0].body["system"]
    assert system.startswith("First edit.") and "Purr.\nAlways." in system
    await click(page, "Restore the built-in one")
    await shows(page, "built in")
    assert not (gateway.home / "prompts" / "chat.md").exists()


async def test_an_autonomous_chat_is_woken_paused_set_and_made_to_forget(page, gateway):
    owner = gateway.owner(gateway.group())
    await page.goto("/autonomous")
    await page.select_option("[name=chat]", f"tg:group:{owner.id}")
    await click(page, "Switch to this mode")
    await page.locator("table").get_by_role("link", name=str(owner.id)).click()
    gateway.turns.on(
        "say good morning",
        call("memory", action="remember", text=MARKUP),
        call("tell_owner", note="I lack 表情包"),
        call("send_messages", messages=["morning"]),
        call("rest", keywords=["coffee"]),
    )
    await page.fill("[name=note]", "say good morning")
    await click(page, "Wake it now")
    await owner.expect("morning")
    for text in (MARKUP, "I lack 表情包", '{"note": "I lack 表情包"}', "send_messages", "“coffee”"):
        await shows(page, text)
    assert await violations(page) == []
    await click(page.locator("#memory li"), "Erase")
    await until(lambda: not gateway.query("SELECT 1 FROM memories"))

    await expect(page.locator("[name=wakes_per_hour]")).to_have_attribute("placeholder", "12")
    await page.fill("[name=quiet_hours]", "late")
    await click(page.locator("#manners"), "Save")
    await shows(page, "two times of day")
    await page.fill("[name=quiet_hours]", "")
    await page.fill("[name=blocked_words]", "tea，milk")
    await click(page.locator("#manners"), "Save")
    await shows(page, "set here")
    await click(page, "Pause")
    await shows(page, "paused")
    gateway.turns.on("anyone", call("send_messages", messages=["milk?"], end_turn=True))
    owner.say("anyone", mention=True)
    gateway.stranger(owner.id, 2).say("in a new topic", mention=True)
    await gateway.clock.passes()
    assert gateway.requests("anyone") == gateway.requests("in a new topic") == []
    await click(page, "Go on")
    await owner.expect("••••?")
    await gateway.model_hears("in a new topic")


async def test_social_catches_up_in_silence(page, gateway):
    _, ann = await group_in(gateway, "social", "Ann")
    ann.say("missed news")
    gateway.turns.on("missed news", {"text": "not for the chat"})
    await page.goto(f"/social?chat=tg:group:{ann.id}")
    await shows(page, "missed news")
    await click(page, "Catch up in silence")
    await gateway.model_hears("missed news")
    await click(page, "Make it active")
    await expect(page.locator("#phase")).to_contain_text("active")
    await gateway.settled()
    assert ann.texts[1:] == [] and await violations(page) == []


async def test_slang_is_told_only_once_confirmed_where_it_occurs_and_is_not_researched_unasked(page, gateway):
    owner, ann = await group_in(gateway, "chat", "Ann")
    _, bob = await group_in(gateway, "chat", "Bob")

    async def is_explained(chat, words):
        await chat.ask(words, mention=True)
        return "永远的神" in json.dumps(gateway.model.requests[-1].body["messages"][-1], ensure_ascii=False)

    ann.say("这个 yyds，摸鱼了")
    await gateway.settled()
    found = [{"term": term, "meaning": "?"} for term in ("yyds", "摸鱼")]
    gateway.turns.on("End of messages", call("note_terms", terms=found))
    await page.goto(f"/slang?chat=tg:group:{ann.id}")
    await click(page, "Look for slang")
    await page.get_by_label("Meaning: yyds").fill("永远的神")
    (study,) = gateway.requests("End of messages")
    assert study.tools == ["note_terms"] and "Ann" not in study.prompt and await violations(page) == []
    await expect(page.get_by_role("button", name="Look up on the web")).to_have_count(0)
    await page.check("[name=ticked][value=yyds]")
    assert not await is_explained(ann, "yyds one")
    await click(page, "Confirm")
    await expect(page.locator("[name=ticked]")).to_have_count(1)
    explained = [
        await is_explained(*each) for each in ((ann, "真是YYDS"), (ann, "plain"), (bob, "yyds there"))
    ]
    assert explained == [True, False, False]

    await page.goto(f"/conversations?chat=tg:group:{ann.id}")
    await page.select_option("[name=research_slang]", "true")
    await click(page.locator("#manners"), "Save")
    await expect(page.locator("#toast")).to_have_text("Saved.")
    gateway.turns.on("摸鱼", call("note_research", terms=[{"term": "摸鱼", "meaning": "slacking off"}]))
    await page.goto(f"/slang?chat=tg:group:{ann.id}&search=摸")
    await click(page, "Tick all")
    await click(page, "Look up on the web")
    await shows(page, "slacking off")
    research = gateway.model.requests[-1]
    assert research.prompt == "摸鱼" and "web_search" in research.tools
    await click(page, "Reject")
    await until(lambda: ("摸鱼", "rejected") in gateway.query("SELECT term, status FROM slang"))
    assert len(owner.texts) == 4


async def test_stickers_are_uploaded_fetched_from_the_account_and_deleted(page, gateway):
    await page.goto("/stickers")
    for content, said in ((b"no picture", "not a picture"), (sample_picture(), "×0")):
        await page.set_input_files(
            "[name=files]", {"name": "开心.png", "mimeType": "image/png", "buffer": content}
        )
        await click(page, "Upload")
        await shows(page, said)
    await expect(page.locator("[name=note]")).to_have_value("开心")
    await expect(page.locator(".gallery img")).to_have_js_property("naturalWidth", 256)
    await expect(page.locator(".brand img")).to_have_css("height", re.compile(r"^2\d"))
    header, footer = [await page.locator(each).bounding_box() for each in ("header", "footer")]
    assert header["y"] + header["height"] <= footer["y"]
    assert await violations(page) == []
    await click(page, "Delete")
    await until(lambda: not gateway.query("SELECT 1 FROM stickers"))
    gateway.qq.saved_stickers = [gateway.qq.media("image", sample_picture())["data"]["file"]]
    await click(page, "Fetch the account")
    await expect(page.locator("#toast")).to_have_text("Fetched: 1")
