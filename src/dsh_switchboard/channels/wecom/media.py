"""Files both ways: encrypted downloads, and uploads in chunks."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import io
import json
import zipfile
from pathlib import PurePosixPath

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from dsh_switchboard.channels.wecom.wire import Json, Wire
from dsh_switchboard.model.channel import Fetch, OutcomeUnknown, Refused, Unreachable
from dsh_switchboard.model.outbound import File
from dsh_switchboard.text.split import Limit

LARGEST_FILE, LARGEST_IMAGE = 20 << 20, 10 << 20
_SMALLEST = 5
_CHUNK = 512 << 10
_NAME, _STEM = Limit(256, "utf-8"), Limit(200, "utf-8")


async def download(handle: str, fetch: Fetch) -> File:
    url, key = json.loads(handle)
    sealed = await fetch(url)
    try:
        return File(sealed.name, await asyncio.to_thread(decrypt, sealed.content, key))
    except ValueError:
        raise Refused("DOWNLOAD_FAILED", "it could not be decrypted") from None


def decrypt(sealed: bytes, aeskey: str) -> bytes:
    key = base64.urlsafe_b64decode(aeskey + "==")  # which takes the standard alphabet too
    decryptor = Cipher(algorithms.AES256(key), modes.CBC(key[:16])).decryptor()
    padded = decryptor.update(sealed) + decryptor.finalize()
    unpadder = PKCS7(256).unpadder()  # to 32 bytes, not to the cipher's 16
    return unpadder.update(padded) + unpadder.finalize()


async def upload(wire: Wire, kind: str, file: File) -> Json:
    """Returns the body of a message that shows the file."""
    file = _zipped(file) if len(file.content) < _SMALLEST else file
    starts = range(0, len(file.content), _CHUNK)
    digest = await asyncio.to_thread(hashlib.md5, file.content, usedforsecurity=False)
    outline = {
        "type": kind,
        "filename": _fitted(file.name),
        "total_size": len(file.content),
        "total_chunks": len(starts),
        "md5": digest.hexdigest(),
    }
    try:
        ticket = {"upload_id": (await wire.call("aibot_upload_media_init", outline))["upload_id"]}
        for index, start in enumerate(starts):
            data = base64.b64encode(file.content[start : start + _CHUNK]).decode()
            await wire.call("aibot_upload_media_chunk", {**ticket, "chunk_index": index, "base64_data": data})
        media_id = (await wire.call("aibot_upload_media_finish", ticket))["media_id"]
    except OutcomeUnknown as error:  # nobody has seen anything yet
        raise Unreachable(error.problem.code, error.problem.detail) from None
    except KeyError as missing:
        raise Refused("SEND_REFUSED", f"the upload got no {missing}") from None
    return {"msgtype": kind, kind: {"media_id": media_id}}


def _zipped(file: File) -> File:
    """Padding would change its content."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr(file.name, file.content)
    return File(f"{file.name}.zip", archive.getvalue())


def _fitted(name: str) -> str:
    if _NAME.measure(name) <= _NAME.size:
        return name
    return _NAME.longest_prefix(_STEM.longest_prefix(name) + PurePosixPath(name).suffix)
