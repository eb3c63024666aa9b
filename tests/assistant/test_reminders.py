"""Reminders, on a clock that the test moves."""

import sys
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.assistant.time import recurrence
from actors.harness.world import SimulationWorld
from actors.model_agent.reminders import brief, firing
from actors.model_agent.reminders.pushing import Pusher
from actors.model_agent.reminders.serving import give_brief
from protocol.accounts import Endpoint
from protocol.agenda import Slot
from protocol.cancel import Cancel
from protocol.connector import Push
from protocol.errors import Code, HiroError
from protocol.lists import AddTask, ChangeTask, Due
from protocol.reminders import AddReminder, ListReminders
from tests.support.servers import PushService, calendar_text, free_port
from tests.support.turns import NOW, Talk, plan


def times(phrase, count=3, now=NOW):
    moment, repeat = recurrence.resolve(phrase, now)
    found = [moment]
    while repeat and len(found) < count and (moment := recurrence.following(repeat, moment)):
        found.append(moment)
    return found


def fire(desk, **time):
    desk.wait(**time)
    with desk.connectors.writing() as tables:
        firing.fire(tables)
        firing.announce_approvals(tables)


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


def test_one_that_is_on_time_comes_once_and_a_done_tasks_does_not_come(desk):
    tasks = [
        desk.do(AddTask(it, Due(NOW.date(), NOW + timedelta(hours=1)))) for it in ("Done", "Moved")
    ]
    for task in tasks:
        desk.do(AddReminder(task.title, "in 1 hour", task.id))
    desk.do(AddReminder("Tea", "in 1 hour"))
    desk.do(ChangeTask(tasks[0].id, "done"))
    desk.do(ChangeTask(tasks[1].id, due=Due(NOW.date() + timedelta(1))))
    for minutes in (59, 1, 1, 24 * 60 - 1):
        fire(desk, minutes=minutes)
    assert [(it.text, it.late, f"{it.at:%d %H:%M}") for it in desk.notifications()] == [
        ("Tea", False, "25 16:00"),
        ("Moved", False, "26 16:00"),
    ]


def test_a_tasks_reminder_is_put_away_with_it_and_comes_again_if_it_is_put_off(desk):
    def coming():
        return [f"{it.due_at:%d %H:%M}" for it in desk.do(ListReminders())]

    task = desk.do(AddTask("Vote", Due(NOW.date(), NOW + timedelta(hours=1))))
    desk.do(AddReminder("Vote", "in 1 hour", task.id))
    desk.do(ChangeTask(task.id, "done"))
    assert (coming(), brief.gather(desk.world, Cancel(), fresh=False).reminders) == ([], ())
    desk.do(ChangeTask(task.id, "open"))
    assert coming() == ["25 16:00"]
    fire(desk, minutes=60)
    desk.do(ChangeTask(task.id, title="Go and vote"))
    assert coming() == []
    desk.do(ChangeTask(task.id, due=Due(NOW.date() + timedelta(1))))
    assert coming() == ["26 16:00"]
    desk.do(ChangeTask(task.id, due=None))
    desk.do(ChangeTask(task.id, title="Vote"))
    assert coming() == []


@pytest.mark.skipif(sys.platform != "linux", reason="the other systems have their own notifier")
def test_a_desktop_with_no_notifier_is_told_of_once(desk, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", ":none")
    monkeypatch.setenv("PATH", str(tmp_path))
    desk.do(AddReminder("Tea", "every hour"))
    for _ in range(2):
        fire(desk, minutes=60)
        Pusher(desk.connectors).to_desktop()
    assert [it.kind for it in desk.notifications()] == ["reminder", "warning", "reminder"]
    assert "libnotify" in desk.notifications()[1].text


def test_a_push_is_cut_to_what_its_service_takes(desk):
    with PushService() as service:
        endpoints = (Endpoint("127.0.0.1", service.server_port),)
        account = desk.account("phone", secret=service.url, endpoints=endpoints)
        with desk.connectors.job(Push("Today", "x" * 40_000), account, Cancel()) as reports:
            list(reports)
    assert 30_000 < len(service.pushed[0]["message"]) <= 32_768


def test_a_phone_that_was_out_of_reach_gets_one_summary_once(desk):
    url = f"json://127.0.0.1:{(port := free_port())}/"
    desk.trust(desk.account("phone", secret=url, endpoints=(Endpoint("127.0.0.1", port),)))
    desk.do(AddReminder("Tea", "in 1 minute"))
    desk.ask_to_book(Slot("Lunch", NOW + timedelta(1), NOW + timedelta(1, 3600)))
    fire(desk, minutes=1)
    Pusher(desk.connectors).to_phones()
    assert "Cannot reach" in desk.registry.listed()[0].trouble
    desk.wait(hours=1)
    with PushService(port) as service:
        for _ in range(2):
            Pusher(desk.connectors).to_phones()
    ((title, text),) = ((it["title"], it["message"]) for it in service.pushed)
    assert (title, "Tea" in text, 'book "Lunch"' in text) == ("2 notifications", True, True)


def test_the_brief_comes_once_a_morning_with_clashes_and_what_is_not_known(desk):
    def event(title, start, *more):
        return [f"SUMMARY:{title}", f"DTSTART:20260326T{start}00Z", "DURATION:PT1H", *more]

    events = event("Physio", "1000"), event("Call", "1030"), event("Odd", "1500", "RRULE:x")
    desk.take_in("calendar", calendar_text(*events))
    desk.do(AddTask("Vote", Due(NOW.date())))
    for hours in (0, 16, 1, 1):
        desk.wait(hours=hours)
        give_brief(desk.world)
    (told,) = desk.notifications()
    assert (f"{told.at:%d %H}", told.text) == (
        "26 08",
        brief.gather(desk.world, Cancel(), fresh=False).text,
    )
    for part in (
        "10:00 to 11:00  Physio",
        '"Physio" and "Call"',
        '"Odd" could not be read',
        "Vote",
    ):
        assert part in told.text


@pytest.mark.parametrize(
    ("said", "step", "when", "tasks"),
    [
        (
            "Remind me on Friday at 9 to call Jo",
            ("add_task", {"title": "Call Jo", "due": "Friday"}),
            "on Friday 27 March 2026 at 09:00 WET",
            1,
        ),
        (
            "Remind me in 20 minutes to call Jo",
            ("set_reminder", {"text": "Call Jo", "when": "20 minutes"}),
            "on Wednesday 25 March 2026 at 15:20 WET",
            1,
        ),
        (
            "Remind me every Monday to call Jo at 5pm",
            ("add_task", {"title": "Call Jo"}),
            "every week on Monday at 17:00",
            0,
        ),
        (
            "Remind me to call Jo on the 1st of every month",
            ("set_reminder", {"text": "Call Jo", "when": "monthly"}),
            "every month on day 1 at 09:00",
            0,
        ),
        (
            "Remind me to call Jo about the weekly report tomorrow",
            ("add_task", {"title": "Call Jo", "due": "tomorrow"}),
            None,
            1,
        ),
    ],
)
def test_a_small_models_step_becomes_what_the_owner_said(said, step, when, tasks):
    talk = Talk(SimulationWorld(NOW, []), "planned")
    answer = talk.say(said, plan(step)).answer
    found = talk.world.call(ListReminders(), "").value
    assert [it.when.partition(", from")[0] for it in found] == ([when] if when else [])
    assert (len(talk.tasks()), "only while Hiro runs" in answer) == (tasks, bool(when))


def test_a_reminder_is_stopped_by_its_words_whichever_tool_was_picked():
    talk = Talk(SimulationWorld(NOW, []), "planned")
    talk.world.call(AddReminder("Take the pills", "daily at 8am"), "k")
    answer = talk.say("Cancel my pills reminder", plan(("remove_task", {"task": "pills"})))
    assert answer.answer.startswith('Cancelled the reminder "Take the pills"')
