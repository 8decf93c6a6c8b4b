"""Two post offices with one face: real IMAP and SMTP servers on loopback, and the stand-in agently-cli."""

import asyncio
import email
import email.policy
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import make_msgid
from pathlib import Path

from aiosmtpd.smtp import SMTP, AuthResult
from imapclient import IMAPClient

from dsh_switchboard.testing.rig import Rig
from dsh_switchboard.testing.waiting import until
from tests.support import agently_cli

ADDRESS, PASSWORD = "bot@example.com", "an-authorisation-code"
FOLDERS = {"inbox": "INBOX", "sent": "已发送", "trash": "已删除", "spam": "垃圾邮件"}
RECEIVED = "Received: from out.example by mx.example.com; Sat, 02 Jan 2027 10:00:00 +0000\r\n"


@dataclass
class Sent:
    recipients: list[str]
    subject: str
    body: str
    files: dict[str, bytes] = field(default_factory=dict)
    mail: EmailMessage | None = None


class Post:
    async def expect(self, fragment):
        def find():
            return next((mail for mail in self.sent if fragment in mail.body), None)

        return await until(find, lambda: f"{fragment!r} in {[mail.body for mail in self.sent]}")

    def sent_to(self, address):
        return [mail for mail in self.sent if address in mail.recipients]


class ImapPost(Post):
    """pymap and aiosmtpd."""

    def __init__(self):
        self.sent, self.imap_port, self._next_write = [], Rig.free_port(), ""

    @asynccontextmanager
    async def running(self):
        server = subprocess.Popen(
            [Path(sys.executable).with_name("pymap"), "--host", "127.0.0.1", "--port", str(self.imap_port),
             "--no-tls", "--no-service", "managesieve", "--no-service", "admin",
             "dict", "--demo-user", ADDRESS, "--demo-password", PASSWORD],
        )  # fmt: skip
        try:
            async with await asyncio.get_running_loop().create_server(self._smtp, "127.0.0.1", 0) as smtp:
                self.smtp_port = smtp.sockets[0].getsockname()[1]
                with await until(self._connect, "pymap") as self.client:
                    self.client.login(ADDRESS, PASSWORD)
                    for name in list(FOLDERS.values())[1:]:
                        self.client.create_folder(name)
                    yield self
        finally:
            server.kill()
            server.wait()

    def settings(self):
        return {
            "type": "mail",
            "backend": "imap",
            "address": ADDRESS,
            "password": PASSWORD,
            "imap_url": f"imap://127.0.0.1:{self.imap_port}",
            "smtp_url": f"smtp://127.0.0.1:{self.smtp_port}",
        }

    def deliver(
        self, sender, subject, body, *, html=False, files=None, folder="inbox", verdict="pass", **headers
    ):
        """Returns its Message-ID."""
        mail = EmailMessage(email.policy.SMTP)
        mail["From"], mail["To"], mail["Subject"] = sender, ADDRESS, subject
        mail["Message-ID"] = headers.pop("message_id", None) or make_msgid(domain="out.example")
        for name, value in headers.items():
            mail[name.replace("_", "-").title()] = value
        mail.set_content(body, "html" if html else "plain")
        for name, content in (files or {}).items():
            mail.add_attachment(content, "application", "octet-stream", filename=name)
        result = f"mx.example.com; dmarc={verdict} header.from={sender.rpartition('@')[2]}"
        stamp = f"Authentication-Results: {result}\r\n" if verdict else ""
        self.client.append(FOLDERS[folder], (stamp + RECEIVED).encode() + mail.as_bytes())
        return mail["Message-ID"]

    def fail_next_write(self, how):
        """`unconfirmed`: it is sent and filed, but the link dies first. `dropped`: it is not sent either."""
        self._next_write = how

    async def handle_RCPT(self, _server, session, envelope, address, _options):
        if not session.authenticated:
            return "530 log in first"
        if address.startswith("nobody@"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, _session, envelope):
        fault, self._next_write = self._next_write, ""
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        assert not any(part.defects for part in mail.walk())
        files = {each.get_filename(): each.get_payload(decode=True) for each in mail.iter_attachments()}
        if fault != "dropped":
            body = mail.get_body(["plain"]).get_content().replace("\r\n", "\n")
            self.sent.append(Sent(envelope.rcpt_tos, mail["Subject"], body, files, mail))
        if fault == "unconfirmed":
            self.client.append(FOLDERS["sent"], envelope.content)
        if fault:
            server.transport.abort()
        return "250 OK"

    def _smtp(self):
        def check(_server, _session, _envelope, _mechanism, given):
            is_right = (given.login.decode(), given.password.decode()) == (ADDRESS, PASSWORD)
            return AuthResult(success=is_right, handled=False, auth_data=given)

        return SMTP(self, hostname="mx", authenticator=check, auth_require_tls=False)

    def _connect(self):
        with suppress(OSError):
            client = IMAPClient("127.0.0.1", self.imap_port, ssl=False)
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return client
        return None


class AgentlyPost(Post):
    def __init__(self, folder, *, variant=False):
        self._folder, self._program = folder, folder / "agently-cli"
        folder.mkdir(exist_ok=True)
        source = f"import sys\nsys.path[:0] = [{str(Path(__file__).parent)!r}]\nimport agently_cli\n"
        self._program.write_text(f"#!{sys.executable} -S\n{source}agently_cli.main()\n")
        self._program.chmod(0o755)
        (folder / "state.json").write_text("{}")
        limits = {"requests_per_minute": 1000, "requests_per_hour": 5000, "daily_send_quota": 50}
        self.set(address=ADDRESS, variant=variant, logged_in=True, limits=limits, tokens={})
        self.set(mails=[], calls=[], violations=[], watchers=[])

    @asynccontextmanager
    async def running(self):
        yield self
        assert self.get("violations") == []

    def settings(self):
        return {
            "type": "mail",
            "backend": "agently",
            "cli_path": str(self._program),
            "extra_env": {"AGENTLY_CLI_CONFIG_DIR": str(self._folder)},
        }

    def get(self, key):
        with agently_cli.opened(self._folder) as state:
            return state[key]

    def set(self, **changes):
        with agently_cli.opened(self._folder) as state:
            state.update(changes)

    def deliver(self, sender, subject, body, *, html=False, files=None, folder="inbox", cc="", **more):
        attachments = [agently_cli.attachment(*file) for file in (files or {}).items()]
        usual = {"body_format": "HTML" if html else "PLAIN", "attachments": attachments}
        usual["cc"] = [{"email": each} for each in cc.split(", ") if each]
        with agently_cli.opened(self._folder) as state:
            agently_cli.store(state, folder, sender, [ADDRESS], subject, body, **usual | more)

    def fail_next_write(self, how):
        self.set(next_write=how)

    @property
    def sent(self):
        return [
            Sent(
                [each["email"] for name in ("to", "cc", "bcc") for each in mail[name]],
                mail["subject"],
                mail["body"],
                {each["filename"]: bytes.fromhex(each["hex"]) for each in mail["attachments"]},
            )
            for mail in self.get("mails")
            if "bcc" in mail
        ]
