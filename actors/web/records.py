"""Formats serialized records, from traces and the history, as labelled lines for display."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from typing import Any, NamedTuple

from protocol.approvals import Change
from protocol.labels import words

#: Bookkeeping, or what another field says in words.
_UNSHOWN = frozenset(
    {"id", "kind", "turn", "next", "rule", "source", "card", "replayed", "entry", "record"}
    | {"version", "warning", "message_id", "references", "sha256", "uid", "written_to"}
)
_OF_AN_APPROVAL = ("summary", "state", "outcome", "warnings", "account", "via")
#: Their fields are shown as the record's own.
_FLATTENED = ("letter", "slot")
_STATES = {"used": "done"}
_DEEPEST, _LONGEST = 6, 2000
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)")


class Line(NamedTuple):
    label: str
    value: str | date
    #: What it was before a change.
    was: str | date | None = None


def lines(value: Any, label: str = "", depth: int = 0) -> Iterator[Line]:
    """Flatten a value into labelled lines, omitting empty values."""
    if value is None or value in ("", [], (), {}):
        return
    if depth > _DEEPEST:
        yield Line(label, "…")
    elif isinstance(value, dict):
        is_an_approval = "scope" in value and "summary" in value
        for name, it in value.items():
            if name in _OF_AN_APPROVAL if is_an_approval else name not in _UNSHOWN:
                inner = label if name in _FLATTENED else _within(label, words(name))
                is_a_state = name == "state" and isinstance(it, str)
                yield from lines(_STATES.get(it, it) if is_a_state else it, inner, depth + 1)
    elif not isinstance(value, list | tuple):
        yield Line(label, _plain(value))
    elif all(isinstance(it, str | int | float) for it in value):
        yield Line(label, _plain(", ".join(map(str, value))))
    else:
        for number, it in enumerate(value, 1):
            yield from lines(it, f"{label} {number}".strip(), depth + 1)


def changed_lines(change: Change) -> list[Line]:
    """Return every line of a new record, or only the differing lines of a changed one."""
    after = list(lines(change.after))
    if change.before is None:
        return after
    was, now = ({it.label: it.value for it in each} for each in (lines(change.before), after))
    differing = (label for label in now | was if was.get(label) != now.get(label))
    return [Line(it, now.get(it, "none"), was.get(it, "none")) for it in differing]


def _within(outer: str, inner: str) -> str:
    return f"{outer} {inner.lower()}" if outer else inner


def _plain(value: object) -> str | date:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = str(value)
    with suppress(ValueError):
        if _DAY.fullmatch(text):
            return date.fromisoformat(text)
        if _MOMENT.fullmatch(text) and 1 < (moment := datetime.fromisoformat(text)).year < 9999:
            return moment
    return text[:_LONGEST] + "…" * (len(text) > _LONGEST)
