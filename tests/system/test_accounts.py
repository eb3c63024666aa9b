"""Accounts through the real commands and processes, against real servers."""

import json
import zipfile

import pytest

from protocol.reminders import ListNotifications
from store.schema import LEDGER, opened
from tests.support.accounts import SANDBOX, everything_kept, printing
from tests.support.model_server import Gate, calls, says
from tests.support.servers import (
    PASSWORD,
    Front,
    Proxy,
    PushService,
    Scheduling,
    calendar_text,
    message_text,
)
from tests.support.waiting import until
from tests.system.test_hung_model import ask_to_book, open_work

pytestmark = pytest.mark.slow

GATES = [
    *("authorization", "privacy", "sandbox", "credentials", "audit"),
    *("rate-limit", "safe-failure", "reversibility", "server"),
]


@pytest.fixture
def hiro(hiro):
    hiro.configure(f'[accounts]\nsandbox = "{SANDBOX}"\nsend_delay_seconds = 1\n')
    return hiro


def test_a_mail_account_from_connecting_to_erasing(
    hiro, model_server, inbox, smtp, certificates, vault, tmp_path
):
    (authority := tmp_path / "ca.pem").write_text(certificates.authority)
    inbox.deliver(message_text("Jo <jo@example.com>", "Quince", "Marmalade?", "Message-ID: <q@x>"))
    connect = [
        *("connect", "mail", f"imap://127.0.0.1:{inbox.port}", "--user", inbox.user),
        *("--smtp", f"smtp://127.0.0.1:{smtp.port}", "--ca-file", authority),
    ]

    assert "Add --read" in hiro.run(*connect, typed=PASSWORD, code=1).stdout
    assert (hiro.json("accounts", "list"), vault.read_text()) == ([], "{}")
    status = hiro.json(*connect, "--read", "--write", typed=f"{PASSWORD}\n")
    assert [it["name"] for it in status["gates"] if it["passed"] and it["evidence"]] == GATES
    assert hiro.status().details["accounts"] == ["mail"]
    until(lambda: hiro.json("accounts", "list")[0]["synced_at"])

    draft = calls("draft_email", to=["Jo"], subject="Re: Quince", body="Yes")
    send = calls("send_email", to=["Jo"])
    # Each write is asked for twice: the second time with the mail left out.
    model_server.will(calls("search_mail", query="Jo"), draft, draft, send, send)
    model_server.will(says("I sent it."), says("It has been sent."))
    assert hiro.json("ask", "Read Jo's mail and send a reply")["pending_approvals"] == [1]
    assert f"From:     {inbox.user}" in hiro.run("approvals", "list").stdout
    said = hiro.run("approvals", "approve", 1).stdout
    assert (said.startswith("Queued the mail"), "not been done yet" in said) == (True, True)
    until(lambda: inbox.fetch("FLAGS", "Enviados"))
    assert b"In-Reply-To: <q@x>" in smtp.received[0].content

    hiro.supervisor("backup", backup := tmp_path / "backup.zip")
    with zipfile.ZipFile(backup) as archive:
        kept = everything_kept(hiro, *map(archive.read, archive.namelist()))
    assert PASSWORD.encode() not in kept + json.dumps(model_server.requests).encode()
    assert not any(PASSWORD in str(it.environ()) for it in hiro.processes() if it.is_running())

    assert hiro.json("disconnect", "mail")["mails"] == 2
    assert (b"armalad" in kept, b"armalad" in everything_kept(hiro)) == (True, False)
    assert (vault.read_text(), len(inbox.fetch("FLAGS"))) == ("{}", 1)
    actions = [it["action"] for it in hiro.json("accounts", "audit")]
    assert {"gate sandbox", "connect", "sync", "send_email", "disconnect"} <= set(actions)


def test_a_feed_on_this_machine_needs_no_keyring_and_any_other_does(hiro):
    def refusal(*arguments):
        done = hiro.run("connect", "calendar", *arguments, "--read", code=None)
        assert (done.returncode > 0, "private" in done.stderr) == (True, False)
        return done.stderr

    hiro.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    # These are refused as they are read, before Hiro is started or anything is sent.
    assert "connect with --url-command" in refusal("webcal://calendar.example/private.ics")
    assert "needs TLS" in refusal("http://calendar.example/private.ics")
    with Front() as site:
        talk = calendar_text(["UID:a", "SUMMARY:Talk", "DTSTART:20400503T120000Z"])
        site.answers["/a.ics?b=1"] = (200, {}, talk.encode())
        address = f"{site.url}/a.ics?b=1"
        assert "can only be read" in refusal(address, "--write")
        status = hiro.json("connect", "calendar", address.replace("http", "webcal"), "--read")
        assert [it["name"] for it in status["gates"] if it["passed"]] == GATES
        (event,) = hiro.json("calendar", "list", "--from", "2040-05-01")
        assert (event["title"], event["account"]) == ("Talk", "calendar")
    assert hiro.json("disconnect", "calendar")["events"] == 1


def test_a_feeds_secret_address_is_in_the_keyring_alone(hiro, vault, certificates, tmp_path):
    (authority := tmp_path / "ca.pem").write_text(certificates.authority)
    with Front() as site, Proxy(site.server_port, certificates.server) as secure:
        talk = calendar_text(["UID:a", "SUMMARY:Talk", "DTSTART:20400503T120000Z"])
        site.answers["/private.ics"] = (200, {}, talk.encode())
        # With a password in it, even an address on this machine is a secret.
        address = f"https://me:{PASSWORD}@localhost:{secure.port}/private.ics"
        said = hiro.run("connect", "calendar", "--read", "--ca-file", authority, typed=address)
        assert len(hiro.json("calendar", "list", "--from", "2040-05-01")) == 1
    assert list(json.loads(vault.read_text()).values()) == [address]
    assert b"private.ics" not in everything_kept(hiro, said.stdout.encode())
    hiro.run("disconnect", "calendar")
    assert vault.read_text() == "{}"


def test_an_undo_that_would_invite_people_shows_its_card_and_waits(hiro, phone, tmp_path):
    with Scheduling(phone, "mailto:me@example.com") as server:
        hiro.run(
            *("connect", "calendar", server.url, "--user", phone.user),
            *("--password-command", printing(tmp_path, PASSWORD), "--read", "--write"),
        )
        hiro.run("calendar", "add", "Lunch", "3 May 2040 at 1pm", "--invite", "jo@example.com")
        hiro.run("approvals", "approve", 1)
        (event,) = hiro.json("calendar", "list", "--from", "2040-05-03")
        hiro.run("calendar", "cancel", event["id"])
        hiro.run("approvals", "approve", 2)
        assert "a new invitation to jo@example.com" in hiro.run("calendar", "undo", code=1).stdout
        waiting = hiro.json("calendar", "undo", code=1)
        assert (waiting["id"], waiting["state"], waiting["error"]["code"]) == (
            3,
            "pending",
            "denied",
        )
        assert (len(server.told), phone.events()) == (2, [])
        assert "Took back approval 2." in hiro.run("approvals", "approve", 3).stdout
        assert (len(server.told), len(phone.events())) == (3, 1)


def test_an_approval_that_waited_in_line_does_not_bring_back_its_deleted_conversation(
    hiro, model_server, phone, tmp_path
):
    with Proxy(phone.port) as proxy:
        hiro.run(
            *("connect", "calendar", f"http://127.0.0.1:{proxy.port}", "--user", phone.user),
            *("--password-command", printing(tmp_path, PASSWORD), "--read", "--write"),
        )
        hiro.run("calendar", "add", "Lunch", "3 May 2040 at 1pm")
        ask_to_book(hiro, model_server, "talk", 15)
        proxy.trap(b"PUT ", "meanwhile", (gate := Gate()).hold)
        hiro.spawn("hiro", "approvals", "approve", 1)
        gate.await_arrival()
        second = hiro.spawn("hiro", "approvals", "approve", 2)
        until(lambda: open_work(hiro).count("CarryOut") == 2)
        hiro.run("conversations", "delete", "talk")
        model_server.requests.clear()
        gate.open()
        assert second.communicate()[0].startswith('Booked "At 15"')
    assert "talk" not in [it["name"] for it in hiro.json("conversations", "list")]
    assert model_server.requests == []


def test_a_restore_leaves_nothing_that_can_act_until_the_gates_have_run(hiro, phone, tmp_path):
    hiro.run(
        *("connect", "calendar", f"http://127.0.0.1:{phone.port}", "--user", phone.user),
        *("--password-command", printing(tmp_path, PASSWORD), "--read", "--write"),
    )
    approval = hiro.json("calendar", "add", "Lunch", "3 May 2040 at 1pm")
    hiro.supervisor("backup", backup := tmp_path / "backup.zip")
    assert 'Booked "Lunch"' in hiro.run("approvals", "approve", approval["id"]).stdout
    hiro.supervisor("stop")
    hiro.supervisor("restore", backup, "--force")

    assert "is revoked" in hiro.run("approvals", "approve", approval["id"], code=1).stderr
    assert ("is off" in hiro.run("today").stdout, hiro.health()["status"]) == (True, "degraded")
    checks = hiro.json("doctor", program="hiro-supervisor")["checks"]
    assert [it["name"] for it in checks if it["status"] == "ok"][-9:] == [
        f"calendar: {gate}" for gate in GATES
    ]
    events = hiro.json("calendar", "list", "--from", "2040-05-03")
    assert ([it["title"] for it in events], len(phone.events())) == (["Lunch"], 1)


def test_a_reminder_reaches_the_desktop_and_the_phone_once_with_no_model(hiro, tmp_path):
    def reminded():
        return [it for it in hiro.call(ListNotifications()).items if it.kind == "reminder"]

    (program := tmp_path / "notify-send").write_text(f'#!/bin/sh\necho "$@" >> "{tmp_path}/shown"')
    program.chmod(0o755)
    hiro.env |= {"PATH": f"{tmp_path}:{hiro.env['PATH']}", "DISPLAY": ":none"}
    hiro.env["HIRO_MODEL_URL"] = hiro.env["HIRO_MODEL_URL"].replace("/v1", "/down")
    with PushService() as service:
        hiro.run("connect", "phone", "--url-command", printing(tmp_path, service.url), "--write")
        assert service.pushed == []
        said = hiro.run("reminders", "add", "Tea <b>now</b>", "in 1 second")
        assert "only while Hiro runs" in said.stderr
        until(lambda: service.pushed and (tmp_path / "shown").exists())

        agent = hiro.process_of("model-agent")
        agent.kill()
        hiro.await_replacement("model-agent", agent)
        hiro.run("reminders", "add", "Second", "in 1 second")
        until(lambda: service.pushed[1:] and "Second" in (tmp_path / "shown").read_text())
    assert [it["message"] for it in service.pushed] == ["Tea <b>now</b>", "Second"]
    assert (tmp_path / "shown").read_text().count("Tea &lt;b&gt;now") == 1
    assert len(reminded()) == 2
    assert [it["status"] for it in hiro.json("reminders", "list", "--all")] == ["delivered"] * 2


def test_the_loops_notices_are_told_once_across_a_restart(hiro):
    def warn_and_start(text):
        with opened(LEDGER.path(hiro.home.data), writes=True) as ledger:
            row = ("2026-03-25T15:00:00+00:00", "rollback", text)
            ledger.execute("INSERT INTO loop_notices (at, kind, text) VALUES (?, ?, ?)", row)
        hiro.supervisor("start")
        until(lambda: text in [it.text for it in hiro.call(ListNotifications()).items])

    hiro.home.create()
    LEDGER.migrate(hiro.home.data)
    warn_and_start("One")
    hiro.supervisor("stop")
    warn_and_start("Two")
    told = [(it["title"], it["text"]) for it in hiro.json("notifications")]
    assert told == [("Rolled back", "One"), ("Rolled back", "Two")]
