"""The pages, in the order of the navigation."""

from dsh_switchboard.console.pages import (
    access,
    channels,
    chat,
    conversations,
    mail,
    operations,
    overview,
    personas,
    presence,
    reference,
    slang,
    spend,
    stickers,
)

PAGES = (
    *(module.PAGE for module in (overview, chat, conversations, channels, mail, personas)),
    *(presence.SOCIAL_PAGE, presence.AUTONOMOUS_PAGE),
    *(module.PAGE for module in (slang, stickers, spend, access, operations, reference)),
)
