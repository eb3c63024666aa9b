"""From words to an event's rule, and from the rule to its times."""

from datetime import timedelta, timezone

import pytest

from actors.assistant.time import moments, recurrence, series
from actors.assistant.time.dates import AmbiguousTimeError
from protocol.agenda import Slot
from protocol.errors import HiroError
from tests.support.turns import NOW

FRIDAY = (NOW + timedelta(days=2)).replace(hour=14)


def starts(first, repeat):
    return [
        it for it, _ in series.times(Slot("A", first, first + timedelta(hours=1), repeat=repeat))
    ]


@pytest.mark.parametrize(
    "rule",
    [
        *("daily", "every 3 days", "every weekday", "weekly", "every Monday and Thursday"),
        *("every other Tuesday", "every other week on Monday and Saturday", "fortnightly"),
        *("monthly", "every month on the 31st", "every month on the 30th", "quarterly", "yearly"),
        *("the 1st and 15th of every month", "the last Friday of every month"),
        *("the first and third Tuesday of every month", "the first weekday of every month"),
        *("every Friday until 1 May", "every Friday for 3 weeks", "every year on 29 February"),
    ],
)
def test_an_event_falls_on_the_days_that_a_reminder_of_the_same_words_would(rule):
    moment, repeat = recurrence.resolve(f"{rule} at 14:00", FRIDAY - timedelta(hours=1))
    expected = []
    while moment and moment - (expected or [moment])[0] < timedelta(366):
        expected.append(moment)
        moment = recurrence.following(repeat, moment)
    assert starts(*series.starting(FRIDAY, rule)) == expected


@pytest.mark.parametrize(
    ("when", "first", "words"),
    [
        ("every Tuesday 2-3:30pm", "31 Mar 14:00-15:30", "every week on Tuesday at 14:00"),
        ("Mondays from 9 to 10am", "30 Mar 09:00-10:00", "every week on Monday at 09:00"),
        ("every day at 6pm for 45 minutes", "25 Mar 18:00-18:45", "every day at 18:00"),
        ("every Friday at noon, 3 times", "27 Mar 12:00-13:00", "until Friday 10 April 2026"),
        ("every day at 8am until 2026-04-02", "26 Mar 08:00-09:00", "until Thursday 2 April 2026"),
        ("every Friday at 9am Eastern", "27 Mar 13:00-14:00", "09:00 America/New_York"),
    ],
)
def test_a_time_and_its_rule_are_read_from_one_phrase(when, first, words):
    span, repeat = series.resolve(when, None, NOW)
    assert f"{span.start:%d %b %H:%M}-{moments.after(span.start, span.length):%H:%M}" == first
    assert repeat.words.endswith(words)


@pytest.mark.parametrize(
    ("rule", "remedy"),
    [
        ("now and then", "Try every weekday"),
        ("Friday", "Try every weekday"),
        ("every 10 minutes", "Try every weekday"),
        ("every Friday until 1 March 2020", "last day"),
        ("every Friday at 5pm", "Leave the time out"),
    ],
)
def test_a_rule_that_cannot_be_kept_is_refused(rule, remedy):
    with pytest.raises(HiroError, match=remedy):
        series.starting(FRIDAY, rule)


def test_each_reading_of_an_unclear_hour_is_still_the_whole_series():
    with pytest.raises(AmbiguousTimeError) as unclear:
        series.resolve("every Friday at 7 for 2 hours, 3 times", None, NOW)
    read = [series.resolve(it, None, NOW) for it in unclear.value.readings]
    assert [
        (it.start.hour, it.length.seconds, len(starts(it.start, rule))) for it, rule in read
    ] == [(7, 7200, 3), (19, 7200, 3)]


def test_a_series_needs_a_time_of_day_and_a_zone_with_a_name():
    with pytest.raises(HiroError, match="At what time"):
        series.resolve("every Friday", None, NOW)
    with pytest.raises(HiroError, match="cannot repeat"):
        series.resolve("every 2-3 weeks", None, NOW)
    with pytest.raises(HiroError, match="timezone"):
        series.starting(FRIDAY.astimezone(timezone(timedelta(hours=2))), "weekly")
