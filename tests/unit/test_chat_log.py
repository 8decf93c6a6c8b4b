"""Searching a chat's log, and what erasing takes from it."""

from dataclasses import replace

import pytest

from dsh_switchboard.model.chat import Address, Person
from dsh_switchboard.model.inbound import Attachment, Message, Quote, Recalled
from dsh_switchboard.model.records import Entry
from dsh_switchboard.model.talk import Jotting, Memory, Term
from dsh_switchboard.store import erasure, inbox, journal, lines, memories, schema, slang
from dsh_switchboard.store.database import open_database

GROUP, OTHER = Address("c", "group", "1"), Address("c", "group", "2")
AL, BOB = Person("77", "Al"), Person("88", "Bob")


@pytest.fixture
async def run(tmp_path):
    async with open_database(tmp_path / "db") as opened:
        yield opened.run


def said(ref, sender, text, address=GROUP, **more):
    return Message(f"{address.id}:{ref}", address, sender, text, 1.5, str(ref), **more)


def finished(db, message):
    inbox.add(db, entry := Entry(message, 0))
    inbox.finish(db, [entry])


def everything(db):
    return str([db.execute(table.select()).all() for table in schema.metadata.sorted_tables])


async def test_a_recall_takes_the_words_from_quotes_wakes_and_slang_in_that_chat_alone(run):
    reply = said(2, BOB, "what", replying_to="1", quote=Quote(AL, "a regret"))
    elsewhere = said(2, BOB, "so", OTHER, replying_to="1", quote=Quote(AL, "a joy"))
    await run(lines.add, [said(1, AL, "a regret"), reply, elsewhere])
    for number, text in enumerate(["⟦#1 Al⟧ a regret", "⟦#2 Bob, replying: a regret⟧", "⟦#11 Al⟧ a hope"]):
        await run(finished, said(f"w{number}", BOB, text, is_wake=True))
    await run(slang.note, GROUP, Term("a", "", "a regret", AL.id))
    await run(erasure.recall, Recalled(GROUP, "1:1", "1"))
    left = await run(everything)
    assert "regret" not in left and all(words in left for words in ("what", "a joy", "a hope"))


async def test_forgetting_takes_what_names_a_person_and_nothing_of_anyone_else(run):
    picture = said(2, BOB, "", attachments=(Attachment("image", path="/bobs"),))
    reply = said(3, BOB, "no", replying_to="1", quote=Quote(Person(""), "a secret"))
    await run(lines.add, [said(1, AL, "a secret"), picture, reply])
    await run(finished, replace(picture, id="wake", text="a secret", is_wake=True))
    await run(inbox.add, Entry(said(4, AL, "/forget confirm"), 0), is_command=True)
    for text in ("Al moves", "问了AL", "also 1770 soups"):
        await run(memories.add, GROUP, Memory("note", text, 0))
        await run(journal.add, GROUP, Jotting(0, "feedback", "", text))
    person = GROUP.of_person(AL.id)
    gone = await run(erasure.forget, person, await run(erasure.traces_of, person))
    left = await run(everything)
    assert not any(words in left for words in ("secret", "Al", "AL")) and left.count("also 1770") == 2
    assert not any(message.attachments for message in gone)


async def test_a_search_goes_through_the_log_in_stretches_and_finds_each_line_once(run, monkeypatch):
    monkeypatch.setattr(lines, "SEARCHED_AT_ONCE", 3)
    await run(lines.add, [said(ref, AL, "Soup", (GROUP, OTHER)[ref % 2]) for ref in range(20)])
    stretches, before = [], 0
    while before or not stretches:
        found, before = await run(lines.search, GROUP, ["soup"], 40, before)
        stretches.append([line.number for line in found])
    assert stretches == [[13, 15, 17, 19], [5, 7, 9, 11], [1, 3]]
