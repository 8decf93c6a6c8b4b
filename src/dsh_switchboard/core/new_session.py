"""How a new session is set up."""

from __future__ import annotations

from dsh_switchboard.config.load import Config
from dsh_switchboard.core.directory import Chat
from dsh_switchboard.harness.client import Harness, new_session_id
from dsh_switchboard.harness.presets import RESTRICTED_PRESET
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.text.inert import one_line, well_formed


def new_session(
    config: Config, harness: Harness, address: Address, chat: Chat, person: Person, first: Message | None
) -> SessionRecord:
    name = ((first and first.chat_title) or address.id) if address.is_group else person.label
    opening = config.secrets.mask(first.text[:200]) if first and not first.is_wake else ""
    title = well_formed(
        " · ".join(filter(None, [address.channel, one_line(name, 20), one_line(opening, 40)]))
    )
    if chat.mode.restricted:
        home = harness.home if harness.settings.is_remote else config.home.path
        folder, preset = str(home / "chats"), RESTRICTED_PRESET
    else:
        folder, preset = (
            (first and first.assignment and first.assignment.folder) or chat.workspace,
            chat.preset,
        )
    return SessionRecord(
        new_session_id(), address, chat.mode.restricted, folder, person, preset, title, host=harness.name
    )
