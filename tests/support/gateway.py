"""A gateway on the stand-in Telegram, which is where the core's own behaviour is tested."""

import itertools
import shutil
from contextlib import asynccontextmanager

from dsh_switchboard.store.database import open_database
from dsh_switchboard.testing import ScriptedModel
from dsh_switchboard.testing.rig import Rig
from dsh_switchboard.testing.waiting import until
from tests.support import postgres
from tests.support.telegram import TOKEN, Telegram

OWNERS, OPERATORS, MEMBERS = range(1000, 1100), range(2000, 2050), range(3000, 3100)
GROUPS = range(-1001000000001, -1001000000060, -1)
FIRST_OWNER = OWNERS[0]


class Gateway(Rig):
    server = None
    """PostgreSQL, under `pytest --postgres`."""

    def __init__(self, folder, model, telegram):
        super().__init__(folder, model)
        self.telegram = telegram
        self.env["TELEGRAM_TOKEN"] = TOKEN
        channel = {
            "type": "telegram",
            "token": "${TELEGRAM_TOKEN}",
            "api_url": telegram.url,
            "pacing": False,
            "owners": list(OWNERS),
            "operators": list(OPERATORS),
            "allow_users": list(MEMBERS),
            "allow_groups": list(GROUPS),
        }
        self.config["channels"] = {"tg": channel}
        if self.server:
            self.config["database"] = self.server.new_database()
        self._fresh = {ids: iter(ids[1:]) for ids in (OWNERS, OPERATORS, MEMBERS, GROUPS)}
        self._strangers = itertools.count(9000)

    def owner(self, *where, **profile):
        return self.telegram.chat(next(self._fresh[OWNERS]), *where, **profile)

    def operator(self, *where, **profile):
        return self.telegram.chat(next(self._fresh[OPERATORS]), *where, **profile)

    def member(self, *where, **profile):
        return self.telegram.chat(next(self._fresh[MEMBERS]), *where, **profile)

    def stranger(self, *where, **profile):
        return self.telegram.chat(next(self._strangers), *where, **profile)

    def group(self):
        return next(self._fresh[GROUPS])

    async def launch(self):
        """A first start migrates and compiles. Gateways here share that work; other tests' do it afresh."""
        empty, compiled = self.folder.parent / "empty.db", self.folder.parent / "compile-cache"
        if (
            not any((self.home / name).exists() for name in ("switchboard.db", "harness"))
            and "database" not in self.config
        ):
            if not empty.exists():
                async with open_database(empty):
                    compiled.mkdir(exist_ok=True)
            shutil.copy(empty, self.home / "switchboard.db")
            (self.home / "harness").mkdir(mode=0o700)
            (self.home / "harness" / "compile-cache").symlink_to(compiled)
        await super().launch()

    async def start_without_harness(self):
        """For a test that runs no turn: it is attached to a server that is no Harness, which saves a boot."""
        self.configure(harness={"url": self.model.url, "home": str(self.folder / "away")})
        await self.start(ready=False)

    async def stand_by(self):
        times = self.output.count("Standing by")
        await self.launch()
        await until(lambda: self.output.count("Standing by") > times, lambda: self.output)

    def query(self, sql):
        return postgres.query(url, sql) if (url := self.config.get("database")) else super().query(sql)

    async def settled(self):
        await self.telegram.all_confirmed()
        await super().settled()


@asynccontextmanager
async def stage(folder, *, model=None, telegram=None):
    async with (
        (model or ScriptedModel()).running() as model,
        (telegram or Telegram()).running() as telegram,
        Gateway(folder, model, telegram).staged() as gateway,
    ):
        yield gateway
    assert telegram.violations == []
