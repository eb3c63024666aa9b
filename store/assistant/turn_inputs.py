"""Find in a turn's journal the ids of the facts and notes that it was given."""

import re
from collections.abc import Iterable

#: A Claim; a Passage that a search found; and a Snippet, which goes straight into the prompt.
FACT, NOTE, SNIPPET = "fact", "note", "snippet"
# Means that the turn saw a note, or an earlier turn that may quote one.
NOTES = "notes"
# Further kinds of record that a marked turn's case can depend on.
CONTACT, ACCOUNT, TURN = "contact", "account", "turn"

_RECORD = re.compile(
    rf'\{{"id":(?P<{FACT}>\d+),"key":|"note":(?:\{{"id":(?P<{NOTE}>\d+)|(?P<{SNIPPET}>\d+))'
)


def name(kind: str, number: int | str) -> str:
    return f"{kind}:{number}"


def in_journal(entries: Iterable[str]) -> set[str]:
    found = (it for entry in entries for it in _RECORD.finditer(entry))
    records = {(kind, it[kind]) for it in found if (kind := it.lastgroup)}
    notes = {number for kind, number in records if kind != FACT}
    names = {name(*it) for it in records} | {name(NOTE, it) for it in notes}
    return names | {NOTES} if notes else names
