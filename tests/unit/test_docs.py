"""The manual keeps up with the code."""

import re
from pathlib import Path

from dsh_switchboard.channels import settings_model, type_names
from dsh_switchboard.commands.reference import reference_table
from dsh_switchboard.config.section import Section
from dsh_switchboard.i18n import catalog

PAGES = {
    page.stem: page.read_text(encoding="utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md")
}


def test_the_command_table_is_the_generated_one():
    assert reference_table() in PAGES["commands"]


def test_every_error_code_is_listed():
    codes = {key.removeprefix("cause.") for key in catalog("en") if key.startswith("cause.")}
    assert codes <= set(re.findall(r"`([A-Z_]+)`", "\n".join(PAGES.values())))


def test_every_setting_is_described():
    models = [*Section.__subclasses__(), *map(settings_model, type_names())]
    manual = "\n".join(PAGES.values())
    names = {name for model in models for name in model.model_fields}
    assert [name for name in names if not re.search(rf"[`.\[\n]{name}[`.\] ]", manual)] == []
