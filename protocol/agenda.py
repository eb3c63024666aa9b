"""Calendar and mail records, event proposals and mail drafts, and the requests for them."""

from datetime import datetime, time
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, field

from protocol.memory import SourceKind
from protocol.message import MODEL_AGENT, Message, Request, RowId, Title, version_of

Moment = Annotated[datetime, Meta(tz=True)]
EmailAddress = Annotated[str, Meta(pattern=r"^[\w.+'%-]+@[\w-]+(\.[\w-]+)+\Z", max_length=254)]
MessageId = Annotated[str, Meta(pattern=r"^<[!-;=?-~]+>\Z", max_length=902)]
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
FileName = Annotated[str, Meta(min_length=1, max_length=1000)]

FOUND_CHARACTERS = 4000
BODY_CHARACTERS = 100_000
#: In To, Cc and Bcc together.
MAX_RECIPIENTS = 50
# Limits per mail. Few providers accept more bytes.
MAX_ATTACHMENTS, ATTACHMENT_BYTES = 20, 25_000_000
DESCRIPTION_CHARACTERS = 10_000
# The default hours in which Hiro looks for free time.
WORKING_HOURS = (time(9), time(18))

Invitees = Annotated[tuple[EmailAddress, ...], Meta(max_length=50)]
Addresses = Annotated[tuple[EmailAddress, ...], Meta(max_length=MAX_RECIPIENTS)]
Subject = Annotated[str, Meta(max_length=1000, pattern=r"^[^\r\n]*\Z")]
Body = Annotated[str, Meta(max_length=BODY_CHARACTERS)]
Rsvp = Literal["accept", "decline", "maybe"]


class Series(Message, frozen=True):
    """How an event repeats."""

    words: str
    # An iCalendar RRULE, and the time zone that it is evaluated in.
    rule: Annotated[str, Meta(pattern=r"^FREQ=(DAI|WEEK|MONTH|YEAR)LY[A-Z0-9=;,-]*\Z")]
    zone: str


class Slot(Message, frozen=True, tag="event", tag_field="kind"):
    """An event's title, times and details. An approval to book it covers exactly these."""

    title: Title
    start: Moment
    end: Moment
    location: Annotated[str, Meta(max_length=1000)] = ""
    description: Annotated[str, Meta(max_length=DESCRIPTION_CHARACTERS)] = ""
    invitees: Invitees = ()
    # The address that the server sends invitations from. Set by the World; if blank, none is sent.
    organizer: str = ""
    #: If it is set, the times are those of the first occurrence.
    repeat: Series | None = None

    @classmethod
    def of(cls, event: "CalendarEvent") -> "Slot":
        details = (event.location, event.description, event.attendees)
        return cls(event.title, event.start, event.end, *details)


class Attachment(Message, frozen=True):
    """A file that Hiro has a copy of."""

    name: FileName
    size: RowId
    sha256: Sha256


class OutgoingMail(Message, frozen=True, tag="mail", tag_field="kind"):
    """A mail's recipients and content. An approval to send it covers exactly these."""

    to: Annotated[tuple[EmailAddress, ...], Meta(min_length=1, max_length=MAX_RECIPIENTS)]
    subject: Subject
    body: Body
    # For a reply or forward: the thread's Message-IDs, ending with the original mail's.
    references: Annotated[tuple[MessageId, ...], Meta(max_length=50)] = ()
    cc: Addresses = ()
    bcc: Addresses = ()
    attachments: Annotated[tuple[Attachment, ...], Meta(max_length=MAX_ATTACHMENTS)] = ()

    @property
    def recipients(self) -> tuple[str, ...]:
        return (*self.to, *self.cc, *self.bcc)

    @property
    def version(self) -> str:
        """A hash of the typed fields only, so attaching a file does not conflict with an edit."""
        return version_of(self.to, self.cc, self.bcc, self.subject, self.body)


class CalendarEvent(Message, frozen=True):
    """One occurrence. An all-day one runs from midnight to midnight in the owner's zone."""

    id: int
    title: str
    start: datetime
    end: datetime
    # An unreadable event spans the whole period in which it might occur.
    status: Literal["confirmed", "cancelled", "unreadable"] = "confirmed"
    all_day: bool = False
    #: False if it is marked as free time, or was declined.
    busy: bool = True
    location: str = ""
    # The other attendees, the organizer first.
    attendees: tuple[str, ...] = ()
    recurs: bool = False
    account: str | None = None
    #: Why it is unreadable.
    problem: str | None = None
    # Internal: the id of the imported or synced iCalendar entry, and that entry's ETag.
    entry: int | None = None
    version: str = ""
    description: str = ""
    # Parallel to `attendees`, blank where unknown. May be empty.
    attendee_names: tuple[str, ...] = ()

    def takes(self, start: datetime, end: datetime) -> bool:
        """Whether this event is busy and overlaps the given period."""
        first, last = self.start.timestamp(), self.end.timestamp()
        return self.busy and first < end.timestamp() and last > start.timestamp()


# The kind of change, as the other attendees see it.
Act = Literal["move", "cancel", "reinstate", "amend", "answer"]


class Audience(Message, frozen=True):
    """Who is notified of a change to an event. Hiro fills it in."""

    told: tuple[str, ...] = ()
    # Those who may or may not be notified, depending on the server.
    perhaps: tuple[str, ...] = ()
    #: Whose meeting it is, if it is not the owner's.
    organizer: str = ""

    @property
    def hears(self) -> bool:
        return bool(self.told or self.perhaps)


class Move(Message, frozen=True, tag="move", tag_field="kind"):
    """An event and its new time. In a series, only this occurrence moves."""

    title: str
    start: Moment
    end: Moment
    event: CalendarEvent
    #: None if nobody else is in it.
    audience: Audience | None = None
    act: ClassVar[Act] = "move"


class Cancellation(Message, frozen=True, tag="cancellation", tag_field="kind"):
    title: str
    event: CalendarEvent
    whole_series: bool = False
    audience: Audience | None = None
    act: ClassVar[Act] = "cancel"


class Amendment(Message, frozen=True, tag="amendment", tag_field="kind"):
    """An event and its new details. Fields that are None stay unchanged."""

    title: str
    event: CalendarEvent
    whole_series: bool = False
    new_title: Title | None = None
    location: Annotated[str, Meta(max_length=1000)] | None = None
    description: Annotated[str, Meta(max_length=DESCRIPTION_CHARACTERS)] | None = None
    invite: Invitees = ()
    uninvite: Annotated[tuple[str, ...], Meta(max_length=50)] = ()
    audience: Audience | None = None
    act: ClassVar[Act] = "amend"


class Response(Message, frozen=True, tag="response", tag_field="kind"):
    """The owner's answer to an invitation."""

    title: str
    event: CalendarEvent
    answer: Rsvp
    whole_series: bool = False
    audience: Audience | None = None
    act: ClassVar[Act] = "answer"


#: A change to an event that is in the calendar.
Alteration = Move | Cancellation | Amendment | Response


class Invitation(Message, frozen=True, tag="invitation", tag_field="kind"):
    """How a mail's invitation would change the calendar. Hiro fills in all but the mail."""

    mail: RowId
    title: str = ""
    uid: str = ""
    step: Literal["add", "update", "cancel"] = "add"
    # The event after and before the change. For a series, the next occurrence affected.
    event: CalendarEvent | None = None
    was: CalendarEvent | None = None
    organizer: str = ""
    # For a series: its rule, and the future times that it would newly occupy.
    repeats: str = ""
    times: tuple[tuple[Moment, Moment], ...] = ()
    # A digest of the invitation; then the stored entry with its UID, and its account and ETag.
    digest: str = ""
    entry: int | None = None
    account: str | None = None
    version: str = ""

    @property
    def act(self) -> Act:
        return "cancel" if self.step == "cancel" else "move"


class Reversal(Message, frozen=True, tag="reversal", tag_field="kind"):
    """The undoing of a change that an earlier approval made."""

    title: str
    approval: RowId
    change: Slot | Alteration | Invitation
    audience: Audience | None = None

    @property
    def act(self) -> Act:
        change = self.change
        if isinstance(change, Slot) or (isinstance(change, Invitation) and change.step == "add"):
            return "cancel"
        return "reinstate" if change.act == "cancel" else change.act


class Agenda(Message, frozen=True):
    events: tuple[CalendarEvent, ...]
    # The local copy may be out of date, so it must not be used to report a time as free.
    stale: bool = False
    unreadable: tuple[CalendarEvent, ...] = ()
    #: Why it is stale.
    trouble: str | None = None
    working_hours: tuple[time, time] = WORKING_HOURS


class Proposal(Message, frozen=True):
    id: int
    slot: Slot
    status: Literal["open", "booked", "withdrawn"] = "open"


class Invited(Message, frozen=True):
    """The event that a mail invites to, updates or cancels. For a series, its first occurrence."""

    uid: str
    title: str
    start: datetime
    end: datetime
    all_day: bool = False
    location: str = ""
    organizer: str = ""
    cancelled: bool = False


class Document(Message, frozen=True):
    """The text of an attached PDF."""

    name: str
    text: str


class Mail(Message, frozen=True):
    id: int
    sender: str = field(name="from")
    #: All who are in To or in Cc.
    to: tuple[str, ...]
    subject: str
    text: str
    date: datetime
    #: A queued one is not in the mailbox yet, and has no id.
    status: Literal["received", "sent", "queued"] = "received"
    account: str | None = None
    message_id: str | None = None
    references: tuple[str, ...] = ()
    reply_to: tuple[str, ...] = ()
    # File names.
    attachments: tuple[str, ...] = ()
    unread: bool = False
    # Sent by a mailing list or a program.
    automated: bool = False
    # Flagged as answered by the owner's mail client.
    answered: bool = False
    #: Those of `to` who are in Cc.
    cc: tuple[str, ...] = ()
    # Known only for mail that Hiro sent.
    bcc: tuple[str, ...] = ()
    invitation: Invited | None = None
    # PDF text: the matching passages in a search result, or all of it if ShowMail asks.
    documents: tuple[Document, ...] = ()
    # Parallel to `to`, blank where the mail gives no name. May be empty.
    to_names: tuple[str, ...] = ()

    @property
    def thread(self) -> str:
        """The Message-ID of the thread's first mail, according to this mail's headers."""
        return next(iter(self.references), self.message_id) or f"#{self.id}"


class Draft(Message, frozen=True):
    id: int
    letter: OutgoingMail
    status: Literal["draft", "sent", "removed"] = "draft"
    source: SourceKind | None = None
    #: The mail that it forwards, and the names of that mail's attachments which it lacks.
    forwards: int | None = None
    left_out: tuple[str, ...] = ()


class ListEvents(Request[Agenda], frozen=True):
    """List the events that overlap `start` to `end`. With very many, descriptions are truncated."""

    to: ClassVar[str] = MODEL_AGENT
    start: Moment
    end: Moment


class SearchMail(Request[list[Mail]], frozen=True):
    """Search mail. Each text is cut to FOUND_CHARACTERS; ShowMail returns all of it."""

    to: ClassVar[str] = MODEL_AGENT
    query: Title
    limit: Annotated[int, Meta(ge=1, le=100)] = 10


class ListMail(Request[list[Mail]], frozen=True):
    """List received mail, newest first, with texts truncated as in SearchMail."""

    to: ClassVar[str] = MODEL_AGENT
    unread: bool = False
    awaiting_reply: bool = False
    limit: Annotated[int, Meta(ge=1, le=100)] = 20
    # List instead the owner's sent mail that has had no reply.
    unanswered: bool = False


class ShowMail(Request[Mail], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId
    # Include the text extracted so far from its PDFs.
    documents: bool = False


class ListProposals(Request[list[Proposal]], frozen=True):
    """List the open proposals, paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0


class ListDrafts(Request[list[Draft]], frozen=True):
    """List unsent drafts, paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0


class AddProposal(Request[Proposal], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    slot: Slot


class AddDraft(Request[Draft], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    #: It can have no attachments but those of the draft that it replaces.
    letter: OutgoingMail
    # The mail that it replies to. If None, it is looked up from a subject such as "Re: Lunch".
    answers: RowId | None = None
    #: The draft that it corrects, which is removed with its approvals.
    replaces: RowId | None = None
    source: SourceKind | None = None
    #: The mail that it forwards.
    forwards: RowId | None = None


class RemoveDraft(Request[Draft], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId


class Dismiss(Request[CalendarEvent], frozen=True):
    """Stop counting an unreadable event's time as unknown. Only the owner can do this."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    event: RowId
