"""Messages for connecting, checking and syncing accounts, and for reading their audit log."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, field

from protocol.agenda import EmailAddress
from protocol.approvals import Outlet
from protocol.message import MODEL_AGENT, Message, Request, RowId, Title

AccountName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.-]{0,39}\Z")]
AccountKind = Literal["calendar", "mail", "phone", "telegram", "matrix"]
CHAT_SERVICES: tuple[AccountKind, ...] = ("telegram", "matrix")
# The checks that an account must pass. "server" only says whether the server accepted the login.
GateName = Literal[
    "authorization",
    "privacy",
    "sandbox",
    "credentials",
    "audit",
    "rate-limit",
    "safe-failure",
    "server",
    "reversibility",
]


class Endpoint(Message, frozen=True):
    # A * matches a number.
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class OAuthClient(Message, frozen=True):
    """The owner's own registration with an OAuth server. Its secret is in the keyring."""

    id: str
    # The browser sign-in page, or the device-code endpoint.
    sign_in_url: str
    token_url: str
    scope: str
    # The only servers that a token request may reach.
    endpoints: tuple[Endpoint, ...]
    by_device: bool = False
    redirect_host: str = "127.0.0.1"


class Credential(Message, frozen=True):
    """Where to get a secret. It never holds the secret itself."""

    source: Literal["keyring", "password-command", "token-command", "none"]
    #: The keyring entry's name, or the command; or why there is no secret.
    where: Annotated[str, Meta(min_length=1, max_length=4000)]
    # If set, the keyring holds OAuth tokens instead of a password.
    oauth: OAuthClient | None = None

    @property
    def is_token(self) -> bool:
        return self.source == "token-command" or self.oauth is not None


class InvitingOutlet(Outlet, frozen=True):
    """A calendar whose server sends invitations on behalf of `organizer`."""

    organizer: str = ""


class Account(Message, frozen=True):
    name: AccountName
    kind: AccountKind
    credential: Credential
    # The CalDAV, IMAP or chat server. A push URL is stored as a secret, as is most of a feed's.
    url: str = ""
    smtp_url: str = ""
    user: str = ""
    address: EmailAddress | None = None
    # The only servers that its connector jobs may reach.
    endpoints: tuple[Endpoint, ...] = ()
    #: Certificates to trust in place of the system's, as PEM.
    authority: Annotated[str, Meta(max_length=1_000_000)] = ""
    read: bool = False
    write: bool = False
    # The host of the remote model that the owner allows to see this account's data.
    shared_with: str | None = None
    #: The name of the calendar that new events go in, its URL, and the URL that lists them all.
    calendar: str = ""
    calendar_url: str = ""
    calendars_url: str = ""
    #: The owner's address on a calendar server that sends invitations. Blank on any other.
    organizer: str = ""
    # Every address that identifies the owner in that server's events.
    aliases: tuple[str, ...] = ()
    #: The URLs of the calendars that belong to someone else, in whose name the server schedules.
    shared_calendars: tuple[str, ...] = field(default=(), name="borrowed")
    # Whether the three fields above have been fetched from the server. Older records lack them.
    surveyed: bool = False
    # For an .ics feed: a digest of its URL, to tell feeds apart.
    feed: str = ""
    # Set only if it differs from `user`.
    smtp_user: str = ""
    # Hiro's user name on a chat service, and the owner's Matrix id, which is invited to the room.
    bot: str = ""
    owner: str = ""

    @property
    def is_chat(self) -> bool:
        return self.kind in CHAT_SERVICES

    @property
    def is_copied(self) -> bool:
        """Whether Hiro keeps a local copy of the account's data for turns to read."""
        return self.kind in ("calendar", "mail")

    @property
    def syncs(self) -> bool:
        return self.read and self.is_copied

    @property
    def outlet(self) -> Outlet:
        if self.organizer:
            return InvitingOutlet(self.name, self.calendar, self.organizer)
        return Outlet(self.name, self.address if self.kind == "mail" else self.calendar)

    @property
    def addresses(self) -> tuple[str, ...]:
        """The addresses that identify the owner in this account."""
        return tuple(filter(None, (self.address or self.user, self.organizer, *self.aliases)))


class Gate(Message, frozen=True):
    name: GateName
    passed: bool
    evidence: str


class AccountStatus(Message, frozen=True):
    account: Account
    #: Off unless all its gates passed when they last ran.
    on: bool
    gates: tuple[Gate, ...]
    checked_at: datetime
    synced_at: datetime | None = None
    # For a failed sync or push: the reason.
    trouble: str | None = None
    # For a chat: the only user that Hiro accepts messages from.
    paired_with: str | None = None


class Connect(Request[AccountStatus], frozen=True):
    """Run the gates, and save the account if all pass. The same name and server is an update."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 300.0
    account: Account


class CheckAccount(Request[AccountStatus], frozen=True):
    """Run the gates again, and turn the account on or off according to the result."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = Connect.timeout
    name: Title


class Erased(Message, frozen=True):
    name: str
    events: int
    mails: int
    #: What the owner still has to do.
    left: str | None = None


class Disconnect(Request[Erased], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 900.0
    name: Title


class ListAccounts(Request[list[AccountStatus]], frozen=True):
    to: ClassVar[str] = MODEL_AGENT


class MailSearchGaps(Request[list[str]], frozen=True):
    """Return sentences describing the mail that a search would currently miss."""

    to: ClassVar[str] = MODEL_AGENT


class Tally(Message, frozen=True):
    """Counts and problems from an import or a sync."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    unreadable: int = 0
    #: The first hundred things that went wrong.
    problems: tuple[str, ...] = ()
    # For a calendar import: notes on events that were replaced or deliberately skipped.
    remarks: tuple[str, ...] = ()
    # For a mail import: the addresses that were assumed to be the owner's.
    own: tuple[str, ...] = ()
    # For a mail import: how many were skipped as spam, trash or drafts.
    left_out: int = 0
    # For a mail sync: roughly how many are deferred until the next day's download quota.
    waiting: int = 0


class Sync(Request[Tally], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 24 * 3600.0
    name: Title


class Import(Request[Tally], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = Sync.timeout
    kind: Literal["calendar", "mail"]
    #: Absolute.
    path: str


class ExportCalendar(Request[int], frozen=True):
    """Export the calendar to a file, and return the number of events. A series counts once."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = 900.0
    path: str


class AuditEntry(Message, frozen=True):
    id: int
    at: datetime
    account: str
    action: str
    outcome: str
    approval: int | None = None
    detail: str = ""


class ListAudit(Request[list[AuditEntry]], frozen=True):
    """List audit entries, paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0
