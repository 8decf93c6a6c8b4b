"""Each store module's queries, on SQLite and on PostgreSQL. Erasure is in test_chat_log.py."""

import math
import time
from dataclasses import asdict, replace

from dsh_switchboard.model.agenda import Agenda, Item
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import Attachment, Message
from dsh_switchboard.model.outbound import Part
from dsh_switchboard.model.records import Bubble, Entry, Parcel, SessionRecord, TaskRecord
from dsh_switchboard.model.talk import Jotting, Line, Memory, Term
from dsh_switchboard.store import (
    agendas,
    audit,
    budgets,
    chats,
    console,
    inbox,
    journal,
    ledger,
    lines,
    memories,
    names,
    outbox,
    presences,
    relocation,
    retention,
    sessions,
    slang,
    stickers,
    tasks,
)

GROUP, MOVED, ANN = Address("c", "group", "-1"), Address("c", "group", "-100"), Person("7", "Анна")
TOPIC, PRIVATE = replace(GROUP, topic="5"), GROUP.of_person(ANN.id)
NOW = time.time()


def said(ref, text="Soup 汤", **more):
    return Message(ref, GROUP, ANN, text, NOW, ref, **more)


def spending(db):
    figures = ledger.Figures(1, 1, 0, 3_000_000_000, 2, 3, 0.5, 0.25)
    for key, person in (("a", PRIVATE.key), ("a", PRIVATE.key), ("b", PRIVATE.key), ("c", "")):
        row = {"key": key, "at": NOW, "chat": GROUP.key, "person": person, "turn": "t", "session_id": "s"}
        ledger.add(db, row | {"step": 0, "model": "m", "peak": True} | asdict(figures), "2027-01-02")
    two, three = figures + figures, figures + figures + figures
    for span in (ledger.Span(0), ledger.Span(0, "2027-01-01")):
        assert ledger.sums(db, span) == {"": three} and ledger.sums(db, span, chat="none") == {}
        assert ledger.sums(db, span, "person", model="m") == {PRIVATE.key: two, "": figures}
    assert ledger.sums(db, span, "day") == {"2027-01-02": three} and ledger.total(db, 0.5) == three
    scopes = (("overall", ""), ("chat", GROUP.key), ("person", PRIVATE.key), ("background", GROUP.key))
    assert [ledger.spent(db, "CNY", "2027", *scope) for scope in scopes] == [1.5, 1.5, 1, 0.5]
    assert [each[1:] for each in ledger.quarters(db, 0.5, "USD")] == [(True, 0.75)]
    (turn,) = ledger.turns(db, span, GROUP.key, PRIVATE.key, 5)
    assert turn.figures == two and type(turn.figures.uncached) is int
    assert len(ledger.steps(db, span, GROUP.key, PRIVATE.key, "t")) == 2
    assert len(list(ledger.requests(db, span))) == 3

    budgets.save(db, account := budgets.Account("chat", GROUP.key, "day"), math.inf, "CNY")
    assert budgets.stored(db, "CNY") == budgets.stored(db, "CNY", (GROUP.key, "")) == {account: math.inf}
    assert [budgets.claim_notice(db, "k") for _ in range(2)] == [True, False]


def queues(db):
    picture = Attachment("image", path="/old/a.png", copy="k")
    inbox.add(db, entry := Entry(said("1"), NOW))
    inbox.keep_copy(db, "k", b"\0\xff")
    entry.message = said("1", attachments=(picture,))
    inbox.revise(db, entry, entry.message)
    assert inbox.copy_of(db, "k") == b"\0\xff"
    inbox.finish(db, [entry], "yes")
    assert inbox.copy_of(db, "k") is None and inbox.finished_turn(db, GROUP)[0].message == entry.message
    inbox.reopen(db, [entry])
    assert inbox.recent(db, GROUP, 5)[0][1] is None
    inbox.dismiss(db, entry)
    assert inbox.pending(db, commands=False) == []

    parcel, page = Parcel(GROUP, Part("a", file_name="f"), NOW), Parcel(GROUP, Part("b"), NOW)
    outbox.add(db, [parcel])
    outbox.add_file(db, parcel.part, b"\0")
    outbox.set_tried_at(db, parcel, NOW)
    outbox.finish(db, parcel, Bubble(GROUP, "gone"), "refused")
    assert outbox.count(db) == (0, 1) and outbox.troubled(db, 0, 5)[0][1] == "refused"
    assert outbox.revive(db, parcel.id).tried_at == NOW and outbox.file_of(db, parcel.part) == b"\0"
    outbox.swap(db, parcel, [page])
    (waiting,), (bubble,) = outbox.recover(db)
    assert waiting.id == page.id and bubble.epitaph == "gone"
    outbox.finish(db, page)
    assert not outbox.has(db, page.id)

    task = TaskRecord("t", TOPIC, "digest", "/old/w", 5)
    assert tasks.add(db, task) == tasks.add(db, replace(task, digest="other")) == task
    tasks.update(db, "t", {"status": "completed"})
    assert tasks.get(db, "t").status == "completed"
    chats.note_task_message(db, TOPIC, "9")
    assert chats.task_of_message(db, GROUP, "9") == TOPIC
    for text in ("first", "edited"):
        console.save(db, PRIVATE, shown := console.Shown("k", Part(text)))
    assert [each.part.text for each in (console.get(db, shown.key), *console.all_in(db, PRIVATE))] == [
        text
    ] * 2


def conversations(db):
    sessions.make_current(
        db, old := SessionRecord("old", TOPIC, True, "/old/w", ANN, "p", "t", 0, "", NOW, NOW)
    )
    sessions.make_current(db, new := replace(old, id="new", instructions="be brief"))
    sessions.instruct(db, new)
    sessions.set_settled(db, "new", 3, NOW + 100)
    assert sessions.current(db, TOPIC).settled_turn == sessions.get(db, "new").settled_turn == 3
    assert [each.id for each in sessions.unsettled_since(db, {"old": NOW + 99, "new": NOW + 99})] == ["old"]
    for found in (sessions.all_of(db, TOPIC), sessions.in_chats(db, [GROUP])):
        assert len(found) == len(sessions.restricted_before(db, NOW + 1e6)) == 2
    sessions.remember_causes(db, "new", ["job"], Person("8"))
    sessions.hand_over_causes(db, "new", ANN)
    assert sessions.people_behind(db, "new", ["job"]) == [ANN]
    sessions.remove(db, ["old"])

    agendas.save(db, TOPIC, agenda := Agenda(Item("soup")))
    names.save(db, PRIVATE.key, ANN.name)
    audit.add(db, deed := audit.Deed(NOW, PRIVATE.key, "grant", "x", ""))
    assert (agendas.load_all(db), audit.latest(db, 5)) == ({TOPIC: agenda}, [deed])
    assert names.load_all(db) == {PRIVATE.key: ANN.name}
    chats.knock(db, PRIVATE, ANN.name)
    assert chats.recent_knocks(db, "c", 5) == [(PRIVATE, chats.name_at_knock(db, PRIVATE))]
    chats.grant(db, GROUP, Role.MEMBER)
    chats.prefer(db, TOPIC, {"workspace": "/old/w"})
    chats.save_state(db, "c", {"offset": 2**40})
    assert chats.state_of(db, "c") == {"offset": 2**40}


def talk(db):
    lines.add(
        db, [said("1"), said("2", "100% Борщ", attachments=(Attachment("image", path="/old/a"),))], [GROUP]
    )
    lines.add_own(db, GROUP, "mine", "3")
    lines.revise(db, Line(1, said("1", "SOUP")))
    assert [each.text for each in lines.unheard(db, GROUP, 0)] == ["SOUP", "100% Борщ"]
    assert lines.awaiting(db) == lines.conversations(db) == [GROUP]
    with db.begin_nested() as aside:
        lines.add_own(db, topic := replace(GROUP, topic="5"), "aside", "")
        assert lines.conversations(db) == [GROUP, topic]
        aside.rollback()
    assert (
        lines.unread(db, GROUP, 5, 0, [2]) == lines.numbered(db, GROUP, [1]) == lines.latest(db, GROUP, 5, 2)
    )
    assert lines.search(db, GROUP, ["%", "Борщ"], 5, 0)[0] == lines.said_since(db, GROUP, 1, 5)
    assert lines.numbers_of(db, GROUP, ["3"]) == {"3": 3} and lines.speakers(db, GROUP) == [(ANN, 2)]
    lines.mark_read(db, GROUP, [1])
    assert lines.count_unread(db, GROUP) == 1

    for term in ("Кринж", "Кринж", "YYDS", "yyds"):
        assert slang.note(db, GROUP, Term(term))
    assert slang.change(db, GROUP, "Кринж", {"status": "confirmed"})
    assert [(each.term, each.count) for each in slang.of(db, GROUP)] == [("YYDS", 2), ("Кринж", 2)]
    assert slang.candidates_by_chat(db) == {GROUP.key: 1}
    slang.remove(db, GROUP, "Кринж")
    assert slang.of(db, GROUP, "confirmed") == []

    memories.add(db, GROUP, Memory("note", "soup", NOW))
    (memory,) = memories.of(db, *memories.chats(db), NOW)
    sticker = stickers.add(db, GROUP, b"\0", "a seal")
    stickers.count_use(db, sticker)
    assert (
        stickers.annotate(db, sticker, "a whale", GROUP) and stickers.content_of(db, sticker, GROUP) == b"\0"
    )
    assert stickers.usable_in(db, GROUP) == stickers.owned_by(db, *stickers.chats(db))
    assert stickers.content_of(db, 2**40) is None and not memories.remove(db, GROUP, 2**40)  # a model's guess
    assert not stickers.annotate(db, 2**40, "") and memories.remove(db, GROUP, memory.id)
    stickers.remove(db, sticker)
    journal.add(db, GROUP, jotting := Jotting(NOW, "wake", "title"))
    assert journal.latest(db, GROUP, 5, "wake") == [(GROUP, jotting)]
    for state in ({"a": 1}, {"a": 2}):
        presences.save(db, GROUP, state)
    assert presences.load_all(db) == {GROUP: state}
    presences.remove(db, GROUP)


def upkeep(db):
    """Of what the others left."""
    assert relocation.relocate_paths(db, lambda path: path.replace("/old", "/new")) == ["/new/w"]
    assert lines.numbered(db, GROUP, [2])[0].message.attachments[0].path == "/new/a"
    chats.move(db, GROUP, MOVED)
    assert (chats.all_moves(db), chats.all_grants(db)) == ({MOVED: GROUP}, {MOVED: Role.MEMBER})
    assert chats.all_preferences(db) == {replace(MOVED, topic="5"): {"workspace": "/new/w"}}
    chats.forget_channel(db, "c")
    assert not chats.all_grants(db) and not retention.sweep(db, NOW + 2 * retention.RECORDS_KEPT, 30)
    assert not (lines.conversations(db) or ledger.total(db, 0).requests or inbox.recent(db, None, 5))


async def test_every_query_gives_the_same_on_both(database):
    """One database for all, since making one costs more than they do."""
    for queries in (spending, queues, conversations, talk, upkeep):
        await database.run(queries)
