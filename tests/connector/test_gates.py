"""Each gate can fail, and an account whose gate fails is not connected."""

import pytest
from msgspec.structs import replace

from actors.connector import servers
from actors.setup.account_spec import server
from launcher import confinement, connector
from launcher.settings import ModelSettings
from protocol.accounts import Credential, Endpoint
from protocol.agenda import SearchMail
from protocol.calendar_jobs import SyncCalendars
from protocol.cancel import Cancel
from protocol.connector import Synced
from protocol.errors import HiroError
from tests.support.accounts import SANDBOX
from tests.support.servers import PASSWORD, Proxy

needs_sandbox = pytest.mark.skipif(SANDBOX == "none", reason=confinement.unavailable_reason() or "")


def failure(desk, account):
    status = desk.registry.connect(account, Cancel(), lambda _: None)
    assert (status.on, desk.registry.listed()) == (False, [])
    assert desk.audit()[-1] == (f"gate {status.gates[-1].name}", "failed")
    return status.gates[-1]


def with_settings(desk, **sections):
    desk.start(replace(desk.connectors.settings, **sections))


@needs_sandbox
def test_a_job_that_is_not_confined_fails_the_sandbox_gate(desk, phone, monkeypatch):
    started = connector.started
    monkeypatch.setattr(
        connector, "started", lambda order, *rest: started(replace(order, confined=False), *rest)
    )
    gate = failure(desk, desk.calendar_account(phone))
    assert gate.name == "sandbox"
    assert all(it in gate.evidence for it in ("listener was reached", "read a file"))


def test_a_job_reaches_no_server_but_its_accounts(desk, phone):
    with Proxy(phone.port) as other:
        account = desk.calendar_account(phone, other.port)
        account = replace(account, endpoints=(Endpoint("127.0.0.1", phone.port),))
        with pytest.raises(HiroError, match="not one of this account's servers"):
            desk.connectors.result(Synced, SyncCalendars({}, {}), account, Cancel())
        assert other.sent == []


def test_a_secret_in_the_log_or_in_the_command_fails_its_gate(desk, phone):
    desk.home.log.write_text(f"INFO {PASSWORD}")
    credential = Credential("password-command", f"echo {PASSWORD}")
    gate = failure(desk, replace(desk.calendar_account(phone), credential=credential))
    assert (gate.name, "hiro.log" in gate.evidence, "the command" in gate.evidence) == (
        "credentials",
        True,
        True,
    )
    assert PASSWORD.encode() not in b"".join(it.read_bytes() for it in desk.home.data.iterdir())


def test_an_audit_log_that_can_be_changed_fails_its_gate(desk, phone):
    with desk.database.write() as session:
        session.connection().exec_driver_sql("DROP TRIGGER audit_is_not_deleted")
    assert failure(desk, desk.calendar_account(phone)).name == "audit"


def test_mail_with_no_delay_fails_reversibility_before_any_server_is_tried(desk, smtp):
    with_settings(desk, accounts=replace(desk.connectors.settings.accounts, send_delay_seconds=0))
    account = desk.account("mail", smtp_url=f"smtp://127.0.0.1:{smtp.port}")
    assert (failure(desk, account).name, smtp.sign_ins) == ("reversibility", [])


def test_a_model_elsewhere_sees_nothing_without_consent_to_that_very_host(desk):
    # No model is started here, so the URL is only ever read as text.
    with_settings(desk, model=ModelSettings("https://models.example/v1"))
    account = desk.account("mail")
    assert failure(desk, account).name == "privacy"
    turn = desk.world.for_turn(Cancel())
    desk.trust(replace(account, shared_with="earlier.example"))
    with pytest.raises(HiroError, match="not let it see"):
        turn.call(SearchMail("x"), "")
    assert desk.search("x") == []
    desk.trust(replace(account, shared_with="models.example"))
    assert turn.call(SearchMail("x"), "").value == []


def test_a_right_can_be_taken_away_while_the_server_is_down(desk):
    desk.trust(account := desk.account("mail"))
    desk.registry.connect(replace(account, write=False), Cancel(), lambda _: None)
    assert [it.account.write for it in desk.registry.listed()] == [False]


def test_only_loopback_may_go_without_tls():
    assert server("[::1]:143", ("imaps", "imap"))[0] == "imap://[::1]:143"
    assert server("Dav.Example", ("https", "http"))[0] == "https://dav.example:443/"
    for url in ("http://dav.example", "http://127.0.0.1.example", "https://me:pw@dav.example", ""):
        with pytest.raises(HiroError):
            server(url, ("https", "http"))
    servers.require_loopback("localhost")
    with pytest.raises(HiroError, match="TLS"):
        servers.require_loopback("mail.example")
