"""Moving a task, an event or a reminder. What the phrase leaves out stays as it was."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from actors.assistant.time.dates import AmbiguousTimeError
from actors.assistant.time.rescheduling import new_due, new_moment, new_times
from protocol.agenda import CalendarEvent
from protocol.errors import HiroError
from protocol.lists import Due, Task
from tests.support.turns import NOW

WAS = NOW.replace(month=4, day=8, hour=10)
TASK = Task(1, "Report", "open", WAS.date(), WAS)
EVENT = CalendarEvent(1, "Physio", WAS, WAS + timedelta(minutes=45))
MOVES = (
    lambda phrase: new_due(phrase, TASK, NOW).at,
    lambda phrase: new_times(phrase, EVENT, NOW)[0],
    lambda phrase: new_moment(phrase, WAS, NOW),
)


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("3 days later", "04-11 10:00"),
        ("one week from its due date", "04-15 10:00"),
        ("2 days before the current deadline", "04-06 10:00"),
        ("a day earlier than its date", "04-07 10:00"),
        ("back 2 days before its due date", "04-06 10:00"),
        ("by a week", "04-15 10:00"),
        ("by another month", "05-08 10:00"),
        ("back half an hour", "04-08 10:30"),
        ("back by 1.5 hours", "04-08 11:30"),
        ("an hour earlier", "04-08 09:00"),
        ("up 2 hours", "04-08 08:00"),
        ("+30 min", "04-08 10:30"),
        ("-30 min", "04-08 09:30"),
        ("-2 days", "04-06 10:00"),
        ("a week earlier", "04-01 10:00"),
        ("bring forward two days", "04-06 10:00"),
        ("3pm", "04-08 15:00"),
        ("15:30", "04-08 15:30"),
        ("Friday", "03-27 10:00"),
        ("same time tomorrow", "03-26 10:00"),
        ("Friday morning", "03-27 10:00"),
        ("Friday afternoon", "03-27 14:00"),
        ("tonight at 8", "03-25 20:00"),
        ("in 3 days", "03-28 10:00"),
        ("in 2 hours", "03-25 17:00"),
        ("eine Stunde später", "04-08 11:00"),
        ("um zwei Tage", "04-10 10:00"),
        ("um 17 Uhr", "04-08 17:00"),
        ("media hora antes", "04-08 09:30"),
        ("dos días más tarde", "04-10 10:00"),
        ("2h plus tard", "04-08 12:00"),
        ("d'une semaine", "04-15 10:00"),
        ("à 15h", "04-08 15:00"),
        ("un'ora prima", "04-08 09:00"),
        ("uma hora mais cedo", "04-08 09:00"),
    ],
)
def test_a_phrase_moves_all_three_alike(phrase, expected):
    assert [f"{move(phrase):%m-%d %H:%M}" for move in MOVES] == [expected] * 3


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("forward two days", "04-06 10:00, 04-10 10:00"),
        ("at 4", "04-08 04:00, 04-08 16:00"),
        ("next Friday", "03-27 10:00, 04-03 10:00"),
    ],
)
def test_each_reading_moves_it(move, phrase, expected):
    with pytest.raises(AmbiguousTimeError) as asked:
        move(phrase)
    assert ", ".join(f"{move(it):%m-%d %H:%M}" for it in asked.value.readings) == expected


def test_an_event_keeps_its_length_unless_another_is_said():
    times = (new_times(it, EVENT, NOW) for it in ("3pm", "2-4", "Friday for an hour"))
    assert [(end - start).seconds // 60 for start, end in times] == [45, 120, 60]


def test_a_task_with_no_time_of_day_gets_none():
    task = Task(1, "Report", "open", WAS.date())
    assert new_due("by 2 days", task, NOW) == Due(WAS.date() + timedelta(2))
    assert new_due("tomorrow", task, NOW) == Due(NOW.date() + timedelta(1))
    with pytest.raises(HiroError, match="no time of day"):
        new_due("an hour later", task, NOW)


def test_a_reminder_is_not_moved_into_the_past():
    with pytest.raises(HiroError, match="has passed"):
        new_moment("a month earlier", WAS, NOW)


WORDS = "push it by back up later earlier an half and a 0 3 9999 1.5 days years hours + - 3pm to"


def test_any_phrase_is_a_time_or_a_clear_error():
    chance = random.Random(1)
    for _ in range(2000):
        phrase = " ".join(chance.choices(WORDS.split(), k=chance.randint(0, 5)))
        with suppress(HiroError):
            assert chance.choice(MOVES)(phrase).year > 1000
