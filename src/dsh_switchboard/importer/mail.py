"""dsh-qq-agent-mail: its row in a patch file."""

from __future__ import annotations

from typing import Any

from pydantic import StrictBool

from dsh_switchboard.importer.bridge import Bridge
from dsh_switchboard.importer.harness_home import HarnessHome
from dsh_switchboard.importer.old import UNKNOWN, Old


def read(old: Old, _harness: HarnessHome) -> Bridge:
    def key(*spellings: str) -> str:
        return next((each for each in spellings if old.raw(each) is not None), spellings[0])

    bridge = Bridge("dsh-qq-agent-mail", old.source, "mail")
    variables: dict[str, Any] = old.get(extra_env := key("extraEnv", "env"), dict[str, Any], {})
    if UNKNOWN in variables.values():  # without it, the CLI might open another mailbox
        return bridge.refused(f"{extra_env} refers to a variable that is not set. Set it and import again")
    bridge.channel = {
        "type": "mail",
        "backend": "agently",
        "private": "disabled",  # it gave the agent a mailbox, and answered nobody
        "share_with_harness": True,
        "cli_path": old.get("cliPath", str),
        "cwd": old.folder("cwd"),
        "extra_args": old.get("extraArgs", list[str]),
        "extra_env": old.get(extra_env, dict[str, str]),
        "auto_watch": old.get("autoWatch", bool),
        "auto_confirm": old.get("autoConfirm", StrictBool),
        "default_folder": old.get(key("defaultFolder", "defaultDir"), str),
        "default_limit": old.get("defaultLimit", int),
        "command_timeout": old.seconds(key("commandTimeoutMs", "timeoutMs")),
        "login_link_timeout": old.seconds(key("loginUrlTimeoutMs", "authUrlTimeoutMs")),
        "login_timeout": old.seconds(key("loginTimeoutMs", "authTimeoutMs")),
    }
    bridge.left_behind = old.unread()
    bridge.differences = [
        "Every agent conversation gets the mail tools. Your own Harness's sessions and plugins get them "
        "once it is attached (harness.url).",
        "Writes are sent without approval, as autoConfirm had it."
        if bridge.channel["auto_confirm"]
        else "Each write is approved in the chat that asked for it, or else in owner_chat or the console.",
    ]
    return bridge
