"""The checks behind `switchboard doctor`, /doctor and the console's button. None changes anything."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping

from dsh_switchboard.doctor import agent, channels, home
from dsh_switchboard.doctor.exam import Exam
from dsh_switchboard.doctor.report import Report
from dsh_switchboard.model.finding import Finding
from dsh_switchboard.model.problem import Problem

Check = Callable[[Exam], AsyncIterator[Finding]]

CHECKS: Mapping[str, Check] = {
    "harness": agent.harness,
    "sandbox": agent.sandbox,
    "model": agent.model,
    "exposure": agent.exposure,
    "config": home.config,
    "permissions": home.permissions,
    "disk": home.disk,
    "database": home.database,
    "channels": channels.each_channel,
}
"""In the report's order, by the names that --json gives."""


async def examine(exam: Exam, checks: Mapping[str, Check] = CHECKS) -> Report:
    """The checks run side by side, and one that breaks does not take the report with it."""

    async def run(name: str, check: Check) -> list[Finding]:
        try:
            return [finding async for finding in check(exam)]
        except Exception as error:
            return [Finding(name, Problem("INTERNAL", repr(error)))]

    found = await asyncio.gather(*map(run, checks, checks.values()))
    return Report(dict(zip(checks, found, strict=True)), exam.say, exam.config.secrets)
