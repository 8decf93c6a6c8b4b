"""Proxies that know a few `.test` names, all on loopback, and refuse everything else."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress

from yarl import URL


class Proxy:
    def __init__(self, scheme, ports, greeting=b""):
        """`greeting` comes in one packet with the reply, as from a server that speaks first."""
        self.scheme, self.ports, self.greeting = scheme, ports, greeting
        self.asked_for = []
        self.url = ""

    @asynccontextmanager
    async def running(self):
        with closing(await asyncio.start_server(self._serve, "127.0.0.1", 0)) as server:
            self.url = f"{self.scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            yield self

    async def _serve(self, reader, writer):
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            host, accepted, head = await (
                self._http(reader) if self.scheme == "http" else self._socks(reader, writer)
            )
            self.asked_for.append(host)
            if host in self.ports:
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.ports[host])
                writer.write(accepted + self.greeting)
                far_writer.write(head)
                await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))

    async def _http(self, reader):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = head.decode().split(" ", 2)
        if method == "CONNECT":
            return target.rpartition(":")[0], b"HTTP/1.1 200 OK\r\n\r\n", b""
        return URL(target).host, b"", head

    async def _socks(self, reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\x05\x00")
        *_, kind, length = await reader.readexactly(5)
        host = (
            (await reader.readexactly(length + 2))[:-2].decode()
            if kind == 3
            else "an address resolved locally"
        )
        return host, b"\x05\x00\x00\x01" + bytes(6), b""


async def _pipe(source, sink):
    with closing(sink):
        while chunk := await source.read(1 << 16):
            sink.write(chunk)
