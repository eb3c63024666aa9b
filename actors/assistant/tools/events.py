"""Tools that move or cancel an event. Like booking one, they only ask for approval."""

from datetime import timedelta
from typing import ClassVar

from actors.assistant.cues import cue
from actors.assistant.scene import Scene
from actors.assistant.time import rescheduling, spans
from actors.assistant.tools import calendar
from actors.assistant.tools.tool import Receipt, Tool, one_line, pick
from actors.assistant.words import key_words
from protocol.agenda import AddProposal, CalendarEvent, ListEvents, Slot
from protocol.approvals import (
    Approval,
    ListApprovals,
    RequestApproval,
    RequestCancellation,
    RequestMove,
)
from protocol.errors import Code, HiroError

_AHEAD = timedelta(days=120)
_ALL_OF_THEM = cue(r"series|for good|altogether|all (?:of |the |my |future )|every|from now on")


class MoveEvent(Tool, frozen=True):
    """Move an event, once the user approves. when: its new time. day: the day it is on now."""

    name: ClassVar[str] = "move_event"
    title: str
    when: str
    day: str | None = None

    def run(self, scene: Scene) -> Receipt:
        event = _find(scene, self.title, self.day, unbooked=True)
        start, end = rescheduling.new_times(self.when, event, scene.now)
        if start < scene.now and not event.all_day:
            raise HiroError(Code.AMBIGUOUS, "That time has passed. Which time would you like?")
        day = calendar.Day(scene, spans.Span(start.date(), end - start, start), but=event.id)
        if event.busy and day.clashes():
            raise HiroError(Code.AMBIGUOUS, f"{day.busy()} {day.free()} Which time would you like?")
        if event.id:
            return _waiting(scene.call(RequestMove(event.id, start, end)))
        proposal = scene.call(AddProposal(Slot(event.title, start, end)))
        return _waiting(scene.call(RequestApproval("create_event", proposal.id, instead=True)))


class CancelEvent(Tool, frozen=True):
    """Cancel an event in the calendar, once the user approves. day: the day it is on."""

    name: ClassVar[str] = "cancel_event"
    title: str
    day: str | None = None

    def run(self, scene: Scene) -> Receipt:
        event = _find(scene, self.title, self.day, unbooked=False)
        whole_series = bool(_ALL_OF_THEM.search(scene.latest))
        return _waiting(scene.call(RequestCancellation(event.id, whole_series)))


def _waiting(approval: Approval) -> Receipt:
    text = f"Waiting for your approval ({approval.id}) to {approval.summary}."
    return Receipt(text, approval, changed=True, approval=approval.id)


def _find(scene: Scene, title: str, day: str | None, *, unbooked: bool) -> CalendarEvent:
    """Of a series, the next. With `unbooked`, one that awaits approval counts, and has no id."""
    zone, first, last, at = scene.now.tzinfo, scene.now, scene.now + _AHEAD, None
    if day:
        days = spans.days_of(day, scene.now)
        first, last = spans.whole_day(days[0], zone)[0], spans.whole_day(days[-1], zone)[1]
        at = spans.resolve(day, None, scene.now).start if len(days) == 1 else None
    events = [it for it in scene.call(ListEvents(first, last)).events if at in (None, it.start)]
    for it in scene.call(ListApprovals(only_open=True)) if unbooked else ():
        if isinstance(slot := it.scope, Slot) and first < slot.end and slot.start < last:
            events.append(CalendarEvent(0, slot.title, slot.start, slot.end))
    nearest = {(it.entry, it.title) if it.recurs else it: it for it in reversed(events)}
    labels = {it: calendar.describe(it, scene.now) for it in reversed(nearest.values())}
    tests = (
        lambda words, it: words == key_words(it.title),
        lambda words, it: set(words) <= set(key_words(it.title)),
        lambda words, it: set(words) - calendar.ANY_EVENT <= set(key_words(it.title)),
    )
    return pick(one_line(title), labels, tests, "event", scene)
