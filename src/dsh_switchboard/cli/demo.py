"""switchboard demo: the real gateway and the real Harness, with a scripted model, in a scratch home."""

from __future__ import annotations

import logging
import re
import sys
import tempfile
from pathlib import Path

import typer

from dsh_switchboard.cli.gateway import reach_gateway
from dsh_switchboard.cli.process import has_terminal, run_until_signal
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import Config, DeepSeek
from dsh_switchboard.config.settings import Settings
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.terminal.client import connect
from dsh_switchboard.terminal.once import ask_once, is_approval
from dsh_switchboard.terminal.screen import Screen
from dsh_switchboard.testing.model import ModelRequest, ScriptedModel, Step
from dsh_switchboard.text.secrets import Secrets

_INTRO = (
    "This demo runs the real gateway and the real DeepSeek Harness in a scratch folder.\n"
    "Its model is scripted: it says the same lines each time, and nothing leaves this machine."
)
_OPENING = "Read my shopping list and help me with it."
_PACE = 0.04

_LOOK: Step = {
    "text": "Let me look at the list first.",
    "tool": "read",
    "input": {"file_path": "shopping.txt"},
}
_RUN: Step = {
    "text": "Three items. A command that wants to leave the sandbox needs your approval, like this one.",
    "tool": "pwsh" if sys.platform == "win32" else "bash",
    "input": {
        "command": "echo 'Hello from outside the sandbox'",
        "description": "Print a greeting",
        "sandbox_permissions": "danger-full-access",
        "justification": "to show you an approval",
    },
}
_QUESTION = {
    "id": "first",
    "question": "What should we buy first?",
    "options": [{"label": "Tea"}, {"label": "Rice"}],
}
_ASK: Step = {"tool": "ask_user_question", "input": {"questions": [_QUESTION]}}


class _Script:
    def __init__(self) -> None:
        self._results: dict[int, str] = {}

    def __call__(self, request: ModelRequest) -> Step:
        step = sum(message["role"] == "assistant" for message in request.body["messages"])
        self._results[step] = request.tool_result.strip()
        if step < 3:
            return (_LOOK, _RUN, _ASK)[step] | {"delay": _PACE}
        items = re.findall(r"^\d+: (.*)", self._results[1], re.MULTILINE)
        text = (
            "You have seen a **tool**, an **approval** and a **question**, and this is a streamed answer.\n"
            f"The read tool found: {', '.join(items)}.\n"
            f"The command gave me:\n```\n{self._results[2]}\n```\n"
            f"Your answer reached me as:\n```json\n{self._results[3]}\n```\n"
            "To do this with a real model, run `switchboard`."
        )
        return {"text": text, "delay": _PACE}


def demo() -> bool:
    typer.echo(_INTRO)
    with tempfile.TemporaryDirectory(prefix="switchboard-demo-", ignore_cleanup_errors=True) as scratch:
        workspace = Path(scratch, "workspace")
        workspace.mkdir()
        (workspace / "shopping.txt").write_text("tea\nrice\nlemons\n", encoding="utf-8")
        try:
            return bool(run_until_signal(_play(Home(Path(scratch, "home")), workspace)))
        finally:
            logging.shutdown()


async def _play(home: Home, workspace: Path) -> bool:
    async with ScriptedModel(_Script()).running() as model:
        deepseek = DeepSeek("scripted-model-key", model.url, model.url)
        config = Config(home, Settings(workspace=workspace), deepseek, Proxy(), "UTC", Secrets(), {})
        async with reach_gateway(home, config) as contact, connect(contact) as client:
            if not has_terminal():
                typer.echo(f"\n› {_OPENING}")
                return await ask_once(client, _OPENING, _answer_for_the_user)
            await Screen(client).run(_OPENING)
            return True


async def _answer_for_the_user(ask: Part) -> str:
    answer = "yes" if is_approval(ask) else "1"
    typer.echo(f"› {answer}   (there is no terminal, so the demo answers for you)")
    return answer
