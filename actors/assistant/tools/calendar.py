"""Tools for the calendar. Each reads it afresh by itself, so none depends on a read before it."""

from datetime import datetime
from typing import ClassVar

from actors.assistant import dates, spans
from actors.assistant.scene import Scene
from actors.assistant.spans import Span
from actors.assistant.tools.tool import Receipt, Tool, listing, one_line
from actors.assistant.words import key_words
from protocol import agenda
from protocol.agenda import CalendarEvent, Proposal, Slot
from protocol.approvals import RequestApproval
from protocol.errors import Code, HiroError
from protocol.records import every_page


class ListEvents(Tool, frozen=True):
    """Show what is in the calendar on a day."""

    name: ClassVar[str] = "list_events"
    writes: ClassVar[bool] = False
    when: str

    def run(self, scene: Scene) -> Receipt:
        day = _Day(scene, spans.resolve(self.when, None, scene.now))
        lines = [day.label(event) for event in day.events]
        heading = f"On {dates.describe(day.span.day)} you have{':' if lines else ' no events.'}"
        return Receipt(listing(heading, lines, "hiro calendar list"), day.events)


class CheckAvailability(Tool, frozen=True):
    """See whether the user is free at a day and time."""

    name: ClassVar[str] = "check_availability"
    writes: ClassVar[bool] = False
    when: str
    duration: str | None = None

    def run(self, scene: Scene) -> Receipt:
        day = _Day(scene, spans.resolve(self.when, self.duration, scene.now))
        if day.span.start is None:
            return Receipt(day.free(), day.events)
        if day.clashes():
            return Receipt(f"{day.busy()} {day.free()}", day.clashes())
        return Receipt(f"You are free on {day.asked()}.", [])


class ProposeEvent(Tool, frozen=True):
    """Pencil in a time without booking it. If it is taken, the nearest free time is used."""

    name: ClassVar[str] = "propose_event"
    title: str
    when: str
    duration: str | None = None

    def run(self, scene: Scene) -> Receipt:
        day = _Day(scene, spans.resolve(self.when, self.duration, scene.now))
        why = f"{day.busy()} " if day.clashes() else ""
        proposal = _propose(scene, self.title, day.nearest_free(), day.span)
        text = f"{why}Proposed {describe(proposal.slot, scene.now)}. It is not in your calendar."
        return Receipt(text, proposal, changed=True)


class CreateEvent(Tool, frozen=True):
    """Book an event, once the user approves. Leave out when to book the time proposed for it."""

    name: ClassVar[str] = "create_event"
    title: str
    when: str | None = None
    duration: str | None = None

    def run(self, scene: Scene) -> Receipt:
        proposal = self._proposed(scene)
        span = spans.resolve(self.when, self.duration, scene.now) if self.when else None
        if span is not None and span.start is not None:
            day = _Day(scene, span)
            for event in day.clashes():
                if (event.start, key_words(event.title)) == (span.start, key_words(self.title)):
                    return Receipt(f"Your calendar already has {day.label(event)}.", event)
            if day.clashes() and not (proposal and _day_of(proposal, scene) == span.day):
                question = f"{day.busy()} {day.free()} Which time would you like?"
                raise HiroError(Code.AMBIGUOUS, question)
            if not day.clashes() and not (proposal and proposal.slot.start == span.start):
                proposal = _propose(scene, self.title, span.start, span)
        elif proposal is None or (span is not None and _day_of(proposal, scene) != span.day):
            raise HiroError(Code.AMBIGUOUS, f'On what day and at what time is "{self.title}"?')
        assert proposal is not None
        approval = scene.call(RequestApproval("create_event", proposal.id))
        what = describe(proposal.slot, scene.now)
        text = f"Waiting for your approval ({approval.id}) to book {what}."
        return Receipt(text, approval, changed=True, approval=approval.id)

    def _proposed(self, scene: Scene) -> Proposal | None:
        words = set(key_words(self.title))
        proposals = every_page(lambda after: scene.call(agenda.ListProposals(after)))
        coming = [it for it in reversed(proposals) if it.slot.start > scene.now]
        alike = [it for it in coming if words & set(key_words(it.slot.title))]
        same = [it for it in alike if words <= set(key_words(it.slot.title))]
        same += [it for it in alike if words > set(key_words(it.slot.title))]
        # With a time of its own, a call that shares only a word with a proposal is another event.
        return next(iter(same if self.when else same or alike or coming), None)


def describe(slot: Slot | CalendarEvent, now: datetime) -> str:
    return f'"{slot.title}" on {spans.describe(slot.start, slot.end, now.tzinfo)}'


def _day_of(proposal: Proposal, scene: Scene) -> object:
    return proposal.slot.start.astimezone(scene.now.tzinfo).date()


def _propose(scene: Scene, title: str, start: datetime, span: Span) -> Proposal:
    if start < scene.now:
        past = dates.describe(start.date(), start)
        raise HiroError(Code.AMBIGUOUS, f"{past} has passed. Which time would you like?")
    slot = Slot(one_line(title), start, spans.after(start, span.length))
    return scene.call(agenda.AddProposal(slot))


class _Day:
    """The calendar around a span, as it is now."""

    def __init__(self, scene: Scene, span: Span) -> None:
        self.span = span
        self._now = scene.now
        first, last = spans.whole_day(span.day, scene.now.tzinfo)
        self._start = span.start or first
        self._end = spans.after(self._start, span.length)
        self.events = scene.call(agenda.ListEvents(first, max(last, self._end))).events

    def clashes(self) -> list[CalendarEvent]:
        timed = self.events if self.span.start else ()
        return [it for it in timed if it.start < self._end and it.end > self._start]

    def nearest_free(self) -> datetime:
        if self.span.start is not None and not self.clashes():
            return self.span.start
        length = self.span.length
        gaps = [gap for gap in self._gaps() if gap[1] - gap[0] >= length]
        later = [start for start, _ in gaps if start >= self._start]
        if not gaps:
            day = dates.describe(self.span.day)
            raise HiroError(Code.AMBIGUOUS, f"There is no room on {day}. Which day would you like?")
        return later[0] if later else gaps[-1][1] - length

    def label(self, event: CalendarEvent) -> str:
        start, end = (it.astimezone(self._now.tzinfo) for it in (event.start, event.end))
        return f'"{event.title}" ({start:%H:%M} to {end:%H:%M})'

    def asked(self) -> str:
        return spans.describe(self._start, self._end, self._now.tzinfo)

    def busy(self) -> str:
        return (
            f"You are busy on {self.asked()}, with {' and '.join(map(self.label, self.clashes()))}."
        )

    def free(self) -> str:
        gaps = ", ".join(f"{start:%H:%M} to {end:%H:%M}" for start, end in self._gaps())
        return f"Free working hours on {dates.describe(self.span.day)}: {gaps or 'none'}."

    def _gaps(self) -> list[tuple[datetime, datetime]]:
        return spans.free_times(self.span.day, self.events, self._now)
