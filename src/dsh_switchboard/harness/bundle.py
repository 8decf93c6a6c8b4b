"""Our plugin as a Harness bundle, and putting that into a user's own Harness."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from dsh_switchboard import __version__
from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.harness.presets import ENDPOINT_FILE, SCRIPTS, Row, plugin_rows
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.text.digest import digest

BUNDLE_NAME = "dsh-switchboard"
_HOME_PATH = "<endpoint>"
_EXPORTS = {".": "./plugin.mjs", "./mail": "./mail.mjs", "./autostart": "./autostart.mjs"}


def _rows() -> list[Row]:
    return plugin_rows(BUNDLE_NAME, f"{BUNDLE_NAME}/mail", _HOME_PATH)


def bundle_version() -> str:
    """It changes with the plugin, so that a gateway never talks to one that it does not match."""
    scripts = ((SCRIPTS / script).read_text(encoding="utf-8") for script in _EXPORTS.values())
    parts = (*scripts, json.dumps(_rows()))
    return f"{__version__}-p{digest(''.join(parts), 8)}"


def write_bundle(folder: Path, start_on: Path | None) -> None:
    """With `start_on`, the Harness starts a gateway on that home whenever it starts itself."""
    rows = _rows()
    if start_on:
        start = {"command": [sys.executable, "-m", "dsh_switchboard", "run"], "home": str(start_on)}
        rows.append({"id": "switchboard-autostart", "name": f"{BUNDLE_NAME}/autostart", "config": start})
    # JSON is YAML, and the tag has the Harness find its own home.
    in_its_home = f'!!js "dshHomePath({", ".join(map(repr, ENDPOINT_FILE.parts))})"'
    patch = json.dumps([{"insert": rows}], indent=2, ensure_ascii=False).replace(
        f'"{_HOME_PATH}"', in_its_home
    )
    manifest = {
        "name": BUNDLE_NAME,
        "version": bundle_version(),
        "description": "Lets Switchboard put this Harness into chats.",
        "license": "MIT",
        "type": "module",
        "exports": _EXPORTS | {"./package.json": "./package.json"},
        "dsh": {"bundle": {"patch": "./cordis.patch.yml"}},
    }
    for script in _EXPORTS.values():
        write_private(folder / script, (SCRIPTS / script).read_text(encoding="utf-8"))
    write_private(folder / "cordis.patch.yml", patch + "\n")
    write_private(folder / "package.json", json.dumps(manifest, indent=2) + "\n")


def install(harness_home: Path, profile: str, start_on: Path | None) -> None:
    """The files go first; one replacement of the profile's manifest then switches them on."""
    manifest = _Manifest(harness_home, profile)
    source = harness_home / ENDPOINT_FILE.parent / f"bundle-{profile}"  # where pnpm looks, should it ever run
    write_bundle(source, start_on)
    if manifest.module.is_symlink():
        manifest.module.unlink()
    write_bundle(manifest.module, start_on)
    manifest.data.setdefault("dependencies", {})[BUNDLE_NAME] = f"file:{source.as_posix()}"
    if BUNDLE_NAME not in manifest.bundles:
        manifest.bundles.append(BUNDLE_NAME)
    manifest.save()


def uninstall(harness_home: Path, profile: str) -> bool:
    """False if it was not installed."""
    manifest = _Manifest(harness_home, profile)
    was_installed = (
        manifest.data.get("dependencies", {}).pop(BUNDLE_NAME, None) or BUNDLE_NAME in manifest.bundles
    )
    if was_installed:
        manifest.bundles[:] = [name for name in manifest.bundles if name != BUNDLE_NAME]
        manifest.save()
    if manifest.module.is_symlink():
        manifest.module.unlink()
    ours = harness_home / ENDPOINT_FILE.parent
    for folder in (manifest.module, ours / f"bundle-{profile}"):
        shutil.rmtree(folder, ignore_errors=True)
    if not any(ours.glob("bundle-*")):
        shutil.rmtree(ours, ignore_errors=True)
    return bool(was_installed)


class _Manifest:
    def __init__(self, harness_home: Path, profile: str) -> None:
        self._path = harness_home / "profiles" / profile / "package.json"
        self.module = self._path.with_name("node_modules") / BUNDLE_NAME
        if not self._path.exists():
            raise SetupError(
                f"{self._path} does not exist. Start that Harness once, or check harness.home and --profile."
            )
        try:
            self.data: dict[str, Any] = json.loads(read_text(self._path))
            self.bundles: list[str] = self.data["dsh"]["profile"]["bundles"]
        except (ValueError, KeyError, TypeError):
            raise SetupError(
                f"{self._path} is not a profile that Switchboard knows; it was left alone."
            ) from None

    def save(self) -> None:
        mode = self._path.stat().st_mode
        write_private(self._path.resolve(), json.dumps(self.data, indent=2, ensure_ascii=False) + "\n")
        self._path.chmod(mode)
