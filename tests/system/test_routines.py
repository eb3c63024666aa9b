"""Routines with real processes and a scripted model."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from protocol.reminders import ListNotifications
from protocol.routines import AddRoutine, ListRoutines
from store.schema import ASSISTANT, connect
from tests.support.hiro import Hiro
from tests.support.model_server import Gate, calls, raw, says
from tests.support.waiting import until


@pytest.fixture(scope="module")
def home(tmp_path_factory, model):
    with Hiro(tmp_path_factory.mktemp("routines") / "home", model.url) as hiro:
        hiro.supervisor("start")
        yield hiro


def told(hiro, routine):
    items = hiro.call(ListNotifications()).items
    return [it for it in items if (it.kind, it.subject) == ("routine", routine)]


def draft(gate=None):
    return calls("draft_email", gate, to=["jo@example.com"], subject="Hi", body="Hello")


def test_a_run_only_reads_and_drafts_and_its_answer_goes_with_its_conversation(home, model):
    number = home.json("routines", "add", "Tidy up", "every", "day", "at", "3am")["id"]
    model.will(draft(), calls("add_task", title="Sweep"), says("Tidied."))
    ran = home.json("routines", "run", number)
    assert (ran["id"], [it["status"] for it in ran["trace"]]) == (number, ["ok", "held"])
    assert (home.titles(), [it.text for it in told(home, number)]) == ([], [ran["answer"]])

    model.will(says("Again."))
    home.run("routines", "run", number)
    assert "Tidied" not in str(model.requests[-1])
    assert "no such turn" in home.run("feedback", "--right", code=1).stderr
    home.run("conversations", "delete", ran["conversation"])
    assert "Tidied" not in home.run("notifications").stdout
    assert "04:00" in home.json("routines", "move", number, "4am")["when"]
    home.run("routines", "cancel", number)
    assert home.json("routines", "list") == []
    assert f'Routine {number} "Tidy up" status: active to cancelled' in home.run("history").stdout


def test_the_brief_is_one_that_needs_no_model(home, model):
    asked = len(model.requests)
    assert "No events" in home.run("routines", "run", 0).stdout
    assert "brief_at" in home.run("routines", "cancel", 0, code=2).stderr
    assert len(model.requests) == asked


def test_a_run_gives_way_to_a_chat(home, model):
    model.will(says(gate := Gate(), "Never."), says("Chat."), says("Routine."))
    number = home.call(AddRoutine("Hello", "in 1 second")).id
    gate.await_arrival()
    assert "now, after your own turns" in home.run("routines", "list").stdout
    assert home.json("ask", "Hi")["answer"] == "Chat."
    assert [it.text for it in until(lambda: told(home, number))] == ["Routine."]
    gate.open()
    assert home.call(ListRoutines(("finished",)))[-1].id == number


@pytest.mark.parametrize("victim", ["model-agent", "supervisor"])
def test_a_run_that_is_cut_short_goes_on_and_does_nothing_twice(home, model, victim):
    before = len(home.json("mail", "drafts"))
    model.will(calls("draft_email", to=["jo@example.com"], subject=victim, body="Hello"))
    model.will(says(gate := Gate(), "Never."), says("Drafted."))
    number = home.call(AddRoutine("Draft it", "in 1 second")).id
    gate.await_arrival()
    home.process_of(victim).kill()
    if victim == "supervisor":
        until(lambda: not home.processes())
        home.supervisor("start")
    (only,) = until(lambda: told(home, number))
    gate.open()
    assert "Drafted." in only.text
    assert len(home.json("mail", "drafts")) == before + 1


def test_one_run_stands_for_the_times_that_were_missed(home, model):
    routine = home.call(AddRoutine("Hello", "every day at 3am"))
    home.supervisor("stop")
    with closing(connect(ASSISTANT.path(home.home.data), writes=True)) as database, database:
        due = (routine.due_at - timedelta(4)).isoformat()
        earlier = "due_at = ?, repeat = json_set(repeat, '$.since', '2020-01-01')"
        database.execute(f"UPDATE routines SET {earlier} WHERE id = ?", (due, routine.id))
    model.will(says("Hi."))
    home.supervisor("start")
    (only,) = until(lambda: told(home, routine.id))
    assert (only.late, only.text.endswith("the times since.\nHi.")) == (True, True)
    assert datetime.now(UTC) < home.call(ListRoutines())[-1].due_at == routine.due_at


def test_a_run_waits_for_a_server_that_is_out_of_reach(home, model):
    asked = len(model.requests)
    model.will(raw(503, {"error": "loading"}, {"Retry-After": "999"}), says("Back."))
    number = home.call(AddRoutine("Hello", "in 1 second")).id
    assert [it.text for it in until(lambda: told(home, number))] == ["Back."]
    assert len(model.requests) == asked + 2


def test_a_turn_that_cannot_be_played_again_holds_up_no_other(home, model):
    home.supervisor("stop")
    with closing(connect(ASSISTANT.path(home.home.data), writes=True)) as database, database:
        columns, values = "request_id, conversation, at, text, style", "'x', 'c', ?, 'Hi', 'odd'"
        database.execute(f"INSERT INTO turns ({columns}) VALUES ({values})", ("2026-01-01T00:00Z",))
    model.will(says("Hello."))
    assert home.json("ask", "Hi")["answer"] == "Hello."
    assert home.json("conversations", "show", "c")[0]["reply"]["ending"] == "failed"
