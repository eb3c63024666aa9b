"""Turns a marked turn into a test case: the records that it needs, as they were when it began."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from actors.assistant.policy.trust import Shown
from actors.assistant.tools.tool import Reference
from actors.assistant.turn.state import Exchange, Turn
from actors.assistant.words import key_words
from actors.assistant.world import World
from protocol.agenda import Draft, ListDrafts, Mail
from protocol.approvals import Approval
from protocol.errors import HiroError
from protocol.lists import ListReading, Reading, Task
from protocol.memory import Claim
from protocol.people import Contact
from protocol.recall import MAX_QUERY_CHARACTERS
from protocol.records import KINDS
from protocol.reminders import ListReminders, Reminder
from protocol.routines import ListRoutines, Routine
from protocol.search import Passage, Search
from store.assistant import turn_inputs
from store.assistant.tables import StoredTables
from store.columns import to_json

#: How many to keep: earlier turns, records of each list that they showed, and search results.
TURNS_BEFORE, _OF_A_LIST, _FOUND = 3, 10, 5
_MAIL_CHARACTERS = 4000
#: The record types whose earlier states the history holds.
_REWOUND = (Task, Reading, Reminder, Routine, Draft, Approval)


def named_in(texts: Sequence[str], world: World) -> list[Shown]:
    """Return the records that `texts` may be about. `world` omits what a model may not see."""
    found, words = list[Shown](), {word for it in texts for word in key_words(it)}
    for text in texts:
        with suppress(HiroError):
            matches = world.call(Search(text[:MAX_QUERY_CHARACTERS], _FOUND), "").value.matches
            found += [it.record for it in matches if it.words]
    # No search reaches these.
    titles: list[tuple[Shown, str]] = [
        *((it, it.title) for it in world.call(ListReading(), "").value),
        *((it, it.text) for it in world.call(ListReminders(), "").value),
        *((it, it.request) for it in world.call(ListRoutines(), "").value),
        *((it, it.letter.subject) for it in world.call(ListDrafts(), "").value),
    ]
    shared = [(it, len(words & set(key_words(title)))) for it, title in titles]
    return found + [it for it, count in sorted(shared, key=lambda it: -it[1])[:_FOUND] if count]


def needed(
    turn: Turn, marked: Exchange, meant: str | None, named: Sequence[Shown], tables: StoredTables
) -> list[Shown]:
    held = {Reference.to(it): it for it in named if not _is_forgotten(it, tables)}
    for reference in _references([*turn.history, marked]):
        if record := held.get(reference) or _read(reference, tables):
            held[reference] = record
    words = set(key_words(f"{turn.text} {meant or ''}"))
    for reference, before in _as_they_were(turn.now, tables).items():
        # One that has since been finished or renamed is no longer found by its name.
        title = getattr(before, "title", None) or getattr(before, "text", "")
        if before is None:
            held.pop(reference, None)
        elif reference in held or words & set(key_words(title)):
            held[reference] = before
    is_later = [it for it in held.values() if isinstance(it, Claim) and it.at >= turn.now]
    return [_clipped(it) for it in held.values() if it not in is_later]


def names_of(records: Sequence[Shown], turns: Sequence[Exchange]) -> set[str]:
    """Return tags for what a case contains,
    so that it can be found when any of that is forgotten."""
    kinds = {Claim: turn_inputs.FACT, Passage: turn_inputs.NOTE, Contact: turn_inputs.CONTACT}
    quoted = re.findall(r'"account":"([^"]+)"', to_json([records, turns]))
    return {
        *(turn_inputs.name(kinds[type(it)], it.id) for it in records if type(it) in kinds),
        *(turn_inputs.NOTES for it in records if isinstance(it, Passage)),
        *(turn_inputs.name(turn_inputs.ACCOUNT, it) for it in quoted),
        *(turn_inputs.name(turn_inputs.TURN, it.number) for it in turns),
    }


def _is_forgotten(found: Shown, tables: StoredTables) -> bool:
    """Whether the record was forgotten between the search that found it and this transaction."""
    if isinstance(found, Passage):
        return tables.notes.show(found.id) is None
    return isinstance(found, Claim | Contact | Mail) and not _read(Reference.to(found), tables)


def _references(turns: Sequence[Exchange]) -> Iterator[Reference]:
    for past in turns:
        yield from (it for group in past.carryover.shown for it in group[:_OF_A_LIST])
        yield from (Reference(Approval.__name__, it) for it in past.answer.pending_approvals)


def _read(reference: Reference, tables: StoredTables) -> Shown | None:
    if reference.kind == Claim.__name__:
        return next(iter(tables.claims.numbered([reference.id])), None)
    return tables.get(KINDS[reference.kind], reference.id) if reference.kind in KINDS else None


def _as_they_were(moment: datetime, tables: StoredTables) -> dict[Reference, Shown | None]:
    """Return the state at `moment` of each record changed since; None if it did not exist yet."""
    kinds: dict[str, Any] = {it.__name__: it for it in _REWOUND}
    return {
        Reference(it.kind, it.after["id"]): (
            msgspec.convert(it.before, kinds[it.kind]) if it.before else None
        )
        for it in tables.changes_back_to(moment)
        if it.kind in kinds
    }


def _clipped(record: Shown) -> Shown:
    if isinstance(record, Mail):
        return replace(record, text=record.text[:_MAIL_CHARACTERS], documents=())
    return record
