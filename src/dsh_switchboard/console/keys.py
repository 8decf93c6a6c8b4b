"""What opens the console: its token, the cookies that a login gives, and one-time links."""

from __future__ import annotations

import hmac
import os
import secrets
import time
from pathlib import Path

from aiohttp import web
from cachetools import TTLCache

from dsh_switchboard.config.edit import save_secret, save_settings
from dsh_switchboard.config.home import write_private
from dsh_switchboard.config.load import Config
from dsh_switchboard.config.variables import read_text
from dsh_switchboard.model.channel import Rate
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.model.rates import Allowance

LOGIN_LASTS = 30 * 86_400
_LINK_LASTS = 600
_GUESSES = Rate(10, 300)
_VARIABLE = "CONSOLE_TOKEN"


class Keys:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._token_file = config.home.path / "console.token"
        self._is_configured = bool(config.settings.console.token)
        self._token = config.settings.console.token.get_secret_value() or _kept_in(self._token_file)
        # With a key of its own, a cookie is no help in guessing a token that a person chose.
        self._signing_key = _kept_in(config.home.path / "console.key")
        self.local = secrets.token_urlsafe(32)
        """For the command line, which someone's guessing must not lock out."""
        self.cookie_name = f"switchboard-{self._sign('name')[:8]}"  # the ports of a host share its cookies
        self._links: TTLCache[str, bool] = TTLCache(100, _LINK_LASTS)
        self._guesses = Allowance(_GUESSES)
        config.secrets.add(self._token, self._signing_key, self.local)

    def accepts(self, offered: str, peer: str | None) -> bool:
        if _same(offered, self.local) or self._links.pop(offered, False):
            return True
        if self._guesses.is_spent(peer, time.monotonic()):
            raise web.HTTPTooManyRequests(headers={"Retry-After": f"{_GUESSES.seconds:.0f}"})
        if _same(offered, self._token):
            return True
        self._guesses.take(peer, time.monotonic())
        return False

    def new_link_code(self) -> str:
        self._links[code := secrets.token_urlsafe(24)] = True
        return code

    def new_cookie(self) -> str:
        return self._cookie(str(int(time.time()) + LOGIN_LASTS))

    def accepts_cookie(self, cookie: str) -> bool:
        ends = cookie.partition(".")[0]
        return ends.isdecimal() and _same(cookie, self._cookie(ends)) and int(ends) > time.time()

    def change_token(self, token: str) -> None:
        """Every login ends with the old one."""
        home = self._config.home
        if not self._is_configured:
            write_private(self._token_file, token)
        elif _VARIABLE in os.environ:
            raise SetupError(f"{_VARIABLE} is set in Switchboard's environment. Change it there.")
        else:
            save_settings(home, ("console",), {"token": save_secret(home, _VARIABLE, token)})
        self._config.secrets.add(token)
        self._token = token
        self._links.clear()

    def _cookie(self, ends: str) -> str:
        return f"{ends}.{self._sign(f'{ends} {self._token}')}"

    def _sign(self, text: str) -> str:
        return hmac.new(self._signing_key.encode(), text.encode(), "sha256").hexdigest()


def _kept_in(path: Path) -> str:
    if not (secret := read_text(path).strip()):
        write_private(path, secret := secrets.token_urlsafe(32))
    return secret


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode())
