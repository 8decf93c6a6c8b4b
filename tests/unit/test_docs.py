"""The manual keeps up with the code."""

import re
from pathlib import Path

from dsh_switchboard.channels import settings_model, type_names
from dsh_switchboard.commands.reference import reference_table
from dsh_switchboard.config.section import Section
from dsh_switchboard.i18n import catalog

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md")}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, path, anchor)


def test_both_readmes_list_every_page():
    for readme in ("README.md", "README.zh.md"):
        assert set(re.findall(r"docs/(\w+)\.md", (ROOT / readme).read_text(encoding="utf-8"))) == set(PAGES)


def test_the_command_table_is_the_generated_one():
    assert reference_table() in PAGES["commands"]


def test_every_error_code_is_listed():
    codes = {key.removeprefix("cause.") for key in catalog("en") if key.startswith("cause.")}
    listed = {name: set(re.findall(r"`([A-Z_]+)`", page)) for name, page in PAGES.items()}
    assert listed["reliability"] <= codes <= set().union(*listed.values())


def test_every_setting_is_described():
    models = [*Section.__subclasses__(), *map(settings_model, type_names())]
    manual = "\n".join(PAGES.values())
    names = {name for model in models for name in model.model_fields}
    assert [name for name in names if not re.search(rf"[`.\[\n]{name}[`.\] ]", manual)] == []
