"""A model server that takes a request and says nothing. The turn's limit is far off unless set."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from actors.model_agent.approval_queue import MAX_FOLLOW_UPS
from protocol.approvals import CarryOut, Decide
from protocol.chat import Ask, ShowConversation
from tests.support.model_server import Gate, calls, says
from tests.support.waiting import until
from tests.system.test_approving import events
from tests.system.test_ask_and_chat import at_a_terminal

pytestmark = pytest.mark.slow


def open_work(hiro):
    return [it.name for it in hiro.status().actors["model-agent"].transactions]


def hang_a_turn(hiro, model_server):
    model_server.will(says(gate := Gate(), "First."))
    asking = hiro.spawn("hiro", "ask", "First")
    gate.await_arrival()
    return asking, gate


def queue_a_turn(hiro, ahead):
    asking = hiro.spawn("hiro", "ask", f"Behind {ahead}", "--json")
    assert f"Waiting for the model to finish {ahead} earlier turn" in asking.stderr.readline()
    return asking


def booking(hour):
    return calls("create_event", title=f"At {hour}", when=f"3 May 2040 at {hour:02}:00")


def ask_to_book(hiro, model_server, conversation, *hours):
    model_server.will(*map(booking, hours), says("Fine."))
    assert len(hiro.call(Ask("Book it", conversation)).pending_approvals) == len(hours)


def approve_into_a_hang(hiro, model_server, approval):
    """It returns once the action is done, and the model has been asked to follow up."""
    model_server.will(says(gate := Gate(), f"Enjoy {approval}."))
    approving = hiro.spawn("hiro", "approvals", "approve", approval, "--json")
    gate.await_arrival()
    return approving, gate


def words(hiro, conversation):
    return [it.reply.words for it in hiro.call(ShowConversation(conversation))]


def test_a_stop_waits_for_the_running_turn_and_refuses_those_in_line(running, model_server):
    first, gate = hang_a_turn(running, model_server)
    queued = [queue_a_turn(running, ahead) for ahead in (1, 2, 3)]
    stopping = running.spawn("hiro-supervisor", "stop")
    for asking in queued:
        assert json.loads(asking.communicate()[0])["error"]["code"] == "draining"
        assert asking.returncode == 1
    assert open_work(running) == ["Ask"]
    gate.open()
    assert (first.communicate()[0], stopping.wait()) == ("First.\n", 0)
    assert len(model_server.requests) == 1


def test_a_restart_keeps_the_turns_in_line_for_the_replacement(running, model_server):
    first, gate = hang_a_turn(running, model_server)
    model_server.will(says("Second."), says("Third."))
    queued = [queue_a_turn(running, ahead) for ahead in (1, 2)]
    restarting = running.spawn("hiro-supervisor", "restart", "model-agent")
    until(lambda: open_work(running) == ["Ask"])
    gate.open()
    assert [json.loads(it.communicate()[0])["answer"] for it in queued] == ["Second.", "Third."]
    assert (first.wait(), restarting.wait()) == (0, 0)


def test_a_model_that_times_out_degrades_health_until_it_answers(hiro, model_server):
    hiro.configure("[assistant]\nturn_seconds = 2")
    model_server.will(says(Gate()), says("Hello."))
    answer = hiro.json("ask", "Slowly", code=1)
    assert (answer["ending"], "turn_seconds" in answer["error"]) == ("out-of-time", True)
    health = hiro.health()
    assert (health["code"], health["status"]) == (200, "degraded")
    assert "did not answer within the time limit" in health["reasons"][0]
    hiro.run("ask", "Hi")
    assert hiro.health()["status"] == "ok"


def test_no_approval_waits_for_the_model_and_its_words_join_the_conversation(running, model_server):
    ask_to_book(running, model_server, "one", 13)
    ask_to_book(running, model_server, "two", 15)
    first, gate = approve_into_a_hang(running, model_server, 1)
    second, _ = approve_into_a_hang(running, model_server, 2)
    assert [it["title"] for it in events(running)] == ["At 13", "At 15"]
    for approving in (first, second):
        result = json.loads(approving.communicate()[0])
        assert (approving.returncode, result["state"]) == (0, "used")
        assert result["answer"].startswith('Booked "At')
    gate.open()
    until(lambda: words(running, "one") == ["Fine.", "Enjoy 1."])

    running.supervisor("drain")  # Nobody waits for the second's words, so it does not either.
    cut = running.call(ShowConversation("two"))[-1].reply
    assert (cut.ending, cut.answer.startswith('Booked "At 15"')) == ("cancelled", True)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_chat_goes_on_to_the_next_approval_which_takes_over_the_follow_up(running, model_server):
    last = Gate()
    model_server.will(booking(13), booking(15), says("Fine."), says(Gate()), says(last, "Enjoy."))
    chat = at_a_terminal(running, "chat")
    chat.expect(">")
    chat.sendline("Book both")
    for hour in (13, 15):
        chat.expect("decide later")
        chat.sendline("approve")
        chat.expect(f'Booked "At {hour}"')
    chat.expect("Waiting for the model")
    last.open()
    chat.expect("Enjoy.")
    chat.close()
    assert 'Booked "At 13"' in model_server.requests[-1]["messages"][-2]["content"]
    assert [it.reply.ending for it in running.call(ShowConversation("chat"))] == ["answered"] * 3
    assert running.health()["status"] == "ok"


def test_hung_follow_ups_never_fill_the_line(running, model_server):
    numbers = range(1, MAX_FOLLOW_UPS + 3)
    for number in numbers:
        ask_to_book(running, model_server, f"c{number}", 8 + number)
    with ThreadPoolExecutor(len(numbers)) as pool:
        gates = [Gate() for _ in numbers]
        for number, gate in zip(numbers, gates, strict=True):
            model_server.will(says(gate, "Enjoy."))
            running.call(Decide(number, "approved"))
            pool.submit(running.call, CarryOut(number))
            gate.await_arrival()
        for gate in gates:
            gate.open()
    assert len(events(running)) == len(numbers)


def test_an_approval_does_not_wait_for_a_restart_that_waits_for_the_model(running, model_server):
    approval = running.json("calendar", "add", "Lunch", "3 May 2040 at 1pm")
    _, gate = hang_a_turn(running, model_server)
    restarting = running.spawn("hiro-supervisor", "restart", "model-agent")
    until(lambda: running.status().actors["model-agent"].state == "retiring")
    assert 'Booked "Lunch"' in running.run("approvals", "approve", approval["id"]).stdout
    assert open_work(running) == ["Ask"]
    gate.open()
    assert restarting.wait() == 0


def test_follow_ups_all_resume_after_a_crash(running, model_server):
    for number in (1, 2):
        ask_to_book(running, model_server, f"c{number}", 8 + number)
    with ThreadPoolExecutor() as pool:
        carrying = []
        for number in (1, 2):
            model_server.will(says(gate := Gate()))
            running.call(Decide(number, "approved"))
            carrying.append(pool.submit(running.call, CarryOut(number)))
            gate.await_arrival()
        model_server.will(says("Enjoy."), says("Enjoy."))
        running.process_of("model-agent").kill()
        assert [(len(it.result().receipts), it.result().words) for it in carrying] == [
            (1, "Enjoy.")
        ] * 2
    assert len(events(running)) == 2
