"""Due dates of repeating tasks, which unlike reminders need no time of day."""

from datetime import date, datetime, time
from typing import NamedTuple

from msgspec.structs import replace

from actors.assistant.time import moments, recurrence
from protocol.errors import Code, HiroError
from protocol.lists import Due, Task
from protocol.repeats import Repeat

#: The time of a rule that names only days.
_ALL_DAY = time()


class Schedule(NamedTuple):
    due: Due
    rule: Repeat

    @property
    def words(self) -> str:
        """The rule in words, which parse back to the same rule given the same due day."""
        return in_words(self.rule)


def in_words(rule: Repeat) -> str:
    return recurrence.in_words(rule, with_clock=rule.at != _ALL_DAY)


def starting(phrase: str, due: Due, now: datetime) -> Schedule:
    """Return a schedule that is first due on `due`, whether or not the rule falls on that day."""
    _, rule = _read(phrase, _midnight(due.day, now), due.at)
    timed = None if rule.at == _ALL_DAY or rule.zone else moments.at(due.day, rule.at, now)
    return Schedule(Due(due.day, due.at or timed), rule)


def soonest(phrase: str, now: datetime, task: Task | None = None) -> Schedule:
    """Return the schedule starting today, or on the task's due day if that is later."""
    day = max(now.date(), (task and task.due) or date.min)
    has_hours_to_go = day == now.date() and recurrence.names_a_time(phrase)
    start = now if has_hours_to_go else _midnight(day, now)
    return _read(phrase, start, task.due_at if task else None)


def next_due(task: Task, now: datetime) -> Due | None:
    """Return when a completed task is next due, skipping missed occurrences."""
    if task.rule is None:
        return None
    if task.due_at and task.rule.at != _ALL_DAY:
        since = max(now, task.due_at.astimezone(now.tzinfo))
    else:
        since = datetime.combine(max(now.date(), task.due or date.min), time.max, now.tzinfo)
    if task.rule.moved_from:
        since = max(since, datetime.combine(task.rule.moved_from, time.max, now.tzinfo))
    then = recurrence.following(task.rule, since)
    return Due(then.date(), None if task.rule.at == _ALL_DAY else then) if then else None


def _read(phrase: str, start: datetime, clock: datetime | None) -> Schedule:
    if not recurrence.repeats(phrase):
        raise HiroError(
            Code.INVALID,
            f"{phrase!r} does not repeat. Try every Friday, every 2 weeks or monthly on the 1st.",
        )
    first, rule = recurrence.resolve(phrase, start)
    if rule is None or rule.unit == "minute":
        raise HiroError(Code.INVALID, "A task repeats daily at most. Set a reminder instead.")
    if not recurrence.names_a_time(phrase):
        rule = replace(rule, at=clock.astimezone(start.tzinfo).time() if clock else _ALL_DAY)
        first = moments.at(first.date(), rule.at, start)
    return Schedule(Due(first.date(), None if rule.at == _ALL_DAY else first), rule)


def _midnight(day: date, now: datetime) -> datetime:
    return datetime.combine(day, time(), now.tzinfo)
