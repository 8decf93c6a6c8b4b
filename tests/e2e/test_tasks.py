"""The task API, and chats whose messages are tasks."""

import asyncio
import signal
from contextlib import asynccontextmanager

import aiohttp
import pytest
from openapi_spec_validator import validate

from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import ask, hold, question, remind, shell_with_approval
from dsh_switchboard.testing.waiting import until
from tests.support.gateway import FIRST_OWNER, stage


class Api:
    def __init__(self, gateway, http):
        self.gateway, self._http = gateway, http

    async def call(self, method, path, *, token=None, headers=(), **options):
        token = (self.gateway.home / "tasks.token").read_text() if token is None else token
        headers = {"Authorization": f"Bearer {token}", **dict(headers)}
        async with self._http.request(method, path, headers=headers, **options) as reply:
            return reply.status, await reply.json()

    async def post(self, path, expect=200, key=None, **body):
        status, answer = await self.call(
            "POST", path, json=body, headers={"Idempotency-Key": key} if key else {}
        )
        assert status == expect, answer
        return answer

    async def status(self, task, wait=30):
        return (await self.call("GET", "/status", params={"taskId": task["taskId"], "wait": wait}))[1]

    async def finish(self, task, workspace="blog", **body):
        return await self.status(await self.post("/run", task=task, workspace=workspace, **body))


@asynccontextmanager
async def with_api(gateway, **changes):
    port = gateway.free_port()
    names = ("blog", "My Blog API", "商城", "shop", "docs")
    workspaces = {name: str(gateway.folder / f"w{number}") for number, name in enumerate(names)}
    gateway.configure(workspaces=workspaces, channels={"tasks": {"type": "http", "port": port}})
    gateway.configure(**changes)
    await gateway.start()
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        yield Api(gateway, http)


@pytest.fixture(scope="module")
async def api(tmp_path_factory):
    async with (
        stage(tmp_path_factory.mktemp("tasks")) as gateway,
        with_api(gateway, channels={"tg": {"routing": "tasks"}}) as api,
    ):
        yield api


async def test_a_task_runs_in_its_workspace_and_its_session_continues(api):
    task = await api.post(
        "/run", agent="default", system=None, knowledge="", task="fix the BLOG", chatId="oc_1"
    )
    done = await api.status(task)
    assert done == {
        **task,
        "status": "completed",
        "result": "echo: fix the BLOG",
        "workspace": str(api.gateway.folder / "w0"),
        "sessionId": api.gateway.requests("fix the BLOG")[0].session_id,
        "chatId": "oc_1",
        **dict.fromkeys(["error", "code", "ask"]),
    }
    again = await api.status(await api.post("/run", task="/status of the shop", sessionId=done["sessionId"]))
    assert (again["sessionId"], again["workspace"]) == (done["sessionId"], done["workspace"])
    request = api.gateway.requests("/status of the shop")[0]
    assert (
        "fix the BLOG" in str(request.body)
        and done["workspace"] in str(request.body)
        and "bash" in request.tools
    )


@pytest.mark.parametrize(
    ("task", "number"), [("in myblog  api, please", 1), ("修复商 城的登录", 2), ("see {}/w3/a.py", 3)]
)
async def test_the_longest_title_or_path_in_the_task_is_its_workspace(api, task, number):
    started = await api.post("/run", task=task.format(api.gateway.folder))
    assert (await api.status(started))["workspace"] == str(api.gateway.folder / f"w{number}")


async def test_no_workspace_or_a_tie_is_422_with_the_choices(api):
    assert len((await api.post("/run", 422, task="do something"))["choices"]) == 5
    assert (await api.post("/run", 422, task="shop and docs"))["choices"] == ["shop", "docs"]
    for label in (2**63, True):
        assert (await api.post("/run", 422, task="blog", chatId=label))["field"].startswith("chatId")
    assert (await api.post("/run", 422, task="blog", workspace="/etc"))["field"] == "workspace"


async def test_persona_skills_system_and_knowledge_reach_the_model(api):
    folder = api.gateway.folder / "w4"
    (skill := folder / ".dsh/skills/house-style").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: house-style\ndescription: Style\n---\nNo semicolons.")
    (folder / "notes.md").touch()
    api.gateway.home.joinpath("personas").mkdir()
    persona = "\ufeff---\r\nskills: [house-style]\r\n---\r\nYou are the {{editor}}."
    (api.gateway.home / "personas" / "编辑.md").write_bytes(persona.encode())
    done = await api.finish("edit it", "docs", agent="编辑", system="Be terse.", knowledge="notes.md")
    await api.status(await api.post("/run", task="and more", sessionId=done["sessionId"]))
    first, second = (r.body for r in api.gateway.model.requests if r.session_id == done["sessionId"])
    assert f"the {{{{editor}}}}.\n\nBe terse.\n\nConsult {folder / 'notes.md'} before" in first["system"]
    assert "No semicolons." in str(first["messages"]) and second["system"] == first["system"]


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ({}, 422, "task"),
        ({"task": " "}, 422, "task"),
        ({"task": ["blog"]}, 422, "task"),
        ({"task": "blog", "sessionID": "x"}, 422, "sessionID"),
        ({"task": "blog", "agent": "../config"}, 422, "agent"),
        ({"task": "blog", "knowledge": "missing\0"}, 422, "knowledge"),
        ({"task": "blog", "sessionId": "unknown"}, 404, "sessionId"),
    ],
)
async def test_a_bad_body_names_its_field(api, body, status, field):
    assert (await api.post("/run", status, **body))["field"] == field


async def test_what_is_no_request_at_all_is_a_4xx_in_json(api):
    for data in (b"{", b"[]", b"\xff", b'{"task": "blog \\ud800"}'):
        assert (await api.call("POST", "/run", data=data))[0] == 400
    assert (await api.call("GET", "/status", params={"taskId": "none"}))[0] == 404
    assert (await api.call("GET", "/status", params={"taskId": "x", "wait": "nan"}))[1]["field"] == "wait"
    assert (await api.call("GET", "/run"))[0] == 405


async def test_every_route_needs_the_token_and_the_document_is_valid(api):
    _, document = await api.call("GET", "/openapi.json")
    validate(document)
    assert set(document["paths"]) == {"/run", "/status", "/cancel", "/answer", "/health"}
    for path, methods in document["paths"].items():
        for token in ("", "wrong"):
            assert (await api.call(*methods, path, token=token))[0] == 401
    assert await api.call("GET", "/health") == (200, {"ok": True})
    assert (api.gateway.home / "tasks.token").stat().st_mode & 0o777 == 0o600
    assert "/pair" not in api.gateway.output


async def test_another_channels_session_cannot_be_continued(api):
    await api.gateway.member().ask("a private matter")
    await api.post("/run", 404, task="blog", sessionId=api.gateway.requests("a private matter")[0].session_id)


async def test_one_idempotency_key_is_one_task(api):
    tries = await asyncio.gather(*(api.post("/run", key="k1", task="once in the blog") for _ in range(3)))
    await api.status(tries[0])
    assert tries == [await api.post("/run", key="k1", task="once in the blog")] * 3
    assert len(api.gateway.requests("once in the blog")) == 1
    await api.post("/run", 409, key="k1", task="something else in the blog")


async def test_queued_running_cancelled_and_failed(api):
    first = await api.post("/run", task=script(hold("task")), workspace="blog")
    session_id = (await api.gateway.model_hears('"task"')).session_id
    second = await api.post("/run", task="behind it", sessionId=session_id)
    assert [(await api.status(task, 0.2))["status"] for task in (first, second)] == ["running", "queued"]
    assert [(await api.post("/cancel", **task))["status"] for task in (second, first)] == ["cancelled"] * 2
    await api.post("/cancel", 409, **first)
    failed = await api.finish(script({"status": 402}))
    assert (failed["status"], failed["code"], failed["result"]) == ("failed", "INSUFFICIENT_QUOTA", None)
    assert "Top it up" in failed["error"] and not api.gateway.requests("behind it")


async def test_asks_are_answered_by_the_api_or_in_the_owners_chat(api):
    owner, marker = api.gateway.telegram.chat(FIRST_OWNER), api.gateway.folder / "by-task"
    steps = script(
        ask(question("Which?", "A", "B")), shell_with_approval(f"touch {marker}"), {"text": "Done."}
    )
    task = await api.post("/run", task=steps, workspace="blog")
    asking = (await api.status(task))["ask"]
    assert (asking["kind"], asking["options"]) == ("question", ["A", "B"])
    assert (await api.post("/answer", 422, **task, askId=asking["id"], approve=True))["field"] == "answer"
    await api.post("/answer", **task, askId=asking["id"], answer="B")
    await api.post("/answer", 409, **task, askId=asking["id"], approve=True)
    prompt = await owner.expect("Allow bash?")
    waiting = await api.status(task)
    assert waiting["status"] == "waiting" and str(marker) in waiting["ask"]["text"] and not marker.exists()
    await owner.press(prompt, "Approve")
    assert (await api.status(task))["result"] == "Done." and marker.exists()


async def test_what_a_task_leaves_running_reports_to_the_owner(api):
    owner = api.gateway.telegram.chat(FIRST_OWNER)
    assert (await api.finish(script(remind("after the task"))))["status"] == "completed"
    await owner.expect('echo: reminder_prompt_json: "after the task"')


async def test_tasks_survive_kill_9(api):
    done = await api.finish("before")
    task = await api.post("/run", task=script(hold("crash")), workspace="blog")
    await api.gateway.model_hears("crash")
    await api.gateway.restart(signal.SIGKILL)
    api.gateway.model.release("crash")
    assert (await api.status(task))["result"] == "released crash"
    assert await api.status(done) == done


async def test_in_a_chat_each_message_is_a_task_and_a_reply_continues_it(api):
    gateway, operator = api.gateway, api.gateway.operator()
    await operator.ask("no place named", "blog, My Blog API")
    operator.say(f"shop {script(hold('routed'))}")
    slow = await gateway.model_hears('"routed"')
    completion = await operator.ask("meanwhile in the docs")
    await operator.ask("and then this", quoting=completion)
    quick, continued = gateway.requests("meanwhile in the docs")[0], gateway.requests("and then this")[0]
    assert slow.session_id != quick.session_id == continued.session_id
    assert str(gateway.folder / "w3") in str(slow.body) and str(gateway.folder / "w4") in str(quick.body)
    await operator.ask("/stop", "Stopped")
    await operator.ask(f"blog {script(shell_with_approval('echo in-a-task'))}", "Allow bash?")
    await operator.ask("yes", "result: in-a-task")
    await operator.ask(f"blog {script(remind('later', 3600))}", "result:")
    await operator.ask("/schedules", "Reminder")
    await operator.ask("/new", "afresh", quoting=completion)
    await operator.ask("still in its place", quoting=completion)
    assert str(gateway.folder / "w4") in str(gateway.requests("still in its place")[0].body)
    await gateway.member().ask("a member is no task")
    await until(lambda: not any("Working" in text for text in operator.texts))


async def test_250_tasks_may_be_unfinished_and_no_more(own):
    async with with_api(own) as api:
        await api.post("/run", task=script(hold("the first")), workspace="blog")
        behind = {"task": "wait", "sessionId": (await own.model_hears("the first")).session_id}
        for _ in range(249):
            await api.post("/run", **behind)
        await api.post("/run", 429, **behind)
        await own.stop(signal.SIGKILL)
