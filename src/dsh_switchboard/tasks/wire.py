"""The task API's bodies. Its validation and its OpenAPI document both come from these."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StringConstraints
from pydantic.alias_generators import to_camel

from dsh_switchboard.model.inbound import LONGEST_MESSAGE

State = Literal["queued", "running", "waiting", "completed", "failed", "cancelled"]
LONGEST_WAIT = 120
IDEMPOTENCY = "Idempotency-Key"
_Short = Annotated[str, Field(max_length=4096)]

_Whole = Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63)]


class _Body(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="forbid", defer_build=True
    )


class Run(_Body):
    task: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_MESSAGE)]
    agent: Annotated[_Short | None, Field(description="A persona's name.")] = None
    system: Annotated[str | None, Field(max_length=LONGEST_MESSAGE, description="Further instructions.")] = (
        None
    )
    knowledge: Annotated[_Short | None, Field(description="A file or folder to consult.")] = None
    chat_id: Annotated[
        _Short | _Whole | None, Field(description="Your own label, given back in the status.")
    ] = None
    session_id: Annotated[_Short | None, Field(description="Continue an earlier task's session.")] = None
    workspace: Annotated[_Short | None, Field(description="A workspace's title or path.")] = None


class TaskRef(_Body):
    task_id: _Short


class StatusQuery(TaskRef):
    wait: Annotated[
        float, Field(ge=0, le=LONGEST_WAIT, description="Seconds to wait for the task to end or to ask.")
    ] = 0


class Reply(TaskRef):
    ask_id: Annotated[_Short, Field(min_length=1)]
    approve: Annotated[StrictBool | None, Field(description="For an approval.")] = None
    answer: Annotated[str | None, Field(description="For a question: numbers, a label or free text.")] = None


class Asking(_Body):
    id: str
    kind: Literal["approval", "question"]
    text: str
    options: list[str]


class Status(_Body):
    task_id: str
    status: State
    result: str | None
    error: str | None
    code: Annotated[str | None, Field(description="Why it failed, as a stable code.")]
    workspace: str
    session_id: str | None
    chat_id: str | int | None
    ask: Annotated[Asking | None, Field(description="Set while the status is waiting.")]


class Health(_Body):
    ok: bool


class Failure(_Body):
    error: str
    field: str | None = None
    choices: list[str] | None = None


class Rejection(Exception):
    def __init__(
        self, status: int, error: str, field: str | None = None, choices: list[str] | None = None
    ) -> None:
        super().__init__(error)
        self.status = status
        self.body = Failure(error=f"{field}: {error}" if field else error, field=field, choices=choices)
