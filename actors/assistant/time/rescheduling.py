"""Putting a thing off "by three days" counts from when it was, and not from today."""

import re
from datetime import datetime, time
from typing import NamedTuple

from actors.assistant.cues import cue, pattern
from actors.assistant.time import dates, spans
from actors.assistant.words import key_words
from protocol.agenda import CalendarEvent
from protocol.errors import Code, HiroError
from protocol.lists import Due, Task

_DAYS = cue(r"(?:(?:\w+ty[ -])?[\w.]+|a couple of) (?:day|week|month|fortnight)s?(?: and a half)?")
_CLAUSE_END = pattern(r"[,;!?\n]|\.(?!\d)| (?:and|but|so) (?!a half|\d+ ?min)")
_BEFORE = pattern(r"\b(?:(back|forward|off|out|up|later|earlier) (?:by |for )?|by )$")
_AFTER = pattern(r" (later|earlier|sooner|back|forward)\b")
_FROM_ELSEWHERE = pattern(r" (?:from|after|before|ago|today|tomorrow)\b")
_PUTTING_OFF = cue(r"postpon\w+|delay\w*|defer\w*|extend\w*|snooz\w+|push\w*|put")
_BRINGING = cue(r"bring\w*|pull\w*")
_MOVING = cue(
    rf"({_PUTTING_OFF.pattern}|{_BRINGING.pattern}|mov\w+|shift\w*|bump\w*)(?: (up|forward|back))?"
)
_WAYS = {"earlier": "earlier", "sooner": "earlier", "up": "earlier", "forward": "forward"}


class Shift(NamedTuple):
    amount: str
    #: "later" or "earlier"; or "forward", which people use for both.
    way: str

    def __str__(self) -> str:
        return f"{self.amount} {self.way}"


def asked_for(subject: str, request: str, now: datetime) -> Shift | None:
    """In the clause that speaks of `subject`, or in one that calls it "it"."""
    words = set(key_words(subject))
    clauses = [it for it in _CLAUSE_END.split(request) if it.strip()] or [""]
    own = max(clauses, key=lambda it: len(words & set(key_words(it))))
    for clause in (own, *filter(cue("it|that").search, clauses[clauses.index(own) + 1 :][:1])):
        names_a_day = any(dates.mentions(it, now) for it in _destinations(clause))
        moves = _MOVING.search(clause) or _AFTER.search(clause)
        if moves and not names_a_day and (shift := _read(clause.strip())):
            return shift
    return None


def new_due(phrase: str, task: Task, now: datetime) -> Due:
    """A task keeps its time of day. One with no date is put off from today."""
    midnight = datetime.combine(task.due or now.date(), time(), now.tzinfo)
    was = task.due_at.astimezone(now.tzinfo) if task.due_at else midnight
    if (moved := _applied(phrase, was)) is None:
        return dates.resolve(phrase, now)
    if not task.due_at and moved.time() != time():
        raise HiroError(Code.AMBIGUOUS, f'"{task.title}" has no time of day. When is it due?')
    return Due(moved.date(), moved if task.due_at else None)


def new_times(phrase: str, event: CalendarEvent, now: datetime) -> tuple[datetime, datetime]:
    if start := _applied(phrase, event.start.astimezone(now.tzinfo)):
        return start, spans.after(start, event.end - event.start)
    return spans.moved(event, phrase, now)


def _destinations(clause: str) -> list[str]:
    return re.split(r"(?i)\b(?:to|until|till)\b", clause)[1:]


def _read(clause: str) -> Shift | None:
    verb = _MOVING.search(clause)
    for amount in (*spans.LENGTH.finditer(clause), *_DAYS.finditer(clause)):
        head, tail = clause[: amount.start()], clause[amount.end() :]
        before, after = _BEFORE.search(head), _AFTER.match(tail)
        is_last = not tail and _PUTTING_OFF.search(head) and not head.endswith((" in ", " for "))
        if (before or after or is_last) and not _FROM_ELSEWHERE.match(tail):
            said = (
                (after and after[1]) or (before and before[1]) or (verb and verb[2]) or ""
            ).lower()
            brought = said in ("", "forward") and _BRINGING.search(clause)
            return Shift(amount[0], "earlier" if brought else _WAYS.get(said, "later"))
    return None


def _applied(phrase: str, was: datetime) -> datetime | None:
    """None if the phrase is not a shift and nothing else."""
    shift = _read(phrase := phrase.strip())
    if shift is None or len(phrase.replace(shift.amount, "").split()) > 2:
        return None
    if shift.way == "forward":
        raise HiroError(Code.AMBIGUOUS, f"Does {phrase!r} mean earlier or later? Please say which.")
    sign = 1 if shift.way == "later" else -1
    if spans.LENGTH.fullmatch(shift.amount):
        return spans.after(was, sign * spans.length_of(shift.amount))
    day, ahead = was.date(), dates.resolve(shift.amount.replace("another", "one"), was).day
    months = (ahead.year - day.year) * 12 + ahead.month - day.month
    is_months = "month" in shift.amount.lower()
    return was + (
        dates.shift(day, sign * months, "month") - day if is_months else sign * (ahead - day)
    )
