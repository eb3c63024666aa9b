"""The calendar and the mailbox, and the proposals and drafts that come before acting on them."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, field

from protocol.message import MODEL_AGENT, Message, Request, RowId, Title

Moment = Annotated[datetime, Meta(tz=True)]
EmailAddress = Annotated[str, Meta(pattern=r"^[\w.+'%-]+@[\w-]+(\.[\w-]+)+\Z", max_length=254)]


class Slot(Message, frozen=True, tag="event", tag_field="kind"):
    """All that an event is, and so all that approving one covers."""

    title: Title
    start: Moment
    end: Moment


class Letter(Message, frozen=True, tag="mail", tag_field="kind"):
    """All that a mail is, and so all that approving one covers."""

    to: Annotated[tuple[EmailAddress, ...], Meta(min_length=1, max_length=50)]
    subject: Annotated[str, Meta(max_length=1000, pattern=r"^[^\r\n]*\Z")]
    body: Annotated[str, Meta(max_length=100_000)]


class CalendarEvent(Message, frozen=True):
    id: int
    title: str
    start: datetime
    end: datetime
    status: Literal["confirmed"] = "confirmed"


class Agenda(Message, frozen=True):
    events: tuple[CalendarEvent, ...]
    #: From a copy that may be behind. Time is never called free on the word of one.
    stale: bool = False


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
    status: Literal["received", "sent"] = "received"


class Draft(Message, frozen=True):
    id: int
    letter: Letter
    status: Literal["draft", "sent", "removed"] = "draft"


class ListEvents(Request[Agenda], frozen=True):
    """Those that overlap the time from `start` up to `end`."""

    to: ClassVar[str] = MODEL_AGENT
    start: Moment
    end: Moment


class SearchMail(Request[list[Mail]], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    query: Title
    limit: Annotated[int, Meta(ge=1, le=100)] = 10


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
