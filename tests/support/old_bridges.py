"""The old bridges' files, written from their published formats."""

import json

QQ_OWNER, QQ_FRIEND, QQ_GROUP, QQ_OTHER_GROUP = 10001, 10002, 20001, 20002
ROLE = "# 小海豹\n你是一只爱晒太阳的海豹。\n\n## 〔一代〕潜水\n少说话。\n\n## 工具〔二代〕\n用工具说话。\n"
SLANG = [
    {"content": "摸鱼", "meaning": "偷懒", "status": "confirmed", "count": 7},
    {"content": "yyds", "status": "rejected", "scope": "global"},
    {"content": "开黑", "status": "candidate", "scope": f"group:{QQ_GROUP}"},
    {"content": "别处", "status": "confirmed", "scope": "group:999"},
]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=2)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def qq_bridge(folder, mode="reserved2", speaking="active", **changes):
    config = {
        "snowluma": {"wsUrl": "ws://127.0.0.1:3001", "accessToken": "old-http-token"},
        "ownerQQ": QQ_OWNER,
        "allow": {"private": [QQ_OWNER, QQ_FRIEND], "groups": [QQ_GROUP, QQ_OTHER_GROUP]},
        "questionTimeoutMs": 90_000,
        "sendDelayMs": 300,
        "social": {"mustReplyKeywords": ["海豹"], "triggerProbability": 0.2, "proactiveEnabled": False},
        "socialV2": {
            "wake": {"recommendedKeywords": ["小海豹"], "recommendedProbability": 0, "maxWakePerHour": 5},
            "send": {"maxSendPerMinute": 4, "maxSendPerHour": 30},
        },
    }
    files = {
        "config.json": config | changes,
        "roles/小海豹.md": ROLE,
        "roles/README.md": "Not a role.",
        "state/mode.json": {"mode": mode},
        "state/current-role.json": {"role": "小海豹", "mode": speaking},
        "state/slang.json": SLANG,
    }
    return write(folder, files)


def harness_home(folder, patch="[]", **credentials):
    store = "refs:\n" + "".join(f"  {name}: '{value}'\n" for name, value in credentials.items())
    return write(folder, {".credentials.yaml": store, "profiles/web/cordis.patch.yml": patch})
