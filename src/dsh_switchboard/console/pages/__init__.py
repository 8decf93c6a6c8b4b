"""The pages, in the order of the navigation."""

from dsh_switchboard.console.pages import (
    access,
    channels,
    chat,
    conversations,
    mail,
    operations,
    overview,
    reference,
    spend,
)

PAGES = tuple(
    module.PAGE
    for module in (overview, chat, conversations, channels, mail, spend, access, operations, reference)
)
