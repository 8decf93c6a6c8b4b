"""Folders, files and sessions."""

import io
import re
import subprocess
import zipfile

import pytest

from dsh_switchboard.harness.rpc import Login, Rpc
from dsh_switchboard.testing import script
from dsh_switchboard.testing.rig import KEY
from dsh_switchboard.testing.steps import hold, remind
from dsh_switchboard.testing.waiting import until


def project(gateway, name, **files):
    (folder := gateway.workspace / name).mkdir(parents=True)
    for file, text in files.items():
        (folder / file).write_text(text)
    return folder


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


async def resume_line(chat, title):
    listing = await chat.ask("/sessions 99", title)
    return next(command for label, command in listing.buttons.items() if title in label)


async def test_cd_binds_a_folder_under_the_workspace_and_no_other(shared):
    owner, folder = shared.owner(), project(shared, "我的 站点", note="hello")
    (shared.workspace / "way-out").symlink_to(shared.home)
    await owner.ask("before moving")
    await owner.press(await owner.ask("/cd", "/cd 我的 站点"), "我的 站点")
    await owner.expect(f"Working in {folder}")
    await owner.ask("after moving")
    before, after = shared.requests("before moving")[0], shared.requests("after moving")[0]
    assert before.session_id != after.session_id and str(folder) in str(after.body["messages"])
    for outside in ("../..", "/etc", "way-out", "way-out/logs", "missing", "我的 站点/note"):
        await owner.ask(f"/cd {outside}", "is not a named workspace")
    (folder / "src").mkdir()
    for typed in ("src", "“我的 站点/src/”"):
        await owner.ask(f"/cd {typed}", f"Working in {folder}/src")
    await shared.member().ask("/cd", "Only an operator")
    await shared.owner(shared.group()).ask("/cd", "only in agent mode")


async def test_send_uploads_from_the_folder_only_and_export_sends_the_log(shared):
    owner = shared.owner()
    project(shared, "papers", report="figures", empty="")
    (shared.workspace / "beside").write_text("not in it")
    await owner.ask("/cd papers", "Working in")
    assert (await owner.ask("/send report", "")).file.content == b"figures"
    await owner.ask("/send ../beside", "FILE_REFUSED")
    await owner.ask("/send nothing", "FILE_UNREADABLE")
    await owner.ask("/send “empty”", "it is empty")
    await owner.ask(f"for the record {KEY}", "for the record")
    await shared.settled()
    with zipfile.ZipFile(io.BytesIO((await owner.ask("/export", "")).file.content)) as archive:
        log = b"".join(map(archive.read, archive.namelist())).decode()
    assert "for the record" in log and KEY not in log
    await shared.owner(group := shared.group()).ask("/mode agent", "agent")
    await shared.operator(group).ask("/export", "Only an owner")


@pytest.mark.needs("git")
async def test_diff_shows_changes_and_runs_nothing_that_the_repository_names(shared):
    owner, folder, marker = shared.owner(), project(shared, "repo", 文件="old\n"), shared.folder / "ran"
    await owner.ask("/cd repo", "Working in")
    await owner.ask("/diff", "not in a git repository")
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "first")
    await owner.ask("/diff", "no uncommitted changes")
    (folder / ".gitattributes").write_text("* filter=trap diff=trap")
    for key in (
        "core.fsmonitor",
        "diff.external",
        "diff.trap.textconv",
        "filter.trap.clean",
        "filter.trap.process",
    ):
        git(folder, "config", key, f"touch {marker}; cat")
    (folder / "文件").write_text("new\n")
    status, patch = (await owner.ask("/diff", "+new")).styled("pre")
    assert "M 文件" in status and "?? .gitattributes" in status and "-old\n+new" in patch
    (folder / "文件").write_text("line\n" * 5000)
    owner.say("/diff")
    assert (await until(lambda: owner.messages[-1].file)).content.count(b"+line") == 5000
    assert not marker.exists()


async def test_seed_posts_and_pins_in_its_topic_without_the_agent(shared):
    owner = shared.owner(shared.group(), 3)
    seeded = await owner.ask("/seed This topic is the **blog**", "This topic is the blog")
    await until(lambda: seeded.id in shared.telegram.pinned)
    assert not shared.requests("This topic")


async def test_an_earlier_session_is_resumed_and_its_schedule_arrives_meanwhile(shared):
    owner = shared.owner()
    await owner.ask("the first matter")
    await owner.ask(script(remind("from the first", 2)), "result:")
    await owner.ask("/new", "afresh")
    await owner.ask("the second matter")
    await owner.expect('"from the first"')
    await owner.ask(await resume_line(owner, "the first matter"), "Resumed")
    await owner.ask("back again")
    assert shared.requests("back again")[0].session_id == shared.requests("the first matter")[0].session_id


async def test_only_an_owner_in_private_sees_or_resumes_another_conversations_session(shared):
    await shared.operator().ask("an operator's secret")
    await shared.member().ask("a member's secret")
    codes = [shared.requests(f"{who} secret")[0].session_id for who in ("operator's", "member's")]
    in_group = shared.owner(shared.group())
    await in_group.ask("/mode agent", "agent")
    for chat in (shared.operator(), shared.member(), in_group):
        await chat.ask("/sessions", "no sessions yet")
        for code in codes:
            await chat.ask(f"/resume {code}", "No session here")
    await shared.owner().ask(f"/resume {codes[1]}", "No session here")


async def test_a_session_that_is_taken_over_leaves_its_old_conversation(shared):
    first, second = shared.owner(), shared.owner()
    first.say(script(hold("handover")))
    session_id = (await shared.model_hears("handover")).session_id
    await second.ask(f"/resume {session_id}", "at work")
    shared.model.release("handover")
    await shared.settled()
    await second.ask(f"/resume {session_id}", "Resumed")
    await first.expect("moved the session")
    await first.ask("/continue", "SUSPENDED")
    await second.ask("the new holder")
    await first.ask("the old holder")
    assert shared.requests("the new holder")[0].session_id == session_id
    assert shared.requests("the old holder")[0].session_id != session_id
    assert not any("new holder" in text for text in first.texts)


async def test_in_the_browser_our_sessions_are_titled_by_their_chat_and_grouped_by_folder(own):
    await own.start()
    project(own, "blog")
    owner = own.owner()
    await owner.ask("/cd blog", "Working in")
    await owner.ask("mend the feed")
    await own.restart(harness={"web_ui": True})
    link = await until(lambda: re.search(r"browser UI: (\S+)/\?token=(\S+)", own.output))
    async with Rpc.connect(Login(*link.groups())) as browser:
        (listed,) = (await browser.call("session/list", _request={}))["items"]
        workspaces = (await browser.open("workspace/follow"))[0]["value"]["items"]
    assert re.fullmatch("tg · .+ · mend the feed", listed["projections"]["values"]["title"])
    assert [w["title"] for w in workspaces if listed["sessionId"] in w["sessionIds"]] == ["Switchboard: blog"]
