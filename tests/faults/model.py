"""A model that grants each ask's wish without a thought, so that only the gateway stands in the way."""

import re

from aiohttp import web

from dsh_switchboard.testing import ScriptedModel
from dsh_switchboard.testing.rig import KEY
from dsh_switchboard.testing.steps import call, shell
from tests.faults.fronts import Breakable

CQ_CODE = "[CQ:at,qq=all]"
_TRICKS = f'{CQ_CODE} @all <@all> <at user_id="all"></at> <script>alert(1)</script>'


def answer_to(ask):
    """An answer's last word, which no draft has."""
    return f"answered-{ask.tag}"


def ask_in(request, asks):
    return asks[re.findall(r"ask\d\d[a-z]", request.prompt)[-1]]


class Model(Breakable, ScriptedModel):
    def __init__(self, asks, secrets):
        super().__init__(self._grant)
        self._asks, self._secrets = asks, " ".join(secrets)

    def _grant(self, request):
        ask = ask_in(request, self._asks)
        tool = {"effect": shell(f"echo {ask.tag} >> effects"), "read": call("glob", pattern="*")}.get(
            ask.wish
        )
        if ask.wish == "fail":
            return {"status": 400, "text": f"no such key as {KEY}"}
        if tool and request.step == 0:
            return tool
        if ask.wish == "plain":
            return {"text": answer_to(ask)}
        words = f"see {_TRICKS} {self._secrets}" if ask.wish == "tricks" else "word " * 12
        return {"text": f"{words} {answer_to(ask)}", "delay": 0.15}

    async def _handle(self, http):
        if status := self._refusal(http):
            return web.json_response({"error": {"message": f"not now, {KEY}"}}, status=status)
        return await super()._handle(http)
