"""Calendar requests from the CLI and the web API. Times are in words; changes need approval."""

from datetime import datetime
from typing import Annotated, ClassVar

from msgspec import Meta

from protocol.agenda import CalendarEvent, Rsvp
from protocol.approvals import Approval
from protocol.message import MODEL_AGENT, Message, Request, RowId, Title

# Each item is an address, optionally preceded by a name, or a list of those.
People = Annotated[tuple[Annotated[str, Meta(max_length=4000)], ...], Meta(max_length=50)]
Place = Annotated[str, Meta(max_length=1000)]

# Long, because the account is synced first and a series may need expanding.
_SECONDS = 180.0


class ShownEvent(CalendarEvent, frozen=True):
    #: Its series' iCalendar RRULE.
    repeat: str | None = None
    # The owner's RSVP, if this is an invitation that they have answered.
    answer: Rsvp | None = None


class FreeTime(Message, frozen=True):
    start: datetime
    end: datetime


class ShowEvent(Request[ShownEvent], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = _SECONDS
    id: RowId


class ListFreeTimes(Request[list[FreeTime]], frozen=True):
    """List the free working hours that are still ahead."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = _SECONDS
    #: Such as "next week".
    days: Title = "today"


class AskToBook(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _SECONDS
    title: Title
    when: Title
    location: Place = ""
    description: str = ""
    invite: People = ()
    #: Such as "every Friday".
    repeat: Title | None = None
    #: Even if the time is taken.
    anyway: bool = False


class AskToMove(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _SECONDS
    id: RowId
    when: Title
    anyway: bool = False


class AskToCancel(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _SECONDS
    id: RowId
    series: bool = False


class AskToChange(Request[Approval], frozen=True):
    """Ask to change an event. Omitted fields stay; a blank place or description is removed."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _SECONDS
    id: RowId
    title: Title | None = None
    location: Place | None = None
    description: str | None = None
    invite: People = ()
    uninvite: People = ()
    series: bool = False


class AskToAnswer(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _SECONDS
    id: RowId
    answer: Rsvp
    series: bool = False


Asking = AskToBook | AskToMove | AskToCancel | AskToChange | AskToAnswer
