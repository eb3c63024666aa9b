"""Internal: the connector's calendar jobs, and the reports that they send back."""

from datetime import datetime

from msgspec import Struct

from protocol.agenda import Act, Audience, Rsvp, Slot
from protocol.message import Tagged

# The occurrence key for the period in which an unreadable event may fall. A year may follow it.
DOUBT = "?"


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


class SyncCalendars(Tagged, frozen=True):
    #: By URL: each calendar's token when it was last read, and each entry's ETag.
    tokens: dict[str, str]
    etags: dict[str, str]


CalendarJob = (
    ReadCalendars
    | Expand
    | Export
    | WriteEvent
    | FindAudience
    | FindStanding
    | WeighInvitation
    | SyncCalendars
)


class Gone(Tagged, frozen=True):
    href: str
    # False if its whole calendar is no longer listed, as when it is unshared.
    is_deleted: bool = True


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


CalendarReport = Entry | Gone | Text | Written | Foreseen | Standing | Weighed
