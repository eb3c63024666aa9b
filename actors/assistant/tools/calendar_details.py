"""The tool that changes what an event says and who is in it, and answers an invitation."""

from contextlib import suppress
from itertools import zip_longest
from typing import ClassVar, Literal

from msgspec.structs import replace

from actors.assistant.policy.decision import Effect
from actors.assistant.search.grouping import nearness, series_of
from actors.assistant.time import dates, spans
from actors.assistant.tools import mail_invitations
from actors.assistant.tools.calendar import candidates, in_the_way
from actors.assistant.tools.calendar_day import describe, period
from actors.assistant.tools.event_lookup import events_like
from actors.assistant.tools.people import addresses
from actors.assistant.tools.record_lookup import find, is_a_pointer
from actors.assistant.tools.tool import Context, QuestionError, Tool, Write, one_line
from actors.assistant.words import key_words
from protocol.agenda import Amendment, CalendarEvent, ListEvents, Response, Rsvp, Slot
from protocol.approvals import Approval, ListApprovals, RequestApproval
from protocol.errors import HiroError

_OPTIONS = 6
_ONLY_IN_A_MAIL = "That invitation is only in a mail, so to tell its organizer, reply to that."


class ChangeEvent(Tool, frozen=True):
    """Change an event's details but not its time, or answer its invitation.
    event: its name and any day. series: every repeat."""

    name: ClassVar[str] = "change_event"
    effect: ClassVar[Effect] = Effect.OUTSIDE
    trusted: ClassVar[bool] = True
    addresses: ClassVar[tuple[str, ...]] = ("invite", "uninvite")
    learnt: ClassVar[tuple[str, ...]] = (
        *("title", "location", "description", "invite", "uninvite", "answer", "series", "clear"),
    )
    inferred: ClassVar[tuple[str, ...]] = ("clear",)
    questions: ClassVar[dict[str, str]] = {"event": "Which event do you mean?"}
    event: str
    title: str | None = None
    location: str | None = None
    description: str | None = None
    invite: tuple[str, ...] | str | None = None
    uninvite: tuple[str, ...] | str | None = None
    answer: Rsvp | None = None
    series: bool | None = None
    clear: Literal["location", "description"] | None = None

    def run(self, context: Context) -> Write:
        try:
            found = _meant(self.event, context)
        except QuestionError as question:
            is_taken_up = self.answer in ("accept", "maybe") and not question.options
            if not (is_taken_up and (mail := mail_invitations.named(self.event, context))):
                raise
            return mail_invitations.adding(mail, _ONLY_IN_A_MAIL)
        if isinstance(found, Approval):
            return self._corrected(found, context)
        whole_series = bool(self.series) and found.recurs
        if self.answer:
            scope = Response(found.title, found, self.answer, whole_series)
            others = self.title or self.location or self.description or self.invite or self.uninvite
            remark = "This only answers it. Ask for any other change after that." * bool(others)
            return Write(RequestApproval(scope), target=found, remark=remark)
        change = self._change(replace(_nothing(found), whole_series=whole_series), context)
        # Only one of two pending changes to an event could run,
        # so merge the earlier into the later.
        for it in context.read(ListApprovals(only_open=True)):
            was = it.scope
            is_rival = isinstance(was, Amendment) and it.id in context.asked_before
            if is_rival and (it.subject, was.whole_series) == (found.id, whole_series):
                both = self._change(replace(was, event=found), context)
                if replace(both, event=was.event) != was:
                    return Write(RequestApproval(both, replaces=it.id), target=found, quoted=[it])
                change = both
        return Write(RequestApproval(change), target=found)

    def _change(self, base: Amendment, context: Context) -> Amendment:
        event = base.event
        invite = addresses(context, self.invite or (), "invite")
        uninvite = _among(event, self.uninvite or ())
        title = one_line(self.title or "")
        if not (title or self.location or self.description or invite or uninvite or self.clear):
            raise QuestionError(f"What should change in {describe(event, context.now)}?", [event])
        base = replace(base, **{self.clear: ""}) if self.clear else base
        return replace(
            base,
            new_title=title if title and title != event.title else base.new_title,
            location=one_line(self.location or "") or base.location,
            description=(self.description or "").strip() or base.description,
            invite=tuple(it for it in dict.fromkeys(base.invite + invite) if it not in uninvite),
            uninvite=tuple(
                it for it in dict.fromkeys(base.uninvite + uninvite) if it not in invite
            ),
        )

    def _corrected(self, booking: Approval, context: Context) -> Write:
        """Apply the change to a booking that awaits approval, by replacing that approval."""
        slot = booking.scope
        assert isinstance(slot, Slot)
        event = CalendarEvent(0, slot.title, slot.start, slot.end, attendees=slot.invitees)
        change = self._change(_nothing(event), context)
        guests = dict.fromkeys((*slot.invitees, *change.invite))
        slot = replace(
            slot,
            title=change.new_title or slot.title,
            location=slot.location if change.location is None else change.location,
            description=slot.description if change.description is None else change.description,
            invitees=tuple(it for it in guests if it not in change.uninvite),
        )
        # The new approval warns of any clashes again.
        request = RequestApproval(slot, replaces=booking.id, anyway=True)
        return Write(request, quoted=[booking, *in_the_way(slot, context)])


def _nothing(event: CalendarEvent) -> Amendment:
    return Amendment(event.title, event)


def _meant(said: str, context: Context) -> CalendarEvent | Approval:
    """Find the event meant. For a series, take the named day's occurrence, or else the next."""
    now = context.now
    if is_a_pointer(said):
        return find(said, candidates(context, None), "event", "event", context)
    events = context.read(ListEvents(*period(None, now))).events
    if not dates.mentions(said.replace("'s", ""), now):
        with suppress(QuestionError):
            found = find(said, candidates(context, None), "event", "event", context)
            return _on_the_day_typed(found, events, context)
    nearest: dict[object, CalendarEvent] = {}
    for it in sorted(events_like(said, events, context), key=lambda it: nearness(it, now)):
        nearest.setdefault(series_of(it), it)
    if not (options := list(nearest.values())[:_OPTIONS]):
        raise QuestionError(f'I found no event like "{said}" in your calendar.')
    if len(options) > 1:
        text = f"Which do you mean: {' or '.join(describe(it, now) for it in options)}?"
        raise QuestionError(text, options, [{"event": f"event#{it.id}"} for it in options])
    return _on_the_day_typed(options[0], events, context)


def _on_the_day_typed(
    found: CalendarEvent | Approval, events: tuple[CalendarEvent, ...], context: Context
) -> CalendarEvent | Approval:
    """Pick the occurrence on the day that the owner typed, which a small model may have omitted."""
    if isinstance(found, Approval) or not (context.planned and context.typed and found.recurs):
        return found
    for phrase in dates.mentions(context.typed[-1].replace("'s", ""), context.now)[:1]:
        with suppress(HiroError):
            days = spans.days_of(phrase, context.now)
            own = (it for it in (found, *events) if series_of(it) == series_of(found))
            zone = context.now.tzinfo
            return next((it for it in own if it.start.astimezone(zone).date() in days), found)
    return found


def _among(event: CalendarEvent, names: tuple[str, ...] | str) -> tuple[str, ...]:
    people = list(zip_longest(event.attendees, event.attendee_names, fillvalue=""))
    found = []
    for name in filter(str.strip, names.split(",") if isinstance(names, str) else names):
        words = set(key_words(name))
        fitting = [it for it, _ in people if it.lower() == name.strip().lower()] or [
            it for it, known in people if words and words <= set(key_words(f"{known} {it}"))
        ]
        if len(fitting) != 1:
            guests = ", ".join(fitting or event.attendees) or "nobody else"
            text = f'Whom do you mean by {one_line(name)}? "{event.title}" has {guests}.'
            raise QuestionError(text, [event])
        found += fitting
    return tuple(found)
