"""switchboard init: its flags."""

from typing import Annotated, Literal

from typer import Option

Text = str | None


def init(
    language: Annotated[Literal["en", "zh", "ru"] | None, Option()] = None,
    workspace: Annotated[Text, Option(metavar="FOLDER", help="Where agent conversations start.")] = None,
    timezone: Annotated[Text, Option(metavar="ZONE", help="Such as Asia/Shanghai.")] = None,
    proxy: Annotated[Text, Option(metavar="URL", help="Such as socks5://127.0.0.1:7890.")] = None,
    currency: Annotated[Literal["CNY", "USD"] | None, Option(help="What spending is counted in.")] = None,
    monthly_budget: Annotated[float | None, Option(min=0, help="All work stops past this.")] = None,
    key_env: Annotated[Text, Option(metavar="VARIABLE", help="Holds the model's API key.")] = None,
    endpoint: Annotated[Text, Option(metavar="URL", help="A provider other than DeepSeek.")] = None,
    api: Annotated[Literal["openai", "anthropic"], Option(help="The endpoint's API.")] = "openai",
    model: Annotated[Text, Option(metavar="NAME")] = None,
    channel: Annotated[Text, Option(metavar="TYPE", help="Connect a channel, such as telegram.")] = None,
    name: Annotated[Text, Option(help="The channel's name. The default is its type.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the channel: owners=12,34.")
    ] = None,
    secrets: Annotated[
        list[str] | None,
        Option("--secret", metavar="KEY=VARIABLE", help="A secret of the channel: token=BOT_TOKEN."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the changes, and make none.")] = False,
    replace: Annotated[bool, Option("--replace", help="Change values that are already set.")] = False,
    no_check: Annotated[bool, Option("--no-check", help="Do not try the credentials first.")] = False,
) -> None:
    """Set up the model and connect a channel.

    With no flag it asks; with any, it asks nothing. Secrets are read from environment variables.
    """
    from dsh_switchboard.cli import scripted_init, wizard

    general = {"language": language, "workspace": workspace, "timezone": timezone, "proxy": proxy}
    given = (*general.values(), currency, monthly_budget, key_env, endpoint, model, channel, name)
    if all(each is None for each in given) and not (settings or secrets or dry_run or replace or no_check):
        wizard.init()
        return
    wishes = scripted_init.Wishes(
        general=general,
        currency=currency,
        monthly_budget=monthly_budget,
        key_env=key_env,
        endpoint=endpoint,
        api=api,
        model=model,
        channel=channel,
        name=name,
        settings=settings or [],
        secrets=secrets or [],
    )
    scripted_init.init(wishes, dry_run=dry_run, replace=replace, check=not no_check)
