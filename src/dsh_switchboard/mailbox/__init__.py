"""One mailbox interface, with a backend for IMAP and SMTP and one for QQ Agent Mail."""

from __future__ import annotations

from dsh_switchboard.mailbox.interface import Mailbox
from dsh_switchboard.mailbox.settings import MailboxSettings
from dsh_switchboard.model.channel import Misconfigured
from dsh_switchboard.net.proxy import Proxy


def open_mailbox(settings: MailboxSettings, proxy: Proxy) -> Mailbox:
    """It connects when first used. Only the chosen backend is imported."""
    if settings.lacking:
        raise Misconfigured("CHANNEL_NO_CREDENTIAL", ", ".join(settings.lacking))
    if settings.backend == "agently":
        from dsh_switchboard.mailbox.agently.backend import AgentlyMailbox

        return AgentlyMailbox(settings, proxy)
    from dsh_switchboard.mailbox.imap.backend import ImapMailbox

    return ImapMailbox(settings, proxy)
