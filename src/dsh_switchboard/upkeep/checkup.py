"""The doctor's checks from outside: whether or not a gateway runs, and with the rehearsal added."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.hosts import DEFAULT_HOST
from dsh_switchboard.config.load import Config, load_config
from dsh_switchboard.config.lock import STANDING_BY, is_running, why_waiting
from dsh_switchboard.doctor import CHECKS, examine
from dsh_switchboard.doctor.exam import Exam, HarnessVitals, Vitals, harness_vitals
from dsh_switchboard.doctor.home import broken_config
from dsh_switchboard.doctor.report import Report
from dsh_switchboard.harness.attached import AttachedHarness
from dsh_switchboard.harness.client import Harness
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.finding import Finding
from dsh_switchboard.model.problem import Problem, SetupError
from dsh_switchboard.text.secrets import Secrets
from dsh_switchboard.upkeep.contact import contact_of
from dsh_switchboard.upkeep.rehearsal import rehearse, vitals_at


async def check_up(home: Home) -> Report:
    try:
        config = load_config(home, settings_model)
    except SetupError as error:
        say = Texts("en")
        return Report({"config": [broken_config(home, error, say)]}, say, Secrets())
    rehearsal = await rehearse(config)
    vitals, gateway = await _vitals_of(config, rehearsal.vitals.harnesses[DEFAULT_HOST])

    async def gateway_check(_exam: Exam) -> AsyncIterator[Finding]:
        yield gateway

    async def allowlist(exam: Exam) -> AsyncIterator[Finding]:
        yield rehearsal.verdict(exam.say, is_attached=config.is_attached)

    exam = Exam(config, vitals, Texts(config.settings.language))
    return await examine(exam, {"gateway": gateway_check, **CHECKS, "allowlist": allowlist})


async def _vitals_of(config: Config, built_in: HarnessVitals) -> tuple[Vitals, Finding]:
    """A running gateway's own, or else what can be seen without one."""
    say = Texts(config.settings.language)
    is_alone = False
    try:
        if not is_running(config.home):
            # Beside a standby's home, a gateway on another machine may have the bots.
            finding, is_alone = Finding(say("doctor.stopped")), not config.settings.standby
        elif (reason := why_waiting(config.home)) == STANDING_BY:
            finding = Finding(say("doctor.standing_by"))
        elif reason:
            finding = Finding(say("doctor.gateway"), Problem("DATABASE_AWAY", reason))
        else:
            return await vitals_at(await contact_of(config.home)), Finding(say("doctor.running"))
    except (SetupError, OSError) as error:
        finding = Finding(say("doctor.gateway"), Problem("GATEWAY_SILENT", str(error)))
    return Vitals(await _harnesses_of(config, built_in), channels=None if is_alone else {}), finding


async def _harnesses_of(config: Config, built_in: HarnessVitals) -> dict[str, HarnessVitals]:
    return {
        name: await _attached(config, name) if host.url else built_in for name, host in config.hosts.items()
    }


async def _attached(config: Config, name: str) -> HarnessVitals:
    """It is not told of an endpoint, so an active gateway keeps it."""
    harness = Harness(config, name)
    link = asyncio.create_task(AttachedHarness(harness, lambda _problem: None).supervise())
    try:
        return await harness_vitals(harness)
    finally:
        link.cancel()
        await asyncio.wait([link])
