"""Edits keep what the user wrote, whether they come from `switchboard init` with flags or the console."""

import pytest
from typer.testing import CliRunner

from dsh_switchboard.cli import app
from dsh_switchboard.config import setup
from dsh_switchboard.config.edit import save_secret, save_settings, written_table
from dsh_switchboard.config.home import Home

BOT = ("--channel", "telegram", "--secret", "token=BOT", "--set", "api_url=http://127.0.0.1:9")
SECRET = "1:never-to-be-shown"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def init(home, *flags):
    env = {"SWITCHBOARD_HOME": str(home.path), "BOT": SECRET}
    result = CliRunner().invoke(app, ["init", "--no-check", *flags], env=env)
    said = f"{result.output}{result.exception or ''}"
    assert SECRET not in said
    return result.exit_code, said


def test_a_bom_and_crlf_are_kept(home):
    home.config.write_bytes('\ufeff# 我的\r\nlanguage = "zh"\r\n'.encode())
    home.dotenv.write_bytes("\ufeffA=1\r\nB=2\r\n".encode())
    save_settings(home, ("harness",), {"token": save_secret(home, "A", "3")})
    assert home.dotenv.read_bytes().decode() == "\ufeffA='3'\r\nB=2\r\n"
    expected = '\ufeff# 我的\r\nlanguage = "zh"\r\n\r\n[harness]\r\ntoken = "${A}"\r\n'
    assert home.config.read_bytes().decode() == expected


@pytest.mark.parametrize("following", ["[channels.b]\ntype = 'http'\n", "[harness]\nmodel = 'm'\n"])
@pytest.mark.parametrize("before", ["", "language = 'en'\n\n"])
def test_removing_a_table_keeps_the_next_ones_comment(home, before, following):
    kept = f"# About the next,\n# in two lines.\n{following}"
    home.config.write_text(f"{before}[channels.a]\n# its own\ntype = 'http'\n\n{kept}")
    setup.remove_channel(home, "a")
    assert home.config.read_text() == before + kept


def test_a_new_channel_does_not_take_anothers_variable(home):
    home.config.write_text(mine := '[channels.tg]\ntype = "telegram"\ntoken = "${TELEGRAM_TOKEN}"\n')
    home.dotenv.write_text("TELEGRAM_TOKEN=2:mine\n")
    assert init(home, *BOT)[0] == 0 and home.config.read_text().startswith(mine)
    assert setup.saved_variables(home) == {"TELEGRAM_TOKEN": "2:mine", "TELEGRAM_TOKEN_2": SECRET}
    setup.remove_channel(home, "telegram")
    assert setup.saved_variables(home) == {"TELEGRAM_TOKEN": "2:mine"}


def test_a_dry_run_shows_what_a_real_one_writes_and_a_second_writes_nothing(tmp_path):
    home, flags = Home(tmp_path / "new"), (*BOT, "--set", "owners=12,34", "--language", "ru")
    status, planned = init(home, *flags, "--dry-run")
    assert status == 0 and '+ channels.telegram.owners = ["12", "34"]' in planned and not home.path.exists()
    assert init(home, *flags)[1].startswith(planned.partition("Nothing was")[0])
    assert written_table(home)["language"] == "ru"
    assert "set so already" in init(home, *flags)[1]


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (("--language", "en"), "language would change. --replace"),
        (("--timezone", "Mars/Olympus"), "config.toml: timezone"),
        (("--channel", "telegram"), "--secret token=VARIABLE"),
        (("--channel", "telegram", "--set", f"token={SECRET}"), "Other users can read"),
        (("--channel", "telegram", "--secret", f"token={SECRET}"), "name of an environment variable"),
        ((*BOT, "--set", "owner=1"), "did you mean owners"),
        ((*BOT, "--name", "a b"), "only letters"),
        (("--channel", "icq"), '"telegram"'),
        (("--endpoint", "nowhere", "--model", "m"), "full address"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(home, flags, told):
    home.config.write_text(mine := 'language = "zh"  # mine\n')
    status, said = init(home, *flags)
    assert status == 1 and told in said and "switchboard-draft" not in said
    assert home.config.read_text() == mine and not home.dotenv.exists()


def test_replace_changes_a_value_and_keeps_its_comment(home):
    home.config.write_text('language = "zh"  # mine\n')
    assert '~ language = "en"' in init(home, "--language", "en", "--replace")[1]
    assert home.config.read_text() == 'language = "en"  # mine\n'
