"""The two layers of the prompt: personas, and each mode's behaviour."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlencode

from dsh_switchboard.config.personas import DEFAULT, persona_file, persona_names
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.console.page import Done, Page
from dsh_switchboard.console.visit import Visit
from dsh_switchboard.core.instructions import behaviour_file, built_in_behaviour, rules_of
from dsh_switchboard.core.modes import CHAT, MODES, Mode
from dsh_switchboard.core.operations.authoring import behaviour_backups, persona_warnings
from dsh_switchboard.core.seams import Refusal


async def read(visit: Visit) -> dict[str, Any]:
    config, name, mode = visit.services.config, visit.value("name"), _mode(visit)
    files = {each: path for each in persona_names(config.home) if (path := persona_file(config.home, each))}
    source, edited = (
        visit.do().persona_source(name) if name in files else "",
        read_text(behaviour_file(config.home, mode)),
    )
    directory = visit.services.directory
    return {
        "personas": [(each, path.parent != config.home.personas) for each, path in files.items()],
        "name": name,
        "source": source,
        "is_own": name in files and files[name].parent == config.home.personas,
        "warnings": _warnings(visit, source),
        "chats": [
            each for each in await visit.groups() if name and directory.chat(each).manners.persona == name
        ],
        "groups": await visit.groups() if name in files and name != DEFAULT else [],
        "modes": list(MODES),
        "mode": mode.name,
        "is_edited": bool(edited.strip()),
        "behaviour": edited if edited.strip() else built_in_behaviour(mode, config.settings.language),
        "rules": rules_of(mode, config.settings.language),
        "backups": [(at, path.name, read_text(path)) for at, path in behaviour_backups(config.home, mode)],
    }


async def check(visit: Visit) -> Done:
    return Done(output=_warnings(visit, visit.value("source")))


async def save(visit: Visit) -> Done:
    name = visit.value("as")
    if name != visit.value("name") and name != DEFAULT and name in persona_names(visit.services.config.home):
        raise Refusal("persona.taken", name=name)
    await visit.do().save_persona(name, visit.value("source") + "\n")
    if name != visit.value("name"):
        return Done(go=f"personas?{urlencode({'name': name})}")
    return Done(visit.text("ui.saved"), _warnings(visit, visit.value("source")))


async def delete(visit: Visit) -> Done:
    await visit.do().delete_persona(visit.value("name"))
    return Done(go="personas")


async def use(visit: Visit) -> Done:
    await visit.do(visit.address("chat")).set_persona(visit.value("name"))
    return Done(visit.text("ui.saved"))


async def save_behaviour(visit: Visit) -> Done:
    await visit.do().save_behaviour(_mode(visit), visit.value("behaviour"))
    return Done(visit.text("ui.saved"))


async def restore(visit: Visit) -> Done:
    """A backup, or with none named the built-in one."""
    mode = _mode(visit)
    backups = {path.name: path for _, path in behaviour_backups(visit.services.config.home, mode)}
    if visit.value("backup") not in ("", *backups):
        raise Refusal("persona.no_backup")
    await visit.do().save_behaviour(mode, read_text(backups[name]) if (name := visit.value("backup")) else "")
    return Done(go=f"personas?mode={mode.name}")


def _mode(visit: Visit) -> Mode:
    return MODES.get(visit.value("mode"), CHAT)


def _warnings(visit: Visit, source: str) -> str:
    try:
        found = list(persona_warnings(source))
    except Refusal as refusal:
        found = [refusal]
    return "\n".join(f"⚠️ {visit.explain(each)}" for each in found)


PAGE = Page("personas", read, (check, save, delete, use, save_behaviour, restore))
