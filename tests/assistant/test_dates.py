from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.assistant.time.dates import describe, mentions, resolve
from protocol.errors import Code, HiroError
from tests.support.turns import NOW


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("today", "2026-03-25"),
        ("tonight", "2026-03-25"),
        ("Tomorrow morning", "2026-03-26"),
        ("the day after tomorrow", "2026-03-27"),
        ("Friday", "2026-03-27"),
        ("by fri.", "2026-03-27"),
        ("Wednesday", "2026-04-01"),
        ("this Wednesday", "2026-03-25"),
        ("this coming Monday", "2026-03-30"),
        ("next Monday", "2026-03-30"),
        ("Friday next week", "2026-04-03"),
        ("next week", "2026-03-30"),
        ("this weekend", "2026-03-28"),
        ("end of the month", "2026-03-31"),
        ("end of June", "2026-06-30"),
        ("in two weeks", "2026-04-08"),
        ("in a fortnight", "2026-04-08"),
        ("in a couple of days", "2026-03-27"),
        ("in 3 weeks' time", "2026-04-15"),
        ("a week from Friday", "2026-04-03"),
        ("3 days from now", "2026-03-28"),
        ("in 11 months", "2027-02-25"),
        ("April 15th", "2026-04-15"),
        ("the 3rd of March", "2027-03-03"),
        ("Sept 1, 2028", "2028-09-01"),
        ("03-Apr-2026", "2026-04-03"),
        ("29 Feb", "2028-02-29"),
        ("the 24th", "2026-04-24"),
        ("Friday 3 April", "2026-04-03"),
        ("2026-08-03", "2026-08-03"),
        ("2026/8/3", "2026-08-03"),
        ("25/12/2026", "2026-12-25"),
        ("12/25/26", "2026-12-25"),
        ("4.4.2027", "2027-04-04"),
        ("tomorrow at 9am", "2026-03-26T09:00:00+00:00"),
        ("5:30 p.m. on Friday", "2026-03-27T17:30:00+00:00"),
        ("Monday at noon", "2026-03-30T12:00:00+01:00"),
        ("tonight at 8", "2026-03-25T20:00:00+00:00"),
        ("tonight at 12", "2026-03-26T00:00:00+00:00"),
        ("12am tomorrow", "2026-03-26T00:00:00+00:00"),
        ("at 09:00", "2026-03-26T09:00:00+00:00"),
        ("in half an hour", "2026-03-25T15:30:00+00:00"),
        ("in 96 hours", "2026-03-29T16:00:00+01:00"),
        ("29 March at 1:30am", "2026-03-29T02:30:00+01:00"),
        ("2026-08-03T10:00:00Z", "2026-08-03T11:00:00+01:00"),
        ("2026-08-03 5pm", "2026-08-03T17:00:00+01:00"),
    ],
)
def test_a_phrase_means(phrase, expected):
    due = resolve(phrase, NOW)
    assert (due.at or due.day).isoformat() == expected
    assert due.day.isoformat() == expected[:10]


@pytest.mark.parametrize(
    ("phrase", "readings"),
    [
        ("next Friday", "Friday 27 March 2026 or Friday 3 April 2026"),
        ("01/02/2027", "Saturday 2 January 2027 or Monday 1 February 2027"),
        ("tomorrow at 5", "5:00am or 5:00pm"),
        ("Monday 3 April", "Friday 3 April 2026 or a Monday"),
    ],
)
def test_what_could_mean_two_things_names_both(phrase, readings):
    with pytest.raises(HiroError, match=readings) as asked:
        resolve(phrase, NOW)
    assert asked.value.code is Code.AMBIGUOUS


@pytest.mark.parametrize(
    "phrase", ["", "soon", "31 April", "2026-02-30", "13/13", "at 25:00", "14pm", "in 9999 years"]
)
def test_what_is_no_date_is_refused_with_examples(phrase):
    with pytest.raises(HiroError, match="Try a form such as"):
        resolve(phrase, NOW)


def test_mentions_are_whole_phrases():
    said = "Call May about the 2 cats on Friday at 5pm, and pay Jo by 3 April."
    assert mentions(said, NOW) == ["Friday at 5pm", "3 April"]


@given(st.dates(date(1900, 1, 1), date(2200, 1, 1)))
def test_what_hiro_says_it_can_read_back(day):
    assert resolve(describe(day), NOW).day == day


@given(st.dates(date(2000, 1, 1), date(2100, 1, 1)))
def test_a_weekday_is_within_the_next_seven_days(today):
    day = resolve("Friday", datetime.combine(today, NOW.timetz())).day
    assert day.weekday() == 4
    assert today < day <= today + timedelta(7)


WORDS = "next this in at a 0 1 12 31 99 2026 9999 5pm 7:61 week months from friday feb end / - . th"


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join)))
def test_anything_is_a_date_or_a_clear_error(phrase):
    try:
        assert isinstance(resolve(phrase, NOW).day, date)
    except HiroError as error:
        assert error.code in (Code.INVALID, Code.AMBIGUOUS)
