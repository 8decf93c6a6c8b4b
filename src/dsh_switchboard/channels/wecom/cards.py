"""Buttons. They go on cards after their text, and a card changes only in answer to a press."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass

from cachetools import FIFOCache

from dsh_switchboard.channels.wecom.ids import their_id
from dsh_switchboard.channels.wecom.wire import Json, Wire
from dsh_switchboard.model.channel import Refused
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.outbound import Button, Part
from dsh_switchboard.text.inert import one_line
from dsh_switchboard.text.markdown import render

_REMEMBERED = 1_000
_MOST_BUTTONS = 6
_TITLE, _NOTE, _LABEL = 26, 112, 10  # characters
_TIME_TO_ANSWER = 5.0


@dataclass(frozen=True, slots=True)
class _Card:
    task_id: str
    title: str
    buttons: list[Button]

    def drawn(self, note: str = "") -> Json:
        note = note or " · ".join(button.label for button in self.buttons if len(button.label) > _LABEL)
        return {
            "card_type": "button_interaction",
            "main_title": {"title": self.title},
            **({"sub_title_text": one_line(note, _NOTE)} if note else {}),
            "button_list": [
                {"text": one_line(button.label, _LABEL), "style": 1, "key": button.command}
                for button in self.buttons
            ],
            "task_id": self.task_id,
        }

    def closed(self, note: str) -> Json:
        return {
            "card_type": "text_notice",
            "main_title": {"title": self.title},
            "sub_title_text": one_line(note, _NOTE),
            "card_action": {"type": 1, "url": "https://work.weixin.qq.com"},  # refused if it leads nowhere
            "task_id": self.task_id,
        }


class Cards:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._cards: FIFOCache[str, _Card] = FIFOCache(_REMEMBERED)
        self._unanswered: FIFOCache[str, tuple[Message, float]] = FIFOCache(_REMEMBERED)
        """By message handle, the last press and its time."""

    def draw(self, handle: str, part: Part) -> list[Json]:
        """The bodies of the messages that carry the buttons of `part`."""
        return [{"msgtype": "template_card", "template_card": c.drawn()} for c in self._keep(handle, part)]

    def note_press(self, press: Message) -> None:
        self._unanswered[_handle_of(press)] = (press, time.monotonic())

    async def revise(self, handle: str, part: Part) -> None:
        """If a card has just been pressed, it shows its new labels, such as ticks, or how the ask ended."""
        self._keep(handle, part)
        press, pressed_at = self._unanswered.get(handle, (None, 0.0))
        card = self._cards.get(_task_of(press)) if press else None
        if press and card and time.monotonic() - pressed_at < _TIME_TO_ANSWER:
            outcome = render(part.text.rpartition("\n")[2]).text
            await self._answer(press, card.drawn() if part.buttons else card.closed(outcome))

    async def spend(self, press: Message) -> None:
        card = self._cards.pop(_task_of(press), None) or _Card(_task_of(press), "✓", [])
        label = next((button.label for button in card.buttons if button.command == press.text), press.text)
        await self._answer(press, card.closed(label))

    async def tell_presser(self, press: Message, toast: str) -> None:
        """On their copy alone, and with its buttons: they may be entitled to another one."""
        if not (card := self._cards.get(_task_of(press))):
            raise Refused("SEND_REFUSED", "the card is no longer known")
        await self._answer(press, card.drawn(toast), userids=[their_id(press.sender.id)])

    def _keep(self, handle: str, part: Part) -> list[_Card]:
        cards = _cards_of(handle, part)
        for card in cards:
            self._cards[card.task_id] = card
        return cards

    async def _answer(self, press: Message, card: Json, **audience: list[str]) -> None:
        self._unanswered.pop(_handle_of(press), None)
        req_id, _ = json.loads(press.press)
        body = {"response_type": "update_template_card", "template_card": card, **audience}
        await self._wire.call("aibot_respond_update_msg", body, req_id)


def _task_of(press: Message) -> str:
    return str(json.loads(press.press)[1])


def _handle_of(press: Message) -> str:
    return _task_of(press).rpartition("-")[0]


def _cards_of(handle: str, part: Part) -> list[_Card]:
    buttons = [button for row in part.buttons for button in row]
    if not buttons:
        return []
    title = one_line(render(part.text.partition("\n")[0]).text, _TITLE) or "…"
    starts = range(0, len(buttons), _MOST_BUTTONS)
    return [_Card(f"{handle}-{at}", title, buttons[at : at + _MOST_BUTTONS]) for at in starts]
