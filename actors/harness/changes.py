"""Describes what a turn changed, using the record kinds and fields of the case format."""

from collections.abc import Iterator
from datetime import date, datetime, tzinfo
from typing import Any, get_args, get_type_hints

from msgspec import Struct, structs, to_builtins

from actors.assistant.approvals.registry import KINDS
from actors.harness.tables import State
from protocol.agenda import CalendarEvent, Draft, Mail, OutgoingMail, Proposal
from protocol.approvals import Approval
from protocol.lists import Reading, Task
from protocol.memory import Claim
from protocol.records import Record
from protocol.reminders import Reminder
from protocol.routines import Routine
from protocol.search import Passage

_APPROVAL = get_type_hints(Approval)
_OF_SCOPES = (name for it in get_args(_APPROVAL["scope"]) for name in it.__struct_fields__)
#: By kind, the fields that a case may name.
FIELDS: dict[str, tuple[str, ...]] = {
    "task": ("status", "due", "priority", "project", "tags", "note", "repeats"),
    "reading": ("status", "author", "edition"),
    "reminder": ("status", "at", "repeats", "when"),
    "routine": ("status", "at", "repeats", "when"),
    "draft": ("status", "to", "cc", "bcc", "subject", "body", "reply"),
    "fact": ("status",),
    "note": (),
    # An undo's scope has an `approval` field, but in a case that key names the kind.
    "approval": tuple(
        it for it in dict.fromkeys(("status", "action", "summary", *_OF_SCOPES)) if it != "approval"
    ),
    "event": ("status", "start", "end"),
    "mail": ("to", "cc", "bcc", "subject", "body", "reply"),
}
ACTIONS: tuple[str, ...] = tuple(it.action for it in KINDS.values())
#: Valid statuses by kind. The first is a new record's.
STATUSES: dict[str, tuple[str, ...]] = {
    "task": ("open", "done", "removed"),
    "reading": ("unread", "reading", "finished", "removed"),
    "reminder": ("active", "cancelled", "removed"),
    "routine": ("active", "cancelled", "removed"),
    "draft": ("draft", "sent", "removed"),
    "fact": ("current", "forgotten"),
    "approval": ("pending", "revoked"),
    "event": ("confirmed", "cancelled"),
}
#: These may differ in a changed record without the case naming them.
WORDING = ("subject", "body", "when")


class View(Struct, frozen=True):
    kind: str
    #: Where a case's words are looked for.
    text: str
    fields: dict[str, Any]
    record: Record | Claim | Passage


class Change(Struct, frozen=True):
    before: View | None
    after: View

    def rests_on(self, other: "Change") -> bool:
        """Whether this change is only a side effect of `other`."""
        match self.after.record, other.after.record:
            case Proposal(slot=scope) | Draft(letter=scope), Approval() as approval:
                return approval.scope == scope
            case Reminder() as reminder, Task() as task:
                return reminder.task == task.id and self.before is not None
        return False


def views(state: State) -> dict[tuple[str, int], View]:
    # A claim is represented by its last version. Overruled versions changed nothing.
    claims = (it for it in state.claims if it.state != "overruled")
    records = (it for of_a_kind in state.records.values() for it in of_a_kind.values())
    seen = [*map(_view, records), *map(_view, claims)]
    seen += [View("note", it.text, {"status": "kept"}, it) for it in state.notes]
    return {(it.kind, it.record.id): it for it in seen}


def between(before: State, after: State) -> list[Change]:
    old = views(before)
    return [Change(old.get(key), it) for key, it in views(after).items() if old.get(key) != it]


def letter_of(mail: Mail) -> OutgoingMail:
    to = tuple(it for it in mail.to if it not in mail.cc)
    return OutgoingMail(to, mail.subject, mail.text, mail.references, mail.cc, mail.bcc)


def _view(it: Record | Claim) -> View:
    fields: dict[str, Any]
    match it:
        case Task():
            kind, text = "task", it.title
            fields = {"due": it.due_at or it.due, "priority": it.priority, "note": it.note}
            fields |= {"project": it.project, "tags": it.tags or None, "repeats": bool(it.repeat)}
        case Reading():
            kind, text = "reading", f"{it.title} {it.author or ''}".strip()
            fields = {"author": it.author, "edition": it.edition}
        case Reminder() | Routine():
            kind, text = (
                ("routine", it.request) if isinstance(it, Routine) else ("reminder", it.text)
            )
            fields = {"at": it.due_at, "repeats": it.repeat is not None, "when": it.when}
        case Draft():
            kind, (text, fields) = "draft", _of_a_letter(it.letter)
        case Mail():
            kind, (text, fields) = "mail", _of_a_letter(letter_of(it))
        case CalendarEvent():
            kind, text, fields = "event", it.title, {"start": it.start, "end": it.end}
        case Approval():
            kind, text = "approval", it.summary
            fields = {**structs.asdict(it.scope), "action": it.action, "summary": it.summary}
        case Claim():
            return View("fact", it.statement, {"status": it.state}, it)
        case _:
            kind, text, fields = type(it).__name__.lower(), text_in(it), {}
    return View(kind, text, {**fields, "status": it.status}, it)


def spell_record(record: Record, zone: tzinfo | None) -> str:
    return spell_view(_view(record), zone)


def spell_view(view: View, zone: tzinfo | None) -> str:
    """Describe a record in one line, for a failure message."""
    fields = (
        f"{name.replace('_', ' ')} {spell(it, zone)}"
        for name, it in view.fields.items()
        if it and isinstance(it, str | int | date | tuple) and name not in (*WORDING, "summary")
    )
    return ", ".join([f"{view.kind} '{' '.join(view.text.split())}'", *fields])


def spell(value: object, zone: tzinfo | None) -> str:
    if isinstance(value, tuple):
        return "/".join(spell(it, zone) for it in value)
    if isinstance(value, datetime):
        return f"{value.astimezone(zone):%Y-%m-%d %H:%M}"
    return text_in(value)


def text_in(value: object) -> str:
    def strings(plain: object) -> Iterator[str]:
        if isinstance(plain, dict | list | tuple):
            for part in plain.values() if isinstance(plain, dict) else plain:
                yield from strings(part)
        elif plain is not None:
            yield str(plain)

    return " ".join(strings(to_builtins(value)))


def _of_a_letter(it: OutgoingMail) -> tuple[str, dict[str, Any]]:
    fields = {"to": it.to, "subject": it.subject, "body": it.body, "reply": bool(it.references)}
    return f"{it.subject}\n{it.body}", fields | {"cc": it.cc or None, "bcc": it.bcc or None}
