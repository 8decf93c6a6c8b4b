"""Model steps that many tests script."""


def shell(command, **extra):
    return {"tool": "bash", "input": {"command": command, "description": "Run it", **extra}}


def shell_with_approval(command):
    return shell(command, sandbox_permissions="danger-full-access", justification="it needs the whole disk")


def question(text, *labels, several=False):
    return {"id": text, "question": text, "options": [{"label": x} for x in labels], "multi_select": several}


def ask(*questions):
    return {"tool": "ask_user_question", "input": {"questions": list(questions)}}


def remind(prompt, seconds=1):
    return {
        "tool": "schedule_create",
        "input": {"title": "Reminder", "prompt": prompt, "after_seconds": seconds},
    }


def hold(name, text=None):
    return {"text": text or f"released {name}", "hold": name}
