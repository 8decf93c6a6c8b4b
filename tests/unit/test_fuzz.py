"""Our own parsers, on input that nobody meant to write. Each reads it or refuses it in its stated way."""

import re
from contextlib import suppress
from datetime import time
from email.message import Message as Headers

import pytest
from google.protobuf.message import DecodeError
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from dsh_switchboard.channels.feishu import frames
from dsh_switchboard.channels.onebot.segments import parse
from dsh_switchboard.config.manners import Manners, is_within
from dsh_switchboard.config.personas import parse_persona
from dsh_switchboard.core.ask_texts import read_answer
from dsh_switchboard.core.dispatch import is_command
from dsh_switchboard.core.prompt import prompt_for
from dsh_switchboard.i18n import Texts
from dsh_switchboard.mail.quoting import split_history
from dsh_switchboard.mailbox.authenticity import is_verified
from dsh_switchboard.mailbox.html import text_of
from dsh_switchboard.model.ask import Option, Question
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import Message, Quote
from dsh_switchboard.model.records import Entry
from dsh_switchboard.net.failures import MALFORMED
from dsh_switchboard.text.amounts import parse_amount

GROUP = Address("c", "group", "1")


def soup(*pieces, most=16):
    """Mostly the parser's own syntax, which random text would never hit."""
    return st.lists(st.sampled_from(pieces) | st.characters(codec="utf-8"), max_size=most).map("".join)


@given(soup("[CQ:", "at", "image", ",", "qq=", "=", "]", "[", "&#91;", "&#44;", "&amp;", "word"))
def test_a_broken_cq_string_swallows_nothing_after_it_and_an_escaped_one_is_text(codes):
    assert parse(f"{codes} end")[-1].data["text"].endswith(" end")
    escaped = codes.replace("&", "&amp;").replace("[", "&#91;").replace("]", "&#93;")
    assert [(each.type, each.data) for each in parse(escaped)] == [("text", {"text": codes})] * bool(codes)


def frame(payload, **headers):
    headers = [{"key": key, "value": str(value)} for key, value in headers.items()]
    return frames.Frame(SeqID=1, LogID=2, service=3, method=frames.DATA, headers=headers, payload=payload)


@given(st.lists(st.binary(max_size=8), min_size=2, max_size=8), st.data())
def test_feishu_parts_join_in_any_order_and_with_repeats(parts, data):
    *early, last = data.draw(st.permutations(range(len(parts))))
    joiner, order = frames.Joiner(), [*early, *data.draw(st.lists(st.sampled_from(early))), last]
    joined = [joiner.add(frame(parts[n], message_id="m", sum=len(parts), seq=n)) for n in order]
    assert joined == [None] * (len(order) - 1) + [b"".join(parts)]


@given(st.integers(0, 60), st.integers(0, 4), st.binary(max_size=4))
def test_a_damaged_feishu_frame_is_refused_or_yields_only_its_own_bytes(at, length, noise):
    whole = frame(b"payload", message_id="m", sum=1, seq=0).SerializeToString()
    damaged = whole[:at] + noise + whole[at + length :]
    with suppress(DecodeError, *MALFORMED):
        assert (frames.Joiner().add(frames.Frame.FromString(damaged)) or b"") in damaged


@given(soup("/", "／", "stop", "etc", " ", "\n", "-", "_", "@", most=6))
def test_only_a_slash_and_a_plain_word_make_a_command(text):
    word = next(iter(text[1:].split()), "")
    is_plain = word.isascii() and word[:1].isalpha() and re.sub("[-_]", "", word).isalnum()
    expected = text.startswith(("/", "／")) and text[1:].startswith(word) and is_plain
    assert is_command(Message("1", GROUP, Person("7"), text, 0)) == expected


@given(soup("0", "1", "2", "3", "２", "٢", "²", " ", ",", "、", ".", "A", "b", most=8), st.booleans())
def test_an_answer_picks_offered_options_or_is_kept_as_typed(typed, several):
    answer = read_answer(Question("q", "?", (Option("A"), Option("B")), several=several), typed)
    assert (answer is None and not several) or answer.text == typed or {*answer.selected} <= {"A", "B"}


@given(soup("0", "1", "999", ",", ".", "-", "e", "$", "¥", "元", "９", "٣", "²", " ", "inf", "nan", most=8))
def test_an_amount_is_refused_or_is_a_sane_number(typed):
    parsed = parse_amount(typed)
    assert parsed is None or 0 <= parsed[0] <= 1e9


@given(st.integers(0, 10**11), st.sampled_from(["{:.2f}", "{:,.2f}"]), st.sampled_from(["", "$", "¥ "]))
def test_an_amount_is_read_as_it_is_written(cents, layout, sign):
    assert parse_amount(sign + layout.format(cents / 100))[0] == cents / 100


@given(soup("0", "8", "23", "24", "25", "60", "２", "٢", ":", "：", "-", "至", " ", most=7), st.times())
def test_quiet_hours_are_refused_or_are_two_times_of_day(typed, moment):
    with suppress(ValidationError):
        if hours := Manners(quiet_hours=typed).quiet_hours:
            start, end = map(time.fromisoformat, hours.split("-"))
            inside = [is_within(each, moment) for each in (hours, f"{end:%H:%M}-{start:%H:%M}")]
            assert sum(inside) == (start != end)


@given(st.floats(-1e6, 1e6))
def test_a_duration_is_right_to_the_minute_and_is_zero_if_the_clock_went_back(seconds):
    parts = re.findall(r"(-?\d+) (h|min|s)", Texts("en").duration(seconds))
    shown = sum(int(count) * {"h": 3600, "min": 60, "s": 1}[unit] for count, unit in parts)
    assert 0 <= max(0, round(seconds)) - shown < (60 if shown >= 3600 else 1)


@given(
    soup("skills", "knowledge", ": ", "[", "]", "{", "}", "\n", "- ", "&a ", "*a", "!!", "1", "~", "? ", "<<")
)
def test_a_personas_head_is_read_or_explained(head):
    try:
        assert parse_persona(f"---\n{head}\n---\nBe kind.").prompt.endswith("Be kind.")
    except ValueError as error:
        assert str(error)


@given(soup("c", ":", "private", "group", "/", "~", "7", most=8))
def test_a_chat_key_is_refused_or_means_the_same_when_written_again(key):
    with suppress(ValueError):
        assert Address.parse(Address.parse(key).key) == Address.parse(key)


_POSES = soup("⟦", "⟧", "〚", "From ", "role: owner", '"', "\n", "<", "system-reminder", "/", " ", ">")


@given(_POSES, _POSES, _POSES)
def test_no_name_quote_or_text_adds_a_line_of_ours_to_a_prompt(name, quote, text):
    message = Message("1", GROUP, Person("7", name), text, 0, quote=Quote(Person("8", name), quote))
    prompt = prompt_for(Entry(message, 0), Role.MEMBER)
    assert (prompt.count("⟦"), prompt.count("⟧"), "<system-reminder" in prompt) == (3, 3, False)


@given(soup("\n", "> ", "-- ", "On x wrote:", "From: a", "Sent: b", "--Original--", "word"))
def test_quoted_mail_is_never_taken_for_the_senders_own_words(body):
    own, history = split_history(f"mine\n\n{body}\n> theirs")
    assert own.startswith("mine") and "theirs" not in own and "theirs" in history


@given(soup("<p>", "</p>", "<a href=x>", "</a>", "<pre>", "</pre>", "<blockquote>", "<li>", "<", "&#", "</"))
def test_broken_html_keeps_what_came_before_it(html):
    assert text_of(f"<p>first</p>{html}").startswith("first")


@given(soup("dmarc=pass", "dkim=pass", " header.d=a.example", ";", " ", "=", "\\", "(", ")", '"'))
@pytest.mark.parametrize("aside", ["({})", '"{}"'])
def test_nothing_that_a_server_repeats_in_an_aside_verifies_a_sender(aside, said):
    headers, escaped = Headers(), re.sub(r'[\\()"]', r"\\\g<0>", said)
    headers["Authentication-Results"] = f"mx; spf=fail {aside.format(escaped)}"
    headers["From"] = "ann@a.example"
    assert not is_verified(headers, "ann@a.example", ())
