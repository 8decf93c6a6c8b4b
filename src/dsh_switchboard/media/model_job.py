"""Download a speech model, in a process of its own.

The hub's library supplies the address, the token and the other HF_* settings. The bytes come through our own
client, which follows the `proxy` setting, SOCKS included.
"""

from __future__ import annotations

import asyncio
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
from faster_whisper.utils import _MODELS as SIZES
from huggingface_hub import constants, hf_hub_url
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from dsh_switchboard.media.job import report_progress, serve
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.net.failures import NETWORK_ERRORS, describe
from dsh_switchboard.net.proxy import Proxy

_WANTED = re.compile(r"model\.bin|(config|preprocessor_config|tokenizer)\.json|vocabulary\.(json|txt)")
_TIMEOUT = aiohttp.ClientTimeout(connect=30, sock_read=constants.HF_HUB_DOWNLOAD_TIMEOUT)


@dataclass(frozen=True, slots=True)
class _File:
    url: str
    path: Path
    size: int
    sha256: str | None
    """The hub states it for large files."""

    @property
    def arrived(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def verify(self) -> None:
        with self.path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        if self.arrived != self.size or self.sha256 not in (None, digest):
            self.path.unlink()
            raise ProblemError("VOICE_MODEL", f"{self.path.name} arrived damaged")


class _Download:
    def __init__(self, repository: str, folder: Path, proxy: Proxy) -> None:
        self._repository, self._folder, self._proxy = repository, folder, proxy
        self._headers = build_hf_headers()
        self._files: list[_File] = []
        self._percent = -1

    async def run(self) -> None:
        async with self._proxy.client_for(constants.ENDPOINT) as http:
            self._files = await self._list(http)
            self._folder.mkdir(parents=True, exist_ok=True)
            for file in self._files:
                await self._fetch(http, file)
                file.verify()

    async def _list(self, http: aiohttp.ClientSession) -> list[_File]:
        url = f"{constants.ENDPOINT}/api/models/{self._repository}/tree/main"
        async with http.get(url, headers=self._headers, timeout=_TIMEOUT, raise_for_status=True) as reply:
            listed = {entry["path"]: entry for entry in await reply.json()}
        if missing := sorted({"model.bin", "tokenizer.json"} - listed.keys()):
            cause = f"{self._repository} is not a faster-whisper model: it has no {missing[0]}"
            raise ProblemError("VOICE_MODEL", cause)
        return [
            _File(
                hf_hub_url(self._repository, name),
                self._folder / name,
                entry["size"],
                (entry.get("lfs") or {}).get("oid"),
            )
            for name, entry in listed.items()
            if _WANTED.fullmatch(name)
        ]

    async def _fetch(self, http: aiohttp.ClientSession, file: _File) -> None:
        """A broken connection is taken up again for as long as each try gets further."""
        while (before := file.arrived) < file.size:
            try:
                await self._fetch_rest(http, file)
                return
            except NETWORK_ERRORS:
                if file.arrived <= before:
                    raise

    async def _fetch_rest(self, http: aiohttp.ClientSession, file: _File) -> None:
        headers = self._headers | {"Range": f"bytes={file.arrived}-", "Accept-Encoding": "identity"}
        async with http.get(file.url, headers=headers, timeout=_TIMEOUT, raise_for_status=True) as reply:
            with file.path.open("ab" if reply.status == 206 else "wb") as content:
                async for chunk in reply.content.iter_any():
                    content.write(chunk)
                    content.flush()
                    if content.tell() > file.size:
                        return
                    self._report()

    def _report(self) -> None:
        percent = 100 * sum(f.arrived for f in self._files) // sum(f.size for f in self._files)
        if percent > self._percent:
            self._percent = percent
            report_progress(percent / 100)


def download(name: str, folder: str, proxy: dict[str, Any]) -> str:
    """The folder appears only once it is whole."""
    repository = name if "/" in name else SIZES.get(name)
    if Path(folder).is_dir():  # the job before this one has fetched it
        return folder
    if repository is None:
        raise ProblemError("VOICE_MODEL", f"{name} is not one of the sizes: {', '.join(SIZES)}")
    if constants.HF_HUB_OFFLINE:
        raise ProblemError("VOICE_MODEL", f"{name} is not downloaded yet, and HF_HUB_OFFLINE is set")
    partial = Path(f"{folder}.partial")
    try:
        asyncio.run(_Download(repository, partial, Proxy(**proxy)).run())
    except NETWORK_ERRORS as error:
        cause = error.strerror if isinstance(error, OSError) and error.filename else describe(error)
        raise ProblemError("VOICE_MODEL", f"{repository} could not be downloaded: {cause}") from None
    partial.rename(folder)
    return folder


if __name__ == "__main__":
    serve(download)
