"""How the embedded Harness is started: its patch and its environment."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from yarl import URL

from dsh_switchboard.config.load import DEEPSEEK_MODEL, Config
from dsh_switchboard.config.settings import HarnessSettings, Provider
from dsh_switchboard.harness.presets import ENDPOINT_FILE, SCRIPTS, Row, plugin_rows

DEEPSEEK_PROVIDER = "deepseek-official"
NO_SANDBOX_LINE = "switchboard: no sandbox"

_HARNESS_MARGIN = 4_096  # tokens of the window that it never lets an answer use
_APIS = {"openai": "openai-completions", "anthropic": "anthropic-messages"}
# What a shell needs to feel at home, on POSIX and on Windows. Nothing else is inherited.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+_(HOME|DIR)|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|TEMP|TMP|USERNAME|USERPROFILE|HOMEDRIVE|HOMEPATH"
    r"|(LOCAL)?APPDATA|PROGRAM(DATA|FILES|FILES\(X86\))|PSMODULEPATH"
)


def provider_id(name: str | None) -> str:
    """Prefixed, so that a provider called `openai` gets none of the Harness's defaults for that name."""
    return f"switchboard-{name.encode('punycode').decode().strip('-').lower()}" if name else DEEPSEEK_PROVIDER


def browser_rows() -> list[str]:
    listed = Path(__file__).with_name("browser_rows.txt").read_text(encoding="utf-8").splitlines()
    return [row for row in listed if not row.startswith("#")]


def patch(config: Config) -> str:
    settings = config.settings
    # Uploads, an extra model request for titles, and a second web client with DeepSeek's host built in.
    off = ["otel", "session-telemetry-otel", "session-title-llm", "web-deepseek-api", "office-to-pdf"]
    if not settings.harness.web_ui:
        presets = {settings.harness.preset, *(chat.preset for chat in settings.chats.values())} - {
            "standard",
            None,
        }
        needed = ("preset-", "cordis-") if presets else ()
        off += [row for row in browser_rows() if not row.startswith(needed)]
    provider, model = config.route(settings.harness.model or DEEPSEEK_MODEL)
    providers = {
        provider_id(name): _provider(index, spec, settings.harness)
        for index, (name, spec) in enumerate(settings.providers.items())
    }
    probe = {
        "id": "switchboard-sandbox-probe",
        "name": (SCRIPTS / "sandbox-probe.mjs").as_uri(),
        "config": {"complaint": NO_SANDBOX_LINE},
    }
    plugin, mail_plugin = ((SCRIPTS / script).as_uri() for script in ("plugin.mjs", "mail.mjs"))
    rows: list[Row] = [
        *({"id": row, "disabled": True} for row in off),
        {"id": "session-log-deepseek", "config": {"enabled": False}},
        {"id": "plugin-package-inventory-deepseek", "config": {"enabled": False}},
        {"id": "agent-default-model", "config": {"provider": provider_id(provider), "model": model}},
        {
            "id": "llm-pi-ai",
            "disabled": not (providers or settings.harness.web_ui),
            "config": {"providers": providers},
        },
        {"id": "goal", "config": {"defaultMaxGoalRounds": 10}},
        {"id": "workspace-files", "config": {"maxFileBytes": settings.files.largest_out}},
        {"insert": [*plugin_rows(plugin, mail_plugin, str(config.home.harness / ENDPOINT_FILE)), probe]},
    ]
    return json.dumps(rows, indent=1, ensure_ascii=False)


def _provider(index: int, provider: Provider, harness: HarnessSettings) -> Row:
    # A provider does not say which of its models take pictures, so the settings do.
    seeing = [harness.vision_model or "", harness.model if harness.images == "always" else ""]
    inputs = {
        model: ["text", "image"]
        if any(name == model or name.endswith(f"/{model}") for name in seeing)
        else ["text"]
        for model in provider.models
    }
    # With a small window the Harness's margin would leave one token to answer in, so it is cut to an eighth.
    window = provider.context_window + max(0, _HARNESS_MARGIN - provider.context_window // 8)
    limits = {"contextWindow": window, "maxTokens": provider.max_tokens}
    return {
        "api": _APIS[provider.api],
        "baseURL": provider.url.removesuffix("/v1") if provider.api == "anthropic" else provider.url,
        "apiKeyEnv": _key_variable(index),
        "models": [{"id": model, "input": inputs[model], **limits} for model in provider.models],
    }


def _key_variable(index: int) -> str:
    return f"SWITCHBOARD_PROVIDER_{index}_KEY"  # the Harness keeps names with KEY in them from the shell


def environment(config: Config, proxy_url: str, inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    home = config.home.harness
    variables = {name: value for name, value in inherited.items() if _INHERITED.fullmatch(name.upper())}
    if proxy_url:
        # macOS and Windows keep their exceptions where the Harness does not look.
        urls = (config.deepseek.url, *(provider.url for provider in config.settings.providers.values()))
        direct = (host for url in urls if not config.proxy.covers(host := URL(url).host or ""))
        bypass = ",".join(filter(None, ["localhost,127.0.0.1,::1", config.proxy.bypass, *direct]))
        for name, value in (("http_proxy", proxy_url), ("https_proxy", proxy_url), ("no_proxy", bypass)):
            variables[name] = variables[name.upper()] = value
    variables |= config.settings.harness.env
    for index, provider in enumerate(config.settings.providers.values()):
        # A local server takes no key, but the Harness insists on one.
        variables[_key_variable(index)] = provider.key.get_secret_value() or "none"
    if config.deepseek.key:
        variables["DEEPSEEK_API_KEY"] = config.deepseek.key
    preload = json.dumps(str(SCRIPTS / "preload.cjs"), ensure_ascii=False)
    return variables | {
        "DSH_HOME": str(home),
        "DSH_TELEMETRY_DISABLED": "1",
        "DEEPSEEK_BASE_URL": config.deepseek.url,
        "DEEPSEEK_SEARCH_BASE_URL": config.deepseek.search_url,
        "NODE_OPTIONS": f"--require {preload} --max-semi-space-size=4",
        "NODE_COMPILE_CACHE": str(home / "compile-cache"),
    }
