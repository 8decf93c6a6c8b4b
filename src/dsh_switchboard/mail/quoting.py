"""Tell what a sender wrote from what their mail program put below it."""

from __future__ import annotations

import re

_HISTORY = re.compile(
    r"^[ \t]*(?:"
    r"[-—_ ]{2,80}(?:Original(?: Message)?|Forwarded message|原始邮件|回复的原邮件|转发的?邮件(?:信息)?"
    r"|Исходное сообщение|Пересылаемое сообщение) ?[-—_ ]{2,80}$"
    r"|Begin forwarded message:"
    r"|(?:(?:_{10,80}|原始邮件)\s{1,4})?\*?(?:From|发件人|寄件者|От) ?[:：].{1,300}\n"
    r"\*?(?:Sent|Date|发[送件]时间|日期|时间|寄件日期|Отправлено|Дата) ?[:：]"
    r")",
    re.MULTILINE | re.IGNORECASE,
)
_ATTRIBUTION = re.compile(
    r"^(?:(?:On .{1,200}\n)?.{0,300}(?:wrote|写道|寫道|пишет|писал\(а\)|@[\w.-]{1,100}>))"
    r" ?[:：][ \t]*\n{1,3}(?=>)",
    re.MULTILINE,
)
_QUOTED = re.compile(r"^>.*\n?", re.MULTILINE)
_SIGNATURE = re.compile(r"^-- $", re.MULTILINE)


def split_history(body: str) -> tuple[str, str]:
    """The sender's own words, and the mail that they answer or pass on."""
    body = body.replace("&nbsp;", " ").replace("\xa0", " ")  # QQ Mail leaves these in its plain text
    start = found.start() if (found := _HISTORY.search(body)) else len(body)
    own, history = body[:start], body[start:]
    quoted = "".join(_QUOTED.findall(own))
    own = _QUOTED.sub("", _ATTRIBUTION.sub("", own)) if quoted else own
    return _SIGNATURE.split(own, maxsplit=1)[0].strip(), f"{quoted}\n{history}".strip()
