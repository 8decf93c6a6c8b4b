"""A service does not see this shell's variables. Plain ones go into its definition, and secrets into .env."""

from __future__ import annotations

import os
import re

from dsh_switchboard.config.load import Config
from dsh_switchboard.config.setup import saved_variables, used_variables
from dsh_switchboard.model.problem import SetupError

_PLAIN = re.compile(
    r"HOME|PATH|PYTHONPATH|SHELL|LANG|LC_\w+|TZ|XDG_\w+_HOME|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS"
    r"|HF_(HOME|ENDPOINT|HUB_OFFLINE)|SWITCHBOARD_DEBUG"
)
_PROXY = re.compile(r"(https?|all|no)_proxy", re.IGNORECASE)
_IMPLICIT = ("DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL")


def plain_variables(config: Config) -> dict[str, str]:
    plain = {name: value for name, value in os.environ.items() if value and _PLAIN.fullmatch(name)}
    if config.settings.proxy is None:
        plain |= {name: value for name, value in os.environ.items() if value and _PROXY.fullmatch(name)}
    for name, value in plain.items():
        if re.match(r"(\w+://)?[^/:@]*:[^/@]*@", value):
            advice = (
                f'Set proxy = "${{{name}}}" in {config.home.config}' if _PROXY.fullmatch(name) else "Unset it"
            )
            raise SetupError(f"{name} has a password in it, which a service's file must not. {advice} first.")
    return dict(sorted(plain.items()))


def only_in_this_shell(config: Config) -> dict[str, str]:
    """The variables that the config uses, and that .env lacks or has with another value."""
    saved = saved_variables(config.home)
    used = {*_IMPLICIT, *used_variables(config.home)}
    here = {name: os.environ.get(name, "").strip() for name in sorted(used) if not _PLAIN.fullmatch(name)}
    return {name: value for name, value in here.items() if value and value != (saved.get(name) or "").strip()}
