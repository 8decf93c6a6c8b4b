"""dsh-agent-bridge: its row in a patch file, and its token."""

from __future__ import annotations

from pathlib import Path

from dsh_switchboard.config.variables import read_text
from dsh_switchboard.importer.bridge import Bridge
from dsh_switchboard.importer.harness_home import HarnessHome
from dsh_switchboard.importer.old import Old


def read(old: Old, harness: HarnessHome) -> Bridge:
    bridge = Bridge("dsh-agent-bridge", old.source, "tasks")
    file = harness.path / Path(old.get("tokenFile", str, "agent-group-bridge.token")).expanduser()
    # Unrelated plugins share its name, and this channel opens a port to a shell.
    if not (token := read_text(file).strip()):
        return bridge.refused(f"there is no token in {file}, so this may be another plugin of that name")
    bridge.channel = {"type": "http", "port": old.get("port", int, 49990), "token": token}
    bridge.left_behind = [*old.unread(), "The Harness's workspaces: name them under [workspaces]."]
    bridge.differences = ["Callers send the same token, as Authorization: Bearer TOKEN, on every route."]
    return bridge
