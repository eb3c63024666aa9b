"""The calendar and the mailbox, and the proposals and drafts that come before acting on them."""

from datetime import datetime, time
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, field

from protocol.memory import SourceKind
from protocol.message import MODEL_AGENT, Message, Request, RowId, Title

Moment = Annotated[datetime, Meta(tz=True)]
EmailAddress = Annotated[str, Meta(pattern=r"^[\w.+'%-]+@[\w-]+(\.[\w-]+)+\Z", max_length=254)]
MessageId = Annotated[str, Meta(pattern=r"^<[!-;=?-~]+>\Z", max_length=902)]

FOUND_CHARACTERS = 4000
DESCRIPTION_CHARACTERS = 10_000
#: Those in which Hiro looks for a free time by itself, unless the owner has set others.
WORKING_HOURS = (time(9), time(18))

Invitees = Annotated[tuple[EmailAddress, ...], Meta(max_length=50)]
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


class Letter(Message, frozen=True, tag="mail", tag_field="kind"):
    """All that a mail is, and so all that approving one covers."""

    to: Annotated[tuple[EmailAddress, ...], Meta(min_length=1, max_length=50)]
    subject: Annotated[str, Meta(max_length=1000, pattern=r"^[^\r\n]*\Z")]
    body: Annotated[str, Meta(max_length=100_000)]
    #: Of a reply: its thread, ending with the mail that it answers.
    references: Annotated[tuple[MessageId, ...], Meta(max_length=50)] = ()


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


class Reversal(Message, frozen=True, tag="reversal", tag_field="kind"):
    """Taking back the change that an earlier approval made."""

    title: str
    approval: RowId
    change: Slot | Alteration
    audience: Audience | None = None

    @property
    def act(self) -> Act:
        if isinstance(self.change, Slot):
            return "cancel"
        return "reinstate" if isinstance(self.change, Cancellation) else self.change.act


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


class Mail(Message, frozen=True):
    id: int
    sender: str = field(name="from")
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
    #: Their names. Hiro keeps no attachment.
    attachments: tuple[str, ...] = ()
    unread: bool = False
    #: A list or a program sent it.
    automated: bool = False
    #: The owner's mail program has flagged it so.
    answered: bool = False

    @property
    def thread(self) -> str:
        """The Message-ID of its thread's first mail, as far as it says."""
        return next(iter(self.references), self.message_id) or f"#{self.id}"


class Draft(Message, frozen=True):
    id: int
    letter: Letter
    status: Literal["draft", "sent", "removed"] = "draft"
    source: SourceKind | None = None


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
    letter: Letter
    #: The mail that it answers. With none, a subject such as "Re: Lunch" finds that mail.
    answers: RowId | None = None
    #: The draft that it corrects, which is removed with its approvals.
    replaces: RowId | None = None
    source: SourceKind | None = None


class RemoveDraft(Request[Draft], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId


class Dismiss(Request[CalendarEvent], frozen=True):
    """The owner's alone: stop counting an unreadable event's time as unknown."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    event: RowId
