"""Approvals to book, move or cancel an event."""

from datetime import datetime

from msgspec.structs import replace

from actors.assistant.approvals import event_clashes, people_told, states
from actors.assistant.approvals.calendar import (
    CalendarKind,
    exact_times,
    extent,
    fell_through,
    named,
    terms_to_change,
)
from actors.assistant.approvals.kind import Terms
from actors.assistant.rules import agenda
from actors.assistant.rules.tables import Tables
from actors.assistant.time import series, spans
from actors.assistant.words import same_title
from protocol.accounts import InvitingOutlet
from protocol.agenda import CalendarEvent, Cancellation, Move, Proposal, Slot
from protocol.approvals import Approval, Card, Field, Outlet, RequestApproval
from protocol.calendar_jobs import Create, Edit, Remove, Shift
from protocol.errors import Code, HiroError

_RIVALS = (Move, Cancellation)


class CreateEventKind(CalendarKind[Slot]):
    action = "create_event"
    remedy = "Ask me for another time."

    @property
    def before(self) -> None:
        return None

    @property
    def after(self) -> CalendarEvent:
        slot = self.scope
        event = CalendarEvent(0, slot.title, slot.start, slot.end, location=slot.location)
        event = replace(event, description=slot.description, attendees=slot.invitees)
        return replace(event, recurs=slot.repeat is not None)

    @property
    def times(self) -> list[tuple[datetime, datetime]]:
        return series.times(self.scope)

    @property
    def _proposed(self) -> Slot:
        """The slot as requested, without the organizer, which depends on the calendar."""
        return replace(self.scope, organizer="")

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        outlet, waiting = tables.outlet("calendar") or Outlet(), states.still_open(tables)
        slot = replace(self.scope, organizer=_organizer(outlet) if self.scope.invitees else "")
        agenda.require_sound(slot)
        clashes = self._allowed_clashes(tables, anyway=request.anyway)
        unaware = self._unaware_of(tables, slot, clashes)
        subject = request.subject or next((it.subject for it in waiting if it.scope == slot), 0)
        if unaware or not subject:  # Revoking an approval withdraws its proposal.
            subject = tables.save(Proposal(0, self._proposed)).id
        if not self._is_proposed(tables, subject):
            raise HiroError(Code.NOT_FOUND, "That was booked or withdrawn already.")
        doubles = (
            f"Approval {it.id} would book it at another time as well."
            for it in waiting
            if isinstance(it.scope, Slot) and same_title(it.scope.title, slot.title)
            if it.scope != slot and it.turn != states.turn_of(key)
        )
        summary = (
            f"book {_in_full(slot, named(self.after, tables.now))}{event_clashes.remark(clashes)}"
        )
        warnings = (*clashes, *doubles, *self._doubts(tables))
        ended = tuple(it.id for it in unaware)
        return Terms(slot, summary, subject, outlet, warnings, slot.end, ended)

    def describe(self, tables: Tables, approval: Approval) -> Card:
        slot = self.scope
        given: dict[str, str | tuple[str, ...]] = {
            "When": exact_times(self.after, tables.now),
            "Repeats": f"{slot.repeat.words} ({slot.repeat.zone})" if slot.repeat else "",
            "Where": slot.location,
            "Invitees": slot.invitees,
            "Told": _who_is_told(slot, approval.account) if slot.invitees else "",
            "Description": slot.description,
        }
        fields = (Field(label, value) for label, value in given.items() if value)
        return self._card("Book an event", approval, *fields)

    def recheck(self, tables: Tables, approval: Approval) -> None:
        # An approval resumed after a crash has its proposal booked already.
        if approval.status != "used" and not self._is_proposed(tables, approval.subject):
            states.deny(f"the proposal is no longer what approval {approval.id} is for")
        outlet = tables.outlet("calendar", approval.account) if self.scope.organizer else None
        if outlet is not None and _organizer(outlet) != self.scope.organizer:
            raise HiroError(Code.CONFLICT, "The server no longer sends invitations as it did.")
        super().recheck(tables, approval)

    def edit(self, given: str) -> Edit:
        return Create(given, self.scope)

    def receipt(self, approval: Approval, record: CalendarEvent, now: datetime) -> str:
        return f"Booked {_in_full(self.scope, named(record, now))}."

    def reconcile(self, tables: Tables, approval: Approval) -> list[Approval]:
        """Update the proposal. Once begun, it counts as booked until known to have failed."""
        if fell_through(approval):
            tables.save(Proposal(approval.subject, self._proposed, "withdrawn"))
        elif self._is_proposed(tables, approval.subject):
            tables.save(Proposal(approval.subject, self._proposed, "booked"))
        return super().reconcile(tables, approval)

    def _is_proposed(self, tables: Tables, proposal_id: int) -> bool:
        return tables.get(Proposal, proposal_id) == Proposal(proposal_id, self._proposed, "open")


class MoveEventKind(CalendarKind[Move]):
    action = "move_event"

    @property
    def before(self) -> CalendarEvent:
        return self.scope.event

    @property
    def after(self) -> CalendarEvent:
        return replace(self.before, start=self.scope.start, end=self.scope.end)

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        move, now = replace(self.scope, title=self.before.title), tables.now
        agenda.require_sound(move)
        clashes = self._allowed_clashes(tables, anyway=request.anyway)
        when = spans.describe(move.start, move.end, now.tzinfo)
        summary = f"move {named(move.event, now)} to {when}{event_clashes.remark(clashes)}"
        terms = terms_to_change(tables, move, summary, _RIVALS)
        if move.end <= now:
            raise HiroError(Code.INVALID, "That time has passed. Give a later one.")
        unaware = (it.id for it in self._unaware_of(tables, terms.scope, clashes))
        return replace(
            terms,
            warnings=(*terms.warnings, *clashes, *self._doubts(tables)),
            deadline=move.end,
            supersedes=(*terms.supersedes, *unaware),
        )

    def describe(self, tables: Tables, approval: Approval) -> Card:
        now = Field("Moves from", exact_times(self.before, tables.now))
        then = Field("Moves to", exact_times(self.after, tables.now))
        return self._card(
            "Move an event", approval, now, then, *people_told.fields(self.scope.audience)
        )

    def edit(self, given: str) -> Edit:
        return Shift(given, self.before.start, self.scope.start, self.scope.end)

    def receipt(self, approval: Approval, record: CalendarEvent, now: datetime) -> str:
        when = spans.describe_event(record, now.tzinfo)
        return f'Moved "{record.title}" to {when}.{people_told.receipt(self.scope.audience)}'


class CancelEventKind(CalendarKind[Cancellation]):
    action = "cancel_event"

    @property
    def before(self) -> CalendarEvent:
        return self.scope.event

    @property
    def after(self) -> CalendarEvent:
        return replace(self.before, status="cancelled")

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        event = self.before
        whole_series = self.scope.whole_series and event.recurs
        scope = replace(self.scope, title=event.title, whole_series=whole_series)
        summary = f"cancel {extent(event, whole_series, tables.now)}"
        return terms_to_change(tables, scope, summary, _RIVALS)

    def describe(self, tables: Tables, approval: Approval) -> Card:
        rest = ", and its whole series" * self.scope.whole_series
        when = Field("When", exact_times(self.before, tables.now) + rest)
        return self._card(
            "Cancel an event", approval, when, *people_told.fields(self.scope.audience)
        )

    def edit(self, given: str) -> Edit:
        return Remove("" if self.scope.whole_series else given, self.before.start)

    def receipt(self, approval: Approval, record: CalendarEvent, now: datetime) -> str:
        what = extent(self.before, self.scope.whole_series, now)
        return f"Cancelled {what}.{people_told.receipt(self.scope.audience)}"


def _organizer(outlet: Outlet) -> str:
    return outlet.organizer if isinstance(outlet, InvitingOutlet) else ""


def _in_full(slot: Slot, what: str) -> str:
    if slot.repeat:
        what += f", repeating {slot.repeat.words}"
    if place := " ".join(slot.location.split()):
        what += f", at {place}"
    if slot.invitees:
        told = "the server invites them" if slot.organizer else "no invitation can go out"
        what += f", with {', '.join(slot.invitees)} ({told})"
    return what


def _who_is_told(slot: Slot, account: str | None) -> str:
    if slot.organizer:
        return f"The server sends each invitee an invitation from {slot.organizer}."
    why = "no calendar account may write"
    if account is not None:
        why = f"the server of {account} did not offer to send any when it was last checked"
    return f"Nobody. No invitation can go out, as {why}. Tell them yourself."
