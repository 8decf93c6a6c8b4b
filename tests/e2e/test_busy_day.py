"""One day of the same talk in three groups, one in each restricted mode."""

import json
import random
import re
from collections import defaultdict
from itertools import pairwise

from dsh_switchboard.testing.steps import call
from tests.support.company import company, group_in
from tests.support.gateway import FIRST_OWNER
from tests.unit.test_social_machines import most_within

TALK = (
    "哈哈哈",
    "lunch anyone?",
    "今天好累",
    "that build is yyds",
    "有没有人知道这个怎么弄",
    "the whale is quiet today",
)
LIMITS = {"sends_per_minute": 6, "sends_per_hour": 30, "wakes_per_hour": 8, "quiet_hours": "02:00-07:00"}


def talkative(request):
    """It answers each ping that it is shown, and otherwise says all that it can."""
    if "note_terms" in request.tools:
        return call("note_terms", terms=[{"term": t, "meaning": "the best"} for t in ("yyds", "never said")])
    pongs = " ".join(re.findall(r"ping-\d+", request.prompt)).replace("ping", "pong")
    if "send_messages" not in request.tools:
        return {"text": pongs or "well\nactually\nhmm"}
    messages = [pongs] if pongs else ["well", "actually", "hmm"][request.step :]
    return call("send_messages", messages=messages, end_turn=True) if messages else call("rest")


async def test_every_mention_is_answered_limits_hold_and_the_prefix_stays(tmp_path):
    manners = {"chance": 0.2, "persona": "whale", **LIMITS}
    async with company(tmp_path, talkative, social=manners, channels={"tg": {"pacing": True}}) as gateway:
        await gateway.start()
        groups = {
            mode: (await group_in(gateway, mode, *"ABCDEF"))[1:] for mode in ("chat", "social", "autonomous")
        }
        clock, dice, pings, sent = gateway.clock, random.Random(6), {}, defaultdict(list)
        gateway.telegram.on_sent = lambda message: sent[message.chat_id].append((clock.now, message.text))
        began = clock.now
        while clock.now < began + 86_400:
            for _ in range(dice.randint(8, 20)):  # a spell of talk
                for _ in range(dice.randint(1, 6)):
                    who, is_ping, words = dice.randrange(6), dice.random() < 0.06, dice.choice(TALK)
                    words = f"ping-{len(pings)} " if is_ping else words
                    pings |= {words.replace("ping", "pong").strip(): clock.now} if is_ping else {}
                    for members in groups.values():
                        members[who].say(words, mention=is_ping)
                await clock.passes(dice.choice([5, 15, 40]))
            for _ in range(3):
                await clock.passes(dice.uniform(600, 4_200))

    assert len(pings) > 25
    for mode, (member, *_) in groups.items():
        key, said = f"tg:group:{member.id}", sent[member.id]
        assert sorted(re.findall(r"pong-\d+", " ".join(text for _, text in said))) == sorted(pings), mode
        turns = gateway.query(f"SELECT count(DISTINCT turn) FROM ledger WHERE chat = '{key}'")[0][0]
        if mode == "chat":
            assert turns == len(said) == len(pings)
            continue
        times = [at for at, _ in said]
        assert most_within(times, 60) <= 6 and 20 <= most_within(times, 3600) <= 30, mode
        unasked = [at for at, text in said if text == "well"]
        assert len(unasked) > 20 and most_within(unasked, 3600) <= 8 + len(pings)
        assert gateway.query(f"SELECT term, status FROM slang WHERE address = '{key}'") == [
            ("yyds", "candidate")
        ]
    assert gateway.telegram.chat(FIRST_OWNER).texts == []

    by_session = defaultdict(list)
    for request in gateway.model.requests:
        by_session[request.session_id].append(request.body)
    assert sum(len(bodies) > 25 for bodies in by_session.values()) == 3
    for bodies in by_session.values():
        for earlier, later in pairwise(bodies):
            prefix = json.dumps([earlier["system"], earlier["tools"], *earlier["messages"]])[:-1]
            assert json.dumps([later["system"], later["tools"], *later["messages"]]).startswith(prefix)
