"""What a Harness holds beside a running turn: sessions, workspaces, schedules, goals, skills and files."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from dsh_switchboard.harness.feed import defused
from dsh_switchboard.harness.presets import SESSION_PREFIX
from dsh_switchboard.harness.rpc import HarnessRefused, Rpc
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.model.records import SessionRecord
from dsh_switchboard.model.turn import Schedule

_OUR_WORKSPACE = "Switchboard: "


@dataclass(frozen=True, slots=True)
class ListedSession:
    id: str
    title: str
    folder: str
    used_at: float


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    path: str


class Holdings:
    def __init__(self, link: Callable[[], Rpc], *, is_remote: bool) -> None:
        self._link, self._is_remote = link, is_remote

    async def create_session(self, session: SessionRecord) -> None:
        request = {"sessionId": session.id, "agentPreset": session.preset, **await self._place(session)}
        await self._call("session/create", **request)
        await self._call("session/rename", sessionId=session.id, title=session.title)

    async def other_sessions(self) -> list[ListedSession]:
        """Those that someone began in the Harness itself."""
        listed = (await self._link().call("session/list", _request={}))["items"]
        return [
            ListedSession(each["sessionId"], _title(each), each["cwd"], each["updatedAt"] / 1000)
            for each in listed
            if not each["sessionId"].startswith(SESSION_PREFIX)
            and each.get("origin") != "subagent"
            and "cwd" in each
        ]

    async def export(self, session_id: str, limit: int) -> bytes:
        return await self._link().download("session.export", {"sessionId": session_id}, limit)

    async def workspaces(self) -> list[tuple[str, str]]:
        """The title and path of each that its user made."""
        baseline, stream = await self._link().open("workspace/follow")
        await stream.cancel()
        items = baseline["value"]["items"]
        return [
            (each["title"], each["path"]) for each in items if not each["title"].startswith(_OUR_WORKSPACE)
        ]

    async def schedules(self) -> list[Schedule]:
        return [
            Schedule(
                each["id"],
                each["sessionId"],
                each["title"],
                _time(each["scheduledAt"]) if each["status"] == "active" else None,
                _time(each["lastDelivery"]["deliveredAt"]) if "lastDelivery" in each else 0,
            )
            for each in await self._link().call("schedule/catalog")
        ]

    async def delete_schedule(self, schedule: Schedule) -> None:
        await self._call("schedule/delete", id=schedule.id, sessionId=schedule.session_id)

    async def start_goal(self, session_id: str, objective: str, rounds: int) -> None:
        await self.clear_goal(session_id)
        request = {"objective": defused(objective), "maxGoalRounds": rounds}
        await self._link().call("goals/create", agentId=session_id, request=request)

    async def is_pursuing_goal(self, session_id: str) -> bool:
        goal = await self._link().call("goals/get", agentId=session_id)
        return bool(goal and goal["phase"] == "active")

    async def clear_goal(self, session_id: str) -> None:
        if goal := await self._link().call("goals/get", agentId=session_id):
            await self._link().call(
                "goals/clear", agentId=session_id, ref={k: goal[k] for k in ("id", "revision")}
            )

    async def skills(self, session_id: str) -> list[Skill]:
        listed = (await self._call("skills/list", sessionId=session_id))["skills"]
        return [Skill(each["name"], each["description"], each.get("path", "")) for each in listed]

    async def locate_file(self, session_id: str, path: str) -> tuple[str, int]:
        """Its resolved path and its size. The Harness confines nothing: the caller must check that path."""
        found = await self._file_call("stat", session_id, path)
        return found["absolutePath"], found.get("bytes", 0)

    async def read_file(self, session_id: str, path: str) -> tuple[str, bytes]:
        found = await self._file_call("readBytes", session_id, path, options={})
        return found["absolutePath"], found["data"]

    async def _place(self, session: SessionRecord) -> dict[str, str]:
        """In a workspace, so that the browser UI groups it; by folder alone where the Harness has none."""
        folder = Path(session.folder)
        with suppress(HarnessRefused, OSError):
            if not self._is_remote:
                await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
            made = await self._call("workspace/create", path=session.folder)
            place = {"workspaceId": made["workspace"]["workspaceId"]}
            if made["created"]:
                with suppress(HarnessRefused):  # titles are unique, and a folder's name need not be
                    await self._call("workspace/rename", **place, title=_OUR_WORKSPACE + folder.name)
                    return place
                await self._call("workspace/rename", **place, title=_OUR_WORKSPACE + session.folder)
            return place
        return {"cwd": session.folder}

    async def _file_call(self, method: str, session_id: str, path: str, **more: Any) -> Any:
        try:
            return await self._link().call(
                f"workspaceFiles/{method}", workspaceFileScopeId=session_id, path=path, **more
            )
        except HarnessRefused as refusal:
            raise ProblemError("FILE_UNREADABLE", refusal.problem.detail) from None

    async def _call(self, method: str, **request: Any) -> Any:
        return await self._link().call(method, request=request)


def _title(listed: Any) -> str:
    return str(((listed.get("projections") or {}).get("values") or {}).get("title") or "")


def _time(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()
