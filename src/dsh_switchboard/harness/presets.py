"""The rows that mount our plugins and the restricted preset in a Harness."""

from __future__ import annotations

from pathlib import Path
from typing import Any

SESSION_PREFIX = "switchboard-"
"""How the plugin knows our sessions from anyone else's."""
RESTRICTED_PRESET = "switchboard-restricted"
ENDPOINT_FILE = Path("switchboard", "endpoint.json")
"""Under the Harness's home: where the gateway listens."""
ENDPOINT_CREDENTIAL = "SWITCHBOARD_ENDPOINT_TOKEN"
"""The same in its credential store, for a gateway that cannot write to its disk."""
MAIL_FILE = ENDPOINT_FILE.with_name("mail.json")
"""There while a mailbox is shared with the Harness: where that is served."""
SCRIPTS = Path(__file__).with_name("js")

Row = dict[str, Any]

# Longer results are moved to a temporary file whose path the model is then told.
_LONGEST_PAGE = 40_000


def plugin_rows(plugin: str, mail_plugin: str, endpoint_file: str) -> list[Row]:
    """Each plugin is named by its module's address or package."""
    guard = _group(
        "switchboardGuard",
        {"id": "guard", "name": plugin, "config": {"restricted": True, "provides": "switchboardGuard"}},
        # The Harness may skip a plugin in silence; a row left waiting for it breaks the preset.
        _built_in("persona", prefix="") | {"inject": ["switchboard", "switchboardGuard"]},
    )
    plugins = [
        guard,
        _built_in("time-context"),
        _built_in("tool-ask-user"),
        _built_in("tool-web", fetchMaxOutputChars=_LONGEST_PAGE),
        _group("compaction", _built_in("compaction-basic"), _built_in("command-compact")),
    ]
    return [
        {
            "id": "switchboard",
            "name": plugin,
            "config": {"endpointFile": endpoint_file, "provides": "switchboard"},
        },
        {"id": "switchboard-mail", "name": mail_plugin, "config": {"endpointFile": endpoint_file}},
        _built_in("agent-preset", id=RESTRICTED_PRESET, plugins=plugins)
        | {"id": f"preset-{RESTRICTED_PRESET}"},
    ]


def _built_in(name: str, **config: Any) -> Row:
    return {"id": name, "name": f"@deepseek-ai/dsh-{name}"} | ({"config": config} if config else {})


def _group(service: str, *rows: Row) -> Row:
    return {"id": service, "name": "cordis:group", "group": True, "isolate": {service: True}, "config": rows}
