import re
from pathlib import Path

import pytest

import dsh_switchboard
from dsh_switchboard.commands import COMMANDS
from dsh_switchboard.console.texts import console_texts
from dsh_switchboard.i18n import LANGUAGES, Texts, catalog

ENGLISH = catalog("en")
SOURCE = "\n".join(p.read_text(encoding="utf-8") for p in Path(dsh_switchboard.__file__).parent.rglob("*.py"))
SCRIPTS = {"zh": "[\u4e00-\u9fff]", "ru": "[а-яА-Я]"}


def fixed_parts(text):
    return sorted(re.findall(r"\{\w+\}|(?<!\w)/[a-z]+", text))


@pytest.mark.parametrize("texts", [catalog, console_texts])
@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_every_text_is_translated_with_the_same_values_and_commands(language, texts):
    translated = texts(language)
    assert translated.keys() == texts("en").keys()
    for key, english in texts("en").items():
        assert fixed_parts(translated[key]) == fixed_parts(english), key
        if re.search("[A-Za-z]{3}", re.sub(r"\{\w+\}|`.*?`|\[.*?\]", "", english)):
            assert re.search(SCRIPTS[language], translated[key]), key


def test_every_text_that_the_code_names_exists():
    named = set(re.findall(r'(?:say\(|Refusal\()\s*"([a-z]+\.\w+)"', SOURCE))
    named |= {f"help.{c.name}" for c in COMMANDS if c.section} | {
        f"section.{c.section}" for c in COMMANDS if c.section
    }
    assert len(named) > 60 and named <= ENGLISH.keys()


def test_the_console_has_every_text_that_its_code_names_and_one_for_each_audited_action():
    named = set(re.findall(r'visit.text\(\s*["\']([\w.-]+)', SOURCE))
    named |= {f"deed.{action}" for action in re.findall(r'\.audit\(\s*"(\w+)"', SOURCE)}
    assert len(named) > 30 and named <= console_texts("en").keys()


def test_every_problem_has_a_cause_and_a_fix():
    raisers = "Problem|ProblemError|Unreachable|OutcomeUnknown|Misconfigured|Refused|__init__|kind"
    codes = set(re.findall(rf'\b(?:{raisers})\(\s*"([A-Z_]+)"', SOURCE))
    codes |= set(re.findall(r'(?:"[A-Z_0-9]+"|\d{3}): "([A-Z_]+)"', SOURCE))
    assert len(codes) > 20
    assert {f"{part}.{code}" for code in codes for part in ("cause", "fix")} <= ENGLISH.keys()


def test_values_are_text_not_markup():
    assert (
        Texts("en")("access.denied", name="[x](https://a.example)\n# y")
        == r"\[x\](https://a.example) \# y is shut out."
    )
