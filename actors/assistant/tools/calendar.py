"""Tools for the calendar. Each reads it afresh by itself, so none depends on a read before it."""

from datetime import datetime, timedelta
from typing import ClassVar

from msgspec.structs import replace

from actors.assistant.policy.decision import Effect
from actors.assistant.time import dates, recurrence, rescheduling, spans
from actors.assistant.time.spans import Span
from actors.assistant.tools.calendar_day import Day, doubt
from actors.assistant.tools.finding import Candidate
from actors.assistant.tools.tool import (
    Context,
    Found,
    QuestionError,
    Tool,
    Write,
    listing,
    one_line,
)
from actors.assistant.words import key_words, same_title
from protocol import agenda
from protocol.agenda import CalendarEvent, Cancellation, Move, Proposal, Slot
from protocol.approvals import Approval, ListApprovals, RequestApproval, Withdraw
from protocol.records import every_page

_AHEAD = timedelta(days=120)
_KIND = "event meeting appointment call calendar"
_ANY_EVENT = set(key_words(f"{_KIND} proposed proposal time slot new"))


class ListEvents(Tool, frozen=True):
    """Show what is in the calendar on a day or in a week. about: words to look for."""

    name: ClassVar[str] = "list_events"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when",)
    when: str | None = None
    about: str | None = None

    def run(self, context: Context) -> Found:
        now, words = context.now, set(key_words(self.about or "")) - _ANY_EVENT
        first, last = _period(self.when or (None if words else "the next 7 days"), now)
        days = first.date(), (last - timedelta(seconds=1)).date()
        if self.when and not words and days[0] == days[1] and _start(self.when, now):
            return CheckAvailability(self.when).run(context)  # That is what a time of day asks.
        found = context.read(agenda.ListEvents(first, last))
        events, about = list(found.events), ""
        if words:
            shared = {it: len(words & _words_of(it)) for it in events}
            most = max(shared.values(), default=0)
            events, about = [it for it in events if shared[it] == most > 0], f' like "{self.about}"'
        if days[0] == days[1]:
            period = f"On {dates.describe(days[0])}"
            lines = [f'"{it.title}" ({spans.hours(it, days[0], now.tzinfo)})' for it in events]
        else:
            period = f"From {dates.describe(days[0])} to {dates.describe(days[1])}"
            lines = [describe(it, now) for it in events]
        none = f" no events{about}{' that I can read' * bool(found.unreadable)}."
        text = listing(f"{period} you have{':' if lines else none}", lines, "hiro calendar list")
        text = f"{text}\n{doubt(found.unreadable)}".strip()
        return Found(text, [*events, *found.unreadable], announce=bool(found.unreadable))


class CheckAvailability(Tool, frozen=True):
    """See whether the user is free at a time, or when they are free on a day."""

    name: ClassVar[str] = "check_availability"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when", "duration")
    questions: ClassVar[dict[str, str]] = {"when": "For which day and time?"}
    when: str
    duration: str | None = None

    def run(self, context: Context) -> Found:
        dated = spans.days_of(self.when, context.now)
        span = spans.resolve(self.when, self.duration, context.now) if len(dated) == 1 else None
        if span is None or span.start is None:
            least = spans.length_of(self.duration) if self.duration else timedelta(0)
            days = [Day(context, Span(it, spans.DEFAULT_LENGTH)) for it in dated]
            text = "\n".join(day.free(least, spans.part_of_day(self.when)) for day in days)
            return Found(text, [it for day in days for it in day.unreadable], announce=True)
        day = Day(context, span)
        if day.clashes():
            text, shown = f"{day.busy()} {day.free()}", [*day.clashes(), *day.unreadable]
        elif shown := day.doubts():
            text = f"I cannot tell about {day.asked()}. {doubt(shown)}"
        else:
            text = f"You are free on {day.asked()}."
        return Found(text, shown, announce=True)


class ProposeEvent(Tool, frozen=True):
    """Suggest a time without booking it. If it is taken, the nearest free time is used."""

    name: ClassVar[str] = "propose_event"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when", "duration")
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"title": "What is it for?", "when": "For which day?"}
    guidance: ClassVar[str] = "when: the time that was asked for."
    title: str
    when: str
    duration: str | None = None

    def run(self, context: Context) -> Write:
        day = Day(context, spans.resolve(self.when, self.duration, context.now))
        slot = _slot(self.title, day.nearest_free(), day.span.length, context.now)
        what = describe(slot, context.now)
        return Write(
            agenda.AddProposal(slot),
            f"propose {what}",
            lambda _: f"Proposed {what}. It is not in your calendar.",
            remark=day.busy() if day.clashes() else "",
            quoted=day.clashes(),
        )


class CreateEvent(Tool, frozen=True):
    """Put an event in the calendar, once the user approves. Leave out when for the time that was
    proposed. also: it adds to one of that title that awaits approval, and does not correct it."""

    name: ClassVar[str] = "create_event"
    effect: ClassVar[Effect] = Effect.OUTSIDE
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when", "duration")
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"title": "What is the event, and when is it?"}
    title: str
    when: str | None = None
    duration: str | None = None
    also: bool | None = None

    def run(self, context: Context) -> Found | Write:
        now, proposal = context.now, self._proposal(context)
        if self.when and recurrence.repeats(self.when):
            raise QuestionError("I cannot book an event that repeats. On which one day is it?")
        span = spans.resolve(self.when, self.duration, now) if self.when else None
        if proposal and span and proposal.slot.start.astimezone(now.tzinfo).date() != span.day:
            proposal = None
        if span is None or span.start is None:
            if proposal is None:
                day = "at what time" if span else "on what day and at what time"
                raise QuestionError(f'{day.capitalize()} is "{self.title}"?')
            return self._booking(self._lasting(proposal.slot), proposal, context)
        there = Day(context, span)
        for event in there.clashes():
            if event.start == span.start and same_title(event.title, self.title):
                return Found(f"Your calendar already has {there.label(event)}.", [event])
        if there.clashes():
            if proposal is None:
                raise there.taken()
            why = f"{there.busy()} So I took the time that was proposed."
            write = self._booking(proposal.slot, proposal, context)
            return replace(write, remark=why, quoted=there.clashes())
        slot = _slot(self.title, span.start, span.length, now)
        if proposal and proposal.slot.start == slot.start and span.length == spans.DEFAULT_LENGTH:
            slot = self._lasting(proposal.slot)
        return self._booking(slot, proposal, context)

    def _proposal(self, context: Context) -> Proposal | None:
        """The latest whose title holds this one's. "The meeting" fits any that was shown."""
        words = set(key_words(self.title)) - _ANY_EVENT
        proposals: list[Proposal] = every_page(lambda it: context.read(agenda.ListProposals(it)))
        for it in reversed(proposals):
            own = set(key_words(it.slot.title))
            loosely = words <= own or bool(self.when and words & own)
            fits = loosely if context.has_shown(it) else bool(words) and words <= own
            if fits and it.slot.start > context.now:
                return it
        return None

    def _lasting(self, slot: Slot) -> Slot:
        length = spans.length_of(self.duration) if self.duration else slot.end - slot.start
        return replace(slot, end=spans.after(slot.start, length))

    def _booking(self, slot: Slot, proposal: Proposal | None, context: Context) -> Write:
        unbooked = _unbooked(context).items()
        waiting = {it.id: was for it, was in unbooked if it.id in context.asked_before}
        # Two in one message are two events, so only an earlier turn's can be corrected.
        earlier = (it for it, was in waiting.items() if same_title(was.title, slot.title))
        old = None if self.also or slot in waiting.values() else max(earlier, default=None)
        if proposal and (proposal.slot.start, proposal.slot.end) == (slot.start, slot.end):
            request = RequestApproval(proposal.slot, proposal.id, replaces=old)
            return Write(request, quoted=[proposal])
        return Write(RequestApproval(slot, replaces=old), quoted=[proposal] if proposal else [])


def candidates(context: Context, day: str | None) -> list[Candidate[CalendarEvent | Approval]]:
    """Of a series, the next. One that awaits approval counts too."""
    now, (first, last) = context.now, _period(day, context.now)
    at = _start(day, now) if day and last - first < timedelta(hours=26) else None
    events = [
        it for it in context.read(agenda.ListEvents(first, last)).events if at in (None, it.start)
    ]
    nearest = {(it.entry, it.title) if it.recurs else it: it for it in reversed(events)}
    found: list[Candidate[CalendarEvent | Approval]] = [
        Candidate(it, it.title, describe(it, now), _KIND)
        for it in events
        if context.has_shown(it) or nearest[(it.entry, it.title) if it.recurs else it] is it
    ]
    for it, slot in _unbooked(context).items():
        if first < slot.end and slot.start < last:
            found.append(Candidate(it, slot.title, describe(slot, now), f"approval {_KIND}"))
    return found


def move(found: CalendarEvent | Approval, when: str, context: Context) -> Write:
    event = found
    if isinstance(event, Approval):
        slot = _unbooked(context)[event]
        event = CalendarEvent(0, slot.title, slot.start, slot.end)
    start, end = rescheduling.new_times(when, event, context.now)
    if start < context.now and not event.all_day:
        raise QuestionError("That time has passed. Which time would you like?")
    day = Day(context, Span(start.date(), end - start, start), but=event.id)
    if event.busy and day.clashes():
        raise day.taken()
    if event.id:
        return Write(RequestApproval(Move(event.title, start, end, event)), target=event)
    return Write(RequestApproval(Slot(event.title, start, end), replaces=found.id), quoted=[found])


def cancel(found: CalendarEvent | Approval, *, whole_series: bool) -> Write:
    if isinstance(found, Approval):
        what = f"approval {found.id}, to {found.summary}"
        also = " The mail that went with it stays a draft."
        return Write(
            Withdraw(found.id),
            f"withdraw {what}",
            lambda ended: f"Withdrew {what}.{also * (len(ended) > 1)}",
            found,
        )
    scope = Cancellation(found.title, found, whole_series and found.recurs)
    return Write(RequestApproval(scope), target=found)


def describe(slot: Slot | CalendarEvent, now: datetime) -> str:
    if isinstance(slot, CalendarEvent):
        return f'"{slot.title}" on {spans.describe_event(slot, now.tzinfo)}'
    return f'"{slot.title}" on {spans.describe(slot.start, slot.end, now.tzinfo)}'


def _unbooked(context: Context) -> dict[Approval, Slot]:
    waiting = context.read(ListApprovals(only_open=True))
    return {it: it.scope for it in waiting if isinstance(it.scope, Slot)}


def _period(when: str | None, now: datetime) -> tuple[datetime, datetime]:
    if not when:
        return spans.whole_day(now.date(), now.tzinfo)[0], now + _AHEAD
    days = spans.days_of(when, now)
    return spans.whole_day(days[0], now.tzinfo)[0], spans.whole_day(days[-1], now.tzinfo)[1]


def _start(when: str, now: datetime) -> datetime | None:
    return spans.resolve(when, None, now).start


def _words_of(event: CalendarEvent) -> set[str]:
    return set(key_words(" ".join([event.title, event.location, *event.attendees])))


def _slot(title: str, start: datetime, length: timedelta, now: datetime) -> Slot:
    if start < now:
        past = dates.describe(start.date(), start)
        raise QuestionError(f"{past} has passed. Which time would you like?")
    return Slot(one_line(title), start, spans.after(start, length))
