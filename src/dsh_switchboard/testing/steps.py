"""Model steps that many tests script."""

from __future__ import annotations

from typing import Any

from dsh_switchboard.testing.model import Step


def call(tool: str, **arguments: Any) -> Step:
    return {"tool": tool, "input": arguments}


def shell(command: str, **extra: Any) -> Step:
    return call("bash", command=command, description="Run it", **extra)


def shell_with_approval(command: str) -> Step:
    return shell(command, sandbox_permissions="danger-full-access", justification="it needs the whole disk")


def question(text: str, *labels: str, several: bool = False) -> dict[str, Any]:
    return {"id": text, "question": text, "options": [{"label": x} for x in labels], "multi_select": several}


def ask(*questions: dict[str, Any]) -> Step:
    return call("ask_user_question", questions=list(questions))


def remind(prompt: str, seconds: int = 1) -> Step:
    return call("schedule_create", title="Reminder", prompt=prompt, after_seconds=seconds)


def hold(name: str, text: str = "") -> Step:
    return {"text": text or f"released {name}", "hold": name}
