"""DeepSeek-harness-wecom: its row in a patch file."""

from __future__ import annotations

from dsh_switchboard.config.settings import Admission
from dsh_switchboard.importer.bridge import Bridge
from dsh_switchboard.importer.harness_home import HarnessHome
from dsh_switchboard.importer.old import UNKNOWN, Old


def read(old: Old, harness: HarnessHome) -> Bridge:
    bridge = Bridge("DeepSeek-harness-wecom", old.source, "wecom")
    bot_id, reference = old.get("botId", str), old.get("secretRef", str, "WECOM_BOT_SECRET")
    if not bot_id:
        return bridge.refused("it has no botId. If that comes from a variable, set it and import again")
    if not (secret := harness.credential(reference)):
        return bridge.refused(f"what secretRef names is neither in {harness.path} nor in the environment")
    bridge.channel = {
        "type": "wecom",
        "bot_id": bot_id,
        "secret": secret,
        "url": old.get("websocketUrl", str),
        "welcome": old.get("welcomeText", str),
    }
    _admit_people(old, bridge)
    _admit_groups(old, bridge)
    commands = old.words("allowedHarnessCommands")
    bridge.general = {
        ("timeouts", "turn"): old.seconds("responseTimeoutMs", 300_000),
        ("timeouts", "approval"): old.seconds("approvalTimeoutMs", 240_000),
        ("harness", "images"): old.get("imageInputMode", str),
        ("harness", "commands"): [name for name in commands if name not in ("compact", "plan")],
        ("files", "largest_in_mib"): old.mebibytes("maxInboundFileBytes"),
        ("files", "largest_out_mib"): old.mebibytes("maxOutboundFileBytes"),
    }
    bridge.left_behind += [*old.unread(), "Sessions."]
    bridge.differences += [
        "It had no owner. The first start prints a code: send the bot /pair CODE.",
        "A turn now times out after that much silence, however long it has run.",
    ]
    return bridge


def _policy(old: Old, key: str) -> str:
    return str(old.get(key, Admission, "allowlist" if old.raw(key) is UNKNOWN else "open"))


def _admit_people(old: Old, bridge: Bridge) -> None:
    policy = bridge.channel["private"] = _policy(old, "singlePolicy")
    if policy == "open":
        bridge.differences.append(
            "Anyone could use the agent's tools in private. Now they get conversation and the web, "
            "until an owner sends /allow ID operator."
        )
    if policy != "allowlist":
        return
    people = old.words("singleAllowFrom")
    if old.raw("agentPreset") in (None, "standard"):
        old.skip("agentPreset")
        bridge.channel["operators"] = people
        workspace = old.folder("cwd")
        bridge.chats = {f"private:{each.replace('/', '%2F')}": {"workspace": workspace} for each in people}
    else:
        bridge.channel["allow_users"] = people
        bridge.differences.append(
            "Its agentPreset may have had no shell, so the people listed are members, not operators."
        )


def _admit_groups(old: Old, bridge: Bridge) -> None:
    policy = bridge.channel["groups"] = _policy(old, "groupPolicy")
    if policy == "open":
        bridge.differences.append("Groups get conversation and the web, until an owner sends /mode agent.")
    elif policy == "allowlist":
        bridge.differences.append(
            "groupAllowFrom admitted people in any group. Here a group is admitted with everyone in it, "
            "so none is yet: as an owner, send /allow there."
        )
