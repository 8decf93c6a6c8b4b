"""The operation that writes to another chat, as `switchboard send` does."""

from __future__ import annotations

from dsh_switchboard.core.files import largest_file
from dsh_switchboard.core.operations.actor import Actor
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.model.chat import Address, Person, Role
from dsh_switchboard.model.inbound import LONGEST_MESSAGE
from dsh_switchboard.model.outbound import File, Outgoing, Purpose
from dsh_switchboard.model.problem import ProblemError


class Posting(Actor):
    async def post(self, key: str, text: str, file: File | None = None) -> None:
        """To any admitted chat, by its key or as `owner`."""
        self.require(Role.OWNER, in_private=True)
        address = self.recipient(key.strip())
        if file and len(file.content) > (limit := largest_file(self.services, address)):
            raise ProblemError("FILE_TOO_LARGE", f"> {limit / 2**20:.3g} MiB")
        if len(text) > LONGEST_MESSAGE:
            raise Refusal("limit.too_long", most=f"{LONGEST_MESSAGE:,}")
        if not (file.content if file else text.strip()):
            raise Refusal("recipient.nothing")
        # A mail is sent at its last word, which a remark never is.
        purpose: Purpose = "remark" if self.services.delivery.capabilities(address).attended else "notice"
        await self.services.delivery.post(address, Outgoing(text, purpose, file=file, is_screened=False))

    def recipient(self, key: str) -> Address:
        services, directory = self.services, self.services.directory
        try:
            address = directory.owner_chat if key == "owner" else Address.parse(key)
        except ValueError:
            raise Refusal("recipient.malformed", key=key) from None
        if address is None:
            raise Refusal("recipient.no_owner")
        if address.channel not in directory.rules or services.delivery.capabilities(address).only_answers:
            names = ", ".join(link.name for link in services.channels)
            raise Refusal("recipient.no_channel", name=address.channel, names=names)
        role = (
            directory.standing(address) if address.is_group else directory.role(address, Person(address.id))
        )
        is_mail_rule = address.is_group and not services.delivery.capabilities(address).attended
        if role < Role.MEMBER or is_mail_rule:
            raise Refusal("recipient.not_admitted", key=address.key)
        return address
