"""What the doctor asks Telegram. It never polls, so a running gateway is not disturbed."""

from __future__ import annotations

from collections.abc import Sequence

from yarl import URL

from dsh_switchboard.channels.telegram.api import BotApi
from dsh_switchboard.channels.telegram.settings import TelegramSettings
from dsh_switchboard.i18n import Texts
from dsh_switchboard.model.channel import Refused, Relocated
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.finding import Finding
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.net.proxy import Proxy


async def diagnose(
    settings: TelegramSettings, proxy: Proxy, chats: Sequence[Address], say: Texts
) -> list[Finding]:
    api = BotApi(settings, proxy)
    try:
        me, webhook = await api.call("getMe"), (await api.call("getWebhookInfo"))["url"]
        in_private = bool(me.get("has_topics_enabled"))
        lacking = [chat.key for chat in chats if chat.topic and not await _has_topics(api, chat, in_private)]
    finally:
        await api.close()
    # A webhook's path is often its secret, so only the host is shown.
    hooked = Problem("TG_WEBHOOK_SET", URL(webhook).host or "") if webhook else None
    is_private = not me.get("can_read_all_group_messages")
    misses_some = is_private and settings.groups != "disabled" and me.get("can_join_groups", True)
    return [
        Finding(say("doctor.webhook" if webhook else "doctor.no_webhook"), hooked, is_advice=True),
        Finding(
            say("doctor.privacy" if is_private else "doctor.no_privacy"),
            Problem("TG_PRIVACY") if misses_some else None,
            is_advice=True,
        ),
        Finding(
            say("doctor.topics" if in_private else "doctor.group_topics"),
            Problem("TG_NO_TOPICS", ", ".join(lacking)) if lacking else None,
        ),
    ]


async def _has_topics(api: BotApi, chat: Address, in_private: bool) -> bool:
    if not chat.is_group:
        return in_private
    try:
        return bool((await api.call("getChat", {"chat_id": chat.id})).get("is_forum"))
    except Relocated as moved:
        return await _has_topics(api, Address(chat.channel, "group", moved.chat_id), in_private)
    except Refused:  # the bot is not in it
        return False
