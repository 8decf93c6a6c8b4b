"""Operations on where a conversation works, and in which session."""

from __future__ import annotations

import asyncio
import io
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_switchboard.core.files import file_message, file_or_its_path
from dsh_switchboard.core.operations.actor import Actor, needing_harness
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.harness.rpc import HarnessAway
from dsh_switchboard.model.chat import Address, Role
from dsh_switchboard.model.outbound import File, Outgoing
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.store import sessions
from dsh_switchboard.text.secrets import Secrets


@dataclass(frozen=True, slots=True)
class SessionChoice:
    id: str
    title: str
    folder: str
    used_at: float
    is_current: bool = False

    @property
    def code(self) -> str:
        return self.id[-8:]


class Projects(Actor):
    async def folders(self) -> dict[str, str]:
        """By name: the named workspaces, then the folders directly under `workspace`."""
        self.require_agent()
        root = self.services.config.settings.workspace
        named = {each.title: each.path for each in await self.services.workspaces.all()}
        below = [] if self.harness.settings.is_remote else await asyncio.to_thread(_folders_below, root)
        return named | {path.name: str(path) for path in below if path.name not in named}

    async def change_folder(self, name: str) -> str:
        """A session cannot move, so another folder means another session."""
        named = {title.casefold(): path for title, path in (await self.folders()).items()}
        root = self.services.config.settings.workspace
        if self.harness.settings.is_remote:  # its folders cannot be seen from here
            folder = named.get(name.casefold())
        else:
            folder = await asyncio.to_thread(_folder_named, name, named, root, await self.folder())
        if folder is None:
            raise Refusal("project.unknown", name=name)
        current = await self.conversation.current()
        if current and current.record.folder != folder:
            await self.start_afresh()
        await self.prefer(self.address, workspace=folder)
        return folder

    async def folder(self) -> str:
        current = await self.conversation.current()
        return current.record.folder if current and not current.record.restricted else self.chat.workspace

    async def file(self, path: str) -> Outgoing:
        with needing_harness():
            return await file_message(self.services, (await self.agent_session()).scene(self.person), path)

    async def export(self) -> Outgoing:
        self.require(Role.OWNER if self.address.is_group else Role.OPERATOR)  # it holds the soul too
        session = await self.agent_session()
        with needing_harness():
            limit = self.services.config.settings.files.largest_out
            content = await session.harness.holdings.export(session.record.id, limit)
        content = await asyncio.to_thread(_masked, content, self.services.config.secrets)
        return await file_or_its_path(
            self.services, self.address, File(f"session-{session.record.id[-8:]}.zip", content)
        )

    async def sessions(self) -> list[SessionChoice]:
        """Newest first. An owner in private also sees every other `agent` session; nobody else does."""
        self.require_keeper()
        restricted, current = self.chat.mode.restricted, await self.conversation.current()
        sees_all = self.role is Role.OWNER and not self.address.is_group and not restricted
        records = await self.services.database.run(sessions.all_of, None if sees_all else self.address)
        hosts = {harness.name for harness in self.services.hosts.serving(*self.chat.placement)}
        choices = {
            each.id: SessionChoice(
                each.id, each.title, each.folder, each.used_at, bool(current and current.record.id == each.id)
            )
            for each in records
            if each.restricted == restricted and each.host in hosts
        }
        with suppress(HarnessAway):
            for each in await self.harness.holdings.other_sessions() if sees_all else ():
                choices.setdefault(each.id, SessionChoice(each.id, each.title, each.folder, each.used_at))
        return sorted(choices.values(), key=lambda choice: -choice.used_at)

    async def resume(self, code: str) -> SessionChoice:
        """The session leaves the conversation that had it, so it never has two writers."""
        choice = next((each for each in await self.sessions() if code in (each.code, each.id)), None)
        if choice is None:
            raise Refusal("session.unknown")
        if choice.is_current:
            return choice
        record = await self.services.database.run(sessions.get, choice.id) or await self._borrowed(choice)
        holder = self.conversations.get(record.address)
        if holder.is_using(record.id) or self.services.hosts[record.host].is_running(record.id):
            raise Refusal("session.busy")
        await self.conversations.release(holder, record.id)
        await self.start_afresh()
        await self.conversation.take_over(record, self.person)
        if holder is not self.conversation:
            await self._tell_of_loss(holder.address, choice.title)
        if not record.restricted:
            await self.prefer(self.address, workspace=record.folder)
        return choice

    async def _tell_of_loss(self, address: Address, title: str) -> None:
        services = self.services
        if (
            address.channel in services.config.settings.channels
            and services.delivery.capabilities(address).attended
        ):
            told = services.directory.texts(address)("session.taken", title=title)
            await services.delivery.post(address, Outgoing(told, "aside"))

    async def _borrowed(self, choice: SessionChoice) -> SessionRecord:
        with needing_harness():
            preset, last_turn = await self.harness.describe(choice.id)
        return SessionRecord(
            choice.id,
            self.address,
            False,
            choice.folder,
            self.person,
            preset,
            choice.title,
            last_turn,
            host=self.harness.name,
        )


def _folders_below(root: Path) -> list[Path]:
    """A link that leads out is left out: the agent can make one."""
    inside = root.resolve()
    return sorted(p for p in root.glob("[!.]*") if p.is_dir() and p.resolve().is_relative_to(inside))


def _folder_named(name: str, named: dict[str, str], root: Path, current: str) -> str | None:
    """By name, or by a path from a name, from `workspace` or from the current folder."""
    head, _, rest = name.replace("\\", "/").partition("/")
    roots = [Path(allowed).resolve() for allowed in (str(root), *named.values())]
    with suppress(OSError, ValueError, RuntimeError):
        root.mkdir(parents=True, exist_ok=True)
        if exact := named.get(name.casefold()):
            Path(exact).mkdir(parents=True, exist_ok=True)
            return exact
        from_name = [Path(named[head.casefold()], rest)] if head.casefold() in named else []
        for path in (*from_name, root / Path(name).expanduser(), Path(current, name)):
            if path.is_dir() and any(map(path.resolve().is_relative_to, roots)):
                return str(path.resolve())
    return None


def _masked(archive: bytes, secrets: Secrets) -> bytes:
    masked = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as source, zipfile.ZipFile(masked, "w") as target:
        for member in source.infolist():
            text = secrets.mask(source.read(member).decode(errors="surrogateescape"))
            target.writestr(member, text.encode(errors="surrogateescape"))
    return masked.getvalue()
