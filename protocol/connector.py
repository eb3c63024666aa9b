"""Internal: what a connector job is told, and what it reports. Each is one line of JSON."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from protocol.accounts import Account, Endpoint
from protocol.agenda import Act, Audience, Invited, Rsvp, Slot
from protocol.errors import Code
from protocol.phone_chat import ChatJob, ChatReport

#: The key of the time in which an unreadable event may fall. A year may follow it.
DOUBT = "?"
#: Of a longer message only the start is read, and so none of its attachments.
MAX_MESSAGE_BYTES = 48 * 1024 * 1024


class _Tagged(Struct, frozen=True, tag=True):
    pass


class Occurrence(Struct, frozen=True):
    #: Its place in its series, which stays the same when it is moved. Empty if there is no series.
    key: str
    title: str
    start: datetime
    end: datetime
    all_day: bool = False
    busy: bool = True
    location: str = ""
    attendees: tuple[str, ...] = ()
    #: Why this is only the time in which the event may fall.
    unreadable: str | None = None
    description: str = ""
    #: One for each of `attendees`; or none at all, if none is known.
    attendee_names: tuple[str, ...] = ()


class Entry(_Tagged, frozen=True):
    """All that a calendar says under one UID: an event, or a series with its exceptions."""

    uid: str
    ics: str
    #: The same for two exports of an event that has not changed.
    digest: str
    #: Those of the years that were ordered, if it recurs; otherwise all.
    occurrences: tuple[Occurrence, ...]
    recurs: bool = False
    problem: str | None = None
    #: The URL of a server's entry, and its ETag.
    href: str = ""
    etag: str = ""
    #: The digest of what a file said of it, before that was joined with what was kept.
    imported: str = ""


class Flags(Struct, frozen=True):
    unread: bool = False
    answered: bool = False


#: How a message came into a file: kept as sent, delivered by a server, or it does not say.
Filed = Literal["sent", "delivered", ""]


class Former(Struct, frozen=True):
    """A message as releases before format 6 read it, by which its stored copy is known."""

    identity: str
    text: str


class Part(Struct, frozen=True):
    """An attachment, beside its name."""

    type: str
    #: None if it was not fetched, or is not all there.
    content: bytes | None = None


class Parsed(Struct, frozen=True):
    #: The same for one message, wherever it was kept.
    identity: str
    sender: str
    to: tuple[str, ...]
    subject: str
    text: str
    date: datetime
    message_id: str | None = None
    references: tuple[str, ...] = ()
    reply_to: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()
    automated: bool = False
    #: None if the place that keeps it does not say.
    flags: Flags | None = None
    filed: Filed = ""
    #: It is spam, trash or a draft.
    left_out: bool = False
    #: None if they read it the same.
    former: Former | None = None
    cc: tuple[str, ...] = ()
    #: One for each of `attachments`.
    parts: tuple[Part, ...] = ()
    invitation: Invited | None = None
    #: The text of that.
    calendar: str = ""
    to_names: tuple[str, ...] = ()


class Folder(Struct, frozen=True):
    name: str
    validity: int
    uids: tuple[int, ...]
    #: Those of them that have these flags.
    unread: tuple[int, ...] = ()
    answered: tuple[int, ...] = ()
    #: By UID: the same for one message in every folder, where the server shows it in several.
    keys: dict[int, str] = {}


class Create(_Tagged, frozen=True):
    uid: str
    slot: Slot


class Shift(_Tagged, frozen=True):
    key: str
    was: datetime
    start: datetime
    end: datetime


class Remove(_Tagged, frozen=True):
    #: Empty for the whole entry.
    key: str
    was: datetime


class Amend(_Tagged, frozen=True):
    #: Empty for the whole entry.
    key: str
    was: datetime
    title: str | None
    location: str | None
    description: str | None
    invite: tuple[str, ...]
    uninvite: tuple[str, ...]
    #: In whose name the server invites. If it is blank, new guests are only listed.
    organizer: str = ""


class Respond(_Tagged, frozen=True):
    #: Empty for the whole entry.
    key: str
    was: datetime
    answer: Rsvp


class Adopt(_Tagged, frozen=True):
    """Take in what a mail's invitation says, so that no server tells anyone of it."""

    ics: str
    #: The owner's addresses.
    own: tuple[str, ...] = ()


class Restore(_Tagged, frozen=True):
    #: None if there was nothing.
    ics: str | None


Edit = Create | Shift | Remove | Amend | Respond | Adopt | Restore


class Kept(Struct, frozen=True):
    ics: str
    imported: str


class ReadCalendars(_Tagged, frozen=True):
    path: str
    #: By UID: what earlier imports left.
    kept: dict[str, Kept] = {}


class ReadMail(_Tagged, frozen=True):
    path: str


class Expand(_Tagged, frozen=True):
    """One Entry is reported for each text, in their order."""

    texts: tuple[str, ...]
    #: For each, the owner's addresses in that calendar, by which a declined event is known.
    owners: tuple[tuple[str, ...], ...]


class Export(_Tagged, frozen=True):
    texts: tuple[str, ...]
    #: Events that Hiro made, which have no text yet.
    own: tuple[Create, ...]


class WriteEvent(_Tagged, frozen=True):
    """With no `href` it only works out the new text. It can be run any number of times."""

    edit: Edit
    ics: str | None = None
    href: str = ""
    etag: str = ""
    #: Find out whether it was done, and write nothing.
    only_look: bool = False
    #: Ask the server to send no answer to the organizer.
    is_quiet: bool = False


class FindAudience(_Tagged, frozen=True):
    """Who would be told of a change to this entry. No server is asked."""

    ics: str
    #: Empty for the whole entry.
    key: str
    act: Act
    #: The owner's, in that account.
    addresses: tuple[str, ...] = ()
    schedules: bool = False
    is_shared: bool = False
    #: These can change who is in it, or be impossible, so the job tries them out.
    edit: Amend | Respond | None = None


class FindStanding(_Tagged, frozen=True):
    """An entry's rule, and the owner's answer to one occurrence. No server is asked."""

    ics: str
    key: str
    addresses: tuple[str, ...] = ()


class WeighInvitation(_Tagged, frozen=True):
    """What it would make of the entry that has its UID, if there is one. No server is asked."""

    edit: Adopt
    kept: str | None


class Discover(_Tagged, frozen=True):
    """Sign in and look around. It changes nothing."""


class SyncCalendars(_Tagged, frozen=True):
    #: By URL: each calendar's token when it was last read, and each entry's ETag.
    tokens: dict[str, str]
    etags: dict[str, str]


class SyncMail(_Tagged, frozen=True):
    known: tuple[Folder, ...]
    #: How many more bytes of older mail may be fetched from a server that rations them.
    allowance: int


class Place(Struct, frozen=True):
    folder: str
    validity: int
    uid: int


class FetchMail(_Tagged, frozen=True):
    """Whole messages, with their attachments. One Fetched is reported for each, in their order."""

    places: tuple[Place, ...]
    #: It stops once it has fetched so many bytes.
    enough: int


class Submit(_Tagged, frozen=True):
    to: tuple[str, ...]
    message: bytes


class FileSent(_Tagged, frozen=True):
    """Put a copy in the Sent folder, unless the provider has."""

    message_id: str
    message: bytes


class Push(_Tagged, frozen=True):
    title: str
    text: str


class Escape(_Tagged, frozen=True):
    """Try to reach a listener and a file that were set up for this, and are out of bounds."""

    decoy: Endpoint
    file: str


class FindSecret(_Tagged, frozen=True):
    """Look for the secret wherever it must not be."""

    home: str
    mark: str


class EraseSecret(_Tagged, frozen=True):
    pass


Job = (
    ReadCalendars
    | ReadMail
    | Expand
    | Export
    | WriteEvent
    | FindAudience
    | FindStanding
    | WeighInvitation
    | Discover
    | SyncCalendars
    | SyncMail
    | FetchMail
    | Submit
    | FileSent
    | Push
    | Escape
    | FindSecret
    | EraseSecret
    | ChatJob
)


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


class Mails(_Tagged, frozen=True):
    messages: tuple[Parsed | None, ...]
    #: Where they are on a server, in the same order. A message is None if it could not be
    #: read, or if its key is that of one that has been reported.
    folder: Folder | None = None
    sent: bool = False
    #: The bytes that count against the allowance.
    spent: int = 0


class Fetched(_Tagged, frozen=True):
    message: Parsed | None
    spent: int = 0
    #: Why there is none.
    problem: str = ""
    #: A later try may go better.
    is_passing: bool = False


class Postponed(_Tagged, frozen=True):
    """The allowance is spent, and at least so many older messages wait."""

    count: int


class Vanished(_Tagged, frozen=True):
    """These are no longer in that folder."""

    folder: Folder


class Reflagged(_Tagged, frozen=True):
    """These have other flags than they had, or have been given keys."""

    folder: Folder


class Gone(_Tagged, frozen=True):
    href: str
    #: Not so if its whole calendar is no longer listed, as when it is unshared.
    is_deleted: bool = True


class Synced(_Tagged, frozen=True):
    tokens: dict[str, str] = {}


class Skipped(_Tagged, frozen=True):
    reason: str
    #: If not, it was read and rightly left out or replaced, and the owner is only told.
    is_fault: bool = True


class Text(_Tagged, frozen=True):
    text: str


class Written(_Tagged, frozen=True):
    done: bool
    #: As it now is. None if it is gone.
    entry: Entry | None = None
    #: Nobody has changed it since, so it can be taken back.
    untouched: bool = True
    #: Those for which the entry was worked out.
    years: tuple[int, ...] = ()


class Foreseen(_Tagged, frozen=True):
    audience: Audience


class Standing(_Tagged, frozen=True):
    rule: str | None = None
    answer: Rsvp | None = None


class Weighed(_Tagged, frozen=True):
    before: tuple[Occurrence, ...]
    after: tuple[Occurrence, ...]
    organizer: str
    rule: str
    #: How many more events the invitation has.
    others: int


class Discovered(_Tagged, frozen=True):
    account: Account
    evidence: str


class Ready(_Tagged, frozen=True):
    """The next step cannot be taken back. The job waits to be told to take it."""


class Submitted(_Tagged, frozen=True):
    accepted: bool
    #: The server's words, by address.
    refused: dict[str, str]


class Found(_Tagged, frozen=True):
    #: What should not have been possible, or where the secret should not have been.
    breaches: tuple[str, ...]
    evidence: str


class Ended(_Tagged, frozen=True):
    """After UNAVAILABLE a retry is safe and may help. After NO_REPLY the effect is unknown."""

    code: Code | None = None
    message: str = ""


Report = (
    Entry
    | Mails
    | Fetched
    | Vanished
    | Reflagged
    | Postponed
    | Gone
    | Synced
    | Skipped
    | Text
    | Written
    | Foreseen
    | Standing
    | Weighed
    | Discovered
    | Ready
    | Submitted
    | Found
    | Ended
    | ChatReport
)
