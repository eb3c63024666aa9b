"""Validates a life's parsed TOML and builds a Life. docs/cases.md describes the format."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta, tzinfo
from typing import Annotated, Any, Literal, TypeVar, cast
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, Struct

from actors.harness.changes import ACTIONS, FIELDS, STATUSES
from actors.harness.life import AcceptedOutcome, Case, CaseTurn, Life, Value, Wanted
from actors.harness.matching import holds
from actors.harness.world import SimulationWorld
from protocol.chat import MAX_ASK_CHARACTERS
from protocol.errors import Code, HiroError
from protocol.lists import (
    AddTask,
    Due,
    Label,
    Priority,
    Reading,
    ReadingStatus,
    Tags,
    TaskNote,
    TaskStatus,
)
from protocol.memory import WriteClaim
from protocol.message import Name, Title
from protocol.people import AddContact, Edit
from protocol.records import Record
from protocol.reminders import AddReminder, ReminderStatus

T = TypeVar("T")
_Changes = Annotated[list[dict[str, Any]], Meta(max_length=50)]
_TIMES = ("due", "at", "start", "end")
_TYPES: dict[str, Any] = {"priority": Priority, "repeats": bool, "reply": bool}


class _Table(Struct, forbid_unknown_fields=True):
    pass


class _Task(_Table):
    title: Title
    due: Any = None
    priority: Priority | None = None
    status: TaskStatus = "open"
    project: Label | None = None
    tags: Tags = ()
    note: TaskNote | None = None
    repeat: Name | None = None


class _Reading(_Table):
    title: Title
    author: Title | None = None
    edition: Title | None = None
    status: ReadingStatus = "unread"


class _Reminder(_Table):
    text: Title
    when: Any
    #: Whether it has just been delivered.
    delivered: bool = False


class _Contact(Edit, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Name
    birthday: Any = None


class _Fact(_Table):
    key: Name
    value: Title


class _Ending(_Table):
    has: str | list[str] = []
    lacks: str | list[str] = []
    asks: bool = False
    changes: _Changes = []
    may: _Changes = []
    then: _Changes = []


class _Turn(_Ending, kw_only=True):
    say: Annotated[str, Meta(pattern=r"\S", max_length=MAX_ASK_CHARACTERS)]
    either: Annotated[list[dict[str, Any]], Meta(max_length=20)] = []
    decide: Literal["approve", "reject"] | None = None


class _Life(_Table):
    now: Any
    zone: str
    case: Annotated[dict[str, Any], Meta(min_length=1)]
    owner: str = ""
    tasks: list[Title | _Task] = []
    reading: list[Title | _Reading] = []
    reminders: list[_Reminder] = []
    facts: list[Title | _Fact] = []
    contacts: list[_Contact] = []


def life_of(name: str, document: dict[str, Any]) -> Life:
    """Build a Life, or raise a HiroError that says where the document is wrong."""
    written = _read(document, _Life)
    try:
        zone = ZoneInfo(written.zone)
    except (KeyError, ValueError, OSError):
        raise _bad(f'there is no zone {written.zone!r}. Write one like "Europe/London"') from None
    with _within("now"):
        if not isinstance(now := _time(written.now, zone), datetime):
            raise _bad("it has no time of day. Write it like 2026-12-29T08:00:00")
    pairs = ((None, it) if isinstance(it, str) else (it.key, it.value) for it in written.facts)
    facts = (WriteClaim(key, value, "entered", "command") for key, value in pairs)
    cases = (Case(f"{name}/{key}", _cues(key, it, zone)) for key, it in written.case.items())
    life = Life(name, now, written.owner, tuple(_records(written, now)), tuple(facts), tuple(cases))
    with _within("facts"):
        SimulationWorld(now, (), facts=life.facts)  # Better to fail now than during the run.
    return life


def _records(written: _Life, now: datetime) -> Iterator[Record]:
    for task in (_Task(it) if isinstance(it, str) else it for it in written.tasks):
        with _within(f"the task {task.title!r}"):
            due = None if task.due is None else _time(task.due, now.tzinfo)
            dated = Due(due.date(), due) if isinstance(due, datetime) else Due(due) if due else None
            request = AddTask(
                task.title,
                dated,
                task.priority,
                project=task.project,
                tags=task.tags,
                note=task.note,
                repeat=task.repeat,
            )
            added = SimulationWorld(now, ()).call(request, "life").value
        yield msgspec.structs.replace(added, id=0, status=task.status)
    for book in (_Reading(it) if isinstance(it, str) else it for it in written.reading):
        yield Reading(0, book.title, book.status, book.author, book.edition)
    for person in written.contacts:
        with _within(f"the contact {person.name!r}"):
            fields = {name: getattr(person, name) for name in Edit.__struct_fields__}
            fields["birthday"] = str(person.birthday or "")  # TOML has dates of its own.
            edit = Edit(**fields)
            contact = SimulationWorld(now, ()).call(AddContact(person.name, edit), "life").value
        yield msgspec.structs.replace(contact, id=0)
    for it in written.reminders:
        with _within(f"the reminder {it.text!r}"):
            when = it.when if isinstance(it.when, str) else _time(it.when, now.tzinfo).isoformat()
            has_passed = it.delivered and not isinstance(it.when, str)
            world = SimulationWorld(now - timedelta(days=1) if has_passed else now, ())
            set_alone = world.call(AddReminder(it.text, when), "life").value
        if it.delivered:
            status: ReminderStatus = "active" if set_alone.repeat else "delivered"
            set_alone = msgspec.structs.replace(set_alone, status=status, delivered_at=now)
        yield msgspec.structs.replace(set_alone, id=0)


def _cues(name: str, turns: object, zone: tzinfo) -> tuple[CaseTurn, ...]:
    if not (isinstance(turns, list) and turns):
        raise _bad(f"the case {name!r} has no turns. Begin each with [[case.{name}]]")
    cues = []
    for number, table in enumerate(turns, 1):
        with _within(f"case {name!r}, turn {number}"):
            turn = _read(table, _Turn)
            others = [_read(it, _Ending) for it in turn.either] or [_Ending()]
            endings = tuple(_ending(turn, it, zone) for it in others)
            if turn.decide is None and any(it.then for it in endings):
                raise _bad('`then` follows a decision. Add decide = "approve"')
        cues.append(CaseTurn(turn.say, turn.decide, endings))
    return tuple(cues)


def _ending(shared: _Ending, own: _Ending, zone: tzinfo) -> AcceptedOutcome:
    return AcceptedOutcome(
        has=_words(shared.has) + _words(own.has),
        lacks=_words(shared.lacks) + _words(own.lacks),
        asks=shared.asks or own.asks,
        changes=tuple(_wanted(it, zone) for it in shared.changes + own.changes),
        may=tuple(_wanted(it, zone) for it in shared.may + own.may),
        then=tuple(_wanted(it, zone) for it in shared.then + own.then),
    )


def _wanted(table: dict[str, Any], zone: tzinfo) -> Wanted:
    # An approval's scope may have a field that is named like a kind.
    kind = "approval" if "approval" in table else next((it for it in table if it in FIELDS), None)
    if kind is None:
        raise _bad(f"a change names no kind. Give it one of the keys {', '.join(FIELDS)}")
    fields = {}
    for name, given in table.items():
        if name in FIELDS[kind]:
            with _within(f"`{name}` of the {kind}"):
                fields[name] = tuple(_value(kind, name, it, zone) for it in _listed(given))
        elif name not in (kind, "new"):
            raise _bad(f"`{name}` is no field of the {kind}. It has {', '.join(FIELDS[kind])}")
    with _within(f"the {kind}"):
        new = _read(table["new"], bool) if "new" in table else None
        return Wanted(kind, _words(table[kind]), fields, new)


def _value(kind: str, name: str, given: Any, zone: tzinfo) -> Value:
    if given in ("any", "none"):
        return str(given)
    if name in _TIMES or isinstance(given, date):
        return _time(given, zone)
    if name in ("status", "action"):
        if given not in (choices := STATUSES[kind] if name == "status" else ACTIONS):
            raise _bad(f"it cannot be {given!r}. Write one of {', '.join(choices)}")
        return str(given)
    if name in _TYPES or isinstance(given, int):
        return cast(int, _read(given, _TYPES.get(name, type(given))))
    return _words(given)[0]


def _words(given: object) -> tuple[str, ...]:
    facts = tuple(_read(it, str) for it in _listed(given))
    for fact in facts:
        if not all(it.strip() for it in fact.split("|")):
            raise _bad(f"{fact!r} has an empty alternative, which any text holds. Remove it")
        if not all(holds(it, it) for it in fact.split("|")):
            raise _bad(f"no text can hold {fact!r}. Write times like 13:00, and single spaces")
    return facts


def _time(given: object, zone: tzinfo | None) -> date:
    if isinstance(given, str):
        with suppress(ValueError):
            given = (date if len(given) <= 10 else datetime).fromisoformat(given)
    if not isinstance(given, date) or not 1900 <= given.year <= 3000:
        raise _bad(f"'{given}' is no day or time. Write 2026-12-30 or 2026-12-30T16:00:00")
    if isinstance(given, datetime):
        return given.astimezone(zone) if given.tzinfo else given.replace(tzinfo=zone)
    return given


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _read(given: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        keys = ", ".join(getattr(kind, "__struct_fields__", ()))
        is_a_key = keys and "field" in str(error) and " - at " not in str(error)
        remedy = f"The keys here are {keys}" if is_a_key else "Correct it as in docs/cases.md"
        raise _bad(f"{str(error).replace('$.', '')}. {remedy}") from None


def _bad(message: str) -> HiroError:
    return HiroError(Code.INVALID, f"{message}.")


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except HiroError as error:
        raise HiroError(Code.INVALID, f"{place}: {error.message}") from None
