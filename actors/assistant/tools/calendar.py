"""Tools for the calendar. Each reads it afresh by itself, so none depends on a read before it."""

import re
from datetime import datetime
from typing import ClassVar

from actors.assistant.cues import cue
from actors.assistant.scene import Scene
from actors.assistant.time import dates, spans
from actors.assistant.time.spans import Span
from actors.assistant.tools.tool import Receipt, Tool, listing, one_line
from actors.assistant.words import key_words, same_title
from protocol import agenda
from protocol.agenda import CalendarEvent, Proposal, Slot
from protocol.approvals import RequestApproval
from protocol.errors import Code, HiroError
from protocol.records import every_page

ANY_EVENT = set(key_words("meeting event appointment proposed proposal time slot new"))
_INSTEAD = cue(
    r"""instead|actually|rather|make (?:it|that)|^no|sorry|I meant|chang\w+|mov\w+|reschedul\w+
    |(?:an)?other time|different|earlier|later"""
)


class ListEvents(Tool, frozen=True):
    """Show what is in the calendar on a day, or in a week."""

    name: ClassVar[str] = "list_events"
    writes: ClassVar[bool] = False
    when: str

    def run(self, scene: Scene) -> Receipt:
        one_day = len(spans.days_of(self.when, scene.now)) == 1
        if one_day and spans.resolve(self.when, None, scene.now).start is not None:
            return CheckAvailability(self.when).run(scene)  # That is what a time of day asks.
        days = _days(scene, self.when)
        ordered = list(dict.fromkeys(event for day in days for event in day.events))
        first, last = (dates.describe(it.span.day) for it in (days[0], days[-1]))
        if len(days) == 1:
            period, lines = f"On {first}", [days[0].label(event) for event in ordered]
        else:
            period, lines = f"From {first} to {last}", [describe(it, scene.now) for it in ordered]
        doubt = _doubt([it for day in days for it in day.unreadable])
        none = " no events that I can read." if doubt else " no events."
        heading = f"{period} you have{':' if lines else none}"
        return Receipt(f"{listing(heading, lines, 'hiro calendar list')}\n{doubt}".strip(), ordered)


class CheckAvailability(Tool, frozen=True):
    """See whether the user is free at a day and time."""

    name: ClassVar[str] = "check_availability"
    writes: ClassVar[bool] = False
    when: str
    duration: str | None = None

    def run(self, scene: Scene) -> Receipt:
        several = len(spans.days_of(self.when, scene.now)) > 1
        span = None if several else spans.resolve(self.when, self.duration, scene.now)
        if span is None or span.start is None:
            days = _days(scene, self.when)
            events = [event for day in days for event in day.events]
            return Receipt("\n".join(day.free() for day in days), events)
        day = Day(scene, span)
        if day.clashes():
            return Receipt(f"{day.busy()} {day.free()}", day.clashes())
        if doubts := day.doubts():
            return Receipt(f"I cannot tell about {day.asked()}. {_doubt(doubts)}", doubts)
        return Receipt(f"You are free on {day.asked()}.", [])


class ProposeEvent(Tool, frozen=True):
    """Pencil in a time without booking it. If it is taken, the nearest free time is used."""

    name: ClassVar[str] = "propose_event"
    title: str
    when: str
    duration: str | None = None

    def run(self, scene: Scene) -> Receipt:
        day = Day(scene, spans.resolve(self.when, self.duration, scene.now))
        why = f"{day.busy()} " if day.clashes() else ""
        proposal = _propose(scene, self.title, day.nearest_free(), day.span)
        text = f"{why}Proposed {describe(proposal.slot, scene.now)}. It is not in your calendar."
        return Receipt(text, proposal, changed=True)


def proposed_times(receipts: str) -> list[str]:
    """As ProposeEvent worded them, since a model is to repeat those words."""
    return re.findall(r'Proposed ".*" on (.*?\d\d:\d\d to \d\d:\d\d)', receipts)


class CreateEvent(Tool, frozen=True):
    """Book an event, once the user approves. Leave out when to book the time proposed for it."""

    name: ClassVar[str] = "create_event"
    title: str
    when: str | None = None
    duration: str | None = None

    def run(self, scene: Scene) -> Receipt:
        proposal, why = self._proposed(scene), ""
        span = spans.resolve(self.when, self.duration, scene.now) if self.when else None
        on_that_day = proposal and (span is None or _day_of(proposal, scene) == span.day)
        if span is not None and span.start is not None:
            day = Day(scene, span)
            for event in day.clashes():
                if event.start == span.start and same_title(event.title, self.title):
                    return Receipt(f"Your calendar already has {day.label(event)}.", event)
            if day.clashes() and not on_that_day:
                question = f"{day.busy()} {day.free()} Which time would you like?"
                raise HiroError(Code.AMBIGUOUS, question)
            if day.clashes():
                why = f"{day.busy()} So I took the time that was proposed. "
            elif not (proposal and self._is(proposal.slot, span)):
                proposal = _propose(scene, self.title, span.start, span)
        elif not on_that_day:
            raise HiroError(Code.AMBIGUOUS, f'On what day and at what time is "{self.title}"?')
        assert proposal is not None
        instead = bool(_INSTEAD.search(scene.latest))
        approval = scene.call(RequestApproval("create_event", proposal.id, instead=instead))
        what = describe(proposal.slot, scene.now)
        text = f"{why}Waiting for your approval ({approval.id}) to book {what}."
        return Receipt(text, approval, changed=True, approval=approval.id)

    def _proposed(self, scene: Scene) -> Proposal | None:
        """The latest whose title holds this one's. "The meeting" fits any."""
        words = set(key_words(self.title)) - ANY_EVENT
        proposals = every_page(lambda after: scene.call(agenda.ListProposals(after)))
        coming = (it for it in reversed(proposals) if it.slot.start > scene.now)
        fitting = (it for it in coming if words <= set(key_words(it.slot.title)))
        return next(fitting, None) if words or not self.when else None

    def _is(self, slot: Slot, span: Span) -> bool:
        said_length = self.duration or span.length != spans.DEFAULT_LENGTH
        same_length = not said_length or slot.end - slot.start == span.length
        return slot.start == span.start and same_length


def _days(scene: Scene, when: str) -> list["Day"]:
    return [Day(scene, Span(day, spans.DEFAULT_LENGTH)) for day in spans.days_of(when, scene.now)]


def describe(slot: Slot | CalendarEvent, now: datetime) -> str:
    if isinstance(slot, CalendarEvent):
        return f'"{slot.title}" on {spans.describe_event(slot, now.tzinfo)}'
    return f'"{slot.title}" on {spans.describe(slot.start, slot.end, now.tzinfo)}'


def _doubt(unreadable: list[CalendarEvent]) -> str:
    titles = " and ".join(dict.fromkeys(f'"{it.title}"' for it in unreadable[:5]))
    return titles and f"{titles} could not be read, and may be then."


def _day_of(proposal: Proposal, scene: Scene) -> object:
    return proposal.slot.start.astimezone(scene.now.tzinfo).date()


def _propose(scene: Scene, title: str, start: datetime, span: Span) -> Proposal:
    if start < scene.now:
        past = dates.describe(start.date(), start)
        raise HiroError(Code.AMBIGUOUS, f"{past} has passed. Which time would you like?")
    slot = Slot(one_line(title), start, spans.after(start, span.length))
    return scene.call(agenda.AddProposal(slot))


class Day:
    """The calendar around a span, as it is now."""

    def __init__(self, scene: Scene, span: Span, but: int | None = None) -> None:
        self.span = span
        self._now = scene.now
        first, last = spans.whole_day(span.day, scene.now.tzinfo)
        self._start = span.start or first
        self._end = spans.after(self._start, span.length)
        found = scene.call(agenda.ListEvents(first, max(last, self._end)))
        self.events = [it for it in found.events if it.id != but]
        self.unreadable = found.unreadable

    def clashes(self) -> list[CalendarEvent]:
        timed = self.events if self.span.start else ()
        return [it for it in timed if it.takes(self._start, self._end)]

    def doubts(self) -> list[CalendarEvent]:
        return [it for it in self.unreadable if it.takes(self._start, self._end)]

    def nearest_free(self) -> datetime:
        if self.span.start is not None and not self.clashes():
            return self.span.start
        length = self.span.length
        gaps = [gap for gap in self._gaps() if gap[1] - gap[0] >= length]
        later = [start for start, _ in gaps if start >= self._start]
        if not gaps:
            day = dates.describe(self.span.day)
            why = _doubt(list(self.unreadable)) or f"There is no room on {day}."
            raise HiroError(Code.AMBIGUOUS, f"{why} Which day and time would you like?")
        return later[0] if later else gaps[-1][1] - length

    def label(self, event: CalendarEvent) -> str:
        return f'"{event.title}" ({spans.hours(event, self.span.day, self._now.tzinfo)})'

    def asked(self) -> str:
        return spans.describe(self._start, self._end, self._now.tzinfo)

    def busy(self) -> str:
        return (
            f"You are busy on {self.asked()}, with {' and '.join(map(self.label, self.clashes()))}."
        )

    def free(self) -> str:
        gaps = ", ".join(f"{start:%H:%M} to {end:%H:%M}" for start, end in self._gaps())
        hours = f"Free working hours on {dates.describe(self.span.day)}: {gaps or 'none'}"
        return (
            f"{hours} that I am sure of. {_doubt(list(self.unreadable))}"
            if self.unreadable
            else f"{hours}."
        )

    def _gaps(self) -> list[tuple[datetime, datetime]]:
        return spans.free_times(self.span.day, [*self.events, *self.unreadable], self._now)
