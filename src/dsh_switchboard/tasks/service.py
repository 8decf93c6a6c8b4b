"""What the task API does, apart from HTTP."""

from __future__ import annotations

import asyncio
import secrets
import time
from pathlib import Path

from dsh_switchboard.config.personas import DEFAULT, persona_names, read_persona
from dsh_switchboard.core.asks import Opened
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.intake import MOST_WAITING
from dsh_switchboard.core.operations import Operations
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.tasks import wait_for
from dsh_switchboard.core.workspaces import mentioned, named
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.channel import ChannelHost
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Assignment, Message
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.model.records import TaskRecord
from dsh_switchboard.store import sessions, tasks
from dsh_switchboard.tasks import wire
from dsh_switchboard.tasks.settings import CALLER
from dsh_switchboard.tasks.wire import Rejection
from dsh_switchboard.text.digest import digest
from dsh_switchboard.text.inert import well_formed
from dsh_switchboard.text.markdown import render


class TaskService:
    def __init__(self, channel: str, services: Services, conversations: Conversations) -> None:
        self._chat = Address(channel, "private", CALLER.id)
        self._services, self._conversations = services, conversations
        self._changed = asyncio.Event()

    async def run(self, request: wire.Run, key: str | None, host: ChannelHost) -> wire.TaskRef:
        """Returns once the task is on disk. With a key, the same request names the same task."""
        database = self._services.database
        task_id = digest(f"{self._chat.channel}:{key}", 32) if key else secrets.token_hex(16)
        asked = digest(repr(request), 32)
        known = await database.run(tasks.get, task_id) if key else None
        if known is None or (known.digest == asked and known.status is None):
            # If it is known, the first try may have died between the two commits; the inbox drops a repeat.
            message = await self._message(task_id, request, is_new=known is None)
            assert message.assignment
            record = TaskRecord(task_id, message.address, asked, message.assignment.folder, request.chat_id)
            known = await database.run(tasks.add, record)
            if known.digest == asked:
                await asyncio.shield(host.receive([message]))
        if known.digest != asked:
            raise Rejection(409, "it was used for a different request", wire.IDEMPOTENCY)
        return wire.TaskRef(task_id=task_id)

    async def status(self, query: wire.StatusQuery) -> wire.Status:
        deadline = time.monotonic() + query.wait
        changed, task = self._changed, await self._find(query.task_id)
        while task.status is None and not self._ask_of(task) and (left := deadline - time.monotonic()) > 0:
            if await wait_for(changed, min(left, 0.1)):
                changed, task = self._changed, await self._find(query.task_id)
        session = await self._services.database.run(sessions.current, task.address)
        opened = self._ask_of(task)
        return wire.Status.model_validate(
            {
                "task_id": task.id,
                "status": task.status
                or ("waiting" if opened else "running" if self._has_begun(task) else "queued"),
                "result": task.result,
                "error": task.error,
                "code": task.code,
                "workspace": task.workspace,
                "session_id": session and session.id,
                "chat_id": task.chat_id,
                "ask": opened and self._describe(opened),
            }
        )

    async def cancel(self, request: wire.TaskRef) -> wire.Status:
        task = await self._find(request.task_id)
        try:
            await self._acting_on(task).stop(task.id)
        except Refusal:
            raise Rejection(409, "the task has ended already", "taskId") from None
        return await self.status(wire.StatusQuery(task_id=task.id, wait=5))

    async def reply(self, reply: wire.Reply) -> wire.Status:
        task = await self._find(reply.task_id)
        opened = self._ask_of(task)
        if opened is None or opened.code != reply.ask_id.upper():
            raise Rejection(409, "it is not open: it was answered, or it ran out", "askId")
        try:
            if opened.question and reply.answer:
                self._acting_on(task).answer(opened.code, reply.answer)
            elif not opened.question and reply.approve is not None:
                self._acting_on(task).decide(opened.code, reply.approve)
            else:
                raise Rejection(422, "this ask needs it", "answer" if opened.question else "approve")
        except Refusal as refusal:
            raise Rejection(422, Texts("en")(refusal.key), "answer") from None
        return await self.status(wire.StatusQuery(task_id=task.id))

    async def record(self, part: Part) -> None:
        """Take what the core said about a task. Doing so twice does no harm."""
        if part.purpose == "answer":
            outcome = {"result": part.text, "status": "completed"}
        else:
            status = "cancelled" if part.code == "STOPPED" else "failed"
            outcome = {"error": render(part.text).text, "code": part.code or "TURN_FAILED", "status": status}
        if not part.is_last_word:
            del outcome["status"]
        await self._services.database.run(tasks.update, part.reply_to, outcome)
        self._changed.set()
        self._changed = asyncio.Event()

    async def _message(self, task_id: str, request: wire.Run, *, is_new: bool) -> Message:
        if not self._services.directory.may_prompt(self._chat.task(task_id), CALLER):
            raise Rejection(403, "this channel's access settings shut out its own caller")
        ours = (each for each in self._conversations if each.address.chat == self._chat)
        if is_new and sum(len(each.backlog) for each in ours) >= MOST_WAITING:
            raise Rejection(429, f"{MOST_WAITING} tasks are unfinished already")
        address, folder = await self._place(task_id, request)
        instructions, skills = await asyncio.to_thread(self._briefing, request, folder)
        text = "\n".join(filter(None, [" ".join(f"/{skill}" for skill in skills), request.task]))
        assignment = Assignment(folder, well_formed(instructions))
        return Message(
            task_id, address, CALLER, text, time.time(), task_id, patient=True, assignment=assignment
        )

    async def _place(self, task_id: str, request: wire.Run) -> tuple[Address, str]:
        if request.session_id:
            session = await self._services.database.run(sessions.get, well_formed(request.session_id))
            if session is None or session.address.chat != self._chat:
                raise Rejection(404, "it is not the session of one of this channel's tasks", "sessionId")
            if request.workspace and (await self._workspace(request)) != session.folder:
                raise Rejection(422, "a session stays in the workspace where it began", "workspace")
            return session.address, session.folder
        return self._chat.task(task_id), await self._workspace(request)

    async def _workspace(self, request: wire.Run) -> str:
        workspaces = await self._services.workspaces.all()
        found = (
            named(workspaces, request.workspace) if request.workspace else mentioned(workspaces, request.task)
        )
        if len(found) == 1:
            return found[0].path
        if found:
            raise Rejection(422, "more than one fits; name one", "workspace", [each.title for each in found])
        fix = (
            "name one in the task or in this field"
            if workspaces
            else "add one under [workspaces] in config.toml"
        )
        raise Rejection(422, f"none fits; {fix}", "workspace", [each.title for each in workspaces])

    def _briefing(self, request: wire.Run, folder: str) -> tuple[str, tuple[str, ...]]:
        """The instructions, and the skills to call. A continued task that names none keeps what it had."""
        if request.session_id and not (request.agent or request.system or request.knowledge):
            return "", ()
        home, name = self._services.config.home, request.agent or DEFAULT
        if name not in persona_names(home):
            raise Rejection(422, "there is no such persona", "agent", persona_names(home))
        try:
            persona = read_persona(home, name)
        except SetupError as error:
            raise Rejection(422, str(error), "agent") from None
        consult = (
            f"Consult {_knowledge(request.knowledge, folder)} before you start." if request.knowledge else ""
        )
        return "\n\n".join(filter(None, [persona.prompt, request.system, consult])), persona.head.skills

    async def _find(self, task_id: str) -> TaskRecord:
        task = await self._services.database.run(tasks.get, well_formed(task_id))
        if task is None or task.address.chat != self._chat:
            raise Rejection(404, "there is no such task", "taskId")
        return task

    def _has_begun(self, task: TaskRecord) -> bool:
        """It is no longer in line: it is running, or its outcome is on its way."""
        conversation = self._conversations.get(task.address)
        held = {entry for session in conversation.sessions for entry in session.held()}
        return all(entry in held for entry in conversation.backlog if entry.message.id == task.id)

    def _ask_of(self, task: TaskRecord) -> Opened | None:
        return next(
            (o for o in self._services.asks.open_in(task.address) if o.scene.reply_to == task.id), None
        )

    def _describe(self, opened: Opened) -> wire.Asking:
        mask = self._services.config.secrets.mask
        return wire.Asking(
            id=opened.code,
            kind="question" if opened.question else "approval",
            text=mask(render(well_formed(opened.whole_body)).text),
            options=[mask(well_formed(o.label)) for o in opened.question.options] if opened.question else [],
        )

    def _acting_on(self, task: TaskRecord) -> Operations:
        return Operations(self._services, self._conversations, task.address, CALLER)


def _knowledge(name: str, folder: str) -> Path:
    try:
        return Path(folder, Path(name).expanduser()).resolve(strict=True)
    except (OSError, ValueError, RuntimeError):
        raise Rejection(422, "there is no such file or folder", "knowledge") from None
