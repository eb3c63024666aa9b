"""Reminders, on a clock that the test moves."""

import sys
from datetime import timedelta

import pytest

from actors.harness.world import SimulationWorld
from actors.model_agent.reminders import brief, due_reminders
from actors.model_agent.reminders.push import Pusher
from actors.model_agent.routines import give_brief
from protocol.accounts import Endpoint
from protocol.agenda import Slot
from protocol.cancel import Cancel
from protocol.connector import Push
from protocol.lists import AddTask, ChangeTask, Due
from protocol.reminders import AddReminder, ListReminders
from tests.support.servers import PushService, calendar_text, free_port
from tests.support.turns import NOW, Talk, plan


def fire(desk, **time):
    desk.wait(**time)
    with desk.connectors.writing() as tables:
        due_reminders.fire(tables)
        due_reminders.announce_approvals(tables)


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
    ("was", "when", "expected"),
    [
        ("Friday at 9am", "Saturday", "on Saturday 28 March 2026 at 09:00"),
        ("Friday at 9am", "20 minutes later", "on Friday 27 March 2026 at 09:20"),
        ("daily at 8am", "7am", "every day at 07:00, from Thursday 26 March"),
        ("daily at 8am", "every Monday at 6pm", "every week on Monday at 18:00"),
    ],
)
def test_a_reminder_is_moved_and_stopped_by_its_words(was, when, expected):
    talk = Talk(SimulationWorld(NOW, []), "planned")
    step = ("set_reminder", {"text": "Take the pills", "when": was})
    assert "only while Hiro runs" in talk.say(f"Take the pills {was}", plan(step)).answer
    talk.say(f"Make it {when}", plan(("reschedule", {"item": "it", "when": when})))
    assert talk.stored("Reminder")[0].when.startswith(expected)
    answer = talk.say("Cancel my pills reminder", plan(("remove", {"item": "pills reminder"})))
    assert answer.answer.startswith('Cancelled the reminder "Take the pills"')
