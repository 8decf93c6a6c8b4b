"""One `chat` turn on a scratch gateway and Harness, to see which tools the model is really given."""

from __future__ import annotations

import asyncio
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from pydantic import SecretStr

from dsh_switchboard.app import run_gateway
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.hosts import DEFAULT_HOST
from dsh_switchboard.config.load import TERMINAL, Config, DeepSeek
from dsh_switchboard.config.settings import ChatSettings, HarnessSettings, Settings
from dsh_switchboard.doctor.exam import HARNESS_START, VITALS, HarnessVitals, Vitals
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.finding import Finding
from dsh_switchboard.model.problem import Problem, SetupError
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.terminal.client import connect
from dsh_switchboard.terminal.wire import Contact
from dsh_switchboard.testing.model import ModelRequest, ScriptedModel, Step
from dsh_switchboard.text.secrets import Secrets

_SHELL = "pwsh" if sys.platform == "win32" else "bash"
_REFUSAL = "not available in this chat"
_PLUGINS = ("profiles", "cordis.patch.yml")  # in a Harness's home


@dataclass(frozen=True, slots=True)
class Rehearsal:
    vitals: Vitals
    requests: list[ModelRequest]
    """The first was answered with a call to the shell, whose result is in the second."""
    failure: str = ""

    def verdict(self, say: Texts, *, is_attached: bool) -> Finding:
        if len(self.requests) < 2:
            return Finding(say("doctor.allowlist"), Problem("ALLOWLIST_UNCHECKED", self.failure))
        offered = {tool for request in self.requests for tool in request.tools}
        breaches = sorted(offered - self.vitals.chat_tools)
        if _REFUSAL not in self.requests[1].tool_result:
            breaches.append(f"a call to {_SHELL} was not refused")
        key = "doctor.built_in_tools" if is_attached else "doctor.tools"
        problem = Problem("ALLOWLIST_BROKEN", ", ".join(breaches)) if breaches else None
        return Finding(say(key, tools=", ".join(sorted(offered))), problem)


async def rehearse(config: Config) -> Rehearsal:
    vitals, failure, model = None, "", ScriptedModel(_try_the_shell)
    try:
        with tempfile.TemporaryDirectory(prefix="switchboard-doctor-", ignore_cleanup_errors=True) as scratch:
            async with model.running():
                stand_in = await asyncio.to_thread(_stand_in_for, config, Path(scratch), model.url)
                async with run_gateway(stand_in, lambda _text: None) as contact:
                    vitals = await vitals_at(contact)
                    problem = vitals.harnesses[DEFAULT_HOST].problem
                    failure = problem.code if problem else await _one_turn(contact)
    except (OSError, SetupError) as error:
        failure = str(error) or "it did not answer in time"
    return Rehearsal(
        vitals or Vitals({DEFAULT_HOST: HarnessVitals(problem=Problem("NO_HARNESS", failure))}),
        model.requests,
        failure,
    )


async def vitals_at(contact: Contact) -> Vitals:
    timeout = aiohttp.ClientTimeout(total=HARNESS_START + 10)
    try:
        async with aiohttp.request(
            "GET", f"{contact.url}/vitals", headers=contact.headers, timeout=timeout, raise_for_status=True
        ) as reply:
            return VITALS.validate_json(await reply.read())
    except (aiohttp.ClientError, TimeoutError) as error:
        raise SetupError(f"{contact.url}: {str(error) or 'no answer in time'}") from None


def _try_the_shell(request: ModelRequest) -> Step:
    call: Step = {"tool": _SHELL, "input": {"command": "echo", "description": "Print an empty line"}}
    return {"text": "Done."} if request.tool_result else call


async def _one_turn(contact: Contact) -> str:
    """Returns its last word."""
    async with asyncio.timeout(HARNESS_START), connect(contact) as client:
        await client.say("This is a check.")
        while not (part := (await client.read()).part).is_last_word:
            pass
        return part.text


def _stand_in_for(config: Config, scratch: Path, model_url: str) -> Config:
    """The same models and plugins, with no channel and no key, and the scripted model at every address."""
    home, real = Home(scratch.resolve() / "home"), config.settings
    if not config.is_attached:  # a user's own Harness may hold plugins that must not run twice
        _copy_plugins(config.home.harness, home.harness)
    elsewhere = {"url": model_url, "key": SecretStr("")}
    settings = Settings(
        workspace=scratch / "workspace",
        harness=HarnessSettings(model="" if config.is_attached else real.harness.model),
        providers={name: provider.model_copy(update=elsewhere) for name, provider in real.providers.items()},
        chats={f"{TERMINAL}:private:local": ChatSettings(mode="chat")},
    )
    is_keyless = config.has_model and not config.is_attached and not config.deepseek.key  # so, no web search
    deepseek = DeepSeek("" if is_keyless else "scripted-model-key", model_url, model_url)
    return Config(home, settings, deepseek, Proxy(), "UTC", Secrets(), {})


def _copy_plugins(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(
            source,
            target,
            symlinks=True,
            ignore=lambda folder, names: set(names).difference(_PLUGINS) if Path(folder) == source else (),
        )
