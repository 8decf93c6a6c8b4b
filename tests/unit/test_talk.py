"""Bursts, the outbound screen, search, personas and quiet hours."""

from datetime import time
from time import process_time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from dsh_switchboard.config.manners import Manners, is_within
from dsh_switchboard.config.personas import SAMPLES, parse_persona
from dsh_switchboard.core.operations.authoring import persona_warnings
from dsh_switchboard.social.bursts import LONGEST_BURST, split_burst
from dsh_switchboard.text.inert import foreign
from dsh_switchboard.text.relevance import folded, ranked
from dsh_switchboard.text.screen import Screen

SCREEN = Screen(["/home/ann", "C:\\Users\\Ann", "/root", "/"], ["赌博", "ass"])
KEY = "sk-" + "a1" * 16


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我用 Python 3.12 写的 demo 大概 200 行", ["我用 Python 3.12 写的 demo 大概 200 行"]),
        ("哈哈\r\n\r\n真的假的\nno way", ["哈哈", "真的假的", "no way"]),
        ("try this\n```py\na = 1\n\nb = 2\n```\nok?", ["try this", "```py\na = 1\n\nb = 2\n```", "ok?"]),
        ("you need:\n- flour\n- eggs\nthat's it", ["you need:\n- flour\n- eggs", "that's it"]),
        ("1\n2\n3\n4\n5\n6\n7", ["1", "2", "3", "4", "5\n6\n7"]),
        ("⟦#12 10:01, you⟧ hello", ["hello"]),
        ("[SILENT]", []),
        ("They are talking to each other.\n【silent】", []),
        (" \n", []),
    ],
)
def test_a_burst_is_cut_at_line_breaks_only(text, expected):
    assert split_burst(text, 9) == expected


@given(st.text("ab 中\n`-|1.", max_size=80), st.integers(0, 7))
def test_a_burst_loses_nothing_and_keeps_to_its_room(text, room):
    pieces = split_burst(text, room)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert len(pieces) <= max(1, min(room, LONGEST_BURST)) and all(pieces)


@pytest.mark.parametrize(
    "hidden",
    [
        KEY,
        "ghp_" + "A1b2" * 9,
        "AKIA" + "ABCD1234" * 2,
        "123456789:AA" + "x1" * 17,
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
        "/home/ann/.ssh/id_ed25519",
        "/root",
        "c:/users/ann/Desktop",
        "C:\\\\Users\\\\Ann\\\\x.txt",
        "赌\u200b博",
        "ＡＳＳ",
    ],
)
def test_keys_paths_and_blocked_words_are_masked(hidden):
    assert SCREEN.mask(f"这是{hidden}，ok") == f"这是{'•' * len(hidden)}，ok"


def test_a_value_is_masked_after_a_word_that_names_it_a_secret():
    assert SCREEN.mask("密码是Xy7kQ9mPz2LwRt5v and api_key = 'f00dfeed12345678'") == (
        f"密码是{'•' * 16} and api_key = '{'•' * 16}'"
    )


@pytest.mark.parametrize(
    "harmless",
    [
        "token usage: 1,200 tokens",
        "edit /etc/hosts or /usr/local/bin, or /home/anna/notes",
        "https://example.com/root/page and https://example.com/home/ann",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, id 123e4567-e89b-12d3-a456-426614174000",
        "use sk-your-key-goes-here-and-so-on, key: characterization",
        "a task-based class, scikit-learn-1-tutorial-for-beginners",
    ],
)
def test_ordinary_talk_passes(harmless):
    assert SCREEN.mask(harmless) == harmless


def test_no_part_of_a_key_or_a_word_shows_while_it_is_being_written():
    text = f"here {KEY} and 赌博 too"
    drafts = [SCREEN.mask_unfinished(text[:end]) for end in range(len(text) + 1)]
    assert not any("sk-" in draft or "赌" in draft for draft in drafts) and "here" in drafts[-1]


def test_search_finds_chinese_and_english():
    texts = list(
        map(folded, ["小王下周去北京出差", "Ann is learning Rust", "trust nobody", "小李养了一只猫"])
    )
    assert [ranked(query, texts, 9) for query in ("谁要去北京", "RUST", "learn", "猫", "?")] == [
        [0],
        [1],
        [1],
        [3],
        [],
    ]


def test_a_persona_gives_each_mode_its_own_sections():
    persona = parse_persona("# Me\nall\n## Quiet [social]\n[SILENT]\n### More\ndeep\n## Rest\nend")
    assert persona.prompt_in("social") == "# Me\nall\n## Quiet\n[SILENT]\n### More\ndeep\n## Rest\nend"
    assert persona.prompt_in("chat") == "# Me\nall\n## Rest\nend"


def test_front_matter_reads_as_people_type_it():
    head = parse_persona("---\nnicknames: 小鲸，Big Blue、7\nskills:\nauthor: me\n---\nhi").head
    assert (head.nicknames, head.skills) == (("小鲸", "Big Blue", "7"), ())
    with pytest.raises(ValueError, match="knowledge: write a full path"):
        parse_persona("---\nknowledge: docs\n---\nhi")


@pytest.mark.parametrize(
    ("source", "warnings"),
    [
        ("x" * 8_000, []),
        ("x" * 8_001, ["persona.too_long"]),
        ("不想说话就回[SILENT]", ["persona.other_mode"]),
        ("用qq_send_message发言", ["persona.other_mode"]),
        ("# A [social]\nsay [SILENT]\n# B [autonomous]\nuse send_messages", []),
        ("---\nknowledge: /no/such/folder\n---\nhi", ["persona.no_such_path"]),
        *((path.read_text(encoding="utf-8"), []) for path in SAMPLES.iterdir()),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_persona_is_warned_about(source, warnings):
    assert [each.key for each in persona_warnings(source)] == warnings


@pytest.mark.parametrize("typed", ["23:00-08:00", "23-8", "２３：００～８：００", "23:00 – 8:00"])
def test_quiet_hours_run_past_midnight(typed):
    hours = Manners(quiet_hours=typed).quiet_hours
    assert [is_within(hours, time(*t)) for t in ((22, 59), (23, 0), (7, 59), (8, 0))] == [
        False,
        True,
        True,
        False,
    ]


def test_quiet_hours_that_are_not_times_are_refused():
    with pytest.raises(ValidationError, match="two times of day"):
        Manners(quiet_hours="25-8")


@pytest.mark.parametrize("read", [foreign, folded, SCREEN.mask, lambda text: split_burst(text, 5)])
@pytest.mark.parametrize("piece", [" ", "\u0301\u0316", "`", "key=", " \n", "/a"], ids=ascii)
def test_no_run_of_characters_makes_reading_slow(read, piece):
    began = process_time()
    read("<" + piece * 30_000)
    assert process_time() - began < 0.3
