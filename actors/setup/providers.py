"""Server presets and sign-in requirements of well-known providers. None is tested live."""

import re
from typing import NamedTuple


class OAuth(NamedTuple):
    browser_url: str = ""
    device_url: str = ""
    token_url: str = ""
    redirect_host: str = "127.0.0.1"
    needs_secret: bool = False


class Service(NamedTuple):
    #: Empty if the provider lacks this service. {address} is the owner's mail address.
    url: str
    needs: str
    scope: str = ""
    takes_password: bool = True


class Provider(NamedTuple):
    #: A pattern for the domains that are its own.
    domains: str
    mail: Service
    smtp: str
    calendar: Service
    oauth: OAuth = OAuth()
    #: Hosts to which its CalDAV server redirects.
    calendar_hosts: tuple[str, ...] = ()
    #: IMAP takes the name before the @, while SMTP takes the address.
    short_user: bool = False


def _microsoft(domains: str, tenant: str, smtp: str, accounts: str, switch: str) -> Provider:
    base = f"https://login.microsoftonline.com/{tenant}/oauth2/v2.0"
    mail = Service(
        "imaps://outlook.office365.com",
        f"Outlook needs --client-id, of an app that you register in Microsoft Entra for {accounts} "
        "accounts, with the desktop redirect http://localhost or, for --device-code, with public "
        f"client flows allowed. {switch}",
        "https://outlook.office.com/IMAP.AccessAsUser.All https://outlook.office.com/SMTP.Send "
        "offline_access",
        takes_password=False,
    )
    calendar = Service(
        "",
        "Outlook has no CalDAV. Publish the calendar (Settings, Calendar, Shared calendars), and "
        "give its ICS link to `hiro connect calendar --read`.",
    )
    # Entra's form does not take 127.0.0.1 as a redirect.
    oauth = OAuth(f"{base}/authorize", f"{base}/devicecode", f"{base}/token", "localhost")
    return Provider(domains, mail, smtp, calendar, oauth)


_GOOGLE_CLIENT = "--client-id, of a Desktop app client that you make in the Google Cloud console"
_APPLE = "iCloud needs an app-specific password, which you make at account.apple.com."
_FASTMAIL = "Fastmail needs an app password (Settings, Privacy & Security), and a plan above Basic."
_COUNTRY = r"\.(com|[a-z]{2}|com?\.[a-z]{2})"

PROVIDERS = {
    "gmail": Provider(
        r"(gmail|googlemail)\.com",
        Service(
            "imaps://imap.gmail.com",
            "Gmail needs an app password, which takes 2-Step Verification, or else "
            f"{_GOOGLE_CLIENT}.",
            "https://mail.google.com/",
        ),
        "smtps://smtp.gmail.com",
        Service(
            "https://apidata.googleusercontent.com/caldav/v2/{address}/user",
            f"Google Calendar needs {_GOOGLE_CLIENT}, in a project with the CalDAV API enabled. To "
            "only read it, give its secret iCal address to `hiro connect calendar --read`.",
            "https://www.googleapis.com/auth/calendar",
            takes_password=False,
        ),
        # Google's device code does not cover mail or calendars.
        OAuth(
            "https://accounts.google.com/o/oauth2/v2/auth",
            token_url="https://oauth2.googleapis.com/token",
            needs_secret=True,
        ),
    ),
    "outlook": _microsoft(
        rf"(outlook|hotmail|live){_COUNTRY}|msn\.com",
        *("consumers", "smtp://smtp-mail.outlook.com", "personal"),
        "IMAP must be on, under Settings, Mail, Forwarding and IMAP.",
    ),
    "microsoft365": _microsoft(
        r"[\w-]+\.onmicrosoft\.com",
        *("organizations", "smtp://smtp.office365.com", "work"),
        "Your administrator must allow IMAP and authenticated SMTP.",
    ),
    "icloud": Provider(
        r"(icloud|me|mac)\.com",
        Service("imaps://imap.mail.me.com", _APPLE),
        "smtp://smtp.mail.me.com",
        Service("https://caldav.icloud.com/", _APPLE),
        calendar_hosts=("p*-caldav.icloud.com",),
        short_user=True,
    ),
    "fastmail": Provider(
        rf"fastmail({_COUNTRY}|\.net|\.org)",
        Service("imaps://imap.fastmail.com", _FASTMAIL),
        "smtps://smtp.fastmail.com",
        Service("https://caldav.fastmail.com/dav/principals/user/{address}/", _FASTMAIL),
    ),
}


def provider_of(address: str) -> Provider | None:
    domain = address.rpartition("@")[2].lower()
    return next((it for it in PROVIDERS.values() if re.fullmatch(it.domains, domain)), None)
