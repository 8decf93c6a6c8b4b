"""Answer the plugin: may this step or this call happen, and with which prompt, tools and model?"""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Any

from dsh_switchboard.core.conversation import Conversation
from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.directory import Chat, Directory
from dsh_switchboard.core.instructions import system_prompt
from dsh_switchboard.core.modes import Mode
from dsh_switchboard.core.outcome import READ_ONLY_TOOLS
from dsh_switchboard.core.seams import Scene, Tool
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.session import Session
from dsh_switchboard.core.vision import seeing_model
from dsh_switchboard.model.problem import Problem, SetupError
from dsh_switchboard.model.step import Call, Caller, Denied, StepPlan, ToolResult
from dsh_switchboard.model.turn import Request

_REASONS_TO_FALL_BACK = ("INSUFFICIENT_QUOTA", "UNKNOWN_MODEL")


class RightsGate:
    """The principal must still have the right to the session's side, at every step."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory

    async def objection(self, scene: Scene) -> Problem | None:
        if not self._directory.may_prompt(scene.address, scene.principal):
            return Problem("NOT_ALLOWED")
        if self._directory.chat(scene.address).mode.restricted != scene.restricted:
            return Problem("SUSPENDED")
        return None


class Steps:
    def __init__(self, services: Services, conversations: Conversations) -> None:
        self._services, self._conversations = services, conversations

    async def plan_step(self, caller: Caller) -> StepPlan:
        scene, chat = await self._admit(caller)
        conversation, session = await self._find(caller)
        tools = tuple(tool.spec for tool in self._tools(chat.mode, scene).values())
        pictures = {} if caller.child_id else self._pictures(conversation, session)
        chosen = self._models(session, scene, seeing=bool(pictures))[0]
        if session.running and pictures:
            given, session.running.illustrated = session.running.illustrated, set(pictures)
            pictures = {ticket: paths for ticket, paths in pictures.items() if ticket not in given}
        allowed = self._allowed(chat)
        if caller.child_id:  # a subagent speaks to its parent, not to the chat
            return StepPlan("", tools, allowed, chosen, chat.effort, "", {})
        try:
            prompt = system_prompt(self._services, chat, session.record.instructions)
        except SetupError as error:
            await asyncio.shield(conversation.refuse(session, Problem("FILE_UNREADABLE", str(error))))
            raise Denied("Switchboard stopped this work") from None
        return StepPlan(
            prompt, tools, allowed, chosen, chat.effort, await self._briefing(scene, session), pictures
        )

    async def fall_back(self, caller: Caller, problem: Problem) -> tuple[str, str] | None:
        conversation, session = await self._find(caller)
        is_spare_refused = session.failed_models and problem.code.endswith("_CREDENTIAL")
        if problem.code not in _REASONS_TO_FALL_BACK and not is_spare_refused:
            return None
        scene, _ = await self._admit(caller)
        seeing = not caller.child_id and bool(self._pictures(conversation, session))
        failed, *others = self._models(session, scene, seeing=seeing)
        if not others:
            return None
        session.failed_models.add(failed)
        if session.running:
            is_blind = seeing and not session.harness.catalog.resolve(others[0]).takes_images
            replies = conversation.backlog.replies(session.running.entry)
            await replies.tell_of_fallback(problem, failed, others[0], is_blind=is_blind)
        return others[0], self._services.directory.chat(scene.address).effort

    async def vet_call(self, caller: Caller, call: Call) -> None:
        scene, chat = await self._admit(caller)
        allowed = self._allowed(chat)
        if allowed is not None and call.name not in (*allowed, *self._tools(chat.mode, scene)):
            raise Denied(f'the tool "{call.name}" is not available in this chat')
        is_added = allowed and call.name in allowed and call.name not in READ_ONLY_TOOLS
        if is_added and (attention := self._services.attention_in(scene.address)):
            attention.acts(scene.address)

    async def run_tool(self, caller: Caller, call: Call) -> ToolResult:
        scene, chat = await self._admit(caller)
        tool = self._tools(chat.mode, scene).get(call.name)
        if tool is None:
            raise Denied(f'the tool "{call.name}" is not available in this chat')
        return await tool.call(call.arguments, scene)

    async def note_request(self, caller: Caller, request: Request) -> None:
        await (await self._find(caller))[1].tab.note_subagent(caller.child_id, request)

    def _allowed(self, chat: Chat) -> frozenset[str] | None:
        if chat.allowed_tools and self._services.config.settings.search.service:
            return chat.allowed_tools - {"web_search"}  # ours takes its place
        return chat.allowed_tools

    async def _briefing(self, scene: Scene, session: Session) -> str:
        if session.running is None or session.running.turn.replies:
            return ""
        message = session.running.entry.message
        return "\n".join(filter(None, [await each.brief(scene, message) for each in self._services.briefers]))

    def _models(self, session: Session, scene: Scene, *, seeing: bool) -> list[str]:
        """Those still worth trying, in order."""
        services = self._services
        usual = services.model_of(services.directory.chat(scene.address)).name
        first = (seeing_model(services, scene.address) if seeing else None) or usual
        listed = dict.fromkeys([first, *services.config.settings.harness.fallback_models])
        return [model for model in listed if model not in session.failed_models] or [first]

    def _pictures(self, conversation: Conversation, session: Session) -> dict[str, list[str]]:
        """By ticket, for the running turn, if any model may look at them."""
        entries = conversation.backlog.taken_by(session.running.turn) if session.running else []
        shown = {
            e.ticket: paths
            for e in entries
            if (paths := [a.picture_path for a in e.message.attachments if a.picture_path])
        }
        return shown if shown and seeing_model(self._services, conversation.address) else {}

    async def _find(self, caller: Caller) -> tuple[Conversation, Session]:
        found = await self._conversations.find(caller.session_id)
        if found is None or found[1].record.host != caller.host:
            raise Denied("Switchboard does not know this session")
        return found

    def _tools(self, mode: Mode, scene: Scene) -> dict[str, Tool[Any]]:
        offered = () if scene.is_subagent else self._services.tools.values()
        return {tool.name: tool for tool in offered if mode.name in tool.modes and tool.is_offered(scene)}

    async def _admit(self, caller: Caller) -> tuple[Scene, Chat]:
        # A schedule that was missed fires before we have connected.
        await self._services.hosts[caller.host].ready.wait()
        conversation, session = await self._find(caller)
        # Shielded, because this handler is cancelled with its turn, perhaps between two halves of a write.
        await asyncio.shield(session.sync(caller.position))
        if session.running and not caller.child_id:
            await conversation.take_slot(session, session.running.entry)
        session.touch()
        scene = await self._scene(conversation, session, caller)
        if problem := await self._services.objection(scene):
            if not caller.child_id:
                await asyncio.shield(conversation.refuse(session, problem))
            raise Denied(f"Switchboard stopped this work ({problem.code})")
        return scene, self._services.directory.chat(scene.address)

    @staticmethod
    async def _scene(conversation: Conversation, session: Session, caller: Caller) -> Scene:
        if caller.child_id:
            if principal := await session.background.admit_subagent(caller.child_id, conversation.address):
                is_prompted = session.tab.is_prompted(caller.child_id)
                return replace(session.scene(principal), is_prompted=is_prompted, is_subagent=True)
        elif session.running and session.running.entry in conversation.backlog:
            return session.scene(session.running.scene.principal, session.running.scene.reply_to)
        raise Denied("Switchboard stopped this work")
