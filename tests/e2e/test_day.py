"""A day's work from a phone, from Telegram in the morning to QQ in the evening."""

import signal

from dsh_switchboard.testing import script
from dsh_switchboard.testing.platform import Place, Talk, channel_table
from dsh_switchboard.testing.steps import call, hold, remind
from dsh_switchboard.testing.waiting import until
from tests.support.onebot import NAPCAT, OneBot


def write(name):
    return call("write", file_path=name, content="done")


async def test_a_day(own):
    qq, usual, spent = OneBot(NAPCAT), own.model.respond, set()
    own.model.respond = lambda request: {"status": 402} if request.body["model"] in spent else usual(request)
    async with qq.running():
        own.configure(
            harness={"fallback_models": ["deepseek-v4-pro"]}, channels={"qq": (table := channel_table(qq))}
        )
        await own.start()

        # Two topics work in two projects at once, and one is steered.
        forum = own.group()
        blog, shop = own.owner(forum, 2), own.owner(forum, 3)
        await blog.ask("/mode agent", "agent")
        for topic, name in ((blog, "blog"), (shop, "shop")):
            (own.workspace / name).mkdir(parents=True)
            await topic.ask(f"/cd {name}", "Working in")
            topic.say(script(write(f"{name}.txt"), hold(name)))
        await until(lambda: sum(request.step == 1 for request in own.model.requests) == 2)
        await blog.ask("and mind the typos", "Added to the running turn")
        own.model.release("shop")
        await shop.expect("released shop")
        own.model.release("blog")
        await blog.expect("echo: and mind the typos")
        written = {str(path.relative_to(own.workspace)) for path in own.workspace.glob("*/*.txt")}
        assert written == {"blog/blog.txt", "shop/shop.txt"}

        # A checklist is ticked off across /new and a crash, which a reminder outlasts too.
        await blog.ask("/goal Publish the post", "Publish the post")
        for task in ("draft", "proofread"):
            await blog.ask(f"/task {task}", task)
        await blog.ask(script(call("tick_task", number=1)), "Ticked")
        await blog.ask("/new", "afresh")
        await shop.ask(script(remind("count the stock", 6)), "result:")
        await own.settled()
        await own.restart(signal.SIGKILL)
        asked_before = len(own.model.requests)
        await blog.ask("where were we?")
        resumed = own.requests("where were we?")[0]
        assert "Goal: Publish the post\\n1. [x] draft\\n2. [ ] proofread" in str(resumed.body["messages"])
        assert str(own.workspace / "blog") in str(resumed.body) and "typos" not in str(resumed.body)
        await blog.ask(script(call("tick_task", number=2)), "Ticked")
        await blog.ask("/task", "2. ✅ proofread")
        await shop.expect('echo: reminder_prompt_json: "count the stock"')
        assert len(own.model.requests) > asked_before + 3

        # The quota runs out.
        spent.add("deepseek-flash")
        await shop.ask("price the new range")
        assert [r.body["model"] for r in own.requests("price the new")] == [
            "deepseek-flash",
            "deepseek-v4-pro",
        ]
        assert "Going on with deepseek-v4-pro" in str(shop.texts)
        await own.settled()

        # QQ takes the shop's session over.
        on_qq = Talk(qq, Place(table["owners"][0]))
        listing = await on_qq.ask("/sessions", "/resume")
        session_id = own.requests("price the new")[0].session_id
        assert f"/resume {session_id[-8:]}" in listing.text
        await on_qq.ask(f"/resume {session_id[-8:]}", "Resumed")
        await on_qq.ask("from the train")
        handed_over = own.requests("from the train")[-1]
        assert handed_over.session_id == session_id and "price the new range" in str(handed_over.body)
        await own.settled()
        assert "from the train" not in str(shop.texts) and qq.violations == []
        await own.stop()
