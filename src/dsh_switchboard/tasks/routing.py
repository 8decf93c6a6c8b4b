"""`routing = "tasks"`: in a chat, each new message of an owner's or operator's is a task."""

from __future__ import annotations

from dataclasses import replace

from dsh_switchboard.core.dispatch import is_command
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.core.services import Services
from dsh_switchboard.core.workspaces import mentioned
from dsh_switchboard.model.inbound import Assignment, Message
from dsh_switchboard.store import chats
from dsh_switchboard.text.digest import digest


class TaskRouter:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def route(self, message: Message) -> Message:
        """A reply to any message of a task, or a press on one, belongs to that task."""
        services, address = self._services, message.address
        task = address.task(digest(message.id, 12))
        if not services.directory.may_prompt(task, message.sender):
            return message
        ref = message.ref if message.press else message.replying_to
        if ref and (known := await services.database.run(chats.task_of_message, address, ref)):
            return replace(message, address=known, addressed=True)
        is_for_us = message.addressed or not address.is_group
        if not is_for_us or message.is_empty or is_command(message) or services.asks.as_command(message):
            return message
        workspaces = await services.workspaces.all()
        found = mentioned(workspaces, message.text)
        if len(found) != 1:
            choices = ", ".join(each.title for each in found or workspaces)
            raise Refusal("task.no_workspace" if choices else "task.none_configured", choices=choices)
        await services.database.run(chats.note_task_message, task, message.ref)
        return replace(message, address=task, assignment=Assignment(found[0].path))
