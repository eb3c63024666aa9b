"""The calendar and the mailbox, and the proposals and drafts that come before acting on them."""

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
#: Of one mail. Few providers take more bytes.
MAX_ATTACHMENTS, ATTACHMENT_BYTES = 20, 25_000_000
DESCRIPTION_CHARACTERS = 10_000
#: Those in which Hiro looks for a free time by itself, unless the owner has set others.
WORKING_HOURS = (time(9), time(18))

Invitees = Annotated[tuple[EmailAddress, ...], Meta(max_length=50)]
Addresses = Annotated[tuple[EmailAddress, ...], Meta(max_length=MAX_RECIPIENTS)]
Subject = Annotated[str, Meta(max_length=1000, pattern=r"^[^\r\n]*\Z")]
Body = Annotated[str, Meta(max_length=BODY_CHARACTERS)]
Rsvp = Literal["accept", "decline", "maybe"]


class Series(Message, frozen=True):
    """How an event repeats."""

    words: str
    #: An iCalendar RRULE, and the zone by whose clock it goes.
    rule: Annotated[str, Meta(pattern=r"^FREQ=(DAI|WEEK|MONTH|YEAR)LY[A-Z0-9=;,-]*\Z")]
    zone: str


class Slot(Message, frozen=True, tag="event", tag_field="kind"):
    """All that an event is, and so all that approving one covers."""

    title: Title
    start: Moment
    end: Moment
    location: Annotated[str, Meta(max_length=1000)] = ""
    description: Annotated[str, Meta(max_length=DESCRIPTION_CHARACTERS)] = ""
    invitees: Invitees = ()
    #: In whose name the server invites them. The World fills it in; if blank, nobody is told.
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


class Letter(Message, frozen=True, tag="mail", tag_field="kind"):
    """All that a mail is, and so all that approving one covers."""

    to: Annotated[tuple[EmailAddress, ...], Meta(min_length=1, max_length=MAX_RECIPIENTS)]
    subject: Subject
    body: Body
    #: Of a reply or a forward: its thread, ending with the mail that it answers or passes on.
    references: Annotated[tuple[MessageId, ...], Meta(max_length=50)] = ()
    cc: Addresses = ()
    bcc: Addresses = ()
    attachments: Annotated[tuple[Attachment, ...], Meta(max_length=MAX_ATTACHMENTS)] = ()

    @property
    def recipients(self) -> tuple[str, ...]:
        return (*self.to, *self.cc, *self.bcc)

    @property
    def version(self) -> str:
        """Of what is typed. A file can be attached while the text is being edited."""
        return version_of(self.to, self.cc, self.bcc, self.subject, self.body)


class CalendarEvent(Message, frozen=True):
    """One occurrence. An all-day one runs from midnight to midnight in the owner's zone."""

    id: int
    title: str
    start: datetime
    end: datetime
    #: An unreadable one spans all the time in which it may fall.
    status: Literal["confirmed", "cancelled", "unreadable"] = "confirmed"
    all_day: bool = False
    #: False if it is marked as free time, or was declined.
    busy: bool = True
    location: str = ""
    #: Others, the organizer first.
    attendees: tuple[str, ...] = ()
    recurs: bool = False
    account: str | None = None
    #: Why it is unreadable.
    problem: str | None = None
    #: Internal: the imported or synced text that it comes from, and that text's ETag.
    entry: int | None = None
    version: str = ""
    description: str = ""
    #: One for each of `attendees`, blank where none is known; or none at all.
    attendee_names: tuple[str, ...] = ()

    def takes(self, start: datetime, end: datetime) -> bool:
        """Whether it leaves that time, or may leave it, anything but free."""
        first, last = self.start.timestamp(), self.end.timestamp()
        return self.busy and first < end.timestamp() and last > start.timestamp()


#: What a change is to the others in the event.
Act = Literal["move", "cancel", "reinstate", "amend", "answer"]


class Audience(Message, frozen=True):
    """Who hears of a change to an event. The World fills it in."""

    told: tuple[str, ...] = ()
    #: Those whom some servers tell, and others do not.
    perhaps: tuple[str, ...] = ()
    #: Whose meeting it is, if it is not the owner's.
    organizer: str = ""

    @property
    def hears(self) -> bool:
        return bool(self.told or self.perhaps)


class Move(Message, frozen=True, tag="move", tag_field="kind"):
    """An event as it stands, and its new time. Of a series, this occurrence alone."""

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
    """An event as it stands, and its new details. What is None stays as it is."""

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
    """What a mail's invitation would do to the calendar. The World fills in all but the mail."""

    mail: RowId
    title: str = ""
    uid: str = ""
    step: Literal["add", "update", "cancel"] = "add"
    #: As it would be, and as it is. Of a series, the next occurrence that it touches.
    event: CalendarEvent | None = None
    was: CalendarEvent | None = None
    organizer: str = ""
    #: Of a series: its rule, and the times to come that it would newly take.
    repeats: str = ""
    times: tuple[tuple[Moment, Moment], ...] = ()
    #: Of the invitation's text. And the entry that has its UID, with that one's place and ETag.
    digest: str = ""
    entry: int | None = None
    account: str | None = None
    version: str = ""

    @property
    def act(self) -> Act:
        return "cancel" if self.step == "cancel" else "move"


class Reversal(Message, frozen=True, tag="reversal", tag_field="kind"):
    """Taking back the change that an earlier approval made."""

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
    #: From a copy that may be behind. Time is never called free on the word of one.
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
    """The event that a mail invites to, updates or cancels. Of a series, its first occurrence."""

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
    #: Their names.
    attachments: tuple[str, ...] = ()
    unread: bool = False
    #: A list or a program sent it.
    automated: bool = False
    #: The owner's mail program has flagged it so.
    answered: bool = False
    #: Those of `to` who are in Cc.
    cc: tuple[str, ...] = ()
    #: Known only of what Hiro sent.
    bcc: tuple[str, ...] = ()
    invitation: Invited | None = None
    #: From a search, the passages that it found in them. From ShowMail, all, if asked for.
    documents: tuple[Document, ...] = ()
    #: One for each of `to`, blank where the mail gives none; or none at all.
    to_names: tuple[str, ...] = ()

    @property
    def thread(self) -> str:
        """The Message-ID of its thread's first mail, as far as it says."""
        return next(iter(self.references), self.message_id) or f"#{self.id}"


class Draft(Message, frozen=True):
    id: int
    letter: Letter
    status: Literal["draft", "sent", "removed"] = "draft"
    source: SourceKind | None = None
    #: The mail that it forwards, and the names of that mail's attachments which it lacks.
    forwards: int | None = None
    left_out: tuple[str, ...] = ()


class ListEvents(Request[Agenda], frozen=True):
    """Those that overlap the time from `start` up to `end`. Of very many, descriptions are cut."""

    to: ClassVar[str] = MODEL_AGENT
    start: Moment
    end: Moment


class SearchMail(Request[list[Mail]], frozen=True):
    """Each has the first FOUND_CHARACTERS of its text. ShowMail has the rest."""

    to: ClassVar[str] = MODEL_AGENT
    query: Title
    limit: Annotated[int, Meta(ge=1, le=100)] = 10


class ListMail(Request[list[Mail]], frozen=True):
    """Received mail, the latest first, each cut like those of SearchMail."""

    to: ClassVar[str] = MODEL_AGENT
    unread: bool = False
    awaiting_reply: bool = False
    limit: Annotated[int, Meta(ge=1, le=100)] = 20
    #: In their place: the owner's own, to which no reply has come.
    unanswered: bool = False


class ShowMail(Request[Mail], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId
    #: With the text of its PDFs, as far as they have been read.
    documents: bool = False


class ListProposals(Request[list[Proposal]], frozen=True):
    """The open ones, paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0


class ListDrafts(Request[list[Draft]], frozen=True):
    """The unsent ones, paged like ListTasks."""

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
    letter: Letter
    #: The mail that it answers. With none, a subject such as "Re: Lunch" finds that mail.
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
    """The owner's alone: stop counting an unreadable event's time as unknown."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    event: RowId
