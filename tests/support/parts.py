"""What one part of the gateway needs in order to run alone."""

import asyncio
import functools
from unittest.mock import AsyncMock, MagicMock

import sqlalchemy

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import load_config
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.store import schema

PRIVATE, GROUP, ANN = Address("c", "private", "7"), Address("c", "group", "9"), Person("7", "Ann")
MINUTE, HOUR, DAY, MIB = 60, 3_600, 86_400, 1 << 20


def config_in(folder, toml=""):
    (home := Home(folder / "home")).create()
    home.config.write_text(toml, encoding="utf-8")
    return load_config(home, settings_model)


def message(text="hello", number=1, **fields):
    return Message(str(number), PRIVATE, ANN, text, 0, **fields)


class MemoryDatabase:
    """The real tables with no thread, so that it works on virtual time."""

    def __init__(self):
        self.backend, self.held = MagicMock(is_held=True), AsyncMock()

    @functools.cached_property
    def db(self):
        db = sqlalchemy.create_engine("sqlite://", poolclass=sqlalchemy.StaticPool).connect()
        schema.metadata.create_all(db)
        return db

    def run(self, work, *arguments, **named):
        (done := asyncio.Future()).set_result(work(self.db, *arguments, **named))
        return done


def services_with(config):
    """Real settings, texts, tasks and tables; the rest is blank."""
    services = MagicMock(config=config, tasks=Tasks(), database=MemoryDatabase())
    services.delivery.post = AsyncMock()
    services.directory.texts.return_value = Texts("en")
    services.directory.is_discreet.return_value = False
    services.attention_in.return_value = None
    return services


def said(services):
    return [each for call in services.delivery.post.call_args_list for each in call.args[1:]]
