"""Requests for the web app's calendar pages. They read only local data, so they are fast."""

from typing import ClassVar

from protocol.agenda import Agenda, CalendarEvent, Moment
from protocol.approvals import Approval
from protocol.message import MODEL_AGENT, Message, Request, RowId

# Per page.
MAX_EVENTS = 500


class Awaited(Message, frozen=True):
    """A preview of an event as it would be if a pending approval were granted."""

    approval: int
    event: CalendarEvent


class Stretch(Message, frozen=True):
    # The first MAX_EVENTS events, without descriptions or guests.
    agenda: Agenda
    left_out: int
    # The ids of events that overlap another, and of events with a change awaiting approval.
    clashing: frozenset[int]
    changing: frozenset[int]
    # Events that pending approvals would book in, or move into, this period.
    awaited: tuple[Awaited, ...]


class ViewStretch(Request[Stretch], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    start: Moment
    end: Moment


class ViewedEvent(Message, frozen=True):
    event: CalendarEvent
    #: The first MAX_EVENTS.
    clashes: tuple[CalendarEvent, ...]
    # Pending approvals that would change it.
    waiting: tuple[Approval, ...]
    # The approval that last booked or changed it, if that is a recent one.
    last_change: Approval | None


class ViewEvent(Request[ViewedEvent], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId
