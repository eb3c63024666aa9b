"""Internal: connector jobs and the reports that they send back, each as one line of JSON."""

from msgspec import Struct

from protocol.accounts import Account, Endpoint
from protocol.calendar_jobs import CalendarJob, CalendarReport
from protocol.errors import Code
from protocol.mail_jobs import MailJob, MailReport
from protocol.message import Tagged
from protocol.phone_chat import ChatJob, ChatReport


class Discover(Tagged, frozen=True):
    """Sign in and inspect the account, without changing anything."""


class Push(Tagged, frozen=True):
    title: str
    text: str


class Escape(Tagged, frozen=True):
    """Test the sandbox by trying to reach a decoy listener and a decoy file outside it."""

    decoy: Endpoint
    file: str


class FindSecret(Tagged, frozen=True):
    """Check that the secret has not leaked to any place where it must not be."""

    home: str
    mark: str


class EraseSecret(Tagged, frozen=True):
    pass


Job = CalendarJob | MailJob | Discover | Push | Escape | FindSecret | EraseSecret | ChatJob


class Order(Struct, frozen=True):
    job: Job
    account: Account | None = None
    confined: bool = True
    #: How long a server may be silent.
    seconds: float = 15.0
    zone: str | None = None
    years: tuple[int, ...] = ()
    #: The broker adds these two.
    secret: str = ""
    gateway: str = ""


class Synced(Tagged, frozen=True):
    tokens: dict[str, str] = {}


class Skipped(Tagged, frozen=True):
    reason: str
    # False if it was deliberately skipped or replaced, which is only reported for information.
    is_fault: bool = True


class Discovered(Tagged, frozen=True):
    account: Account
    evidence: str


class Ready(Tagged, frozen=True):
    """The job's next step is irreversible, and it waits for permission to go on."""


class Found(Tagged, frozen=True):
    # Sandbox escapes that succeeded, or places where the secret was found.
    breaches: tuple[str, ...]
    evidence: str


class Ended(Tagged, frozen=True):
    """A job's last report. After UNAVAILABLE a retry is safe and may help; after NO_REPLY the
    effect is unknown."""

    code: Code | None = None
    message: str = ""


Report = (
    CalendarReport | MailReport | Synced | Skipped | Discovered | Ready | Found | Ended | ChatReport
)
