"""Moving a task or an event by so much, and other requests that lean on what is already there."""

from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.assistant.time import rescheduling
from actors.harness.world import SimulationWorld
from protocol.agenda import CalendarEvent, Mail
from protocol.errors import HiroError
from protocol.lists import Task
from tests.support.turns import NOW, Talk, plan

DUE = NOW.date() + timedelta(10)
TEN = (NOW + timedelta(1)).replace(hour=10)


@pytest.fixture
def talk():
    records = [
        Task(0, "Renew the passport", "open", DUE),
        CalendarEvent(0, "Physio", TEN, TEN + timedelta(hours=1)),
        Mail(0, "Jo <jo@example.com>", ("me",), "Budget", "Thursday at 10am, 45 minutes?", NOW),
    ]
    return Talk(SimulationWorld(NOW, records, ()), "planned")


def asked_for(talk):
    return list(talk.world.snapshot().records["Approval"].values())[-1].scope


@pytest.mark.parametrize(
    ("said", "due", "days"),
    [
        ("Postpone the passport by 3 days", "3 days later", 3),
        ("push the passport back a week", "7 days later", 7),
        ("Delay the passport two weeks", "in two weeks", 14),
        ("Bring the passport forward by two days", "two days", -2),
        ("Make the passport a month earlier", "a month earlier", -31),
        ("Move the passport to a week from Friday", "a week from Friday", -1),
        ("Push the passport to in 3 days", "in 3 days", -7),
        ("Bring forward the passport by two days", "2 days earlier", -2),
        ("The passport can wait, so push it back a fortnight", "2 weeks", 14),
        ("Push the passport to Friday, it needs two days of work", "Friday", -8),
        ("Push the rent back a day and bring the passport forward a day", "a day", -1),
    ],
)
def test_a_task_is_put_off_from_when_it_was_due(talk, said, due, days):
    talk.say(said, plan(("update_task", {"task": "passport", "due": due})))
    assert talk.tasks()[0].due == DUE + timedelta(days)


@pytest.mark.parametrize(
    ("words", "hours"),
    [
        *(("back half an hour", 0.5), ("by a week", 168), ("an hour earlier", -1)),
        *(("back by 1.5 hours", 1.5), ("by forty-five minutes", 0.75), ("up 2 hours", -2)),
        *(("back an hour and a half", 1.5), ("back 2 hours 30 minutes", 2.5)),
    ],
)
def test_an_event_is_moved_from_when_it_was(talk, words, hours):
    step = ("move_event", {"title": "Physio", "when": words})
    talk.say(f"Move the physio appointment {words}", plan(step))
    start = asked_for(talk).start
    assert start.replace(tzinfo=None) - TEN.replace(tzinfo=None) == timedelta(hours=hours)


def test_forward_is_asked_about(talk):
    step = ("update_task", {"task": "passport", "due": "two days"})
    assert "earlier or later?" in talk.say("Move the passport forward two days", plan(step)).answer
    assert talk.tasks()[0].due == DUE


@pytest.mark.parametrize(
    "said",
    [
        "Make the report urgent, I am off for a week",
        "Push the 30 minute report meeting to Friday at 3pm",
        "Postpone the report until a week today",
        "Move the report to tomorrow, I am off for a week",
    ],
)
def test_a_length_that_moves_nothing_is_no_shift(said):
    assert rescheduling.asked_for("report", said, NOW) is None


def test_a_new_time_of_day_keeps_the_day_and_length_that_were_read(talk):
    when = {"when": "Thursday at 10am", "duration": "45 minutes"}
    steps = (("search_mail", {"query": "Jo"}), ("check_availability", when))
    talk.say("Jo emailed me. Am I free then?", plan(*steps))
    step = {"title": "Budget", "when": "Thursday 26 March at 16:00", "duration": "45 minutes"}
    talk.say("Book it for 4pm that day instead", plan(("create_event", step)))
    slot = asked_for(talk)
    assert (slot.start, slot.end) == (TEN.replace(hour=16), TEN.replace(hour=16, minute=45))


@pytest.mark.parametrize("when", ["on Thursday", "this coming week"])
def test_a_question_about_a_day_shows_the_calendar_too(talk, when):
    answer = talk.say(f"What do I have {when}?", plan(("list_tasks", {"due_by": when})))
    assert "Physio" in answer.answer


def test_the_time_of_a_reminder_is_not_its_title(talk):
    step = ("add_task", {"title": "2 minutes to stir the soup", "due": "in 2 minutes"})
    talk.say("Ping me in 2 minutes to stir the soup", plan(step))
    assert talk.tasks()[-1].title == "stir the soup"


WORDS = (
    *("push", "it", "by", "back", "up", "later", "earlier", "an", "half", "and", "a"),
    *("0", "3", "9999", "1.5", "days", "months", "hours"),
)


@given(st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join))
def test_any_phrase_is_a_date_or_a_clear_error(phrase):
    with suppress(HiroError):
        assert rescheduling.new_due(phrase, Task(1, "It", "open", DUE), NOW).day.year > 1000
