"""Checks on the Harness and the model."""

from __future__ import annotations

from collections.abc import AsyncIterator

from dsh_switchboard import __version__
from dsh_switchboard.config.hosts import DEFAULT_HOST
from dsh_switchboard.config.load import DEEPSEEK_MODEL, Config
from dsh_switchboard.doctor.exam import Exam
from dsh_switchboard.harness.model_check import check_model
from dsh_switchboard.model.finding import Finding
from dsh_switchboard.model.problem import Problem, ProblemError
from dsh_switchboard.text.inert import escape


async def harness(exam: Exam) -> AsyncIterator[Finding]:
    for name, seen in exam.vitals.harnesses.items():
        summary = exam.say(
            "doctor.versions", ours=__version__, harness=seen.version or "—", model=seen.model or "—"
        )
        is_unknown = exam.config.has_model and not seen.lists_model
        unknown = Problem("UNKNOWN_MODEL", f"the Harness does not list {seen.model}") if is_unknown else None
        yield Finding(
            f"{escape(name)}: {summary}" if exam.config.settings.harnesses else summary,
            seen.problem or unknown,
        )


async def sandbox(exam: Exam) -> AsyncIterator[Finding]:
    if exam.config.is_attached:
        yield Finding(exam.say("doctor.their_sandbox"))
    elif (seen := exam.vitals.harnesses.get(DEFAULT_HOST)) and not seen.problem:
        yield Finding(exam.say("doctor.sandbox"), seen.warning)


async def model(exam: Exam) -> AsyncIterator[Finding]:
    config = exam.config
    if config.is_attached:
        yield Finding(exam.say("doctor.their_key"))
        return
    name = config.settings.harness.model or DEEPSEEK_MODEL
    problem = None
    try:
        await try_model(config, name)
    except ProblemError as error:
        problem = error.problem
    yield Finding(exam.say("doctor.key", model=name), problem)


async def try_model(config: Config, name: str) -> None:
    """Raises ProblemError."""
    provider_name, model_id = config.route(name)
    if provider := config.settings.providers.get(provider_name or ""):
        await check_model(provider.api, provider.url, provider.key.get_secret_value(), model_id, config.proxy)
    elif config.deepseek.key:
        await check_model("anthropic", config.deepseek.url, config.deepseek.key, model_id, config.proxy)
    else:
        raise ProblemError("MISSING_CREDENTIAL")


async def exposure(exam: Exam) -> AsyncIterator[Finding]:
    say = exam.say
    for found in filter(None, (seen.exposure for seen in exam.vitals.harnesses.values())):
        uploads = [f"- {say(f'upload.{upload}')}" for upload in found.uploads]
        yield Finding("\n".join([say("doctor.uploads" if uploads else "doctor.no_uploads"), *uploads]))
        plugins = [f"- {escape(name)}" for name in found.foreign_plugins]
        yield Finding("\n".join([say("doctor.plugins" if plugins else "doctor.no_plugins"), *plugins]))
