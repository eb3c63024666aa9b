"""What an address alone fills in. Arguments are only read here, and no server is approached."""

import pytest

from actors.setup.providers import PROVIDERS
from launcher import credentials, gateway
from ops import hiro
from ops.account_flags import described
from protocol.accounts import Endpoint
from protocol.errors import Code, HiroError

PARSER = hiro.declared().parser


@pytest.fixture(autouse=True)
def any_keyring(monkeypatch):
    monkeypatch.setattr(credentials, "require_keyring", lambda _: None)


def account(line):
    return described(PARSER.parse_args(["connect", *line.split()]))[0]


@pytest.mark.parametrize(
    ("line", "imap", "smtp", "needs"),
    [
        ("Ann@GMail.com", "imap.gmail.com", "smtps://smtp.gmail.com:465", "app password"),
        (
            "a@hotmail.co.uk --client-id x",
            *("outlook.office365.com", "smtp://smtp-mail.outlook.com:587", "IMAP must be on"),
        ),
        (
            "a@firm.example --provider microsoft365 --client-id x",
            *("outlook.office365.com", "smtp://smtp.office365.com:587", "administrator"),
        ),
        ("a@me.com", "imap.mail.me.com", "smtp://smtp.mail.me.com:587", "app-specific"),
        ("a@fastmail.fm", "imap.fastmail.com", "smtps://smtp.fastmail.com:465", "app password"),
    ],
)
def test_an_address_gives_its_mail_servers_and_what_they_need(line, imap, smtp, needs, capsys):
    made = account(f"mail {line} --write")
    assert (made.url, made.smtp_url, made.address) == (f"imaps://{imap}:993", smtp, line.split()[0])
    assert (len(made.endpoints), needs in capsys.readouterr().err) == (2, True)


def test_each_provider_can_be_named():
    for name in PROVIDERS:
        assert account(f"mail a@own.example --provider {name} --token-command x").smtp_url


def test_google_and_microsoft_have_their_endpoints_and_scopes():
    google = account("calendar a@gmail.com --client-id x")
    assert google.url == "https://apidata.googleusercontent.com:443/caldav/v2/a%40gmail.com/user"
    assert google.credential.oauth.scope == "https://www.googleapis.com/auth/calendar"
    assert google.credential.oauth.endpoints == (Endpoint("oauth2.googleapis.com", 443),)
    microsoft = account("mail a@outlook.com --client-id x --device-code").credential.oauth
    assert microsoft.sign_in_url.endswith("/consumers/oauth2/v2.0/devicecode")
    assert microsoft.scope.endswith("SMTP.Send offline_access")


def test_icloud_has_two_user_names_and_numbered_calendar_hosts():
    mail = account("mail ann@icloud.com")
    assert (mail.user, mail.smtp_user) == ("ann", "ann@icloud.com")
    allowed = account("calendar ann@icloud.com").endpoints
    assert gateway.permits(allowed, Endpoint("p142-caldav.icloud.com", 443))
    for host in ("p-caldav.icloud.com", "p1.x-caldav.icloud.com", "p1-caldav.icloud.com.example"):
        assert not gateway.permits(allowed, Endpoint(host, 443))
    assert not gateway.permits(allowed, Endpoint("p1-caldav.icloud.com", 80))


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("calendar a@outlook.com", "no CalDAV.*ICS link.*connect calendar --read"),
        ("calendar a@gmail.com", "needs --client-id.*secret iCal address"),
        ("mail a@outlook.com", "needs --client-id"),
        ("mail a@gmail.com --client-id x --device-code", "Leave out --device-code"),
        ("mail a@icloud.com --client-id x", "app-specific password"),
        ("mail a@live.firm.example", "--provider"),
        ("mail imap.example", "Add --user"),
        ("mail imap.example --user a --device-code", "add --client-id"),
        ("mail imap.example --user a --client-id x", "--oauth-token-url"),
        (
            "mail i.example --user a --client-id x --oauth-url https://a.example "
            "--oauth-token-url http://a.example",
            "https://",
        ),
    ],
)
def test_what_cannot_work_is_refused_with_its_remedy(line, remedy):
    with pytest.raises(HiroError, match=remedy) as refusal:
        account(line)
    assert refusal.value.code is Code.INVALID
