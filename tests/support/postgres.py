"""A real PostgreSQL server on loopback, in a scratch folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from dsh_switchboard.testing.rig import Rig

PASSWORD = "a-database-password"


def find_programs():
    """Debian keeps them off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    return initdb and Path(initdb).parent


class Postgres:
    def __init__(self, folder):
        self._folder, self._port, self._numbers = folder, Rig.free_port(), itertools.count()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def create(self):
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "data", "-N", "-U", "tester", "-E", "UTF8", "-A", "password", "--pwfile=password")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "fast")

    def new_database(self):
        query(self._url("postgres"), f"CREATE DATABASE {(name := f'db{next(self._numbers)}')}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        command = [find_programs() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


def query(url, sql):
    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(sql)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def running():
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Postgres(Path(folder))
        server.create()
        server.start()
        try:
            yield server
        finally:
            server.stop()
