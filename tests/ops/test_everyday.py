"""The benchmark's judge must be able to fail."""

from datetime import date

from ops.benchmarks.everyday import Case, Change, judge
from protocol.lists import Reading, Task

WEDNESDAY, FRIDAY = date(2026, 3, 25), date(2026, 3, 27)
CASE = Case("Add milk, due Friday", [Change("task", ["milk"], "open", "Friday")])
MILK = Task(1, "Buy milk", "open", FRIDAY)


def test_only_the_change_asked_for_is_right():
    assert judge(CASE, [MILK], WEDNESDAY) == (True, 0)
    assert judge(CASE, [], WEDNESDAY) == (False, 0)
    assert judge(CASE, [Task(1, "Buy milk", "open", WEDNESDAY)], WEDNESDAY) == (False, 0)
    assert judge(CASE, [MILK, Task(2, "Milk", "open", FRIDAY)], WEDNESDAY) == (False, 1)
    assert judge(CASE, [Reading(1, "Milk", "unread")], WEDNESDAY) == (False, 1)
