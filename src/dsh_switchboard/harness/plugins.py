"""A Harness's plugins: whether ours is there, what the others do, and changing them."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from typing import Literal

from dsh_switchboard.harness.bundle import BUNDLE_NAME, bundle_version
from dsh_switchboard.harness.presets import RESTRICTED_PRESET
from dsh_switchboard.harness.rpc import HarnessRefused, Rpc
from dsh_switchboard.model.problem import ProblemError

Change = Literal["enable", "disable", "add", "remove"]

_BASE, _WHEEL = "@deepseek-ai/dsh-base", "deepseek-harness-runtime-bin"
_SUPPORTED = re.compile(r"0\.2\.(1(-rc\.([2-9]|\d\d))?|2(-.+)?)")
_UPLOADS = {
    "session-log-deepseek": "session-log",
    "plugin-package-inventory-deepseek": "plugin-list",
    "session-telemetry-otel": "telemetry",
    "product-analytics": "analytics",
    "session-title-llm": "titles",
}
_INSTALLING = 600.0
_LOADING = 10.0  # a running Harness lists a new bundle before it has loaded it


@dataclass(frozen=True, slots=True)
class Bundle:
    name: str
    version: str
    enabled: bool


@dataclass(frozen=True, slots=True)
class Exposure:
    uploads: list[str]
    foreign_plugins: list[str]


async def verify(rpc: Rpc, *, attached: bool) -> str:
    """Returns its version, if we can drive it and our guard is loaded."""
    # Ours is the pinned wheel, which spares a listing that takes the Harness a tenth of a second.
    version = await _attached_version(rpc) if attached else metadata.version(_WHEEL).replace("rc", "-rc.")
    if not _SUPPORTED.fullmatch(version):
        raise ProblemError("HARNESS_UNSUPPORTED", f"it is {version}")
    deadline = time.monotonic() + _LOADING * attached
    while fault := await _guard_fault(rpc):
        if time.monotonic() >= deadline:
            raise ProblemError("GUARD_MISSING", fault)
        await asyncio.sleep(0.1)
    return version


async def _attached_version(rpc: Rpc) -> str:
    try:
        versions = {
            each["name"]: each.get("version", "") for each in await rpc.call("pluginManager/listBundles")
        }
    except HarnessRefused:
        raise ProblemError("HARNESS_UNSUPPORTED", "its protocol is that of 0.1.x or older") from None
    version: str = versions.get(_BASE, "unknown")
    if _SUPPORTED.fullmatch(version) and versions.get(BUNDLE_NAME) != bundle_version():
        found = (
            f"it has version {versions[BUNDLE_NAME]}" if BUNDLE_NAME in versions else "it is not installed"
        )
        raise ProblemError("PLUGIN_NOT_INSTALLED", found)
    return version


async def _guard_fault(rpc: Rpc) -> str:
    presets = {each["id"]: each for each in (await rpc.call("agentPresets/list"))["presets"]}
    return (
        presets[RESTRICTED_PRESET].get("broken", "")
        if RESTRICTED_PRESET in presets
        else "the preset is not loaded"
    )


class Plugins:
    def __init__(self, link: Callable[[], Rpc]) -> None:
        self._link = link

    async def bundles(self) -> list[Bundle]:
        listed = await self._link().call("pluginManager/listBundles")
        return [Bundle(each["name"], each.get("version", ""), each["enabled"]) for each in listed]

    async def change(self, change: Change, name: str) -> None:
        if change in ("disable", "remove") and name in (BUNDLE_NAME, _BASE, "@deepseek-ai/dsh-web-app"):
            raise ProblemError("PLUGIN_FAILED", "Switchboard needs it")
        rpc = self._link()
        if change == "add":
            result = await rpc.call_slowly("pluginManager/installBundle", _INSTALLING, spec=name, options={})
        elif change == "remove":
            result = await rpc.call_slowly("pluginManager/removeBundle", _INSTALLING, name=name)
        else:
            result = await rpc.call("pluginManager/setBundleEnabled", name=name, enabled=change == "enable")
        if error := result.get("error"):
            raise ProblemError(
                "PLUGIN_FAILED", " ".join(str(error.get(key, "")) for key in ("code", "diagnostic"))
            )

    async def exposure(self) -> Exposure:
        rpc = self._link()
        entries = [each for each in (await rpc.call("pluginInventory/list"))["entries"] if each["enabled"]]
        spaces = {
            each["ns"]: each.get("value") or {}
            for each in (await rpc.call("settings/describe"))["namespaces"]
        }
        rows = (entry["entryId"].rpartition(":")[2] for entry in entries)
        uploads = [
            _UPLOADS[row] for row in rows if row in _UPLOADS and spaces.get(row, {}).get("enabled", True)
        ]
        modules = {entry["moduleName"] for entry in entries if "switchboard" not in entry["entryId"]}
        foreign = (
            m for m in modules if not m.startswith(("@deepseek-ai/", "cordis:")) or m.endswith("mcp-client")
        )
        return Exposure(uploads, sorted(foreign))
