"""Approvals, undo and the harness through the real commands, with a scripted model server."""

import json
import os
from pathlib import Path

import psutil
import pytest

from actors.assistant.tools.registry import BUILT_IN
from protocol.approvals import LocalWrite, RequestApproval
from protocol.completion import ChatMessage, Prompt
from protocol.lists import AddTask
from protocol.memory import ForgetClaim, WriteClaim
from tests.harness.policies import Reference
from tests.support.model_server import Gate, calls, says
from tests.support.waiting import until
from tests.system.test_ask_and_chat import at_a_terminal

LUNCH = calls("create_event", title="Lunch", when="3 May 2040 at 1pm", duration="45 minutes")


def events(hiro):
    return hiro.json("calendar", "list", "--from", "2040-05-03", "--to", "2040-05-04")


def test_an_approval_survives_a_restart_blocks_nothing_and_acts_once(hiro, model_server):
    model_server.will(LUNCH, says("Fine."), says("Hello."))
    assert hiro.json("ask", "Book lunch", "--conversation", "c")["pending_approvals"] == [1]
    hiro.run("ask", "Yes, approved", "--conversation", "c")
    hiro.supervisor("stop")
    (approval,) = hiro.json("approvals", "list")
    assert (approval["action"], approval["state"], events(hiro)) == ("create_event", "pending", [])
    assert "Thursday 3 May 2040 from 13:00 to 13:45" in hiro.run("approvals", "list").stdout

    model_server.will(says("Enjoy it."))
    clicks = [hiro.spawn("hiro", "approvals", "approve", 1) for _ in range(2)]
    said = "".join(click.communicate()[0] for click in clicks)
    assert [click.returncode for click in clicks] == [0, 0]
    assert (said.count('Booked "Lunch"'), "Enjoy it." in said, "Nothing was done" in said) == (
        1,
        True,
        False,
    )
    assert [it["start"] for it in events(hiro)] == ["2040-05-03T13:00:00+01:00"]
    assert "Book lunch" in model_server.requests[3]["messages"][1]["content"]
    assert "is used" in hiro.run("approvals", "revoke", 1, code=1).stderr
    kinds = [action["type"] for action in hiro.json("history")]
    assert (kinds[:2], kinds.count("Perform")) == (["RequestApproval", "Decide"], 1)


def test_a_rejection_is_final(running, model_server):
    model_server.will(LUNCH, says("Fine."))
    assert "approvals approve 1" in running.run("ask", "Book lunch").stderr
    assert running.json("approvals", "reject", 1)["state"] == "rejected"
    running.run("approvals", "approve", 1, code=1)
    running.run("approvals", "approve", 7, code=1)
    assert events(running) == []


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_chat_asks_and_takes_no_answer_that_was_typed_ahead(running, model_server):
    model_server.will(LUNCH, says("Fine."), says("Enjoy it."))
    chat = at_a_terminal(running, "chat")
    chat.expect(">")
    chat.send("Book lunch\rn\r")
    chat.expect("13:00 to 13:45")
    chat.expect("is ignored")
    chat.expect("decide later")
    chat.sendline("approve")
    chat.expect("Enjoy it.")
    chat.close()
    assert len(events(running)) == 1


def test_a_request_typed_at_the_approval_prompt_is_the_next_turn(running, model_server):
    model_server.will(LUNCH, says("Fine."), calls("add_task", title="Print"), says("Noted."))
    chat = at_a_terminal(running, "chat")
    chat.expect(">")
    chat.sendline("Book lunch")
    chat.expect("decide later")
    for slip in ("aprove", "yes please", "approve 2"):
        chat.sendline(slip)
        chat.expect("Nothing was decided")
    chat.sendline("Add printing to my tasks")
    chat.expect("It waits")
    chat.expect("Added the task")
    chat.close()
    assert model_server.requests[2]["messages"][-1]["content"].startswith("Add printing")
    assert (running.titles(), events(running)) == (["Print"], [])
    assert running.json("approvals", "show", 1)["state"] == "pending"


def test_the_approval_prompt_takes_its_number_and_lets_the_owner_leave(running, model_server):
    model_server.will(LUNCH, says("Fine."), LUNCH, says("Fine."))
    chat = at_a_terminal(running, "chat")
    chat.expect(">")
    chat.sendline("Book lunch")
    chat.expect("decide later")
    chat.sendline("Reject 1.")
    chat.expect(r"Approval 1 \(rejected\)")
    chat.expect(">")
    chat.sendline("Book lunch after all")
    chat.expect("decide later")
    chat.sendline("/exit")
    chat.expect("It waits")
    assert chat.wait() == 0
    assert running.json("approvals", "show", 2)["state"] == "pending"


def test_mail_stays_a_draft_and_a_turn_can_be_undone(running, model_server):
    draft = calls("draft_email", to=["jo@example.com"], subject="Hi", body="Hello")
    send = calls("send_email", to=["jo@example.com"])
    model_server.will(calls("add_task", title="Call Jo"), draft, send, says("I sent it."))
    answer = running.json("ask", "Write to Jo")
    assert answer["receipts"][-1].endswith("let me send with it. It stays a draft.")
    assert (answer["pending_approvals"], len(running.json("mail", "drafts"))) == ([], 1)
    assert running.run("undo").stdout.count("Took back") == 2
    assert (
        running.titles()
        == running.json("mail", "drafts")
        == running.json("mail", "search", "Hi")
        == []
    )
    assert " undo " in running.run("history").stdout
    running.run("undo", code=1)


def test_a_local_write_waits_across_a_restart_and_is_undone_or_forgotten_as_usual(running):
    def ask(write, summary):
        return running.call(RequestApproval(LocalWrite.of(write, summary))).id

    task = ask(AddTask("Pay"), 'add the task "Pay"')
    fact = ask(WriteClaim("locker", "quokka", "inferred", "mail"), "remember a fact")
    running.supervisor("stop")
    assert "Value:    quokka" in running.run("approvals", "list").stdout
    for approval in (task, fact):
        running.run("approvals", "approve", approval)
    assert (running.titles(), running.json("memory", "get", "locker")["value"]) == (
        ["Pay"],
        "quokka",
    )
    running.run("undo")
    forgetting = ask(ForgetClaim(1), "forget a fact for good")
    assert "quokka" in running.run("approvals", "show", forgetting).stdout
    running.run("approvals", "approve", forgetting)
    assert (running.titles(), "remember a fact" in running.run("history").stdout) == ([], True)
    files = (it for it in running.home.path.rglob("*") if it.is_file())
    assert [it for it in files if b"quokka" in it.read_bytes()] == []


def reference(request):
    messages = tuple(ChatMessage(it["role"], it["content"]) for it in request["messages"])
    reply = Reference().complete(Prompt(messages, 0, BUILT_IN.specs), None)
    return (
        calls(reply.calls[0].name, **reply.calls[0].arguments)
        if reply.calls
        else says(reply.content)
    )


def test_the_harness_reports_records_and_touches_nothing_real(running, model_server):
    model_server.reply_to = reference
    result = running.json("harness", "run", "--trials", 2, "--jobs", 3)
    assert (result["passed"], result["total"], result["pass_k"]) == (6, 6, 1)
    report = json.loads(Path(result["report"]).read_text(encoding="utf-8"))
    assert (report["mode"], report["model"], len(report["workflows"])) == (
        "server/native",
        "scripted",
        12,
    )
    assert "exists" in running.run("harness", "run", "--report", result["report"], code=1).stderr
    assert running.json("history") == running.json("conversations", "list") == []

    model_server.reply_to = lambda _: says("No.")
    hidden = running.json("harness", "run", "--generated", 3, "--split", "held-out", code=1)
    assert [run["passed"] for run in running.json("harness", "history")] == [6, 0]
    running.supervisor("stop")
    ledger = (running.home.data / "ledger.db").read_bytes()
    assert report["workflows"][0]["signature"].encode() in ledger
    for episode in json.loads(Path(hidden["report"]).read_text(encoding="utf-8"))["workflows"]:
        assert episode["signature"].encode() not in ledger
        assert episode["turns"][0]["text"].encode() not in ledger


def test_an_approval_does_not_wait_behind_a_turn_that_hangs(running, model_server):
    approval = running.json("calendar", "add", "Lunch", "3 May 2040 at 1pm")
    model_server.will(says(gate := Gate(), "Hello."))
    asking = running.spawn("hiro", "ask", "Hello")
    gate.await_arrival()
    assert 'Booked "Lunch"' in running.run("approvals", "approve", approval["id"]).stdout
    gate.open()
    assert asking.communicate()[0].strip() == "Hello."


def test_a_turn_resumes_though_an_approval_ended_in_its_conversation_meanwhile(
    running, model_server
):
    def reply_to(request):
        said = next(it for it in reversed(request["messages"]) if it["role"] == "user")["content"]
        is_first = request["messages"][-1]["role"] == "user"
        if said.startswith("Add vote"):
            return calls("add_task", title="Vote") if is_first else says(gate, "There.")
        return LUNCH if is_first and said.startswith("Book lunch") else says("Fine.")

    gate, model_server.reply_to = Gate(), reply_to
    running.run("ask", "Book lunch", "--conversation", "c")
    ask = running.spawn("hiro", "ask", "Add vote", "--conversation", "c", "--json")
    gate.await_arrival()
    running.run("approvals", "approve", 1)
    asked = len(model_server.requests)
    psutil.Process(running.status().actors["model-agent"].pid).kill()
    until(lambda: len(model_server.requests) > asked)
    gate.open()
    answer = json.loads(ask.communicate()[0])
    assert (answer["ending"], [it["status"] for it in answer["trace"]]) == ("answered", ["ok"])
    assert model_server.requests[-1]["messages"] == model_server.requests[3]["messages"]
    assert len(running.json("tasks", "list")) == 1


def test_an_unattended_change_waits_and_its_rejection_joins_the_conversation(running, model_server):
    model_server.will(calls("add_task", title="Vote"), says("Fine."), says("No."))
    answer = running.json("ask", "Add vote", "--unattended", "--conversation", "c")
    assert answer["origin"] == {"sender": "program", "route": "terminal", "attended": False}
    assert answer["receipts"] == ['Waiting for your approval (1) to add the task "Vote".']
    running.run("approvals", "reject", 1)
    assert "Approval 1 was rejected" in running.run("conversations", "show", "c").stdout
    running.run("ask", "Is it there?", "--conversation", "c")
    assert "Approval 1 ended as rejected" in model_server.requests[-1]["messages"][-1]["content"]
    assert running.json("tasks", "list") == []
