"""Try a model endpoint the way the Harness will use it."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import aiohttp

from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.net.failures import NETWORK_ERRORS, describe
from dsh_switchboard.net.proxy import Proxy

_CODES = {
    401: "INVALID_CREDENTIAL",
    403: "INVALID_CREDENTIAL",
    402: "INSUFFICIENT_QUOTA",
    404: "UNKNOWN_MODEL",
}
_TIMEOUT = aiohttp.ClientTimeout(total=90, connect=10)  # a local server may have to load the model


def _headers(api: str, key: str) -> dict[str, str]:
    if not (key.isascii() and key.isprintable()):
        raise ProblemError("INVALID_CREDENTIAL", "it has characters that no key has")
    if api == "openai":
        return {"Authorization": f"Bearer {key or 'none'}"}
    return {"x-api-key": key or "none", "anthropic-version": "2023-06-01"}


def _root(api: str, url: str) -> str:
    return url if api == "openai" else url.removesuffix("/v1") + "/v1"


async def check_model(api: str, url: str, key: str, model: str, proxy: Proxy) -> None:
    """Asks for a few tokens, which proves the address, the key, the balance and the model's name."""
    limit = "max_completion_tokens" if api == "openai" else "max_tokens"
    body = {"model": model, "stream": True, limit: 16, "messages": [{"role": "user", "content": "Hi"}]}
    address = _root(api, url) + ("/chat/completions" if api == "openai" else "/messages")
    try:
        async with (
            proxy.client_for(url) as http,
            http.post(
                address, json=body, headers=_headers(api, key), timeout=_TIMEOUT, allow_redirects=False
            ) as reply,
        ):
            if reply.status != 200:
                said = (await reply.content.read(300)).decode(errors="replace")
                detail = f"HTTP {reply.status} {said.replace(key, '…') if key else said}"
                raise ProblemError(_CODES.get(reply.status, "MODEL_UNAVAILABLE"), detail)
            if reply.content_type == "text/html":
                raise ProblemError("UNKNOWN_MODEL", "this address is a web page, not an API")
    except NETWORK_ERRORS as error:
        raise ProblemError("NETWORK", describe(error)) from None


async def list_models(api: str, url: str, key: str, proxy: Proxy) -> dict[str, int | None]:
    """Each with its context window, as far as the endpoint says."""
    with suppress(*NETWORK_ERRORS, ProblemError, ValueError, KeyError, TypeError, AttributeError):
        async with (
            proxy.client_for(url) as http,
            http.get(
                _root(api, url) + "/models",
                headers=_headers(api, key),
                timeout=_TIMEOUT,
                allow_redirects=False,
            ) as reply,
        ):
            return {str(model["id"]): _window(model) for model in (await reply.json())["data"]}
    return {}


def _window(model: dict[str, Any]) -> int | None:
    # As llama.cpp, vLLM and OpenRouter name it.
    said = ((model.get("meta") or {}).get("n_ctx"), model.get("max_model_len"), model.get("context_length"))
    return next((tokens for tokens in said if isinstance(tokens, int) and tokens > 0), None)
