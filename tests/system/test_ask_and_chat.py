"""`ask`, `chat` and the lists, with a scripted model server."""

import json
import os
import signal
from datetime import date

import pytest

from tests.support.model_server import Gate, ModelServer, calls, raw, says
from tests.support.waiting import until

posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal and signals")


def at_a_terminal(hiro, *arguments):
    import pexpect

    environment = {**hiro.env, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    program = str(hiro.programs / "hiro")
    return pexpect.spawn(program, list(arguments), env=environment, encoding="utf-8", timeout=60)


def test_ask_starts_hiro_stores_the_task_and_remembers_across_a_restart(hiro, model_server):
    model_server.will(calls("add_task", title="Renew passport", due="Friday"), says("Good luck."))
    asked = hiro.run("ask", "Add my passport, due Friday", "--conversation", "trip", "--json")
    assert "`hiro-supervisor stop`" in asked.stderr
    answer = json.loads(asked.stdout)
    (step,) = answer["trace"]
    assert (step["tool"], step["status"], answer["pending_approvals"]) == ("add_task", "ok", [])
    (task,) = hiro.json("tasks", "list")
    assert date.fromisoformat(task["due"]).weekday() == 4
    assert "Add my passport" in model_server.requests[0]["messages"][-1]["content"]

    hiro.supervisor("stop")
    model_server.will(says("Friday."), says("Hello."))
    hiro.run("ask", "--continue", "When was that?")
    hiro.run("ask", "A new subject")
    _, before, after, fresh = (request["messages"] for request in model_server.requests)
    assert after[: len(before)] == before
    assert [message["role"] for message in fresh] == ["system", "user"]


def test_the_lists_work_without_the_model(running, model_server):
    task = running.json("tasks", "add", "Pay \x1b[2Jrent", "--due", "3 March 2031 at 5pm")
    assert task["due_at"] == "2031-03-03T17:00:00Z"
    assert "Pay \\x1b[2Jrent" in running.run("tasks", "list").stdout
    assert running.json("tasks", "edit", task["id"], "--due", "none")["due"] is None
    running.run("tasks", "done", task["id"])
    assert running.titles() == []
    assert [it["status"] for it in running.json("tasks", "list", "--all")] == ["done"]
    assert "no task 9" in running.run("tasks", "done", 9, code=1).stderr
    assert "Please say which" in running.run("tasks", "add", "x", "--due", "1/2/31", code=2).stderr
    running.run("tasks", "add", " ", code=2)
    running.run("tasks", "add", "x" * 1001, code=2)
    book = running.json("reading", "add", "Emma", "--author", "Austen")
    running.run("reading", "done", book["id"])
    assert running.json("reading", "list") == [{**book, "status": "finished"}]
    assert model_server.requests == []


@posix
def test_chat_streams_edits_lines_and_cancels_a_turn(running, model_server):
    gate = Gate()
    model_server.will(says("The first part. The sec", gate), says("Hello again."))
    chat = at_a_terminal(running, "chat")
    chat.expect(">")
    chat.sendline("ello\x01H")
    chat.expect("The first part.")
    chat.sendintr()
    chat.expect("Cancelled")
    chat.expect(">")
    chat.sendline("\x1b[A")
    chat.expect("Hello again.")
    chat.expect(">")
    chat.sendeof()
    chat.read()
    assert chat.wait() == 0
    turns = running.json("conversations", "show", "chat")
    assert [(it["text"], it["reply"]["ending"]) for it in turns] == [
        ("Hello", "cancelled"),
        ("Hello", "answered"),
    ]


@posix
def test_a_turn_that_waits_behind_another_is_cancelled_at_once(running, model_server):
    gate = Gate()
    model_server.will(says(gate))
    running.spawn("hiro", "ask", "First")
    gate.await_arrival()
    second = running.spawn("hiro", "ask", "Second")
    until(lambda: len(running.status().actors["model-agent"].transactions) == 2)
    second.send_signal(signal.SIGINT)
    assert "Cancelled" in second.communicate()[1]


def test_a_failing_server_degrades_health_and_the_rest_goes_on(hiro):
    with ModelServer() as server:
        hiro.env["HIRO_MODEL_URL"] = server.url
    assert f"Cannot reach the model server at {server.url}" in hiro.run("ask", "Hi", code=1).stderr
    assert (hiro.health()["code"], hiro.health()["status"]) == (200, "degraded")
    hiro.run("tasks", "add", "Still served")
    with ModelServer(server.server_port) as server:
        until(lambda: hiro.health()["status"] == "ok")
        server.will(raw(200, {"error": "Cannot parse: my private words"}), says("Hello."))
        assert "Cannot parse" in hiro.run("ask", "my private words", code=1).stderr
        assert hiro.health()["status"] == "degraded"
        assert "private" not in hiro.get("/health")[1] + hiro.log()
        hiro.run("ask", "Hi")
        assert hiro.health()["status"] == "ok"


def test_model_use_checks_saves_and_applies(hiro, model_server):
    del hiro.env["HIRO_MODEL_URL"]
    hiro.env["HIRO_MODEL_API_KEY"] = "sk-secret"
    hiro.supervisor("start")
    assert "It has: scripted" in hiro.run("model", "use", model_server.url, "gpt", code=1).stderr
    assert not hiro.home.settings.exists()
    hiro.run("model", "use", model_server.url)
    model_server.will(says("Hello."))
    assert hiro.run("ask", "Hi").stdout == "Hello.\n"
    assert model_server.requests[0]["model"] == "scripted"
    assert model_server.headers[0]["Authorization"] == "Bearer sk-secret"
    assert not any(
        b"sk-secret" in it.read_bytes() for it in hiro.home.path.rglob("*") if it.is_file()
    )
    hiro.run("model", "use", "embedded")
    assert hiro.json("model", "status")["state"] == "absent"


def test_a_setting_has_a_servers_model_plan_its_turns(hiro, model_server):
    hiro.configure('[model]\nturns = "planned"')
    model_server.will(says('{"steps":[{"tool":"add_task","title":"Vote"}]}'))
    assert hiro.run("ask", "Add vote").stdout == 'Added the task "Vote".\n'
    (request,) = model_server.requests
    assert (request["response_format"]["type"], "tools" in request) == ("json_schema", False)


@posix
def test_a_first_run_at_a_terminal_offers_a_server_before_it_downloads(hiro, model_server):
    del hiro.env["HIRO_MODEL_URL"]
    hiro.env["HF_HUB_OFFLINE"] = "1"
    model_server.will(says("Hello from the server."))
    asking = at_a_terminal(hiro, "ask", "Hi")
    asking.expect("2.7 GB")
    asking.sendline(model_server.url)
    asking.expect("Hello from the server.")
    asking.close()
