"""The first run's questions, and switchboard init. Each answer is checked before it is saved."""

from __future__ import annotations

import asyncio
import locale
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import typer
from pydantic import SecretStr

from dsh_switchboard.channels import channel_type, type_names
from dsh_switchboard.cli.process import has_terminal, read_config
from dsh_switchboard.config import setup
from dsh_switchboard.config.edit import save_secret, save_settings
from dsh_switchboard.config.load import DEEPSEEK_MODEL, Config
from dsh_switchboard.config.lock import is_running
from dsh_switchboard.config.mistakes import Mistake
from dsh_switchboard.config.settings import ChannelSettings
from dsh_switchboard.harness.model_check import check_model, list_models
from dsh_switchboard.i18n import Texts, language_of
from dsh_switchboard.model.channel import ChannelType, Identity
from dsh_switchboard.model.problem import ProblemError, SetupError
from dsh_switchboard.model.spend import Currency, Money
from dsh_switchboard.net.proxy import Proxy, is_loopback, normalise_proxy
from dsh_switchboard.text.amounts import parse_amount

Result = TypeVar("Result")

_AGENT_WINDOW = 16_000  # its instructions and tools alone take half of that


def init() -> None:
    if not has_terminal():
        raise SetupError("`switchboard init` needs a terminal to ask in, or flags: see its --help.")
    wizard = _Wizard(read_config())
    question = f"The model is {wizard.model}. Change it or its key?"
    if not wizard.config.is_attached and (not wizard.config.has_model or typer.confirm(question)):
        wizard.set_up_model()
    wizard.offer_budget()
    connected = wizard.offer_channel()
    wizard.finish()
    conclude(wizard.config, connected)


def conclude(config: Config, connected: tuple[str, Identity] | None) -> None:
    if connected:
        asyncio.run(_print_pairing_code(config, *connected))
    running = is_running(config.home)
    typer.echo("Restart Switchboard to use these settings." if running else "Start it with: switchboard")


def warn_of_shadows(config: Config) -> None:
    for name in setup.shadowed(config.home):
        typer.secho(f"{name} is also set in your environment, which wins. Unset it there.", fg="yellow")


async def check_channel(config: Config, settings: ChannelSettings, proxy: Proxy) -> Identity:
    is_in_use = is_running(config.home) and setup.is_same_bot(config, settings)
    return await channel_type(settings.type).check(settings, proxy, is_in_use)


def ask_for_what_is_missing(config: Config, *, offer_channel: bool) -> Config:
    typer.secho("Welcome to Switchboard. A few questions, and it is running.", bold=True)
    wizard = _Wizard(config)
    if not config.has_model:
        wizard.set_up_model()
    wizard.offer_budget()
    if offer_channel and not config.settings.channels:
        wizard.offer_channel()
    wizard.finish()
    return wizard.config


class _Wizard:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._is_first_run = not (config.has_model and config.home.config.exists())
        config.home.create()

    @property
    def model(self) -> str:
        return self.config.settings.harness.model or DEEPSEEK_MODEL

    def set_up_model(self) -> None:
        typer.echo("\nPaste a DeepSeek API key (from platform.deepseek.com), or press Enter to use another")
        typer.echo("OpenAI- or Anthropic-compatible endpoint, such as a local one. Ctrl-C leaves.")
        while not (self._try_deepseek(key) if (key := _secret("DeepSeek API key")) else self._try_endpoint()):
            pass

    def offer_channel(self) -> tuple[str, Identity] | None:
        kinds = {name: channel_type(name) for name in type_names()}
        typer.echo("\nWhere should the agent answer?")
        for number, kind in enumerate(kinds.values(), 1):
            typer.echo(f"  {number}  {kind.title}")
        choices = {str(number): name for number, name in enumerate(kinds, 1)} | {name: name for name in kinds}
        choices |= {kind.title.lower(): name for name, kind in kinds.items()} | {"": ""}

        def choose(typed: str) -> str:
            if typed.lower() not in choices:
                raise ValueError(f"answer with a number from 1 to {len(kinds)}")
            return choices[typed.lower()]

        name = _ask("Channel to connect (Enter for none)", choose, "")
        return self._set_up_channel(name, kinds[name]) if name else None

    def finish(self) -> None:
        self._save((), {})
        warn_of_shadows(self.config)
        typer.echo(f"\nSettings are in {self.config.home.config}, and secrets in .env beside it.")

    def offer_budget(self) -> None:
        budget = self.config.settings.budget
        if not self._is_first_run:
            return
        currency = _ask("Count spending in CNY or USD", _currency, budget.currency)
        cap = _ask(
            f"Stop all work past how many {currency} a month (Enter for no cap)", partial(_cap, currency), ""
        )
        self._edit(lambda: setup.save_currency(self.config, currency))
        if cap:
            self._save(("budget",), {"overall_monthly": float(cap)})

    def _try_deepseek(self, key: str) -> bool:
        config, model = self.config, setup.deepseek_model(self.config)
        if not self._passes(
            lambda: check_model("anthropic", config.deepseek.url, key, model, self.config.proxy)
        ):
            return False
        self._edit(lambda: setup.save_deepseek(config, key))
        return True

    def _try_endpoint(self) -> bool:
        url = _ask("Endpoint address, such as http://127.0.0.1:11434/v1", setup.endpoint_address)
        api = _ask("Its API, openai or anthropic", _api, "anthropic" if "anthropic" in url else "openai")
        url, key = setup.endpoint_address(url, api), _secret("Its key (Enter for none)")
        offered = asyncio.run(list_models(api, url, key, self.config.proxy))
        if offered:
            typer.echo(f"It offers: {', '.join(list(offered)[:20])}{', …' * (len(offered) > 20)}")
        model = _ask("Model", str, next(iter(offered), None))
        if not self._passes(lambda: check_model(api, url, key, model, self.config.proxy), url):
            return False
        window = offered.get(model)
        if window and window < _AGENT_WINDOW:
            typer.secho(
                f"Its context window is {window:,} tokens, and the agent needs about {_AGENT_WINDOW:,}. "
                "Give the server a larger one, or send /mode chat to talk without files and a shell.",
                fg="yellow",
            )
        self._edit(lambda: setup.save_endpoint(self.config.home, api, url, key, model, window))
        return True

    def _set_up_channel(self, type_name: str, kind: ChannelType[Any]) -> tuple[str, Identity] | None:
        name = self._name_channel(type_name)
        typer.echo(kind.setup_steps)
        while True:
            if (answers := _ask_fields(kind.settings)) is None:
                return None
            typed = {"type": type_name, **dict.fromkeys(kind.settings.questions({})), **answers}
            try:
                settings = setup.changed_channel(self.config, name, kind.settings, typed)
            except Mistake as mistake:
                typer.secho(f"✗ {mistake}", fg="red")
                continue
            if found := self._passes(partial(self._check, settings), *answers.values()):
                break
            if not kind.settings.credentials and not typer.confirm("Try again?", default=True):
                return None
        typer.echo(f"This channel is {found[0].name}.")
        self._edit(lambda: setup.save_channel(self.config.home, name, settings, typed))
        return name, found[0]

    async def _check(self, settings: ChannelSettings) -> Identity:
        return await check_channel(self.config, settings, self.config.proxy_for(settings))

    def _name_channel(self, type_name: str) -> str:
        for name, channel in self.config.settings.channels.items():
            question = f"Replace the credentials of the channel {name}?"
            if channel.type == type_name and (name in self.config.missing or typer.confirm(question)):
                return name
        return setup.free_channel_name(self.config, type_name)

    def _passes(self, check: Callable[[], Awaitable[Result]], *typed: str) -> tuple[Result] | None:
        """Runs a check, and offers a proxy if its host cannot be reached, unless a local one was typed."""
        hosts = (re.match(r"\w+://(\[.*\]|[^:/]*)", each) for each in typed)
        is_local = any(host and is_loopback(host[1]) for host in hosts)

        async def run() -> Result:
            return await check()

        while True:
            try:
                result = asyncio.run(run())
            except ProblemError as error:
                typer.secho(f"✗ {Texts('en').cause(error.problem)} {error.problem.detail}", fg="red")
                if is_local or not error.problem.code.endswith("NETWORK"):
                    return None
                if not (
                    proxy := _ask(
                        "A proxy to try, such as socks5://127.0.0.1:7890 (Enter for none)", _proxy, ""
                    )
                ):
                    return None
                self._save(
                    (),
                    {
                        "proxy": save_secret(self.config.home, "SWITCHBOARD_PROXY", proxy)
                        if "@" in proxy
                        else proxy
                    },
                )
            else:
                typer.secho("✓ It works.", fg="green")
                return (result,)

    def _save(self, table: tuple[str, ...], values: dict[str, Any]) -> None:
        self._edit(lambda: save_settings(self.config.home, table, values))

    def _edit(self, change: Callable[[], None]) -> None:
        home = self.config.home
        if not home.config.exists():
            save_settings(home, (), {"language": language_of(locale.getlocale()[0] or "") or "en"})
        change()
        self.config = read_config(home)


async def _print_pairing_code(config: Config, channel: str, bot: Identity) -> None:
    from dsh_switchboard.core import pairing
    from dsh_switchboard.core.directory import Directory
    from dsh_switchboard.model.chat import Role
    from dsh_switchboard.store.database import open_database

    async with open_database(config.home.database, config.database_url) as database:
        directory = Directory(config, config.settings.channels, database)
        await directory.load()
        if bot.pairs and not directory.owners(channel):
            typer.echo(
                f"\n{pairing.instructions(bot, await pairing.issue_code(database, channel, Role.OWNER))}\n"
            )


def _ask_fields(model: type[ChannelSettings]) -> dict[str, str] | None:
    """None if the user left a credential empty, which skips the channel."""
    typed: dict[str, str] = {}
    for name in model.questions(typed):
        field = model.model_fields[name]
        question = f"{field.title or name}{' (Enter to skip this channel)' * (name in model.credentials)}"
        if field.annotation is SecretStr:
            answer = _secret(question)
        else:
            answer = _ask(question, str, str(field.examples[0] if field.examples else field.default or ""))
        if answer:
            typed[name] = answer
        elif name in model.credentials:
            return None
    return typed


def _secret(question: str) -> str:
    return str(typer.prompt(question, default="", hide_input=True, show_default=False)).strip().strip("\"'")


def _ask(question: str, read: Callable[[str], Result], default: str | None = None) -> Result:
    while True:
        try:
            return read(typer.prompt(question, default=default, show_default=bool(default)).strip())
        except ValueError as error:
            typer.secho(f"✗ Please {error}.", fg="red")


def _currency(typed: str) -> Currency:
    if typed.upper() not in ("CNY", "USD"):
        raise ValueError("answer CNY or USD")
    return "CNY" if typed.upper() == "CNY" else "USD"


def _cap(currency: Currency, typed: str) -> str:
    if not typed:
        return ""
    if (parsed := parse_amount(typed)) is None:
        raise ValueError("write a number, such as 100")
    return str(Money.of(parsed[0], parsed[1] or currency).amount(currency))


def _api(typed: str) -> str:
    if typed.lower() not in ("openai", "anthropic"):
        raise ValueError("answer openai or anthropic")
    return typed.lower()


def _proxy(typed: str) -> str:
    return typed and normalise_proxy(typed)
