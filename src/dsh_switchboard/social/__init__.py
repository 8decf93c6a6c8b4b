"""A good group member: the self-paced modes, their tools, memory, slang and stickers."""

from __future__ import annotations

from dsh_switchboard.core.conversations import Conversations
from dsh_switchboard.core.modes import AUTONOMOUS, RESEARCH, SOCIAL, STUDY
from dsh_switchboard.core.services import Services
from dsh_switchboard.social.briefing import Recollection
from dsh_switchboard.social.company import Company
from dsh_switchboard.social.tools.folders import Folders
from dsh_switchboard.social.tools.keeping import Keeping
from dsh_switchboard.social.tools.other_chats import OtherChats
from dsh_switchboard.social.tools.reading import Reading
from dsh_switchboard.social.tools.speaking import Speaking
from dsh_switchboard.social.tools.stickers import Stickers
from dsh_switchboard.social.tools.web_search import WebSearch


def plug_in(services: Services, conversations: Conversations) -> Company:
    company = Company(services, conversations)
    services.attention.update({SOCIAL.name: company, AUTONOMOUS.name: company})
    services.attention.update({STUDY.name: company.study, RESEARCH.name: company.study})
    services.observers.append(company)
    services.briefers.append(Recollection(services))
    tools = (
        *Reading(services, conversations, company).tools,
        *Speaking(services, company).tools,
        *Keeping(services, company.study).tools,
        *Stickers(services, company).tools,
        *Folders(services, company).tools,
        *WebSearch(services).tools,
        *OtherChats(services, conversations).tools,
        *company.study.tools,
    )
    services.tools.update({tool.name: tool for tool in tools})
    return company
