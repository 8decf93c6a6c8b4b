"""The tools that log a mailbox in and out, and say whose it is."""

from __future__ import annotations

import io

import segno

from dsh_switchboard.mail import arguments
from dsh_switchboard.mail.errand import Errand
from dsh_switchboard.mail.views import Json
from dsh_switchboard.model.outbound import File, Outgoing
from dsh_switchboard.model.problem import Problem
from dsh_switchboard.model.step import Denied
from dsh_switchboard.text.inert import Markdown


async def login(errand: Errand, _asked: arguments.Login) -> Json:
    scene, delivery = errand.scene, errand.services.delivery
    if scene.address.is_group:
        raise Denied("whoever opens the link chooses the mailbox, so ask for it in a private chat")
    say, capabilities = errand.services.directory.texts(scene.address, scene.principal), delivery.capabilities
    is_in_chat = capabilities(scene.address).attended

    async def tell_outcome(problem: Problem | None) -> None:
        told = say.problem(problem) if problem else say("mail.logged_in", name=errand.account.name)
        await delivery.post(scene.address, Outgoing(told, "remark"))

    link = await errand.account.begin_login(tell_outcome if is_in_chat else None)
    if link and is_in_chat:
        invitation = say("mail.open_link", name=errand.account.name, link=Markdown(f"<{link}>"))
        picture = _qr_picture(link) if capabilities(scene.address).largest_file else None
        await delivery.post(scene.address, Outgoing(invitation, "remark", file=picture))
    return _status(errand, is_logged_in=not link)


async def logout(errand: Errand, _asked: arguments.Logout) -> Json:
    await errand.confirm({"account": errand.account.name})
    await errand.account.log_out()
    return _status(errand, is_logged_in=False)


async def auth_status(errand: Errand, _asked: arguments.AuthStatus) -> Json:
    return _status(errand, is_logged_in=await errand.mailbox.is_logged_in())


async def whoami(errand: Errand, _asked: arguments.Whoami) -> Json:
    profile = await errand.mailbox.profile()
    return {
        "account": errand.account.name,
        "address": profile.address,
        "name": profile.name,
        "aliases": list(profile.aliases),
        "most_attachments": profile.most_attachments,
        "most_attached_bytes": profile.most_attached_bytes,
        "sends_per_day": profile.sends_per_day,
    }


def _status(errand: Errand, *, is_logged_in: bool) -> Json:
    account = errand.account
    return {
        "account": account.name,
        "backend": account.settings.backend,
        "logged_in": is_logged_in,
        "login_url": None if errand.scene.address.is_group else account.login_link or None,
    }


def _qr_picture(link: str) -> File:
    segno.make_qr(link).save(picture := io.BytesIO(), kind="png", scale=8)
    return File("login.png", picture.getvalue())
