"""Repeats as a simple period such as `2w`, which is all that todo.txt and Taskwarrior support."""

import math
from datetime import time

from protocol.lists import Task

WEEKDAYS = "weekdays"


def period_of(task: Task) -> tuple[int, str] | None:
    """Return a count and unit if, with the due date,
    they express the whole rule but for its end."""
    rule, due = task.rule, task.due
    if rule is None or due is None or rule.places or rule.zone:
        return None
    if rule.at != (task.due_at.time() if task.due_at else time()):
        return None
    if (rule.unit, rule.every, rule.weekdays) == ("week", 1, (0, 1, 2, 3, 4)):
        return 1, WEEKDAYS
    if rule.unit == "month":
        is_plain = not rule.weekdays and rule.place == due.day
        is_plain &= (due.month - rule.since.month) % math.gcd(rule.every, 12) == 0
        years, months = divmod(rule.every, 12)
        return ((rule.every, "month") if months else (years, "year")) if is_plain else None
    return (rule.every, rule.unit) if rule.weekdays in ((), (due.weekday(),)) else None


def in_words(count: int, unit: str) -> str:
    if unit == WEEKDAYS:
        return "every weekday" if count == 1 else f"every {count} business days"
    return f"every {count} {unit}s"
