"""Setting a mailbox up in the terminal, and sharing it with a Harness that its user runs."""

import json
import subprocess
import sys

from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import call
from dsh_switchboard.testing.waiting import until
from tests.support.agently_cli import LINK
from tests.support.gateway import FIRST_OWNER
from tests.support.mail import ADDRESS, PASSWORD, AgentlyPost, ImapPost
from tests.support.own_harness import OwnHarness
from tests.support.terminal import terminal

LISTENER = """
import { appendFileSync } from 'node:fs'
export const inject = ['mail']
export async function apply(ctx, { file }) {
  const note = value => appendFileSync(file, JSON.stringify(value) + '\\n')
  ctx.on('mail/message-received', async ({ mail }) => note(await ctx.mail.read({ id: mail.id })))
  note(await ctx.mail.whoami())
}
"""


async def test_init_connects_a_mailbox_and_its_owner_pairs_by_mail(own):
    async with ImapPost().running() as post:
        with terminal(own, "init") as screen:
            await screen.answer("Change it or its key", "n")
            await screen.answer("Channel to connect", "mail")
            await screen.answer("Backend", "")
            await screen.answer("Mail address", ADDRESS)
            await screen.answer("Authorisation code or", PASSWORD, hidden=True)
            await screen.answer("IMAP server", post.settings()["imap_url"])
            await screen.answer("SMTP server", post.settings()["smtp_url"])
            pair = await screen.expect(r"/pair \S+")
            assert await screen.exit_code() == 0
        assert PASSWORD not in (own.home / "config.toml").read_text()
        await own.start(ready=False)
        await until(lambda: "Channel mail is online" in own.output)
        post.deliver("Ann@out.example", "Pairing", f"{pair}\nSent from my phone")
        assert (await post.expect("owner")).recipients == ["ann@out.example"]
        await own.stop()


async def test_login_in_the_terminal(own):
    post = AgentlyPost(own.folder / "cli")
    post.set(logged_in=False)
    own.configure(channels={"agent": post.settings()})
    with terminal(own, "mail", "login") as screen:
        await screen.expect("█▀")
        post.set(logged_in=True)
        assert await screen.exit_code() == 0 and LINK in screen.text and ADDRESS in screen.text
    own.configure(channels={"agent": {"cli_path": "missing"}})
    assert "npm install -g" in (await own.run("mail", "login")).stderr


async def test_the_harness_gets_the_tools_the_service_and_the_event(own):
    post, theirs, heard = AgentlyPost(own.folder / "cli"), OwnHarness(own), own.folder / "heard"
    (listener := own.folder / "listener.mjs").write_text(LISTENER)
    row = {"id": "listener", "name": listener.as_uri(), "config": {"file": str(heard)}}
    (theirs.home / "cordis.patch.yml").write_text(json.dumps([{"insert": [row]}]))
    # Code Mode runs the Harness's executable, which the sandbox would hide in a clone under /tmp.
    own.env |= {"DSH_TOOLS_MODE": "ptc", "DSH_PERMISSION_MODE": "danger-full-access"}
    async with theirs.running(), theirs.browser() as browser:
        own.configure(
            harness={"url": theirs.url, "home": str(theirs.home)},
            channels={"agent": post.settings() | {"share_with_harness": True}},
        )
        assert (await own.run("harness", "install")).returncode == 0
        await own.start()
        await until(lambda: heard.exists() and ADDRESS in heard.read_text() and post.get("watchers"))
        await until(lambda: "Channel agent is online" in own.output)
        post.deliver("ann@out.example", "news", "for the plugin")
        await until(lambda: "for the plugin" in heard.read_text())

        (own.folder / "theirs").mkdir(exist_ok=True)
        (own.folder / "theirs" / "a.txt").write_text("a")
        code = """const { mails } = await tools.mail_list({})
            return tools.mail_reply({ id: mails[0].id, body: 'from code', attachments: ['a.txt'] })"""
        session, owner = await browser.new_session(), own.telegram.chat(FIRST_OWNER)
        ended = await browser.type(session, script(call("run_code", code=code, description="Reply")))
        prompt = await owner.expect("Allow mail_reply?")
        assert post.sent == []
        await owner.press(prompt, "Approve")
        assert "sent" in (await ended).replies[-1].text and post.sent[0].files == {"a.txt": b"a"}

        await own.member().ask(script(call("mail_list")), "not available in this chat")
        await own.stop()
        await (await browser.type(await browser.new_session(), "with the gateway down"))
        assert "mail_list" not in json.dumps(own.requests("with the gateway down")[0].body)


def test_a_gateway_without_mail_imports_none_of_it():
    source = "import sys, dsh_switchboard.wiring, dsh_switchboard.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout
    unwanted = ("dsh_switchboard.mail", "imapclient", "fast_mail_parser", "segno", "lxml")
    assert [name for name in loaded.split() if name.startswith(unwanted)] == []
