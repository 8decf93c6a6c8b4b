import os

import pytest

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.edit import save_secret, save_settings, written_table
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import load_config
from dsh_switchboard.model.problem import SetupError
from dsh_switchboard.net.proxy import Proxy

CLEAN = '[channels.tg]\ntype = "telegram"\ntoken = "${TOKEN}"\nowners = [12, 34]\n'
CHANNEL = '[channels.tg]\ntype = "telegram"\n'


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [
        name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("DEEPSEEK")
    ]:
        monkeypatch.delenv(name)
    return Home(tmp_path)


def load(home, config, dotenv="TOKEN=1:secret-token"):
    home.config.write_bytes(config if isinstance(config, bytes) else config.encode())
    home.dotenv.write_bytes(dotenv.encode())
    return load_config(home, settings_model)


@pytest.mark.parametrize(
    ("config", "dotenv"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), "\ufeffTOKEN=1:secret-token\r\n"),
        (CLEAN.replace("[12, 34]", '["12", " 34 "]').rstrip(), "# 注释\nexport TOKEN = '1:secret-token'  "),
        (CLEAN.replace("${TOKEN}", " 1:secret-token "), ""),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(home, config, dotenv):
    assert load(home, config, dotenv).settings == load(home, CLEAN).settings


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ('language = "de"', "language: it should be 'en', 'zh' or 'ru'."),
        ("[harness]\nmodle = 'x'", "harness.modle: no such setting; did you mean model."),
        ("[timeouts]\nturn = '5m'", "timeouts.turn: write a number, without a unit."),
        ("[providers.p]\napi = 'openai'\nurl = 'localhost'", "providers.p.url: write a full address"),
        ("harness = 1", "harness: write it as a [table]"),
        ('proxy = "ftp://x:1"', "proxy: write a proxy as http://host:port or socks5://host:port."),
        ('timezone = "Mars/Base"', "timezone: write a zone's name"),
        ('workspace = "projects"', "workspace: write a full path"),
        ('workspace = "${NOWHERE}"', "workspace: ${NOWHERE} is not set"),
        (
            'workspace = "C:\\Users\\me"',
            "line 1, workspace: Invalid hex value; put a Windows path in single quotes",
        ),
        ("\nlanguage = “zh”", "line 2, language: Invalid value; retype its quotes"),
        ("language = zh", 'write it as key = "text"'),
        ('[channels.tg]\ntype = "telegarm"', 'channels.tg.type: it should be "'),
        ('[channels]\ntype = "telegram"', "give each channel a table of its own"),
        ('[channels."a:b"]\ntype = "telegram"', 'channels."a:b": use only letters'),
        (CHANNEL + 'owners = ["@ada"]', "channels.tg.owners: write numeric ids"),
        (CHANNEL + 'deny_users = ["${NOBODY}"]', "channels.tg.deny_users: ${NOBODY} is not set"),
        (CHANNEL + '[chats."tg:-5"]', 'chats."tg:-5": write it as <channel>:private:<id>'),
        (CHANNEL + '[chats."qq:group:5"]', "there is no [channels.qq]"),
        (CHANNEL + '[chats."tg:group:5"]\nmod = "chat"', "did you mean mode."),
        ("# 设置".encode("gbk"), "is not UTF-8 text. Save it with the encoding UTF-8."),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(home, config, said):
    with pytest.raises(SetupError) as error:
        load(home, config)
    assert str(error.value).startswith(str(home.config)) and said in str(error.value)


def test_a_mistake_never_repeats_a_secret(home):
    for line in ("token = 1:unquoted-secret", 'token = ["1:listed-secret"]'):
        with pytest.raises(SetupError, match="token") as error:
            load(home, CHANNEL + line)
        assert "-secret" not in str(error.value).removeprefix(str(home.config))


def test_secrets_come_from_the_environment_then_dotenv_or_from_the_harness(home, monkeypatch):
    def token(config):
        return config.settings.channels["tg"].token.get_secret_value()

    assert load(home, CLEAN, "").missing == {"tg": "${TOKEN}"}
    monkeypatch.setenv("TOKEN", "2:from-environment")
    assert token(load(home, CLEAN)) == "2:from-environment"
    home.harness.mkdir()
    (home.harness / ".credentials.yaml").write_text("refs:\n  BOT: '3:from-the-harness'\n")
    config = load(home, CLEAN.replace("${TOKEN}", "dsh:BOT"))
    assert token(config) == "3:from-the-harness" and "harness" not in config.secrets.mask(token(config))


def test_the_proxy_is_the_systems_unless_set_and_never_covers_loopback(home, monkeypatch):
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:7890")
    monkeypatch.setenv("no_proxy", ".direct.test")
    proxy = load(home, "").proxy
    assert proxy.url == "socks5://127.0.0.1:7890"
    hosts = ["api.test", "a.direct.test", "localhost", "127.0.0.2", "::1"]
    assert [host for host in hosts if proxy.covers(host)] == ["api.test"]
    assert load(home, "proxy = false").proxy == Proxy()
    config = load(home, CHANNEL + 'proxy = "127.0.0.1:8080"')
    assert config.proxy_for(config.settings.channels["tg"]) == Proxy("http://127.0.0.1:8080")


def test_edits_keep_comments_and_awkward_secrets(home):
    load(home, "# mine\r\nlanguage = 'ru'  # too\r\n", "OTHER=kept")
    awkward = "1:a'b\"c #d ${e} \\n"
    save_settings(
        home, ("channels", "tg"), {"type": "telegram", "token": save_secret(home, "TOKEN", awkward)}
    )
    config = load_config(home, settings_model)
    assert config.settings.channels["tg"].token.get_secret_value() == awkward
    assert "# mine" in home.config.read_text() and "# too" in home.config.read_text()
    assert "OTHER=kept\n" in home.dotenv.read_text()


@pytest.mark.parametrize(
    "written",
    [
        'channels = { a = { type = "http" } }',
        '\ufeff[channels.a]\r\ntype = "http"',
        '[channels]\na.type = "http"',
    ],
)
def test_a_channel_is_added_to_a_file_however_it_is_laid_out(tmp_path, written):
    (home := Home(tmp_path)).config.write_bytes(written.encode())
    save_settings(home, ("channels", "b"), {"type": "http", "port": 1})
    assert written_table(home, "channels") == {"a": {"type": "http"}, "b": {"type": "http", "port": 1}}


def test_an_edit_that_would_move_other_keys_is_refused(tmp_path):
    (home := Home(tmp_path)).config.write_text(written := 'channels.a.type = "http"\nlanguage = "zh"\n')
    with pytest.raises(SetupError, match="dotted keys"):
        save_settings(home, ("channels", "b"), {"type": "http"})
    assert home.config.read_text() == written
