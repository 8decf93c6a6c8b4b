"""A strict stand-in for agently-cli, written from published accounts of it. It runs as a program.

Its state is in the folder that AGENTLY_CLI_CONFIG_DIR names. Where the accounts disagree, `variant` chooses
the less usual shape.
"""

# It starts hundreds of times, so it does without pathlib.
# ruff: noqa: PTH118, PTH119, PTH123, PTH117, PTH110, PTH116, T201
import fcntl
import json
import os
import re
import sys
import time
from contextlib import contextmanager

LINK = "https://agent.qq.com/page/oauth?oauth_type=device&user_code=AB12-CD34"
LISTING = {"dir", "limit", "cursor", "after", "before", "has-attachments", "is-unread"}
WRITING = {"body", "body-file", "body-format", "cc", "bcc", "attachment", "confirmation-token", "confirmed"}
FLAGS = {
    "auth login": set(),
    "auth status": set(),
    "auth logout": set(),
    "+me": set(),
    "message +list": LISTING,
    "message +search": LISTING | {"q", "search-in", "from", "to"},
    "message +read": {"id"},
    "message +watch": {"msg-format"},
    "message +send": WRITING | {"to", "subject"},
    "message +reply": WRITING | {"id", "reply-all"},
    "message +forward": WRITING | {"id", "to", "include-attachments"},
    "message +trash": {"id", "confirmation-token"},
    "message +delete": {"id", "all", "confirmation-token"},
    "attachment +download": {"msg", "att", "output"},
}


class Failure(Exception):
    """An exit code and a message; and an API code, unless the fault is local."""


@contextmanager
def opened(folder):
    with open(f"{folder}/state.json", "r+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        state = json.loads(before := file.read())
        try:
            yield state
        finally:
            if (after := json.dumps(state)) != before.rstrip():
                os.pwrite(file.fileno(), after.ljust(len(before)).encode(), 0)  # at once: it may be killed


def store(state, folder, sender, to, subject, body, **more):
    mail = {
        "message_id": f"msg_{(state.setdefault('count', 0))}",
        "dir": {"dir_id": 1, "dir_name": folder},
        "from": {"email": sender, "name": ""},
        "to": [{"email": each, "name": ""} for each in to],
        "subject": subject,
        "body": body,
        "body_format": "PLAIN",
        "created_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "is_read": False,
        "cc": [],
        "attachments": [],
    }
    state["count"] += 1
    state["mails"].append(mail | more)


class Call:
    def __init__(self, state, command, flags):
        self.state, self.command, self.flags = state, command, flags

    def one(self, name, default=""):
        return self.flags.get(name, [default])[0]

    def mail(self, flag="id"):
        for mail in self.state["mails"]:
            if mail["message_id"] == self.one(flag):
                return mail
        raise Failure(6, "message not found", 404)

    def shown(self, mail, *, whole=False):
        row = mail | {
            "snippet": re.sub("<.*?>", "", mail["body"])[:100],
            "has_attachments": bool(mail["attachments"]),
        }
        row.pop("reply_to", None)
        files = [{k: v for k, v in each.items() if k != "hex"} for each in row.pop("attachments")]
        if self.state["variant"]:
            row |= {"id": row.pop("message_id"), "from": f"Someone <{mail['from']['email']}>", "warning": "x"}
            row["cc"] = row["cc"] or None
            files = [f | {"name": f.pop("filename"), "size": str(f["size"])} for f in files] or None
        return row | {"attachments": files} if whole else {k: v for k, v in row.items() if "body" not in k}

    def status(self):
        is_in = self.state["logged_in"]
        return {"logged_in": is_in, "status": "logged_in" if is_in else "not_logged_in"}

    def logout(self):
        self.state["logged_in"] = False
        return {}

    def me(self):
        most = str(20 << 20)
        return {
            "aliases": [{"alias_id": "alias_1", "email": self.state["address"], "is_primary": True}],
            "rate_limits": self.state["limits"],
            "constraints": {"max_attachment_count": 50, "max_total_attachments_size_bytes": most},
        }

    def list(self):
        limit, start = int(self.one("limit", "10")), int(self.one("cursor", "c0")[1:])
        if not 1 <= limit <= 50:
            raise Failure(6, "limit", 400)
        found = [mail for mail in reversed(self.state["mails"]) if self.fits(mail)]
        rows = [self.shown(mail) for mail in found[start : start + limit]]
        paging = {"has_more": len(found) > start + limit, "next_cursor": f"c{start + limit}"}
        return {"data": rows or (None if self.state["variant"] else []), "pagination": paging}

    search = list

    def fits(self, mail):
        fields = {"SUBJECT": ["subject"], "CONTENT": ["body"], "ALL": ["subject", "body"]}
        searched = fields[self.one("search-in", "SEARCH_IN_ALL").removeprefix("SEARCH_IN_")]
        return (
            mail["dir"]["dir_name"] == self.one("dir", "inbox")
            and self.one("after") < mail["created_at"] < self.one("before", "9")
            and not ("is-unread" in self.flags and mail["is_read"])
            and not ("has-attachments" in self.flags and not mail["attachments"])
            and any(self.one("q") in mail[field] for field in searched)
            and self.one("from") in mail["from"]["email"]
            and self.one("to") in str(mail["to"])
        )

    def read(self):
        self.mail()["is_read"] = True
        return self.shown(self.mail(), whole=True)

    def download(self):
        for each in self.mail("msg")["attachments"]:
            if each.get("attachment_id") == self.one("att"):
                path = os.path.join(relative(self.one("output", ".")), os.path.basename(each["filename"]))
                with open(path, "wb") as file:
                    file.write(bytes.fromhex(each["hex"]))
                return {"filename": each["filename"], "saved_to": path, "size": each["size"]}
        raise Failure(6, "attachment not found", 404)

    def send(self):
        original = self.mail() if "id" in self.flags else None
        if not (body := content_of(self.one("body-file")).decode()):
            raise Failure(6, "empty body", 400)
        files = [attachment(os.path.basename(p), content_of(p)) for p in self.flags.get("attachment", [])]
        to, subject = self.flags.get("to"), self.one("subject")
        if self.command.endswith("reply"):
            to, subject = [original.get("reply_to", original["from"]["email"])], f"Re: {original['subject']}"
        elif original:
            subject, body = f"Fwd: {original['subject']}", f"{body}\n{original['body']}"
            files += original["attachments"] * ("include-attachments" in self.flags)
        people = {name: [{"email": each} for each in self.flags.get(name, [])] for name in ("cc", "bcc")}
        more = people | {"attachments": files, "body_format": self.flags["body-format"][0].upper()}
        return self.confirmed(
            lambda: store(self.state, "sent", self.state["address"], to, subject, body, **more), body, files
        )

    reply = forward = send

    def trash(self):
        if self.mail()["dir"]["dir_name"] == "trash":
            raise Failure(6, "already in the trash", 400)
        return self.confirmed(lambda: self.mail()["dir"].update(dir_name="trash"))

    def delete(self):
        trash = [mail for mail in self.state["mails"] if mail["dir"]["dir_name"] == "trash"]
        gone = trash if "all" in self.flags else [self.mail()]
        if any(mail not in trash for mail in gone):
            raise Failure(6, "not in the trash", 400)
        return self.confirmed(lambda: [self.state["mails"].remove(mail) for mail in gone])

    def confirmed(self, act, *bound):
        token = self.flags.pop("confirmation-token", [""])[0]
        request = json.dumps([self.command, self.flags, bound])
        if not token:
            self.state["tokens"][token := f"ctk_{os.urandom(6).hex()}"] = request
            return {"confirmation_required": True, "confirmation_token": token, "summary": {}}
        if self.state["tokens"].pop(token, None) != request:
            raise Failure(8 if self.state["variant"] else 6, f"bad token {token}", 400)
        fault = self.state.pop("next_write", "")
        if fault != "dropped":
            act()
        if fault:
            raise Failure(4 if self.state["variant"] else 1, "connection reset", 502)
        return {"queued": True}


def attachment(name, content):
    return {"attachment_id": f"att_{name.encode().hex()}", "filename": name, "size": len(content)} | {
        "content_type": "application/octet-stream",
        "hex": content.hex(),
    }


def relative(path):
    if os.path.isabs(path) or ".." in path.split("/") or not os.path.exists(path):
        raise Failure(1, f"Error: {path} must be a relative path that exists")
    return path


def content_of(path):
    with open(relative(path), "rb") as file:
        return file.read()


def wait_until(folder, look):
    """Reads the state again whenever it has changed."""
    seen = None
    while True:
        status = os.stat(f"{folder}/state.json")
        if seen != (seen := (status.st_mtime_ns, status.st_size)):
            with opened(folder) as state:
                if look(state):
                    return
        time.sleep(0.01)


def log_in(folder, variant):
    print("A newer version is at https://updates.example/agently", file=sys.stderr)
    with opened(folder) as state:
        is_mute = state.get("mute")
    if not is_mute:
        print(f"请在浏览器中打开：{LINK}", file=sys.stderr if variant else sys.stdout, flush=True)
    wait_until(folder, lambda state: state["logged_in"])


def watch(folder, variant):
    """The real one is a shim with a child, which outlives a shim that is killed alone."""
    if child := os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    with opened(folder) as state:
        state["watchers"].append(os.getpid())
        told = 0 if variant else state.get("count", 0)  # the variant replays

    def tell(state):
        nonlocal told
        for number in range(told, told := state.get("count", 0)):
            event = {"message_id": f"msg_{number}"}
            print(json.dumps({"message": event} if variant else event | {"dir": "inbox"}), flush=True)
        return not state["logged_in"]

    wait_until(folder, tell)
    raise Failure(3, "authorisation lost", 401)


def run(folder, arguments, variant):
    command, flags = " ".join(word for word in arguments if not word.startswith("-")), {}
    for name, _, value in (word[2:].partition("=") for word in arguments if word.startswith("-")):
        flags.setdefault(name, []).append(value)
    with opened(folder) as state:
        state["calls"].append(arguments)
        if command not in FLAGS or flags.keys() - FLAGS[command] - {"verbose"}:
            state["violations"].append(arguments)
            raise Failure(2 if variant else 1, "Error: unknown flag or command")
        if not command.startswith("auth"):
            if not state["logged_in"]:
                raise Failure(3, "not logged in", 401)
            if code := state.pop("next_exit", 0):
                raise Failure(code, "try later; Retry-After: 600" if code == 7 else "server fault", 500)
        if not command.endswith(("login", "watch")):
            return getattr(Call(state, command, flags), command.split()[-1].lstrip("+"))()
    return (log_in if command.endswith("login") else watch)(folder, variant)


def main():
    folder = os.environ["AGENTLY_CLI_CONFIG_DIR"]
    with opened(folder) as state:
        variant, state["environment"] = state["variant"], sorted(os.environ)
    try:
        data = run(folder, sys.argv[1:], variant)
    except Failure as failure:
        code, message, *api = failure.args
        error = api and {"type": "auth" if code == 3 else "api_error", "message": message, "code": api[0]}
        said = json.dumps({"ok": False, "error": error}) if api else message
        print(said, file=sys.stdout if api and not variant else sys.stderr)
        sys.exit(code)
    print("tip: see --help", file=sys.stdout if variant else sys.stderr)
    is_flat = variant and data == {"queued": True}
    print(json.dumps({"ok": True} | (data if is_flat else {"data": data}), indent=1 if variant else None))


if __name__ == "__main__":
    main()
