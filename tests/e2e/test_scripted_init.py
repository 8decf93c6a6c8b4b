"""switchboard init with flags, on a new home."""

import re

from dsh_switchboard.testing.rig import KEY
from tests.support.telegram import TOKEN


async def test_credentials_are_tried_before_they_are_written_and_the_result_answers(own):
    (own.home / "config.toml").unlink()
    del own.env["DEEPSEEK_API_KEY"], own.env["TELEGRAM_TOKEN"]
    flags = (
        *("init", "--workspace", str(own.workspace), "--key-env", "KEY", "--channel", "telegram"),
        *("--secret", "token=BOT", "--set", f"api_url={own.telegram.url}"),
    )
    refused = await own.run(*flags, KEY=KEY, BOT="1:wrong")
    assert "CHANNEL_BAD_CREDENTIAL" in refused.stderr and list(own.home.iterdir()) == []
    done = await own.run(*flags, KEY=KEY, BOT=TOKEN)
    assert done.returncode == 0 and KEY not in done.stdout and TOKEN not in done.stdout
    with (own.home / "config.toml").open("a") as config:
        config.write("\n[console]\nport = 0\n")
    await own.start()
    user = own.stranger()
    await user.ask(re.search(r"/pair \S+", done.stdout)[0], "owner")
    await user.ask("hello")
