"""Keeping an OAuth sign-in alive, with real jobs and a real OAuth server."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest
from msgspec.structs import replace
from oauthlib.oauth2 import WebApplicationClient

from actors.connector import grants
from protocol.accounts import Credential, Endpoint, OAuthClient
from protocol.agenda import OutgoingMail
from protocol.cancel import Cancel
from protocol.connector import Discover, Discovered, FindSecret, Found
from protocol.errors import Code, HiroError
from protocol.oauth import Exchange, Redeem, Tokens
from tests.support.accounts import SANDBOX
from tests.support.oauth import CLIENT_SECRET, GuardedCalendar, GuardedSmtp
from tests.support.servers import Front, Proxy, message_text
from tests.support.turns import NOW

MADE_UP = Tokens(CLIENT_SECRET, "refresh-for-the-tests", "access-" * 100)


class Keyring:
    """One account's entry, as a job finds it."""

    def __init__(self, vault):
        self._vault = vault

    def put(self, tokens):
        self._vault.write_text(json.dumps({"entry": grants.as_secret(tokens)}))

    def get(self):
        head, *parts = (it for _, it in sorted(json.loads(self._vault.read_text()).items()))
        return msgspec.json.decode("".join(parts) or head, type=Tokens)

    def age(self):
        self.put(replace(self.get(), renew_at=0))


@pytest.fixture
def keyring(vault, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND", raising=False)
    return Keyring(vault)


def with_client(account, port, certificates):
    url = f"https://127.0.0.1:{port}"
    client = OAuthClient(
        "desktop", f"{url}/authorize/", f"{url}/token/", "mail", (Endpoint("127.0.0.1", port),)
    )
    credential = Credential("keyring", "entry", client)
    return replace(account, credential=credential, authority=certificates.authority)


@pytest.fixture
def signed_in(desk, authority, keyring, certificates):
    def sign_in(account):
        account = with_client(account, authority.port, certificates)
        flow, back = WebApplicationClient("desktop"), "http://127.0.0.1"
        verifier = flow.create_code_verifier(64)
        challenge = flow.create_code_challenge(verifier, "S256")
        link = flow.prepare_request_uri(
            f"{authority.url}/authorize/", back, ["mail"], "state", challenge, "S256"
        )
        (code,) = parse_qs(urlsplit(authority.consent(link, account.user)).query)["code"]
        step, confined = Redeem(code, verifier, back), SANDBOX == "required"
        keyring.put(grants.obtain(Exchange(step, account, Tokens(CLIENT_SECRET), confined, 30)))
        desk.trust(account)
        return account

    return sign_in


@pytest.fixture
def calendar(phone, authority):
    phone.add("Talk", NOW, NOW + timedelta(hours=1))
    with GuardedCalendar(phone, authority) as server:
        yield server


@pytest.fixture
def odd_server(desk, calendar, keyring, certificates):
    """An OAuth server that answers as a test says."""
    with Front() as site, Proxy(site.server_port, certificates.server) as secure:
        account = desk.calendar_account(calendar.phone, calendar.server_port)
        desk.trust(with_client(account, secure.port, certificates))
        keyring.put(MADE_UP)
        yield site


def test_jobs_that_run_together_use_a_rotated_refresh_token_once(
    desk, calendar, keyring, signed_in, authority
):
    account = signed_in(desk.calendar_account(calendar.phone, calendar.server_port))
    first = keyring.get()
    assert (desk.sync("calendar").added, keyring.get()) == (1, first)

    keyring.age()
    with ThreadPoolExecutor() as pool:
        job = (Discovered, Discover(), replace(account, calendar=""), Cancel())
        assert all(pool.map(lambda _: desk.connectors.result(*job), range(3)))
    used = {it.headers["Authorization"].split()[1] for it in calendar.asked}
    assert used == {first.access, (second := keyring.get()).access}

    keyring.age()
    desk.sync("calendar")
    assert len({first.refresh, second.refresh, keyring.get().refresh}) == 3
    assert authority.holder(keyring.get().access) == account.user


def test_a_token_that_ends_early_is_renewed_within_the_job(
    desk, guarded_dovecot, keyring, signed_in, authority, certificates
):
    def spoil():
        keyring.put(replace(keyring.get(), access="a-token-that-has-ended"))

    inbox = guarded_dovecot.new_user()
    inbox.deliver(message_text("jo@example.com", "Quince", "Marmalade?"))
    with GuardedSmtp(certificates, authority) as smtp:
        signed_in(desk.mail_account(inbox, smtp.port, certificates))
        spoil()
        assert desk.sync("mail").added == 1
        spoil()
        desk.carry_out(desk.ask_to_send(OutgoingMail(("jo@example.com",), "Yes", "Please")))
        desk.send_all()
    assert smtp.sign_ins == ["a-token-that-has-ended", keyring.get().access]
    assert (len(smtp.received), len(inbox.fetch("FLAGS", "Enviados"))) == (1, 1)


def test_a_revoked_grant_keeps_the_copy_and_tells_the_owner_once(
    desk, calendar, keyring, signed_in, authority
):
    signed_in(desk.calendar_account(calendar.phone, calendar.server_port))
    desk.sync("calendar")
    authority.revoke(keyring.get().refresh)
    with pytest.raises(HiroError, match=r"revoked.*hiro accounts sign-in calendar"):
        desk.sync("calendar")
    keyring.age()
    agenda = desk.agenda()
    assert (len(agenda.events), bool(agenda.stale)) == (1, True)
    assert [it.title for it in desk.notifications()] == ["The account calendar needs you"]
    assert desk.audit().count(("sync", "failed")) == 1


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        (503, '{"error": "invalid_grant"}', Code.UNAVAILABLE),
        (200, "<h1>Hotel Wi-Fi</h1>", Code.UNAVAILABLE),
        (200, '{"access_token": "two\\r\\nlines"}', Code.UNAVAILABLE),
        (401, f'{{"error": "{MADE_UP.refresh}"}}', Code.DENIED),
    ],
)
def test_a_failed_refresh_loses_no_token_and_shows_none(
    desk, odd_server, keyring, status, body, code
):
    odd_server.answers["/token/"] = (status, {}, body.encode())
    with pytest.raises(HiroError) as failure:
        desk.sync("calendar")
    assert (failure.value.code, keyring.get()) == (code, MADE_UP)
    assert MADE_UP.refresh not in failure.value.message


def test_a_refresh_token_stays_if_no_other_comes_and_a_refusal_is_retried_once(
    desk, odd_server, keyring
):
    odd_server.answers["/token/"] = (200, {}, b'{"access_token": "new", "expires_in": "3599"}')
    with pytest.raises(HiroError, match="refused the token"):
        desk.sync("calendar")
    assert (keyring.get().refresh, len(odd_server.asked)) == (MADE_UP.refresh, 2)


def test_a_mail_or_calendar_job_cannot_reach_the_oauth_server(desk, odd_server, calendar, keyring):
    (status,) = desk.registry.listed()
    keyring.put(replace(MADE_UP, renew_at=1e10))
    onward = {"Location": status.account.credential.oauth.token_url}
    calendar.answer = lambda *_: (307, onward, b"")
    with pytest.raises(HiroError, match="not one of this account's servers"):
        desk.sync("calendar")
    assert odd_server.asked == []


def test_a_renewed_token_that_a_server_repeats_is_not_in_the_error(
    desk, odd_server, calendar, keyring
):
    def answer(request, _):
        if (token := request.headers["Authorization"].split()[1]) == MADE_UP.access:
            return 401, {}, b""
        listing = f"""<multistatus xmlns="DAV:"><response><href>/{token}/</href><propstat>
        <status>HTTP/1.1 200 OK</status><prop><resourcetype>
        <calendar xmlns="urn:ietf:params:xml:ns:caldav"/>
        </resourcetype></prop></propstat></response></multistatus>"""
        return 207, {}, b"Not WebDAV" if token in request.path else listing.encode()

    keyring.put(replace(MADE_UP, renew_at=1e10))
    odd_server.answers["/token/"] = (200, {}, b'{"access_token": "the-renewed-token"}')
    calendar.answer = answer
    with pytest.raises(HiroError, match=r"/\[secret\]/ gave an answer"):
        desk.sync("calendar")


def test_the_gate_looks_for_each_of_the_secrets(desk, odd_server):
    (status,) = desk.registry.listed()
    job = FindSecret(str(desk.home.path), "")
    for secret in MADE_UP.secrets:
        desk.home.log.write_text(f"INFO {secret}")
        found = desk.connectors.result(Found, job, status.account, Cancel())
        assert found.breaches == (str(desk.home.log),)
    assert odd_server.asked == []
