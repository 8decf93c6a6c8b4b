import pytest

from dsh_switchboard.harness.endings import ending_of
from dsh_switchboard.harness.transcript import Transcript, WindowTooShort
from dsh_switchboard.model.turn import Origin


def message(name, **source):
    source = source or {"kind": "user", "rpcId": f"switchboard:{name}"}
    return {"id": f"id-{name}", "source": source, "content": [{"type": "text", "text": name}]}


def queue(item, target="next-turn", start=0):
    return "agent/inbox/spliced", {"target": target, "start": start, "inserted": [item]}


def take(target="next-turn", **extra):
    return "agent/inbox/spliced", {"target": target, "start": 0, "removedCount": 1, "inserted": [], **extra}


def start(turn):
    return "turn/start", {"turn": turn}


END = "turn/end", {"reason": {"kind": "completed"}}


def fold(*events, settled=0):
    transcript = Transcript(settled)
    for kind, data in events:
        transcript.apply({"type": kind, "time": 1000, "data": data})
    return transcript


def test_settled_turns_are_passed_over_but_what_was_queued_during_them_is_not():
    old, new = message("old", kind="schedule"), message("new", kind="schedule")
    transcript = fold(queue(old), start(1), take(), queue(new), END, start(2), take(), END, settled=1)
    assert [[item.text for item in turn.inputs] for turn in transcript.finished] == [["new"]]
    assert [(item.text, item.origin) for item in transcript.arrivals] == [("new", Origin.SCHEDULE)]


def test_the_input_that_opened_a_turn_comes_before_added_context():
    context = queue(message("context", kind="plugin"), "next-step")
    transcript = fold(context, queue(message("a")), start(1), take("next-step"), take())
    assert [item.ticket for item in transcript.turn.inputs] == ["a", "id-context"]


def test_a_cancelled_input_belongs_to_no_turn():
    transcript = fold(queue(message("a")), start(1), take(), queue(message("b")), take(outcome="canceled"))
    assert [item.ticket for item in transcript.turn.inputs] == ["a"] and not list(transcript.queued)


def test_a_window_that_begins_after_an_input_was_queued_is_too_short():
    with pytest.raises(WindowTooShort):
        fold(queue(message("second"), start=1), start(2), take(), settled=1)


def test_once_caught_up_a_reused_turn_number_is_news():
    transcript = fold(settled=5)
    transcript.caught_up({})
    transcript.apply({"type": "turn/start", "time": 0, "data": {"turn": 5}})
    assert transcript.turn.number == 5


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("INVALID_CREDENTIAL", "INVALID_CREDENTIAL"),
        ("ACCOUNT_QUOTA", "INSUFFICIENT_QUOTA"),
        ("MALFORMED_RESPONSE", "MODEL_UNAVAILABLE"),
    ],
)
def test_the_harness_s_rarer_error_codes_get_their_cause(theirs, ours):
    assert ending_of({"kind": "error", "error": {"code": theirs, "message": "no"}})[1].code == ours


@pytest.mark.parametrize(
    ("written", "said"),
    [("<think>\nhm\n</think>\n\nParis", "Paris"), ("<think>cut off", ""), ("Write <think>so</think>",) * 2],
)
def test_reasoning_left_before_a_reply_is_not_said(written, said):
    reply = "assistant/message", {"message": {"content": [{"type": "text", "text": written}]}}
    assert fold(start(1), reply).turn.replies[0].text == said
