"""Approvals that keep an event's time: editing its text or guests, and answering an invitation."""

from datetime import datetime
from itertools import zip_longest
from typing import TypeVar

from msgspec.structs import replace

from actors.assistant.approvals import event_clashes, people_told, states
from actors.assistant.approvals.calendar import (
    CalendarKind,
    exact_times,
    extent,
    taken_by,
    terms_to_change,
)
from actors.assistant.approvals.kind import Terms
from actors.assistant.rules.tables import Tables
from actors.assistant.search.grouping import series_of
from actors.assistant.time import series
from protocol.agenda import Amendment, CalendarEvent, Response
from protocol.approvals import Approval, Card, Field, RequestApproval
from protocol.calendar_jobs import Amend, Edit, Respond
from protocol.errors import Code, HiroError

D = TypeVar("D", Amendment, Response)

_VERBS = {
    "accept": ("accept", "Accepted"),
    "decline": ("decline", "Declined"),
    "maybe": ("tentatively accept", "Tentatively accepted"),
}


class _InPlace(CalendarKind[D]):
    @property
    def before(self) -> CalendarEvent:
        return self.scope.event

    def recheck(self, tables: Tables, approval: Approval) -> None:
        """It takes no new time, so nothing can clash with it."""
        self._require_unchanged(tables)

    def require_undoable(self, tables: Tables) -> None:
        if not self.after.busy:
            super().require_undoable(tables)

    def _as_stored(self) -> D:
        whole_series = self.scope.whole_series and self.before.recurs
        return replace(self.scope, title=self.before.title, whole_series=whole_series)

    def _shown(self, heading: str, tables: Tables, approval: Approval, *fields: Field) -> Card:
        which = ", and its whole series" if self.scope.whole_series else ", and no other"
        when = Field("When", exact_times(self.before, tables.now) + which * self.before.recurs)
        return self._card(
            heading, approval, when, *fields, *people_told.fields(self.scope.audience)
        )


class ChangeEventKind(_InPlace[Amendment]):
    action = "change_event"

    @property
    def after(self) -> CalendarEvent:
        event, change = self.before, self.scope
        gone = {it.lower() for it in change.uninvite}
        known = zip_longest(event.attendees, event.attendee_names, fillvalue="")
        people = {it: name for it, name in known if it.lower() not in gone}
        had = {it.lower() for it in people}
        people |= {it: "" for it in change.invite if it.lower() not in had}
        return replace(
            event,
            title=change.new_title or event.title,
            location=event.location if change.location is None else change.location,
            description=event.description if change.description is None else change.description,
            attendees=tuple(people),
            attendee_names=tuple(people.values()) if any(people.values()) else (),
        )

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        event, change = self.before, self._as_stored()
        present = {it.lower() for it in event.attendees} - {it.lower() for it in change.invite}
        for it in (it for it in change.uninvite if it.lower() not in present):
            raise HiroError(Code.INVALID, f'{it} is not in "{event.title}", so cannot be removed.')
        host = change.audience.organizer if change.audience else ""
        # In an event from a file, the organizer may be the owner under an unknown address.
        is_theirs = event.account or host in map(str.lower, change.uninvite)
        if host and is_theirs and (change.invite or change.uninvite):
            raise HiroError(Code.DENIED, f"{host} organizes this. Ask them to change its guests.")
        # Another occurrence may differ from this one.
        if not self._changes() or (self.after == event and not change.whole_series):
            raise HiroError(
                Code.INVALID,
                f'That leaves "{event.title}" as it is. Give another title, place, description '
                "or guest.",
            )
        what = extent(event, change.whole_series, tables.now)
        return terms_to_change(tables, change, f"change {what}: {self._changes()}")

    def describe(self, tables: Tables, approval: Approval) -> Card:
        change = self.scope
        given: dict[str, str | tuple[str, ...] | None] = {
            "New title": change.new_title,
            "Now at": (self.before.location or None) if change.location is not None else None,
            "New place": change.location,
            "New description": change.description,
            "Invites": change.invite or None,
            "Removes": change.uninvite or None,
        }
        fields = (Field(label, it or "(none)") for label, it in given.items() if it is not None)
        return self._shown("Change an event", tables, approval, *fields)

    def edit(self, given: str) -> Edit:
        it = self.scope
        texts = (it.new_title, it.location, it.description)
        return Amend(
            "" if it.whole_series else given, it.event.start, *texts, it.invite, it.uninvite
        )

    def receipt(self, approval: Approval, record: CalendarEvent, now: datetime) -> str:
        what = extent(self.before, self.scope.whole_series, now)
        return f"Changed {what}: {self._changes()}.{people_told.receipt(self.scope.audience)}"

    def _changes(self) -> str:
        it = self.scope
        parts = (
            it.new_title and f'title "{it.new_title}"',
            it.location is not None and (f'place "{it.location}"' if it.location else "no place"),
            it.description is not None and f"{'a new' if it.description else 'no'} description",
            it.invite and f"with {', '.join(it.invite)}",
            it.uninvite and f"without {', '.join(it.uninvite)}",
        )
        return "; ".join(part for part in parts if part and isinstance(part, str))


class AnswerInvitationKind(_InPlace[Response]):
    action = "answer_invitation"

    @property
    def after(self) -> CalendarEvent:
        return replace(self.before, busy=self.scope.answer != "decline")

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        event, response = self.before, self._as_stored()
        if not event.attendees:
            raise HiroError(Code.INVALID, f'"{event.title}" is no invitation: only you are in it.')
        there = self._clashing(tables, self._taken(tables, tables.now))
        clashes = event_clashes.warnings(there, tables.now)
        what = extent(event, response.whole_series, tables.now)
        summary = f"{_VERBS[response.answer][0]} {what}{event_clashes.remark(clashes)}"
        terms = terms_to_change(tables, response, summary, rivals=(Response,))
        unaware = (it.id for it in self._unaware_of(tables, terms.scope, clashes))
        return replace(
            terms, warnings=(*terms.warnings, *clashes), supersedes=(*terms.supersedes, *unaware)
        )

    def span(self, now: datetime) -> tuple[datetime, datetime]:
        if not (self.scope.whole_series and self.before.recurs and self.after.busy):
            return super().span(now)
        return series.still_to_come(self.before.start, now)

    def recheck(self, tables: Tables, approval: Approval) -> None:
        """Also check declined occurrences that become busy again,
        as their slots may be taken now."""
        super().recheck(tables, approval)
        # Use the time of the request, or an occurrence that has since passed would alter a warning.
        taken = self._taken(tables, approval.expires_at - states.LIFETIME)
        named = event_clashes.warnings(self._clashing(tables, taken), tables.now)
        new = {series_of(it) for text, it in named.items() if text not in approval.warnings}
        for it in self._clashing(tables, [it for it in taken if not it.busy]):
            if it.status == "confirmed" and series_of(it) in new:
                raise taken_by(it)

    def _taken(self, tables: Tables, now: datetime) -> list[CalendarEvent]:
        """Return the occurrences that will be busy after the response, in their current state."""
        event = self.before
        if not self.after.busy:
            return []
        if not self.scope.whole_series or event.entry is None:
            return [event]
        there = tables.events_between(*self.span(now))
        return [
            event,
            *(it for it in there if it.entry == event.entry and it.status == "confirmed"),
        ]

    def _clashing(self, tables: Tables, taken: list[CalendarEvent]) -> list[CalendarEvent]:
        entry = self.before.entry if self.scope.whole_series else None
        there = event_clashes.with_series(tables, ((it.start, it.end) for it in taken), entry)
        return [it for it in there if it.id != self.before.id]

    def describe(self, tables: Tables, approval: Approval) -> Card:
        answer = Field("Answer", _VERBS[self.scope.answer][0].capitalize())
        return self._shown("Answer an invitation", tables, approval, answer)

    def edit(self, given: str) -> Edit:
        it = self.scope
        return Respond("" if it.whole_series else given, it.event.start, it.answer)

    def receipt(self, approval: Approval, record: CalendarEvent, now: datetime) -> str:
        it = self.scope
        what = extent(self.before, it.whole_series, now)
        return f"{_VERBS[it.answer][1]} {what}.{people_told.receipt(it.audience)}"
