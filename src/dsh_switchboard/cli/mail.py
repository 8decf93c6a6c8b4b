"""switchboard mail: log a mailbox in or out. A running gateway notices by itself."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

import typer

from dsh_switchboard.model.problem import ProblemError, SetupError

if TYPE_CHECKING:
    from dsh_switchboard.mailbox.interface import Mailbox

app = typer.Typer(rich_markup_mode=None, no_args_is_help=True, help="Log a mailbox in or out.")

ChannelName = Annotated[str, typer.Argument(help="The mail channel's name, if there are several.")]


@app.command()
def login(channel: ChannelName = "") -> None:
    """Log in to QQ Agent Mail by a link or QR code, or try an IMAP mailbox's password."""

    async def log_in(mailbox: "Mailbox") -> str:
        if not await mailbox.is_logged_in():
            await mailbox.log_in(_show_link)
        return f"Logged in as {(await mailbox.profile()).address}."

    _on_mailbox(channel, log_in)


@app.command()
def logout(channel: ChannelName = "") -> None:
    """Have agently-cli forget its login."""

    async def log_out(mailbox: "Mailbox") -> str:
        await mailbox.log_out()
        return "Logged out."

    _on_mailbox(channel, log_out, backends=("agently",))


def _show_link(link: str) -> None:
    import segno

    typer.echo(f"Open this link, or scan the code with WeChat. Ctrl-C leaves.\n\n{link}\n")
    segno.make_qr(link).terminal(compact=True)


def _on_mailbox(
    name: str, work: Callable[["Mailbox"], Awaitable[str]], backends: tuple[str, ...] = ("imap", "agently")
) -> None:
    from dsh_switchboard.cli.process import read_config, run_until_signal
    from dsh_switchboard.i18n import for_log
    from dsh_switchboard.mail.settings import MailSettings
    from dsh_switchboard.mailbox import open_mailbox

    config = read_config()
    known = {
        key: each
        for key, each in config.settings.channels.items()
        if isinstance(each, MailSettings) and each.backend in backends
    }
    if not known:
        raise SetupError(f"No mail channel uses {' or '.join(backends)}. Add one with: switchboard init")
    if (settings := known.get(name or (next(iter(known)) if len(known) == 1 else ""))) is None:
        raise SetupError(f"Name the channel: {', '.join(known)}.")

    async def run() -> str:
        mailbox = open_mailbox(settings, config.proxy_for(settings))
        try:
            return await work(mailbox)
        finally:
            await mailbox.close()

    try:
        outcome = run_until_signal(run())
    except ProblemError as error:
        raise SetupError(config.secrets.mask(for_log(error.problem))) from None
    if outcome is None:
        raise typer.Exit(130)
    typer.echo(outcome)
