"""Mail: the agent's mailbox tools, and mail as a way to talk to it.

Set-up lists every type of channel, so the work is imported only once a mailbox is used.
"""

from dsh_switchboard.mail.settings import MailSettings
from dsh_switchboard.mailbox import open_mailbox
from dsh_switchboard.model.channel import Channel, ChannelType, Identity
from dsh_switchboard.net.proxy import Proxy


def _create(name: str, settings: MailSettings, proxy: Proxy) -> Channel:
    from dsh_switchboard.mail.channel import MailChannel

    return MailChannel(name, settings, proxy)


async def _check(settings: MailSettings, proxy: Proxy, _in_use: bool) -> Identity:
    mailbox = open_mailbox(settings, proxy)
    try:
        if settings.backend == "imap":
            await mailbox.log_in(lambda _link: None)
        elif not await mailbox.is_logged_in():
            return Identity("QQ Agent Mail, once you have run `switchboard mail login`", pairs=False)
        return Identity((await mailbox.profile()).address, pairs=settings.can_have_owners)
    finally:
        await mailbox.close()


MAIL = ChannelType(
    title="Mail",
    settings=MailSettings,
    setup_steps=(
        "imap: switch on IMAP and SMTP in your webmail, and make an authorisation code (QQ Mail, 163)\n"
        "or an app password (Gmail). Your usual password will not work there.\n"
        "agently: run `npm install -g @tencent-qqmail/agently-cli` first."
    ),
    create=_create,
    check=_check,
)
