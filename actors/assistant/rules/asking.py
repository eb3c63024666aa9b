"""Asking for an approval: exactly what it covers, and what the owner should know before a yes."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from actors.assistant.rules import agenda, approvals
from actors.assistant.rules.tables import Tables, require
from actors.assistant.time import spans
from actors.assistant.words import same_title
from protocol.agenda import CalendarEvent, Cancellation, Letter, Move, Slot
from protocol.approvals import (
    Approval,
    Decide,
    Outlet,
    RequestApproval,
    RequestCancellation,
    RequestMove,
    Scope,
)
from protocol.errors import Code, HiroError

_ACTIONS = {Slot: "create_event", Letter: "send_email", Move: "move_event"}


def request_approval(tables: Tables, request: RequestApproval, key: str) -> Approval:
    scope = approvals.prepared_scope(tables, request.action, request.subject)
    if scope is None:
        raise HiroError(Code.NOT_FOUND, "That was sent, booked or withdrawn already.")
    outlet = tables.outlet("mail" if isinstance(scope, Letter) else "calendar")
    if isinstance(scope, Letter):
        if outlet is None:
            raise HiroError(
                Code.DENIED,
                "I cannot send mail, as no mail account is connected and may write. "
                "It stays a draft.",
            )
        warnings = [
            *_about_recipients(tables, scope, request.typed, key),
            *_about(tables, scope, key),
        ]
        return _ask(tables, scope, request.subject, key, outlet, warnings)
    warnings = []
    for it in approvals.still_open(tables):
        if isinstance(it.scope, Slot) and it.scope != scope and it.turn != _turn(key):
            if same_title(it.scope.title, scope.title) and request.instead:
                approvals.decide(tables, Decide(it.id, "revoked"))
            elif same_title(it.scope.title, scope.title):
                warnings.append(f"Approval {it.id} would book it at another time as well.")
    return _ask(tables, scope, request.subject, key, outlet or Outlet(), warnings)


def request_move(tables: Tables, request: RequestMove, key: str) -> Approval:
    event = _event(tables, request.event)
    agenda.require_sound(move := Move(event.title, request.start, request.end, event))
    if move.end <= tables.now:
        raise HiroError(Code.INVALID, "That time has passed. Give a later one.")
    return _ask_to_change(tables, move, key)


def request_cancellation(tables: Tables, request: RequestCancellation, key: str) -> Approval:
    event = _event(tables, request.event)
    whole = request.whole_series and event.recurs
    return _ask_to_change(tables, Cancellation(event.title, event, whole), key)


def summary(scope: Scope, now: datetime) -> str:
    if isinstance(scope, Letter):
        return f'send the mail "{scope.subject}" to {", ".join(scope.to)}'
    if isinstance(scope, Slot):
        return f'book "{scope.title}" on {spans.describe(scope.start, scope.end, now.tzinfo)}'
    was = f'"{scope.title}" on {spans.describe_event(scope.event, now.tzinfo)}'
    if isinstance(scope, Move):
        return f"move {was} to {spans.describe(scope.start, scope.end, now.tzinfo)}"
    rest = ", with all its series" if scope.whole_series else ", and no other of its series"
    return f"cancel {was}{rest * scope.event.recurs}"


def _event(tables: Tables, event_id: int) -> CalendarEvent:
    event = require(tables, CalendarEvent, event_id, "event", "calendar list")
    if event.status != "confirmed":
        raise HiroError(Code.NOT_FOUND, f"Event {event_id} is {event.status}.")
    return event


def _ask_to_change(tables: Tables, change: Move | Cancellation, key: str) -> Approval:
    event = change.event
    if event.account and tables.outlet("calendar", event.account) is None:
        raise HiroError(
            Code.DENIED,
            f"I may not write with the account {event.account}. See `hiro accounts list`.",
        )
    for it in approvals.still_open(tables):
        same_event = isinstance(it.scope, Move | Cancellation) and it.subject == event.id
        if same_event and it.scope != change:
            approvals.decide(tables, Decide(it.id, "revoked"))
    told = event.account and event.attendees
    warnings = [f"The server may tell {', '.join(event.attendees)} of this."] if told else []
    return _ask(tables, change, event.id, key, Outlet(event.account), warnings)


def _ask(
    tables: Tables, scope: Scope, subject: int, key: str, outlet: Outlet, warnings: list[str]
) -> Approval:
    for waiting in approvals.still_open(tables):
        if (waiting.scope, waiting.account) == (scope, outlet.account):
            return waiting
    expires_at = tables.now + approvals.LIFETIME
    if isinstance(scope, Slot | Move):
        expires_at = min(expires_at, scope.end)
        there = tables.events_between(scope.start, scope.end)
        warnings += [approvals.doubt_about(it) for it in there if it.status == "unreadable"]
    action = _ACTIONS.get(type(scope), "cancel_event")
    approval = Approval(0, action, scope, "pending", expires_at, subject, _turn(key))  # type: ignore[arg-type]
    return tables.save(
        replace(
            approval,
            warnings=tuple(dict.fromkeys(warnings)),
            summary=summary(scope, tables.now),
            account=outlet.account,
            via=outlet.via,
        )
    )


def _about_recipients(
    tables: Tables, letter: Letter, typed: tuple[str, ...], key: str
) -> Iterator[str]:
    for address in letter.to:
        sent = (it for mail in tables.mail.exchanged(address, "sent") for it in mail.to)
        if address.lower() not in map(str.lower, (*typed, *sent)):
            # A command has no conversation, so there nobody knows who wrote the address.
            in_a_turn = "did not come from you, but from text that someone else wrote"
            why = in_a_turn if _turn(key) != key else "is not one that you have written to before"
            yield f"{address} {why}. Check it."
        for mail in agenda.mail_from(tables, address) if letter.references else ():
            if mail.message_id == letter.references[-1] and set(mail.reply_to) - set(letter.to):
                yield f"{address} asked for replies to go to {', '.join(mail.reply_to)}."


def _about(tables: Tables, letter: Letter, key: str) -> Iterator[str]:
    for it in approvals.still_open(tables):
        if it.turn == _turn(key) and it.action != "send_email":
            yield f"It may tell of the event in approval {it.id}. Decide that one first."
    for it in tables.with_outcome("unknown"):
        if isinstance(it.scope, Letter) and it.scope.to == letter.to:
            yield f'"{it.scope.subject}" (approval {it.id}) may have reached them already.'


def _turn(key: str) -> str:
    return key.partition(".")[0]
