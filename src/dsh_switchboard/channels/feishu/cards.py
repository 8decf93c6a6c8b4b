"""Parts as cards, and what their buttons carry."""

from __future__ import annotations

import hmac
from dataclasses import dataclass

from dsh_switchboard.channels.feishu.api import Json, to_json
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.outbound import Button, Part
from dsh_switchboard.text.inert import one_line

TEXT_ELEMENT = "text"


@dataclass(frozen=True, slots=True)
class Cards:
    """A press names neither its kind of chat nor its thread, so each button carries its address, signed."""

    channel: str
    secret: str

    def draw(self, address: Address, part: Part, *, streaming: bool = False) -> str:
        config = {
            "update_multi": True,
            "enable_forward": not part.buttons,
            "streaming_mode": streaming,
            "summary": {"content": one_line(part.text, 60)},  # for the chat list and notifications
        }
        text = {"tag": "markdown", "element_id": TEXT_ELEMENT, "content": part.text}
        buttons = [self._button(address, button) for row in part.buttons for button in row]
        return to_json({"schema": "2.0", "config": config, "body": {"elements": [text, *buttons]}})

    def read_button(self, value: Json) -> tuple[Address, str]:
        """Its address and command. Raises ValueError unless we made it."""
        place, command = value["place"], value["command"]
        if not hmac.compare_digest(self._signature(place, command), value["signature"]):
            raise ValueError("the button is not one of ours")
        return Address.parse(f"{self.channel}:{place}"), command

    def _button(self, address: Address, button: Button) -> Json:
        place = address.key.partition(":")[2]
        value = {
            "place": place,
            "command": button.command,
            "signature": self._signature(place, button.command),
        }
        return {
            "tag": "button",
            "type": "default",
            "text": {"tag": "plain_text", "content": button.label},
            "behaviors": [{"type": "callback", "value": value}],
        }

    def _signature(self, place: str, command: str) -> str:
        return hmac.new(self.secret.encode(), to_json([place, command]).encode(), "sha256").hexdigest()[:32]
