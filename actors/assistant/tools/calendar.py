"""Tools that change the calendar. Each reads it afresh, so none depends on a read before it."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, ClassVar

from msgspec.structs import replace

from actors.assistant.approvals import event_clashes
from actors.assistant.policy.decision import Effect
from actors.assistant.policy.trust import Shown
from actors.assistant.search.grouping import nearness, series_of
from actors.assistant.time import dates, moments, recurrence, rescheduling, series, spans
from actors.assistant.time.spans import Span
from actors.assistant.tools import mail_invitations
from actors.assistant.tools.calendar_day import Day, by_day, describe, period, span_of, start_of
from actors.assistant.tools.event_lookup import KIND, events_like, telling_words
from actors.assistant.tools.people import addresses
from actors.assistant.tools.record_lookup import Candidate
from actors.assistant.tools.tool import (
    Basis,
    Context,
    Found,
    QuestionError,
    Reference,
    Tool,
    Write,
    one_line,
)
from actors.assistant.words import key_words, same_title
from protocol import agenda
from protocol.agenda import CalendarEvent, Cancellation, Move, Proposal, Slot
from protocol.approvals import Approval, ListApprovals, RequestApproval, Withdraw
from protocol.records import every_page

_LOOKED_BACK = timedelta(days=21)
#: How many of the most recently shown groups of records to consider.
_IN_MIND = 3


class ProposeEvent(Tool, frozen=True):
    """Suggest a time without booking it. If it is taken, the nearest free time is used."""

    name: ClassVar[str] = "propose_event"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when", "duration")
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"title": "What is it for?", "when": "For which day?"}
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
    proposed, or a mail's invitation. people_of: invite that event's people. otherwise: the time to
    take if busy. also: it adds to one of that title that awaits approval, and does not correct it.
    anyway: even if busy."""

    name: ClassVar[str] = "create_event"
    effect: ClassVar[Effect] = Effect.OUTSIDE
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when", "duration", "otherwise")
    addresses: ClassVar[tuple[str, ...]] = ("invitees", "people_of")
    learnt: ClassVar[tuple[str, ...]] = ("people_of", "otherwise", "anyway")
    quotable: ClassVar[tuple[str, ...]] = ("location",)
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"title": "What is the event, and when is it?"}
    title: str
    when: str | None = None
    duration: str | None = None
    location: str | None = None
    invitees: tuple[str, ...] | str | None = None
    people_of: str | None = None
    description: str | None = None
    otherwise: str | None = None
    also: bool | None = None
    anyway: bool | None = None

    @classmethod
    def basis(cls, given: dict[str, Any], context: Context) -> Basis:
        """With no time given, take the title from the latest proposal or a mailed invitation."""
        if given.get("when"):
            return Basis()
        title = str(given.get("title") or "")
        if slot := just_proposed(context):
            return Basis({} if title else {"title": slot.title})
        mail = mail_invitations.named(title, context)
        return Basis({"title": title or mail_invitations.invited(mail).title} if mail else {})

    def run(self, context: Context) -> Found | Write:
        now, proposal = context.now, self._proposal(context)
        if self.when and recurrence.repeats(self.when):
            return self._repeating(self.when, context)
        # With a fallback time, assume daytime. A lone "at 3" is asked about.
        resolve = span_of if self.otherwise else spans.resolve
        span = resolve(self.when, self.duration, now) if self.when else None
        if proposal and span and proposal.slot.start.astimezone(now.tzinfo).date() != span.day:
            proposal = None
        if not proposal and (mail := self._invitation(span, context)):
            return mail_invitations.adding(mail)
        if span is None or span.start is None:
            if proposal is None:
                day = "at what time" if span else "on what day and at what time"
                raise QuestionError(f'{day.capitalize()} is "{self.title}"?')
            return self._booking(self._lasting(proposal.slot), proposal, context)
        there = Day(context, span)
        if already := self._already(there):
            return already
        if there.clashes() and self.otherwise:
            return self._instead(there, self.otherwise, context)
        if there.clashes() and not self.anyway:
            if proposal is None:
                raise there.taken()
            why = f"{there.busy()} So I took the time that was proposed."
            write = self._booking(proposal.slot, proposal, context)
            return replace(write, remark=why, quoted=there.clashes())
        slot = _slot(self.title, span.start, span.length, now)
        if proposal and proposal.slot.start == slot.start and span.length == spans.DEFAULT_LENGTH:
            slot = self._lasting(proposal.slot)
        return self._booking(slot, proposal, context)

    def _invitation(self, span: Span | None, context: Context) -> agenda.Mail | None:
        if self.invitees or self.people_of or self.otherwise:
            return None
        if span is None:
            return mail_invitations.named(self.title, context)
        return mail_invitations.starting(span.start, self.title, context) if span.start else None

    def _already(self, there: Day) -> Found | None:
        for event in there.clashes():
            if event.start == there.span.start and same_title(event.title, self.title):
                return Found(f"Your calendar already has {there.label(event)}.", [event])
        return None

    def _repeating(self, when: str, context: Context) -> Found | Write:
        span, repeat = by_day(lambda it: series.resolve(it, self.duration, context.now), when)
        if already := self._already(there := Day(context, span)):
            return already
        if there.clashes() and not self.anyway:
            raise there.taken()
        slot = _slot(self.title, span.start or context.now, span.length, context.now)
        return self._booking(replace(slot, repeat=repeat), None, context)

    def _instead(self, taken: Day, when: str, context: Context) -> Write:
        """Book the fallback time, taking what it omits from the first:
        "at four" is on the same day."""
        first = _slot(self.title, taken.span.start or context.now, taken.span.length, context.now)
        event = CalendarEvent(0, "", first.start, first.end)
        start, end = by_day(lambda it: spans.moved(event, it, context.now), when)
        if (there := Day(context, Span(start.date(), end - start, start))).clashes():
            also = there.taken()
            raise QuestionError(f"{taken.busy()} {also.message}", [*taken.clashes(), *also.shown])
        write = self._booking(_slot(self.title, start, end - start, context.now), None, context)
        why = f"{taken.busy()} So I took your second choice."
        return replace(write, remark=why, quoted=[*write.quoted, *taken.clashes()])

    def _guests(self, context: Context) -> tuple[tuple[str, ...], list[CalendarEvent]]:
        named = addresses(context, self.invitees or (), "invitees")
        if not self.people_of:
            return named, []
        now = context.now
        events = context.read(agenda.ListEvents(now - _LOOKED_BACK, period(None, now)[1])).events
        titled = (it for it in events if telling_words(self.people_of) & set(key_words(it.title)))
        if not (any(titled) or dates.mentions(self.people_of.replace("'s", ""), now)):
            with suppress(QuestionError):  # It may name a person, and not an event.
                return tuple(dict.fromkeys((*named, *addresses(context, self.people_of, "")))), []
        found = events_like(self.people_of, [it for it in events if it.attendees], context)
        pointed = [
            it
            for it in events
            if it.attendees and [Reference.to(it)] in map(list, context.recent[:1])
        ]
        found = found or pointed  # As in "the same people".
        found.sort(key=lambda it: nearness(it, now))
        groups = {frozenset(it.attendees): it for it in reversed(found)}
        if not found:
            raise QuestionError(f'I found no event like "{self.people_of}" with people in it.')
        if len(groups) > 1 and len({series_of(it) for it in found}) > 1:
            options = list(groups.values())[::-1][:6]
            text = f"The people of which: {' or '.join(describe(it, now) for it in options)}?"
            changes = [{"people_of": it.title} for it in options]
            raise QuestionError(text, options, changes)
        return tuple(dict.fromkeys((*found[0].attendees, *named))), found[:1]

    def _proposal(self, context: Context) -> Proposal | None:
        """Return the latest open proposal that matches the title. "The meeting" fits any shown."""
        words = telling_words(self.title)
        for it in reversed(_proposals(context)):
            own = set(key_words(it.slot.title))
            loosely = words <= own or bool(self.when and words & own)
            fits = loosely if context.has_shown(it) else bool(words) and words <= own
            if fits and it.slot.start > context.now:
                return it
        return None

    def _lasting(self, slot: Slot) -> Slot:
        length = spans.length_of(self.duration) if self.duration else slot.end - slot.start
        return replace(slot, end=moments.after(slot.start, length))

    def _booking(self, slot: Slot, proposal: Proposal | None, context: Context) -> Write:
        unbooked = _unbooked(context).items()
        waiting = {it.id: was for it, was in unbooked if it.id in context.asked_before}
        # Two in one message are two events, so only an earlier turn's can be corrected.
        earlier = (it for it, was in waiting.items() if same_title(was.title, slot.title))
        old = None if self.also else max(earlier, default=None)
        if proposal and (proposal.slot.start, proposal.slot.end) == (slot.start, slot.end):
            slot = proposal.slot
        invitees, theirs = self._guests(context)
        given = Slot(
            "", slot.start, slot.end, one_line(self.location or ""), self.description or ""
        )
        # A correction keeps what it does not mention.
        was = waiting[old] if old else given
        slot = replace(
            slot,
            location=was.location if self.location is None else given.location,
            description=was.description if self.description is None else given.description,
            invitees=invitees or (was.invitees if self.invitees is None else ()),
        )
        if slot in (replace(it, organizer="") for it in waiting.values()):
            old = None
        quoted: list[Shown] = [*theirs, *filter(None, [proposal])]
        subject = proposal.id if proposal and proposal.slot == slot else 0
        if self.anyway or slot.repeat:
            quoted += in_the_way(slot, context)
        request = RequestApproval(slot, subject, replaces=old, anyway=bool(self.anyway))
        return Write(request, quoted=quoted)


def candidates(context: Context, day: str | None) -> list[Candidate[CalendarEvent | Approval]]:
    """List the events that could be meant: each series' next, and bookings that await approval."""
    now, (first, last) = context.now, period(day, context.now)
    at = start_of(day, now) if day and last - first < timedelta(hours=26) else None
    events = [
        it for it in context.read(agenda.ListEvents(first, last)).events if at in (None, it.start)
    ]
    nearest = {(it.entry, it.title) if it.recurs else it: it for it in reversed(events)}
    found: list[Candidate[CalendarEvent | Approval]] = [
        Candidate(it, it.title, describe(it, now), KIND)
        for it in events
        if context.has_shown(it) or nearest[(it.entry, it.title) if it.recurs else it] is it
    ]
    for it, slot in _unbooked(context).items():
        if first < slot.end and slot.start < last:
            found.append(Candidate(it, slot.title, describe(slot, now), f"approval {KIND}"))
    return found


def move(found: CalendarEvent | Approval, when: str, context: Context, *, anyway: bool) -> Write:
    event = found
    if isinstance(event, Approval):
        slot = _unbooked(context)[event]
        if slot.repeat:
            raise QuestionError("On which days, and at what time, should it repeat?", [found])
        event = CalendarEvent(0, slot.title, slot.start, slot.end)
    start, end = by_day(lambda it: rescheduling.new_times(it, event, context.now), when)
    if start < context.now and not event.all_day:
        raise QuestionError("That time has passed. Which time would you like?")
    if (start, end) == (event.start, event.end):
        raise QuestionError(f"You already have {describe(event, context.now)}. To when?", [found])
    day = Day(context, Span(start.date(), end - start, start), but=event.id)
    clashes = day.clashes() if event.busy else []
    if clashes and not anyway:
        raise day.taken()
    if event.id:
        request = RequestApproval(Move(event.title, start, end, event), anyway=anyway)
        return Write(request, target=event, quoted=clashes)
    moved = replace(slot, start=start, end=end, organizer="")
    request = RequestApproval(moved, replaces=found.id, anyway=anyway)
    return Write(request, quoted=[found, *clashes])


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


def in_the_way(slot: Slot, context: Context) -> list[CalendarEvent]:
    """Return the clashing events. The approval will quote their titles, which are untrusted."""
    times = series.times(slot)
    events = context.read(agenda.ListEvents(times[0][0], times[-1][1])).events
    return event_clashes.among(events, times)


def just_proposed(context: Context) -> Slot | None:
    shown = (it for group in context.recent[:_IN_MIND] for it in group)
    if (latest := next((it.id for it in shown if it.kind == Proposal.__name__), None)) is None:
        return None
    return next((it.slot for it in _proposals(context) if it.id == latest), None)


def _proposals(context: Context) -> list[Proposal]:
    return every_page(lambda after: context.read(agenda.ListProposals(after)))


def _unbooked(context: Context) -> dict[Approval, Slot]:
    waiting = context.read(ListApprovals(only_open=True))
    return {it: it.scope for it in waiting if isinstance(it.scope, Slot)}


def _slot(title: str, start: datetime, length: timedelta, now: datetime) -> Slot:
    if start < now:
        past = dates.describe(start.date(), start)
        raise QuestionError(f"{past} has passed. Which time would you like?")
    return Slot(one_line(title), start, moments.after(start, length))
