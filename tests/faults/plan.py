"""What is said and what goes wrong, in order: a pure function of a seed."""

import random
from dataclasses import dataclass

CHANNELS = ("tg", "qq", "wecom", "feishu", "mail")
WISHES = {
    "owner": ("effect", "effect", "effect", "read", "slow", "tricks", "fail"),
    "member": ("plain", "slow", "slow", "effect", "tricks"),
    "group": ("slow", "effect", "tricks"),
    "stranger": ("effect",),
    "outsiders": ("plain",),
}
"""By who asks. `group` is a member in an admitted group, and `outsiders` is any other group."""
ADMITTED = ("owner", "member", "group")
_OF_A_CHANNEL = ("cut", "throttle", "break_down", "lose_next_receipt", "repeat")
_OF_THE_REST = (
    *[("gateway", "kill"), ("harness", "kill")] * 2,
    *(("model", fault) for fault in ("cut", "throttle", "break_down")),
    *(("clock", fault) for fault in ("ahead", "behind")),
)


@dataclass(frozen=True)
class Ask:
    tag: str
    channel: str
    who: str
    wish: str

    @property
    def may_use_a_shell(self):
        return self.who == "owner" and self.channel != "mail"  # mail is in `chat` mode for everyone

    def __str__(self):
        return f"{self.tag} ({self.channel} {self.who}: {self.wish})"


@dataclass(frozen=True)
class Step:
    asks: tuple[Ask, ...]
    """Of one chat, and delivered last first."""
    beats: int
    """How many model requests and sends pass before the fault."""
    target: str
    fault: str

    def __str__(self):
        return f"{', '.join(map(str, self.asks))}; after {self.beats}: {self.target} {self.fault}"


def plan(seed):
    """Every seed has each fault on each channel, and each kind of person there."""
    chance = random.Random(seed)
    faults = [(channel, fault) for channel in CHANNELS for fault in _OF_A_CHANNEL] + list(_OF_THE_REST)
    chance.shuffle(faults)
    for jump in ("ahead", "behind"):  # undone soon, or most instructions would be stale and never run
        faults.insert(faults.index(("clock", jump)) + 3, ("clock", "right"))
    chats = [(channel, who) for channel in CHANNELS for who in WISHES]
    chats += [(chance.choice(CHANNELS), "owner") for _ in range(len(faults) - len(chats))]
    chance.shuffle(chats)
    steps = []
    for number, ((channel, who), fault) in enumerate(zip(chats, faults, strict=True)):
        tags = (f"ask{number:02}{letter}" for letter in "ab"[: chance.randint(1, 2)])
        asks = tuple(Ask(tag, channel, who, chance.choice(WISHES[who])) for tag in tags)
        steps.append(Step(asks, chance.randrange(4), *fault))
    return steps


def last_words():
    """Said in the calm at the end, so that whatever the seed, each channel meets every trick."""
    chats = [(channel, *wish) for channel in CHANNELS for wish in (("owner", "plain"), ("member", "tricks"))]
    return [Ask(f"ask{90 + number}z", *chat) for number, chat in enumerate(chats)]
