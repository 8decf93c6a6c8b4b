"""In front of a mail server: TLS, or the habits reported of 163, which has no IDLE and insists on ID."""

import asyncio
import ipaddress
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Relay:
    def __init__(self, target, *, like_163=False):
        self._target, self._like_163, self._clients = target, like_163, []

    @property
    def connections(self):
        return len(self._clients)

    @asynccontextmanager
    async def running(self, tls=None):
        async with await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=tls) as server:
            self.port = server.sockets[0].getsockname()[1]
            try:
                yield self
            finally:
                self.cut()

    def cut(self):
        for client in self._clients:
            client.transport.abort()

    async def _serve(self, from_client, client):
        self._clients.append(client)
        from_server, server = await asyncio.open_connection("127.0.0.1", self._target)
        is_known = not self._like_163

        def upward(line):
            nonlocal is_known
            tag, command, *_ = (*line.upper().split(), b"", b"")
            is_known = is_known or command == b"ID"
            if command in (b"SELECT", b"EXAMINE") and not is_known:
                client.write(tag + b" NO SELECT Unsafe Login\r\n")
                return b""
            return line

        await asyncio.gather(
            _pipe(from_client, server, upward),
            _pipe(from_server, client, lambda line: line.replace(b" IDLE", b"") if self._like_163 else line),
        )


async def _pipe(reader, writer, change):
    with suppress(OSError):
        async for line in reader:
            writer.write(change(line))
    writer.close()


def self_signed(folder):
    """One file, with a key and a certificate for 127.0.0.1."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    valid = (now - timedelta(days=1), now + timedelta(days=1))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := folder / "certificate.pem").write_bytes(private + certificate.public_bytes(pem))
    return path
