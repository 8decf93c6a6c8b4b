import pytest

from dsh_switchboard.testing.waiting import until
from tests.support.gateway import FIRST_OWNER, stage
from tests.support.mail import AgentlyPost, ImapPost

OWNERS = [f"owner{number}@out.example" for number in range(20)]
MEMBERS = [f"member{number}@out.example" for number in range(30)]
RULES = {
    "bills": {"sender": "*@bank.example", "subject": ["账单", "invoice"]},
    "triage": {"subject": "ticket", "prompt": "Say how urgent this is."},
}


@pytest.fixture(scope="module")
async def office(tmp_path_factory):
    """A running gateway with Telegram and a mail channel on each backend, named after it."""
    folder = tmp_path_factory.mktemp("mail")
    async with (
        ImapPost().running() as imap,
        AgentlyPost(folder / "cli").running() as agently,
        stage(folder) as gateway,
    ):
        gateway.posts = {"imap": imap, "agently": agently}
        gateway.mail_owners, gateway.mail_members = iter(OWNERS), iter(MEMBERS)
        gateway.owner_chat = gateway.telegram.chat(FIRST_OWNER)
        common = {"owners": OWNERS, "allow_users": MEMBERS, "rules": RULES, "replies_per_hour": 3}
        channels = {name: post.settings() | common for name, post in gateway.posts.items()}
        channels["agently"]["verify_senders"] = False
        channels["imap"]["share_with_harness"] = True  # which must change nothing for chats
        gateway.configure(channels=channels)
        for post in gateway.posts.values():
            post.deliver(MEMBERS[-1], "old", "from before the first start")
        await gateway.start()
        await until(lambda: all(f"Channel {name} is online" in gateway.output for name in channels))
        await until(lambda: agently.get("watchers"))
        yield gateway


@pytest.fixture(params=["imap", "agently"])
def backend(request):
    return request.param


@pytest.fixture
def post(office, backend):
    return office.posts[backend]
