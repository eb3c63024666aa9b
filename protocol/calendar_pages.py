"""What the web app's pages of the calendar read. No server is asked, so they answer soon."""

from typing import ClassVar

from protocol.agenda import Agenda, CalendarEvent, Moment
from protocol.approvals import Approval
from protocol.message import MODEL_AGENT, Message, Request, RowId

#: On one page.
MAX_EVENTS = 500


class Awaited(Message, frozen=True):
    """An event as it would be, if an approval that waits were given."""

    approval: int
    event: CalendarEvent


class Stretch(Message, frozen=True):
    #: Its first MAX_EVENTS, without their descriptions and guests.
    agenda: Agenda
    left_out: int
    #: The ids of those that overlap another, and of those that an approval waits to change.
    clashing: frozenset[int]
    changing: frozenset[int]
    #: What would be booked, or moved, into it.
    awaited: tuple[Awaited, ...]


class ViewStretch(Request[Stretch], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    start: Moment
    end: Moment


class ViewedEvent(Message, frozen=True):
    event: CalendarEvent
    #: The first MAX_EVENTS.
    clashes: tuple[CalendarEvent, ...]
    #: Those that wait to change it.
    waiting: tuple[Approval, ...]
    #: The one that last booked or changed it, if that is among the latest approvals.
    last_change: Approval | None


class ViewEvent(Request[ViewedEvent], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId
