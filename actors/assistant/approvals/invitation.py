"""The approval to add, update or cancel an event from a mailed invitation. Nobody is notified."""

from datetime import datetime

from msgspec.structs import replace

from actors.assistant.approvals import event_clashes, states
from actors.assistant.approvals.calendar import CalendarKind, exact_times, named
from actors.assistant.approvals.kind import Terms
from actors.assistant.rules.inbox import address_in
from actors.assistant.rules.tables import Tables, require
from protocol.agenda import CalendarEvent, Invitation, Invited, Mail
from protocol.approvals import Approval, Card, Field, Outlet, RequestApproval
from protocol.calendar_jobs import Adopt, Edit
from protocol.errors import Code, HiroError

_HEADINGS = {
    "add": "Add an invitation to the calendar",
    "update": "Update an event from its invitation",
    "cancel": "Cancel an event, as a mail says",
}
_NOBODY = "Nobody. If the organizer waits for an answer, reply to the mail."


class AddInvitationKind(CalendarKind[Invitation]):
    action = "add_invitation"

    @property
    def before(self) -> CalendarEvent | None:
        return self.scope.was

    @property
    def after(self) -> CalendarEvent:
        assert self.scope.event is not None
        return self.scope.event

    @property
    def times(self) -> list[tuple[datetime, datetime]]:
        return list(self.scope.times) or super().times

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        mail = require(tables, Mail, self.scope.mail, "mail", "mail search")
        scope = self.scope if self.scope.digest else _from_the_tables(tables, mail)
        return AddInvitationKind(scope)._terms(tables, mail)

    def describe(self, tables: Tables, approval: Approval) -> Card:
        scope, event, was = self.scope, self.after, self.before
        is_moved = was is not None and (was.start, was.end) != (event.start, event.end)
        given: dict[str, str | tuple[str, ...]] = {
            "Title": scope.title,
            "Moves from": exact_times(was, tables.now) if was and is_moved else "",
            "When": exact_times(event, tables.now),
            "Repeats": scope.repeats,
            "Where": event.location,
            "Organizer": scope.organizer,
            "With": tuple(it for it in event.attendees if it != scope.organizer),
            "Description": event.description,
            "Told": _NOBODY,
            "Calendar": ", ".join(filter(None, (approval.account, approval.via)))
            or "On this machine",
        }
        return Card(_HEADINGS[scope.step], tuple(Field(*it) for it in given.items() if it[1]))

    def edit(self, given: str) -> Edit:
        return Adopt(given)

    def receipt(self, approval: Approval, record: CalendarEvent, now: datetime) -> str:
        verb = {"add": "Added", "update": "Updated", "cancel": "Cancelled"}[self.scope.step]
        where = "to" if self.scope.step == "add" else "in"
        return f"{verb} {self._what(now)} {where} your calendar. Nobody was told."

    def needs_a_connector(self, approval: Approval) -> bool:
        return bool(self.scope.digest) or super().needs_a_connector(approval)

    def _in_the_way(self, tables: Tables) -> list[CalendarEvent]:
        own = self.scope.entry
        return [it for it in super()._in_the_way(tables) if own is None or it.entry != own]

    def _terms(self, tables: Tables, mail: Mail) -> Terms:
        scope, now = self.scope, tables.now
        if scope.step != "cancel" and self.times[-1][1] <= now:
            raise HiroError(Code.INVALID, f"{named(self.after, now)} is over already.")
        clashes = self._allowed_clashes(tables, anyway=True)
        # Only one version of it can go in, and one that does not name a clash would fail.
        rivals = tuple(
            it.id
            for it in states.still_open(tables)
            if isinstance(it.scope, Invitation) and it.scope.uid == scope.uid
            if it.scope != scope or not set(clashes) <= set(it.warnings)
        )
        warnings = [*clashes, *(self._doubts(tables) if scope.step != "cancel" else ())]
        if scope.organizer and scope.organizer != (sender := address_in(mail.sender)):
            warnings.append(f"The mail is from {sender}, but {scope.organizer} organizes this.")
        what = self._what(now)
        summary = {"add": f"add {what} to your calendar"}.get(scope.step, f"{scope.step} {what}")
        summary += f", as mail {mail.id} says{event_clashes.remark(clashes)}"
        outlet = _outlet(tables, scope)
        return Terms(scope, summary, mail.id, outlet, tuple(warnings), supersedes=rivals)

    def _what(self, now: datetime) -> str:
        return named(self.after, now) + ", with its series" * bool(self.scope.repeats)


def invited_by(mail: Mail) -> Invited:
    if mail.invitation is None:
        raise HiroError(
            Code.NOT_FOUND,
            f"Mail {mail.id} has no invitation that can be read. If an earlier version of Hiro "
            "imported it, import it again. Or use `hiro calendar add`.",
        )
    return mail.invitation


def nothing_to_do(title: str, *, is_cancelled: bool) -> HiroError:
    if is_cancelled:
        return HiroError(Code.CONFLICT, f'"{title}" is cancelled, and is not in your calendar.')
    return HiroError(Code.CONFLICT, f'"{title}" is in your calendar already.')


def _from_the_tables(tables: Tables, mail: Mail) -> Invitation:
    """Build the scope for a calendar kept in the local tables, which store no UID or series."""
    it = invited_by(mail)
    event = CalendarEvent(0, it.title, it.start, it.end, all_day=it.all_day, location=it.location)
    event = replace(event, attendees=(it.organizer,) if it.organizer else ())
    scope = Invitation(mail.id, it.title, it.uid, "add", event, organizer=it.organizer)
    if (was := _held(tables, it)) is None and not it.cancelled:
        return scope
    if was is None:
        raise nothing_to_do(it.title, is_cancelled=True)
    if it.cancelled:
        return replace(scope, step="cancel", event=replace(was, status="cancelled"), was=was)
    if (was.title, was.start, was.end) == (it.title, it.start, it.end):
        raise nothing_to_do(it.title, is_cancelled=False)
    return replace(scope, step="update", event=replace(event, id=was.id), was=was)


def _held(tables: Tables, invited: Invited) -> CalendarEvent | None:
    made = (
        tables.get(CalendarEvent, it.outcome.record or 0)
        for it in tables.with_outcome("done")
        if isinstance(it.scope, Invitation) and it.scope.uid == invited.uid and it.outcome
    )
    there = tables.events_between(invited.start, invited.end)
    alike = (it for it in there if (it.title, it.start) == (invited.title, invited.start))
    return next((it for it in (*made, *alike) if it and it.status == "confirmed"), None)


def _outlet(tables: Tables, scope: Invitation) -> Outlet:
    if scope.entry is None and scope.was is None:
        return tables.outlet("calendar") or Outlet()
    if scope.account and tables.outlet("calendar", scope.account) is None:
        raise HiroError(
            Code.DENIED,
            f'"{scope.title}" is in the account {scope.account}, with which I may not write. See '
            "`hiro accounts list`.",
        )
    return Outlet(scope.account)
