"""Bring bridges into a draft of the home. Only what is absent there is ever written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from pydantic import ValidationError

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config import setup
from dsh_switchboard.config.draft import Draft, written_values
from dsh_switchboard.config.edit import save_secret, save_settings
from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.load import DEEPSEEK_URL, Config, load_config
from dsh_switchboard.config.mistakes import explain_invalid
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.importer import slang
from dsh_switchboard.importer.bridge import Bridge, filled, is_unset
from dsh_switchboard.importer.harness_home import HarnessHome
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.problem import SetupError


class Move:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._before = self._drafted = load_config(draft.real, settings_model)
        self._taken = written_values(draft.real)
        self._personas: dict[str, str] = {}
        self._slang: slang.Terms = {}

    def take(self, bridge: Bridge, harness: HarnessHome) -> None:
        """What cannot be taken is added to the bridge's `left_behind`."""
        if not bridge.channel:
            return
        settings = _validated(bridge)
        if name := setup.name_of_bot(self._drafted, settings):
            # Adding to its lists would undo whatever was taken off them since.
            bridge.left_behind = [
                f"Its settings: this bot is already [channels.{name}], which stays as it is."
            ]
            bridge.differences = []
        else:
            name = setup.free_channel_name(self._drafted, bridge.name)
            self._add_channel(name, settings, bridge)
            self._add_general(bridge)
            self._add_key(harness)
            self._drafted = self._checked(bridge)
        self._add_personas(bridge)
        terms = {Address.parse(f"{name}:{chat}"): listed for chat, listed in bridge.slang.items()}
        self._slang |= slang.lacking(self._before, terms) if name in self._before.settings.channels else terms

    def preview(self) -> Iterator[str]:
        yield from (self._drafted.secrets.mask(str(change)) for change in self._draft.changes())
        yield from (f"+ personas/{name}.md" for name in self._personas)
        for chat, terms in self._slang.items():
            counts = sorted(Counter(term.status for term in terms).items())
            yield f"+ slang of {chat.key}: {', '.join(f'{count} {status}' for status, count in counts)}"

    def commit(self) -> None:
        """If it is cut short, another import adds the rest."""
        self._draft.commit()
        for name, text in self._personas.items():
            if not (path := self._draft.real.personas / f"{name}.md").exists():
                write_private(path, text)
        slang.add(self._before, self._slang)

    def _add_channel(self, name: str, settings: ChannelSettings, bridge: Bridge) -> None:
        home, typed = self._draft.home, filled(bridge.channel)
        variables = typed.pop("extra_env", {})
        setup.save_channel(home, name, settings, typed)
        if variables:
            setup.save_channel_variables(home, name, "extra_env", variables)
        for chat, values in bridge.chats.items():
            if filled(values):
                save_settings(home, ("chats", f"{name}:{chat}"), filled(values))

    def _add_general(self, bridge: Bridge) -> None:
        for path, value in bridge.general.items():
            if is_unset(value):
                continue
            if (key := ".".join(path)) not in self._taken:
                self._taken[key] = value
                save_settings(self._draft.home, path[:-1], {path[-1]: value})
            elif self._taken[key] != value:
                bridge.left_behind.append(f"{key} = {value}: all channels share it, and it is set already.")

    def _add_key(self, harness: HarnessHome) -> None:
        """A key goes only to the host that it was given for."""
        is_wanted = not self._drafted.has_model and self._drafted.deepseek.url == DEEPSEEK_URL
        if is_wanted and (key := harness.deepseek_key):
            save_secret(self._draft.home, "DEEPSEEK_API_KEY", key)

    def _add_personas(self, bridge: Bridge) -> None:
        for name, text in bridge.personas.items():
            path = self._draft.real.personas / f"{name}.md"
            if (read_text(path) if path.exists() else self._personas.setdefault(name, text)) != text:
                bridge.left_behind.append(f"The role {name}: there is another personas/{name}.md already.")

    def _checked(self, bridge: Bridge) -> Config:
        if shadowed := sorted({*setup.shadowed(self._draft.home)} - {*setup.shadowed(self._draft.real)}):
            raise SetupError(
                f"Your environment sets {', '.join(shadowed)} to another value than {bridge.title}'s, "
                "and would win. Unset it, and import again."
            )
        try:
            return load_config(self._draft.home, settings_model)
        except SetupError as error:
            raise SetupError(f"{bridge.source} cannot be imported, as it would give {error}") from None


def _validated(bridge: Bridge) -> ChannelSettings:
    model = settings_model(bridge.channel["type"])
    try:
        return model.model_validate(filled(bridge.channel))
    except ValidationError as error:
        mistake = explain_invalid(error, model, ("channels", bridge.name))
        raise SetupError(f"{bridge.source} cannot be imported, as it would give {mistake}") from None
