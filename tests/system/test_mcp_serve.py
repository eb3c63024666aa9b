"""`hiro mcp serve`, with the SDK's own client."""

import json

import anyio
import pytest
from mcp import Client, StdioServerParameters

from protocol.memory import WriteClaim
from tests.support.hiro import PROGRAMS, Hiro
from tests.support.servers import message_text


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    with Hiro(folder / "home") as hiro:
        (folder / "a.eml").write_text(message_text("Jo <jo@example.com>", "Quince", "Mailed jam"))
        (folder / "quince.md").write_text("# Quince\n\nNoted jelly")
        hiro.run("mail", "import", folder / "a.eml")
        hiro.run("memory", "import", folder / "quince.md")
        hiro.run("memory", "sync")
        yield hiro


def session(home, flags, *calls):
    """The names of the tools; and of each call, whether it failed and what it said."""

    async def talk():
        command, words = str(PROGRAMS / "hiro"), ["mcp", "serve", *flags]
        async with Client(StdioServerParameters(command=command, args=words, env=home.env)) as it:
            results = [await it.call_tool(*call) for call in calls]
            names = {tool.name for tool in (await it.list_tools()).tools}
        return names, [(it.is_error, it.content[0].text) for it in results]

    return anyio.run(talk)


def test_a_client_writes_what_can_be_undone_and_only_asks_for_the_rest(home):
    names, (added, listed, booked, approved, wrong, *looks) = session(
        home,
        [],
        ("add_task", {"title": "Pick quince", "due": "tomorrow"}),
        ("list_tasks", {}),
        ("create_event", {"title": "Harvest", "when": "3 May 2040 at 9am"}),
        ("approve", {"id": 1}),
        ("add_task", {"name": 3}),
        ("search", {"query": "quince"}),
        ("search_mail", {"query": "quince"}),
        ("look_up", {"query": "quince"}),
        ("draft_email", {"to": ["jo@example.com"], "forward": "quince"}),
    )
    assert {"add_task", "list_tasks", "search"} <= names
    assert [it[0] for it in (added, listed, booked, approved, wrong)] == [False] * 3 + [True] * 2
    assert "Pick quince" in listed[1]
    assert [it["state"] for it in home.json("approvals", "list")] == ["pending"]
    assert [it["kind"] for it in json.loads(looks[0][1])] == ["task"]
    assert not any(word in str(looks) for word in ("jam", "jelly"))
    assert home.json("mail", "drafts") == []
    home.run("undo")
    assert home.titles() == []


def test_the_owner_may_share_mail_and_notes(home):
    calls = ("search", {"query": "quince"}), ("search_mail", {"query": "quince"})
    _, (found, mail) = session(home, ["--mail", "--notes"], *calls)
    assert {"mail", "note"} <= {it["kind"] for it in json.loads(found[1])}
    assert "Mailed jam" in mail[1]


def test_people_and_facts_from_mail_are_hidden_with_it(home):
    home.call(WriteClaim("quince price", "Four pounds", "inferred", "mail"))
    calls = [
        ("search", {"query": "Jo quince price"}),
        ("draft_email", {"to": ["Jo"], "subject": "Hi", "body": "Hello"}),
        ("forget", {"about": "quince price"}),
    ]
    hidden, shared = (str(session(home, flags, *calls)[1]) for flags in ([], ["--mail"]))
    assert [it in hidden for it in ("jo@example.com", "Four pounds")] == [False, False]
    assert [it in shared for it in ("jo@example.com", "Four pounds")] == [True, True]
