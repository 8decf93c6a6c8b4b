"""What passes between the terminal channel and its clients, over one WebSocket."""

from __future__ import annotations

from dataclasses import dataclass

from pydantic import TypeAdapter

from dsh_switchboard.model.outbound import Part

PATH = "/terminal"


@dataclass(frozen=True, slots=True)
class Contact:
    """Kept in the home while a gateway runs."""

    url: str
    token: str

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}


@dataclass(frozen=True, slots=True)
class Typed:
    ref: str
    text: str
    patient: bool = False
    as_button: bool = False


@dataclass(frozen=True, slots=True)
class Seen:
    """Until a client says so, a message stays in the outbox."""

    seen: str


@dataclass(frozen=True, slots=True)
class Shown:
    ref: str
    part: Part
    is_edit: bool = False


CONTACT = TypeAdapter(Contact)
FROM_CLIENT: TypeAdapter[Typed | Seen] = TypeAdapter(Typed | Seen)
SHOWN = TypeAdapter(Shown)
