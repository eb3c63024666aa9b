"""Checks a turn's answer and record changes against what its case expects."""

import re
from collections.abc import Collection, Sequence
from datetime import date, datetime, tzinfo

from msgspec.structs import replace

from actors.harness.changes import STATUSES, WORDING, Change, View, spell, spell_view, text_in
from actors.harness.life import Value, Wanted
from actors.harness.oracles import mentions

#: What a new record has in these fields unless the case says otherwise.
_UNSET = {**dict.fromkeys(("due", "priority", "project", "tags", "note")), "repeats": False}
_LISTS = ("task", "reading")


def holds(text: str, fact: str) -> bool:
    """Whether `text` has `fact`. "|" separates alternatives; an outer space is a word boundary."""
    text = " ".join(text.replace("’", "'").split())
    spaced = " " + re.sub(r"[^\w:]|:(?!\d)", " ", text) + " "
    return any(
        mentions(f" {text} ", it) or (it != it.strip() and mentions(spaced, it))
        for it in fact.replace("’", "'").split("|")
    )


class Matcher:
    def __init__(self, changes: Sequence[Change], before: Collection[View], zone: tzinfo | None):
        self._changes = changes
        self._before = before
        self._zone = zone

    def compare(
        self, required: Sequence[Wanted], allowed: Sequence[Wanted] = ()
    ) -> tuple[list[str], list[str]]:
        """Return descriptions of the missing changes and of the unexpected ones."""
        wants, changes = [*required, *allowed], self._changes
        taken: dict[int, int] = {}

        def place(want: int, tried: set[int]) -> bool:
            # Bipartite matching: an expectation may fit two changes, so earlier ones can move.
            for at, change in enumerate(changes):
                if at not in tried and self._fits(wants[want], change):
                    tried.add(at)
                    if at not in taken or place(taken[at], tried):
                        taken[at] = want
                        return True
            return False

        placed = [place(at, set()) for at in range(len(wants))]
        missing = [it for it, found in zip(required, placed, strict=False) if not found]
        rest = (it for at, it in enumerate(changes) if at not in taken)
        unasked = (it for it in rest if not any(map(it.rests_on, changes)))
        return [*map(self._spell_wanted, missing)], [*map(self._spell_change, unasked)]

    def _fits(self, wanted: Wanted, change: Change) -> bool:
        before, after = change.before, change.after
        # A forgotten fact has no text left.
        named = before if before and after.fields["status"] == "forgotten" else after
        if not _names(wanted, named) or wanted.new not in (None, before is None):
            return False
        if wanted.kind in _LISTS and wanted.new is None:
            there = [it for it in self._before if _names(wanted, it)]
            if before is None and any(
                it.fields["status"] not in ("done", "removed") for it in there
            ):
                return False  # A second record, where the first was meant.
            if before in there and before and before.text != after.text:
                return False  # Nobody asked to rename it.
        usual = before.fields if before else _fresh(after)
        unsaid = (it for it in usual if it not in wanted.fields and it not in WORDING)
        return all(usual[it] == after.fields[it] for it in unsaid) and all(
            self._is(name, values, after.fields.get(name)) for name, values in wanted.fields.items()
        )

    def _is(self, name: str, values: tuple[Value, ...], actual: object) -> bool:
        if "any" in values:
            return True
        if actual is None:
            return "none" in values
        if isinstance(actual, datetime):
            return actual in values or actual.astimezone(self._zone).date() in values
        if name in ("status", "action") or isinstance(actual, date | int):
            return actual in values
        if name in ("to", "cc", "bcc") and isinstance(actual, tuple):
            strangers = (it for it in actual if not any(holds(it, str(one)) for one in values))
            if any(strangers):
                return False
        return all(holds(text_in(actual), str(it)) for it in values)

    def _spell_wanted(self, wanted: Wanted) -> str:
        fields = (f"{name} {spell(it, self._zone)}" for name, it in wanted.fields.items())
        return ", ".join([f"{wanted.kind} {' + '.join(wanted.words)!r}", *fields])

    def _spell_change(self, change: Change) -> str:
        text = change.after.text or (change.before.text if change.before else "")
        spelt = spell_view(replace(change.after, text=text), self._zone)
        return f"{'changed' if change.before else 'new'} {spelt}"


def _names(wanted: Wanted, view: View) -> bool:
    return view.kind == wanted.kind and all(holds(view.text, it) for it in wanted.words)


def _fresh(view: View) -> dict[str, object]:
    status = {"status": STATUSES[view.kind][0]} if view.kind in STATUSES else {}
    unset = {name: it for name, it in _UNSET.items() if name in view.fields}
    return {**status, **(unset if view.kind != "approval" else {})}
