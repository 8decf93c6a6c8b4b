"""Operations that connect a model or a channel. They write config.toml, as `switchboard init` does."""

from __future__ import annotations

import re
from collections.abc import Callable

from dsh_switchboard.channels import channel_type, settings_model
from dsh_switchboard.config import setup
from dsh_switchboard.config.edit import undone_on_error
from dsh_switchboard.config.load import LOCAL_CHANNELS, Config, load_config
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.core.operations.actor import Actor
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.tasks import give_time
from dsh_switchboard.harness.model_check import check_model, list_models
from dsh_switchboard.model.channel import Identity
from dsh_switchboard.model.chat import Role
from dsh_switchboard.model.spend import Currency
from dsh_switchboard.store import chats

_LAST_WORDS = 5.0  # seconds


class Connecting(Actor):
    async def use_deepseek(self, key: str) -> None:
        """Like `use_endpoint`, it takes effect at a restart."""
        self.require(Role.OWNER, in_private=True)
        config = self.services.config
        await check_model("anthropic", config.deepseek.url, key, setup.deepseek_model(config), config.proxy)
        self._edit(lambda: setup.save_deepseek(config, key))
        await self.audit("model", "DeepSeek")

    async def use_endpoint(self, api: str, url: str, key: str, model: str) -> None:
        self.require(Role.OWNER, in_private=True)
        config = self.services.config
        await check_model(api, url, key, model, config.proxy)
        window = (await list_models(api, url, key, config.proxy)).get(model)
        self._edit(lambda: setup.save_endpoint(config.home, api, url, key, model, window))
        await self.audit("model", model, url)

    async def use_currency(self, currency: Currency) -> None:
        self.require(Role.OWNER, in_private=True)
        self._edit(lambda: setup.save_currency(self.services.config, currency))
        await self.audit("settings", "budget.currency", currency)

    async def test_channel(self, name: str, type_name: str, typed: setup.Typed) -> Identity:
        config, settings = self.services.config, self._changed(name, type_name, typed)
        is_in_use = setup.is_same_bot(config, settings)
        return await channel_type(type_name).check(settings, config.proxy_for(settings), is_in_use)

    async def save_channel(self, name: str, type_name: str, typed: setup.Typed) -> None:
        settings, home = self._changed(name, type_name, typed), self.services.config.home
        fresh = self._edit(lambda: setup.save_channel(home, name, settings, {"type": type_name, **typed}))
        await self.services.controls.apply_channel(name, fresh)
        await self.audit("channel_saved", name, ", ".join(typed))

    async def remove_channel(self, name: str) -> None:
        self.require(Role.OWNER, in_private=True)
        if name not in self.services.config.settings.channels:
            raise Refusal("connect.unknown")
        fresh = self._edit(lambda: setup.remove_channel(self.services.config.home, name))
        for conversation in self.conversations:
            if conversation.address.channel == name:
                entries = list(conversation.backlog)
                await conversation.stop(
                    entries, *(conversation.backlog.replies(e).stopped() for e in entries[:1])
                )
        await give_time(lambda: self.services.delivery.is_done_with(name), _LAST_WORDS)
        await self.services.controls.apply_channel(name, fresh)
        await self.services.database.run(chats.forget_channel, name)  # another bot may get its name
        await self.services.directory.load()
        await self.audit("channel_removed", name)

    def _changed(self, name: str, type_name: str, typed: setup.Typed) -> ChannelSettings:
        self.require(Role.OWNER, in_private=True)
        config = self.services.config
        if not re.fullmatch(r"[\w-]{1,40}", name) or name in LOCAL_CHANNELS:
            raise Refusal("connect.bad_name")
        settings = setup.changed_channel(
            config, name, settings_model(type_name), {"type": type_name, **typed}
        )
        known = config.settings.channels.get(name)
        if known and any(key.endswith("url") for key in typed) and set(known.secrets) - typed.keys():
            raise Refusal("connect.secret_again")  # a secret goes only to the host that it was given for
        if missing := [key for key in settings.credentials if not getattr(settings, key)]:
            raise Refusal("connect.missing", names=", ".join(missing))
        return settings

    def _edit(self, change: Callable[[], None]) -> Config:
        """A file that would not load again is put back."""
        home = self.services.config.home
        with undone_on_error(home):
            change()
            return load_config(home, settings_model)
