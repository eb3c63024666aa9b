"""The owner's accounts, the gates that each must pass, and the log of what was done with them."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, field

from protocol.agenda import EmailAddress
from protocol.approvals import Outlet
from protocol.message import MODEL_AGENT, Message, Request, RowId, Title

AccountName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.-]{0,39}\Z")]
AccountKind = Literal["calendar", "mail", "phone", "telegram", "matrix"]
CHAT_SERVICES: tuple[AccountKind, ...] = ("telegram", "matrix")
#: "server" is no gate of Hiro's own: it says whether the server took the sign-in.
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
    #: A * stands for a number.
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class OAuthClient(Message, frozen=True):
    """The owner's own registration with an OAuth server. Its secret is in the keyring."""

    id: str
    #: The page for a browser, or where a device code is asked for.
    sign_in_url: str
    token_url: str
    scope: str
    #: All that a request for a token can reach.
    endpoints: tuple[Endpoint, ...]
    by_device: bool = False
    redirect_host: str = "127.0.0.1"


class Credential(Message, frozen=True):
    """Where a secret is to be had. It is never the secret."""

    source: Literal["keyring", "password-command", "token-command", "none"]
    #: The keyring entry's name, or the command; or why there is no secret.
    where: Annotated[str, Meta(min_length=1, max_length=4000)]
    #: With this, the keyring holds tokens in place of a password.
    oauth: OAuthClient | None = None

    @property
    def is_token(self) -> bool:
        return self.source == "token-command" or self.oauth is not None


class InvitingOutlet(Outlet, frozen=True):
    """A calendar whose server sends invitations, in this address's name."""

    organizer: str = ""


class Account(Message, frozen=True):
    name: AccountName
    kind: AccountKind
    credential: Credential
    #: Of the CalDAV, IMAP or chat server. A phone's URL is its secret, and so is most of a feed's.
    url: str = ""
    smtp_url: str = ""
    user: str = ""
    address: EmailAddress | None = None
    #: All that its jobs can reach.
    endpoints: tuple[Endpoint, ...] = ()
    #: Certificates to trust in place of the system's, as PEM.
    authority: Annotated[str, Meta(max_length=1_000_000)] = ""
    read: bool = False
    write: bool = False
    #: The host of a model elsewhere that the owner lets see what this account holds.
    shared_with: str | None = None
    #: The name of the calendar that new events go in, its URL, and the URL that lists them all.
    calendar: str = ""
    calendar_url: str = ""
    calendars_url: str = ""
    #: The owner's address on a calendar server that sends invitations. Blank on any other.
    organizer: str = ""
    #: All that stands for the owner in that server's events.
    aliases: tuple[str, ...] = ()
    #: The URLs of the calendars that belong to someone else, in whose name the server schedules.
    shared_calendars: tuple[str, ...] = field(default=(), name="borrowed")
    #: The server has been asked for those three. An earlier release did not ask.
    surveyed: bool = False
    #: Of a calendar that is one published file: a digest of its address, to tell it from others.
    feed: str = ""
    #: If it is not `user`.
    smtp_user: str = ""
    #: Hiro's name at a chat service; and at Matrix, the owner's, who is invited to its room.
    bot: str = ""
    owner: str = ""

    @property
    def is_chat(self) -> bool:
        return self.kind in CHAT_SERVICES

    @property
    def is_copied(self) -> bool:
        """Hiro keeps a copy, which turns read."""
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
        """By these the owner is known there."""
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
    #: Why the last sync or push failed.
    trouble: str | None = None
    #: Of a chat: the one account that Hiro listens to.
    paired_with: str | None = None


class Connect(Request[AccountStatus], frozen=True):
    """Run the gates, and keep the account if all pass. The same name and server is an update."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 300.0
    account: Account


class CheckAccount(Request[AccountStatus], frozen=True):
    """Run the gates again, and turn the account on or off by them."""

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
    """What a search of the mail would pass over now, in sentences."""

    to: ClassVar[str] = MODEL_AGENT


class Tally(Message, frozen=True):
    """What an import or a sync came to."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    unreadable: int = 0
    #: The first hundred things that went wrong.
    problems: tuple[str, ...] = ()
    #: Of an import of events: what it replaced, or rightly left out.
    remarks: tuple[str, ...] = ()
    #: Of an import of mail: the addresses that were taken for the owner's.
    own: tuple[str, ...] = ()
    #: Of an import of mail: how many were spam, trash or drafts.
    left_out: int = 0
    #: Of a sync of mail: about how many wait for the next day's allowance.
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
    """The reply is the number of events, a series counting once."""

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
    """Paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0
