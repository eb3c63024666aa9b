"""Chat from the phone through a real Synapse, which `.ci/run` installs. The model is scripted."""

import json

import pytest

from protocol.approvals import GetApproval
from protocol.chat import Ask, Origin
from tests.support.account_fixtures import vault_in
from tests.support.hiro import Hiro
from tests.support.model_server import calls, says
from tests.support.servers import PASSWORD
from tests.support.synapse import SYNAPSE, Synapse, User
from tests.support.waiting import until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(SYNAPSE is None, reason="matrix-synapse is not installed"),
]


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    with Synapse(tmp_path_factory.mktemp("synapse")) as server:
        yield server


@pytest.fixture(scope="module")
def ann(synapse):
    return User(synapse, "ann")


@pytest.fixture(scope="module")
def bot(synapse):
    return User(synapse, "hiro")


@pytest.fixture(scope="module")
def home(tmp_path_factory, model, synapse, ann, bot):
    vault = vault_in(folder := tmp_path_factory.mktemp("matrix"))
    with Hiro(folder / "home", model.url) as hiro:
        hiro.configure("[reminders]\nbrief_at = 'off'\ndesktop = false")
        connect = ("connect", "matrix", synapse.url, "--owner", ann.id, "--read", "--write")
        assert "password" in hiro.run(*connect, "--user", "hiro", typed="wrong", code=1).stderr
        code = hiro.json(*connect, "--user", "hiro", typed=PASSWORD)["pairing"]["code"]
        assert PASSWORD not in json.loads(vault.read_text()).values()
        ann.accept()
        ann.write(code)
        ann.await_text("is paired with @ann:localhost")
        yield hiro


def test_a_request_is_answered_with_no_markup_and_no_whole_link(home, model, ann):
    words = "<img src=x> At https://evil.example/a?b and evil.example/c, and/or 3.5 km."
    model.will(calls("add_task", title="Milk"), says(words))
    ann.write("Add milk")
    content = ann.await_text("3.5 km")["content"]
    assert "At https[:]//evil[.]example/a?b and evil[.]example/c, and/or 3.5 km." in content["body"]
    assert "</blockquote><p>&lt;img src=x&gt;" in content["formatted_body"]
    assert home.titles() == ["Milk"]
    previews = ann.call("GET", f"rooms/{ann.room}/state/org.matrix.room.preview_urls")
    assert previews == {"disable": True}


def test_an_edit_a_quote_and_a_malformed_event_give_no_order(home, model, ann):
    model.will(says("First."), says("Last."))
    first, asked = ann.write("Hello"), len(model.requests)
    ann.await_text("First.")
    ann.write("* Edited", **{"m.relates_to": {"rel_type": "m.replace", "event_id": first}})
    ann.write("Malformed", formatted_body=7)
    ann.write("> Quoted", formatted_body="<blockquote>Quoted</blockquote>")
    ann.send("m.room.encrypted", {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "x"})
    ann.write("> <@hiro:localhost> Echoed\n\nBye", **{"m.relates_to": {"m.in_reply_to": {}}})
    ann.await_text("Last.")
    ann.await_text("take no orders")
    ann.await_text("only plain text")
    users = [it["content"] for it in model.requests[-1]["messages"] if it["role"] == "user"]
    assert not any(it in str(users) for it in ("Edited", "Malformed", "Quoted", "Echoed"))
    assert len(model.requests) <= asked + 2


def test_a_reaction_decides_only_the_card_that_it_is_on(home, model, ann):
    model.will(calls("add_task", title="Held"), says("Asked."))
    (number,) = home.call(Ask("Do it", origin=Origin("program", attended=False))).pending_approvals
    card = ann.await_text(f"Approval {number}:")
    copy = ann.send("m.room.message", card["content"] | {"msgtype": "m.notice"})
    for event, key in (({"event_id": copy}, "👍"), (ann.heard()[0], "👍"), (card, "🎉")):
        ann.react(event, key)
    model.will(says("Not by words."), says("Done."))
    ann.write("👍")
    ann.await_text("Not by words.")
    assert home.call(GetApproval(number)).status == "pending"
    ann.react(card, "👍🏽")
    ann.await_text("as you approved")
    assert home.titles().count("Held") == 1


def test_a_backlog_longer_than_a_page_is_taken_once_and_in_order(home, model, ann):
    home.supervisor("stop")
    first = ann.write("Early")
    for number in range(60):
        ann.react({"event_id": first}, str(number))
    ann.write("Late")
    model.will(says("To the early one."), says("To the late one."))
    asked = len(model.requests)
    home.supervisor("start")
    ann.await_text("To the late one.")
    assert [it["messages"][-1]["content"][:4] for it in model.requests[asked:]][-1] == "Late"
    assert "Early" in model.requests[asked]["messages"][-1]["content"]


def test_it_is_silent_once_the_room_is_not_private(home, model, synapse, ann, bot):
    eve, asked, heard = User(synapse, "eve"), len(model.requests), len(ann.heard())
    assert ann.http.post(f"rooms/{ann.room}/invite", json={"user_id": eve.id}).status_code == 403
    bot.call("POST", f"rooms/{ann.room}/invite", user_id=eve.id)
    eve.accept()
    eve.write("Add a task")
    ann.write("What is in my mail?")
    until(lambda: "@eve:localhost is in the room" in home.run("notifications").stdout)
    assert "was not read" in home.run("notifications").stdout
    assert (len(model.requests), len(ann.heard())) == (asked, heard + 1)

    code = home.json("accounts", "pair", "matrix")["code"]
    ann.accept()
    ann.write(code)
    ann.await_text("is paired")
    assert ann.room != eve.room
