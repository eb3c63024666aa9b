"""Internal: connector jobs and the reports that they send back, each as one line of JSON."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from protocol.accounts import Account, Endpoint
from protocol.agenda import Act, Audience, Invited, Rsvp, Slot
from protocol.errors import Code
from protocol.message import Tagged
from protocol.phone_chat import ChatJob, ChatReport

# The occurrence key for the period in which an unreadable event may fall. A year may follow it.
DOUBT = "?"
# Only the start of a longer message is read, and none of its attachments.
MAX_MESSAGE_BYTES = 48 * 1024 * 1024


class Occurrence(Struct, frozen=True):
    # Identifies it within its series, even after a move. Empty if there is no series.
    key: str
    title: str
    start: datetime
    end: datetime
    all_day: bool = False
    busy: bool = True
    location: str = ""
    attendees: tuple[str, ...] = ()
    # Why the event could not be read. If set, the times only bound when it may occur.
    unreadable: str | None = None
    description: str = ""
    # Parallel to `attendees`, or empty if no name is known.
    attendee_names: tuple[str, ...] = ()


class Entry(Tagged, frozen=True):
    """All the iCalendar data under one UID: an event, or a series with its exceptions."""

    uid: str
    ics: str
    #: The same for two exports of an event that has not changed.
    digest: str
    # For a series, those in the requested years; otherwise all.
    occurrences: tuple[Occurrence, ...]
    recurs: bool = False
    problem: str | None = None
    #: The URL of a server's entry, and its ETag.
    href: str = ""
    etag: str = ""
    # The digest of the file's version, before it was merged with the stored one.
    imported: str = ""


class Flags(Struct, frozen=True):
    unread: bool = False
    answered: bool = False


# How a message got into a mail file: saved as sent, delivered by a server, or unknown.
Filed = Literal["sent", "delivered", ""]


class Former(Struct, frozen=True):
    """A message as parsed before database format 6, used to find its stored copy."""

    identity: str
    text: str


class Part(Struct, frozen=True):
    """An attachment's type and content. Its name is in `Parsed.attachments`."""

    type: str
    # None if it was not fetched, or is truncated.
    content: bytes | None = None


class Parsed(Struct, frozen=True):
    # Identifies the message, whichever file or folder it came from.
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
    # None if the source has no flags.
    flags: Flags | None = None
    filed: Filed = ""
    #: It is spam, trash or a draft.
    left_out: bool = False
    # None if the older parser gives the same result.
    former: Former | None = None
    cc: tuple[str, ...] = ()
    #: One for each of `attachments`.
    parts: tuple[Part, ...] = ()
    invitation: Invited | None = None
    # The invitation's iCalendar text.
    calendar: str = ""
    to_names: tuple[str, ...] = ()


class Folder(Struct, frozen=True):
    name: str
    validity: int
    uids: tuple[int, ...]
    # The UIDs that have these flags.
    unread: tuple[int, ...] = ()
    answered: tuple[int, ...] = ()
    # By UID: an id shared by all copies of a message, on servers that list it in several folders.
    keys: dict[int, str] = {}


class Create(Tagged, frozen=True):
    uid: str
    slot: Slot


class Shift(Tagged, frozen=True):
    key: str
    was: datetime
    start: datetime
    end: datetime


class Remove(Tagged, frozen=True):
    #: Empty for the whole entry.
    key: str
    was: datetime


class Amend(Tagged, frozen=True):
    #: Empty for the whole entry.
    key: str
    was: datetime
    title: str | None
    location: str | None
    description: str | None
    invite: tuple[str, ...]
    uninvite: tuple[str, ...]
    # The address that the server sends invitations from. If blank, new guests are only listed.
    organizer: str = ""


class Respond(Tagged, frozen=True):
    #: Empty for the whole entry.
    key: str
    was: datetime
    answer: Rsvp


class Adopt(Tagged, frozen=True):
    """Apply an emailed invitation to the calendar without making a server notify anyone."""

    ics: str
    #: The owner's addresses.
    own: tuple[str, ...] = ()


class Restore(Tagged, frozen=True):
    # None if the entry did not exist before.
    ics: str | None


Edit = Create | Shift | Remove | Amend | Respond | Adopt | Restore


class Kept(Struct, frozen=True):
    ics: str
    imported: str


class ReadCalendars(Tagged, frozen=True):
    path: str
    # The entries stored by earlier imports, by UID.
    kept: dict[str, Kept] = {}


class ReadMail(Tagged, frozen=True):
    path: str


class Expand(Tagged, frozen=True):
    """Expand iCalendar texts into occurrences. Reports one Entry per text, in order."""

    texts: tuple[str, ...]
    # Per text, the owner's addresses in that calendar, used to detect declined events.
    owners: tuple[tuple[str, ...], ...]


class Export(Tagged, frozen=True):
    texts: tuple[str, ...]
    #: Events that Hiro made, which have no text yet.
    own: tuple[Create, ...]


class WriteEvent(Tagged, frozen=True):
    """Apply an edit on the server, idempotently. With no `href`, only compute the new text."""

    edit: Edit
    ics: str | None = None
    href: str = ""
    etag: str = ""
    # Only check whether the edit has been applied, and write nothing.
    only_look: bool = False
    #: Ask the server to send no answer to the organizer.
    is_quiet: bool = False


class FindAudience(Tagged, frozen=True):
    """Work out, offline, who would be notified of a change to this entry."""

    ics: str
    #: Empty for the whole entry.
    key: str
    act: Act
    # The owner's addresses in that account.
    addresses: tuple[str, ...] = ()
    schedules: bool = False
    is_shared: bool = False
    # These edits can change the attendees or be invalid, so the job does a dry run of them.
    edit: Amend | Respond | None = None


class FindStanding(Tagged, frozen=True):
    """Read, offline, an entry's recurrence rule and the owner's RSVP to one occurrence."""

    ics: str
    key: str
    addresses: tuple[str, ...] = ()


class WeighInvitation(Tagged, frozen=True):
    """Work out, offline, how an invitation would change the entry with its UID, if there is one."""

    edit: Adopt
    kept: str | None


class Discover(Tagged, frozen=True):
    """Sign in and inspect the account, without changing anything."""


class SyncCalendars(Tagged, frozen=True):
    #: By URL: each calendar's token when it was last read, and each entry's ETag.
    tokens: dict[str, str]
    etags: dict[str, str]


class SyncMail(Tagged, frozen=True):
    known: tuple[Folder, ...]
    #: How many more bytes of older mail may be fetched from a server that rations them.
    allowance: int


class Place(Struct, frozen=True):
    folder: str
    validity: int
    uid: int


class FetchMail(Tagged, frozen=True):
    """Fetch whole messages with their attachments. Reports one Fetched per place, in order."""

    places: tuple[Place, ...]
    # Stop after fetching this many bytes.
    enough: int


class Submit(Tagged, frozen=True):
    to: tuple[str, ...]
    message: bytes


class FileSent(Tagged, frozen=True):
    """Put a copy in the Sent folder, unless the provider has already done so."""

    message_id: str
    message: bytes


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


class Mails(Tagged, frozen=True):
    messages: tuple[Parsed | None, ...]
    # Their UIDs on the server, in the same order. A message is None if it was unreadable, or if one
    # with the same key has already been reported.
    folder: Folder | None = None
    sent: bool = False
    #: The bytes that count against the allowance.
    spent: int = 0


class Fetched(Tagged, frozen=True):
    message: Parsed | None
    spent: int = 0
    # Why `message` is None.
    problem: str = ""
    # The problem is temporary, so a retry may succeed.
    is_passing: bool = False


class Postponed(Tagged, frozen=True):
    """The download quota is used up, and at least `count` older messages remain."""

    count: int


class Vanished(Tagged, frozen=True):
    """Messages that are no longer in the folder."""

    folder: Folder


class Reflagged(Tagged, frozen=True):
    """Messages whose flags have changed, or that have been given keys."""

    folder: Folder


class Gone(Tagged, frozen=True):
    href: str
    # False if its whole calendar is no longer listed, as when it is unshared.
    is_deleted: bool = True


class Synced(Tagged, frozen=True):
    tokens: dict[str, str] = {}


class Skipped(Tagged, frozen=True):
    reason: str
    # False if it was deliberately skipped or replaced, which is only reported for information.
    is_fault: bool = True


class Text(Tagged, frozen=True):
    text: str


class Written(Tagged, frozen=True):
    done: bool
    # The entry after the write. None if it was deleted.
    entry: Entry | None = None
    # Nobody has changed it since, so the write can be undone.
    untouched: bool = True
    # The years for which the entry was expanded.
    years: tuple[int, ...] = ()


class Foreseen(Tagged, frozen=True):
    audience: Audience


class Standing(Tagged, frozen=True):
    rule: str | None = None
    answer: Rsvp | None = None


class Weighed(Tagged, frozen=True):
    before: tuple[Occurrence, ...]
    after: tuple[Occurrence, ...]
    organizer: str
    rule: str
    #: How many more events the invitation has.
    others: int


class Discovered(Tagged, frozen=True):
    account: Account
    evidence: str


class Ready(Tagged, frozen=True):
    """The job's next step is irreversible, and it waits for permission to go on."""


class Submitted(Tagged, frozen=True):
    accepted: bool
    # The server's error text, by address.
    refused: dict[str, str]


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
