"""What config.toml may say about more machines, and how their slots are shared."""

import pytest
import tomlkit

from dsh_switchboard.channels import settings_model
from dsh_switchboard.config.home import Home
from dsh_switchboard.config.load import load_config
from dsh_switchboard.core.reloading import read_afresh
from dsh_switchboard.core.slots import Slots
from dsh_switchboard.model.problem import ProblemError, SetupError

NEAR = {"url": "http://127.0.0.1:3080"}
FAR = {"url": "https://far.example", "home": "/home/agent/.dsh", "key": "a-signing-key"}
REACHED = {"plugin_address": "127.0.0.1:3101"}
DATABASE = {"database": "postgresql://user:a-password@127.0.0.1/name"}
PROVIDER = {"api": "openai", "url": "http://127.0.0.1:1", "models": ["m"]}


def load(folder, config):
    (folder / "config.toml").write_text(tomlkit.dumps(config), encoding="utf-8")
    return load_config(Home(folder), settings_model)


def one(host, **changes):
    return REACHED | {"harnesses": {"a": {key: each for key, each in (host | changes).items() if each}}}


def pinned(**chat):
    return {"chats": {"terminal:private:local": chat}}


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (one({}), "harnesses.a.url: it is required"),
        ({"harnesses": {"default": {"home": "/x"}}}, "harnesses.default.url: it is required"),
        (one(NEAR, url="http://127.0.0.1:1/?token=x"), "leave out ?token="),
        (one(FAR, home=None), "harnesses.a.home: it is required with key"),
        (one(FAR, home="~/.dsh"), "harnesses.a.home: with key, write its full path"),
        (one(FAR, ca_file="/no/such.pem"), "harnesses.a.ca_file: there is no such file"),
        (one(FAR, url="http://far.example"), "must be https://"),
        (one(FAR, key=None), "harnesses.a.key: it is required"),
        ({"harnesses": {"a": FAR}}, "plugin_address: write the host:port"),
        ({"plugin_address": "0.0.0.0:3101"}, "plugin_address: write an address of this machine"),
        (one(NEAR, modes=["agent"]), "no host takes chat mode"),
        (one(NEAR) | {"harness": NEAR}, "move it to [harnesses.default]"),
        (one(NEAR) | {"providers": {"p": PROVIDER}}, "add providers in that Harness"),
        (one(NEAR) | pinned(harness="b"), "there is no [harnesses.b]"),
        (
            {"harnesses": {"default": {}, "a": NEAR | {"modes": ["agent"]}}}
            | pinned(harness="a", mode="chat"),
            "does not take chat mode",
        ),
        (one(FAR) | {"standby": True}, "standby: set database too"),
        (DATABASE | {"standby": True}, "must outlive this gateway"),
        (one(NEAR) | DATABASE | {"standby": True}, "must outlive this gateway"),
        ({"database": "mysql://user:a-password@127.0.0.1/name"}, "starting with postgresql://"),
        ({"database": "postgresql://user:a-password#1@127.0.0.1/name"}, "in a password as %2F"),
    ],
)
def test_a_config_that_could_not_work_is_refused_with_the_fix(tmp_path, config, said):
    with pytest.raises(SetupError) as error:
        load(tmp_path, config)
    assert said in str(error.value) and "a-password" not in str(error.value)


def test_a_standbys_config_is_taken_and_its_secrets_are_masked(tmp_path):
    database = "postgresql://user@127.0.0.1/name?password=a-password"
    config = load(tmp_path, one(FAR) | {"database": database, "standby": True})
    assert set(config.secrets.mask("a-password a-signing-key")) == {"•", " "}


def test_a_file_that_cannot_be_read_is_a_broken_edit(tmp_path):
    config = load(tmp_path, {})
    config.home.dotenv.mkdir()
    with pytest.raises(ProblemError, match="BAD_CONFIG"):
        read_afresh(config)


def test_a_raised_cap_lets_the_line_in():
    cap, granted = [1], []
    slots = Slots(lambda: cap[0])
    for holder in "abcd":
        slots.take("host", holder, lambda holder=holder: granted.append(holder))
    cap[0] = 3
    slots.grant()
    assert granted == ["b", "c"] and slots.load("host") == 4
