"""When reminders come."""

import random
from contextlib import suppress
from datetime import date, datetime, time
from itertools import pairwise
from time import process_time
from zoneinfo import ZoneInfo

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.assistant.time import recurrence
from actors.assistant.time.dates import AmbiguousTimeError
from protocol.errors import Code, HiroError
from protocol.reminders import Repeat
from tests.support.turns import NOW


def times(phrase, count=3, now=NOW):
    moment, repeat = recurrence.resolve(phrase, now)
    found = [moment]
    while repeat and len(found) < count and (moment := recurrence.following(repeat, moment)):
        found.append(moment)
    return found


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("on Friday at 9", "03-27 09:00"),
        ("Friday at 9 in the evening", "03-27 21:00"),
        ("tomorrow at 12", "03-26 12:00"),
        ("tomorrow evening", "03-26 18:00"),
        ("Friday", "03-27 09:00"),
        ("at 9", "03-25 21:00"),
        ("in an hour and a half", "03-25 16:30"),
        ("2026-03-30T07:15", "03-30 07:15"),
        ("every day at 9", "03-26 09:00, 03-27 09:00, 03-28 09:00"),
        ("at 5:30pm daily", "03-25 17:30, 03-26 17:30, 03-27 17:30"),
        ("every weekday at 7:30 until 27 March", "03-26 07:30, 03-27 07:30"),
        ("Mondays and Fridays at noon", "03-27 12:00, 03-30 12:00, 04-03 12:00"),
        ("every Sat-Sun morning", "03-28 09:00, 03-29 09:00, 04-04 09:00"),
        ("every other Monday at 8pm", "03-30 20:00, 04-13 20:00, 04-27 20:00"),
        ("every 3 days starting Friday", "03-27 09:00, 03-30 09:00, 04-02 09:00"),
        ("every 2 hours", "03-25 17:00, 03-25 19:00, 03-25 21:00"),
        ("monthly on the 31st", "03-31 09:00, 04-30 09:00, 05-31 09:00"),
        ("on the last Friday of every month", "03-27 09:00, 04-24 09:00, 05-29 09:00"),
        ("the first of every month at 10am", "04-01 10:00, 05-01 10:00, 06-01 10:00"),
        ("every year on 3 March", "03-03 09:00, 03-03 09:00, 03-03 09:00"),
        ("every night at 11", "03-25 23:00, 03-26 23:00, 03-27 23:00"),
        ("20 January 2027 at half past 7", "01-20 07:30"),
        ("20 January 2027 at 9am CET", "01-20 08:00"),
        ("7ish", "03-25 19:00"),
        ("today at 5:30", "03-25 17:30"),
        ("3 minutes from now", "03-25 15:03"),
        ("an hour before Friday at 9", "03-27 08:00"),
        ("morgen früh", "03-26 09:00"),
        ("every first Monday of the month", "04-06 09:00, 05-04 09:00, 06-01 09:00"),
        ("every last Friday", "03-27 09:00, 04-24 09:00, 05-29 09:00"),
        ("every 3rd Wednesday of the month", "04-15 09:00, 05-20 09:00, 06-17 09:00"),
        ("every second Monday", "03-30 09:00, 04-13 09:00, 04-27 09:00"),
        ("every fifth Friday of the month", "05-29 09:00, 07-31 09:00, 10-30 09:00"),
        ("every last working day of the month", "03-31 09:00, 04-30 09:00, 05-29 09:00"),
        ("the last day of every month", "03-31 09:00, 04-30 09:00, 05-31 09:00"),
        ("every last day of the month", "03-31 09:00, 04-30 09:00, 05-31 09:00"),
        ("the 1st and 3rd Tuesday of every month", "04-07 09:00, 04-21 09:00, 05-05 09:00"),
        (
            "first Monday and Thursday of every month starting 5 January 2027",
            "01-07 09:00, 02-01 09:00, 02-04 09:00",
        ),
        ("on the 1st and 15th of every month", "04-01 09:00, 04-15 09:00, 05-01 09:00"),
        ("monthly on the 15th and the last day", "03-31 09:00, 04-15 09:00, 04-30 09:00"),
        ("every year on the first Monday of May", "05-04 09:00, 05-03 09:00, 05-01 09:00"),
        ("every Christmas", "12-25 09:00, 12-25 09:00, 12-25 09:00"),
        ("every day at 8am for 3 days", "03-26 08:00, 03-27 08:00, 03-28 08:00"),
        ("every Friday at 9am Eastern", "03-27 13:00, 04-03 14:00, 04-10 14:00"),
        ("every day at 14:00 UTC+2", "03-26 12:00, 03-27 12:00, 03-28 12:00"),
        ("jeden Montag um halb acht", "03-30 07:30, 04-06 07:30, 04-13 07:30"),
        ("jeden Morgen", "03-26 09:00, 03-27 09:00, 03-28 09:00"),
        ("alle 2 Stunden", "03-25 17:00, 03-25 19:00, 03-25 21:00"),
        ("montags und freitags um 9 Uhr", "03-27 09:00, 03-30 09:00, 04-03 09:00"),
        ("jeden ersten Montag im Monat", "04-06 09:00, 05-04 09:00, 06-01 09:00"),
        ("todos los días a las 8 de la mañana", "03-26 08:00, 03-27 08:00, 03-28 08:00"),
        ("cada mañana", "03-26 09:00, 03-27 09:00, 03-28 09:00"),
        ("el primer lunes de cada mes", "04-06 09:00, 05-04 09:00, 06-01 09:00"),
        ("tous les lundis à 8h30", "03-30 08:30, 04-06 08:30, 04-13 08:30"),
        ("toutes les 2 heures", "03-25 17:00, 03-25 19:00, 03-25 21:00"),
        ("tous les jours à 9h", "03-26 09:00, 03-27 09:00, 03-28 09:00"),
        ("ogni giorno alle 9", "03-26 09:00, 03-27 09:00, 03-28 09:00"),
        ("toda segunda e quarta às 9h", "03-30 09:00, 04-01 09:00, 04-06 09:00"),
        ("segunda terça-feira de cada mês", "04-14 09:00, 05-12 09:00, 06-09 09:00"),
        ("todo dia 5", "04-05 09:00, 05-05 09:00, 06-05 09:00"),
    ],
)
def test_a_phrase_means(phrase, expected):
    assert ", ".join(f"{it:%m-%d %H:%M}" for it in times(phrase)) == expected


@pytest.mark.parametrize(
    ("phrase", "code"),
    [
        *(
            (it, Code.AMBIGUOUS)
            for it in ("Friday at 5", "every day at 5", "yesterday", "next Friday")
        ),
        *(
            (it, Code.INVALID)
            for it in ("soon", "every minute", "every 0 days", "every day but Monday")
        ),
        *((it, Code.INVALID) for it in ("every day at 8am and 8pm", "every day until yesterday")),
        *((f"every hour {it}", Code.INVALID) for it in ("from 9am to 5pm", "at night", "till 6pm")),
        *((it, Code.INVALID) for it in ("twice a month", "every second", "every year on Easter")),
        ("the first Monday and the third Friday of every month", Code.INVALID),
    ],
)
def test_what_is_unclear_sets_nothing(phrase, code):
    with pytest.raises(HiroError) as refusal:
        recurrence.resolve(phrase, NOW)
    assert refusal.value.code is code


def test_an_hour_that_is_skipped_or_repeated_comes_once():
    spring = times("every day at 01:30", now=NOW.replace(day=27))
    assert [f"{it:%d %H:%M %z}" for it in spring] == [
        "28 01:30 +0000",
        "29 02:30 +0100",
        "30 01:30 +0100",
    ]
    autumn = times("every day at 01:30", now=NOW.replace(month=10, day=23))
    assert [f"{it:%d %H:%M %z}" for it in autumn] == [
        "24 01:30 +0100",
        "25 01:30 +0100",
        "26 01:30 +0000",
    ]


@given(
    st.datetimes(datetime(2026, 1, 1), datetime(2030, 1, 1)),
    st.sampled_from(
        ["America/New_York", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata"]
    ),
    st.integers(4, 22),
)
def test_a_daily_reminder_keeps_its_hour_and_misses_no_day(now, zone, hour):
    found = times(f"daily at {hour:02}:15", 200, now.replace(tzinfo=ZoneInfo(zone)))
    assert {(it.hour, it.minute) for it in found} == {(hour, 15)}
    assert {(later.date() - it.date()).days for it, later in pairwise(found)} == {1}


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("Friday at 5", "03-27 05:00, 03-27 17:00"),
        ("every Friday at 5", "03-27 05:00, 03-27 17:00"),
        ("every 4th Monday", "03-30 09:00, 04-27 09:00"),
        ("every 2 hours starting next Friday at 10am", "03-27 10:00, 04-03 10:00"),
        ("every day at 9am CST", "03-26 14:00, 03-26 01:00"),
    ],
)
def test_each_reading_can_be_set(phrase, expected):
    with pytest.raises(AmbiguousTimeError) as asked:
        recurrence.resolve(phrase, NOW)
    assert ", ".join(f"{times(it)[0]:%m-%d %H:%M}" for it in asked.value.readings) == expected


def test_seconds_count():
    assert f"{times('in 90 secs')[0]:%X}" == "15:01:30"


def test_a_stored_place_among_two_weekdays_is_one_day_a_month():
    stored = {"unit": "month", "every": 1, "at": "09:00:00", "since": "2026-01-01"}
    repeat = msgspec.convert(stored | {"weekdays": [0, 3], "place": 1}, Repeat)
    first = recurrence.following(repeat, NOW)
    assert [first.date(), recurrence.following(repeat, first).date()] == [
        date(2026, 4, 2),
        date(2026, 5, 4),
    ]
    assert "the first Monday or Thursday" in recurrence.describe(first, repeat)


def test_age_costs_nothing():
    started = process_time()
    for _ in range(100):
        assert recurrence.following(Repeat("day", 1, time(9), date(1100, 1, 1)), NOW).day == 26
    assert process_time() - started < 1


def test_only_a_repeat_repeats():
    assert all(map(recurrence.repeats, ("daily", "on Mondays", "cada día", "twice a week")))
    assert not any(map(recurrence.repeats, ("Monday", "in 3 days", "alle 9", "the holidays", "")))


WORDS = """every|every|monthly|the|first|last|3rd|31st|0|2|999|other|day|week|month|year|hour|Monday
|weekday|and|of|at 5|9am|CET|until|starting|Friday|3 March|night|jeden|cada|for|to|UTC+2"""


def test_any_phrase_is_a_time_to_come_or_a_clear_error():
    chance = random.Random(1)
    for _ in range(3000):
        phrase = " ".join(chance.choices(WORDS.split("|"), k=chance.randint(1, 6)))
        with suppress(HiroError):
            try:
                first, repeat = recurrence.resolve(phrase, NOW)
            except AmbiguousTimeError as asked:
                first, repeat = recurrence.resolve(asked.readings[0], NOW)
            assert first > NOW, phrase
            assert recurrence.describe(first, repeat)


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("every 3 weeks starting 2026-12-07", "01-18 02-08"),
        ("every 3 months starting 2026-11-15", "02-15 05-15"),
        ("every 10 days starting 2026-12-30", "01-09 01-19"),
        ("every other Monday starting 2026-12-23", "01-11 01-25"),
        ("every day for 5 days starting 2026-12-30", "01-03"),
    ],
)
def test_a_start_that_has_passed_sets_the_rhythm(phrase, expected):
    found = times(phrase, 2, NOW.replace(2027, 1, 2))
    assert " ".join(f"{it:%m-%d}" for it in found) == expected


@pytest.mark.parametrize(
    "phrase",
    [
        *("every 14 June", "every 2 years on 3 May", "every year on the first Monday of May"),
        *("every year on the last day of February", "every year on the 1st and 15th of June"),
        *("every year on day 29 of February", "every year on day 14"),
    ],
)
def test_a_yearly_repeat_is_read_back_in_its_month(phrase):
    first, repeat = recurrence.resolve(phrase, NOW)
    words = recurrence.in_words(repeat)
    assert f"of {first:%B}" in words
    assert times(words, now=first.replace(month=1, day=1)) == times(phrase)
    assert times(f"{words} starting {first.year}-01-01") == times(phrase)
