"""Repeats, labels, filters and snoozing: by request in both worlds, and in a turn."""

import json
from datetime import date, timedelta

import pytest

from actors.harness.world import SimulationWorld
from actors.model_agent.reminders import due_reminders
from actors.model_agent.world import LiveWorld
from protocol.approvals import Decide, LocalWrite, Perform, RequestApproval, Undo
from protocol.client import new_request_id
from protocol.errors import HiroError
from protocol.lists import LAST_COMMAND, AddTask, ChangeTask, ChangeTasks, Due, ListTasks, Task
from protocol.reminders import AddReminder, CancelReminder, ChangeReminder, ListReminders
from store.assistant.tables import transaction
from tests.support.turns import NOW, Talk, call, plan

TODAY = NOW.date()


def day(ahead):
    return Due(TODAY + timedelta(ahead))


def do(world, request):
    return world.call(request, new_request_id()).value


def titles(world, **filters):
    return [it.title for it in do(world, ListTasks(order="due", **filters))]


@pytest.fixture
def live(database):
    return LiveWorld(database, NOW.tzinfo, clock=lambda: NOW)


@pytest.fixture(params=["live", "simulated"])
def world(request):
    return request.getfixturevalue("live") if request.param == "live" else SimulationWorld(NOW, ())


def add_sample_records(world):
    for request in (
        AddTask("Someday", project="Büro"),
        AddTask("Next week", day(6), tags=("calls",)),
        AddTask("Tonight", Due(TODAY, NOW.replace(hour=20)), project="büro", tags=("#Calls",)),
        AddTask("Urgent", day(0), 1, project="Home office"),
        AddTask("This morning", Due(TODAY, NOW.replace(hour=9)), project="Home"),
        AddTask("Yesterday", day(-1), project="Home"),
    ):
        do(world, request)


def test_tasks_are_filtered_and_come_by_day_priority_and_time(world):
    add_sample_records(world)
    order = ["Yesterday", "Urgent", "This morning", "Tonight", "Next week", "Someday"]
    assert titles(world) == order
    assert titles(world, after=5) == order[3:]
    assert titles(world, project="BÜRO") == ["Tonight", "Someday"]
    assert titles(world, tag="CALLS") == ["Tonight", "Next week"]
    assert titles(world, tag="calls", project="büro") == ["Tonight"]
    assert titles(world, overdue=True) == ["Yesterday", "This morning"]
    assert titles(world, due="today") == order[1:4]
    assert titles(world, due="next week") == ["Next week"]
    do(world, ChangeTask(3, project=None, untag=("CALLS",), tags=("late",)))
    do(world, ChangeTask(2, "done"))
    assert (titles(world, tag="calls"), titles(world, project="büro")) == ([], ["Someday"])


@pytest.mark.parametrize(
    ("repeat", "due", "expected"),
    [
        ("every day", None, ["03-25", "03-26", "03-27"]),
        ("every Friday", None, ["03-27", "04-03", "04-10"]),
        ("every Friday", day(1), ["03-26", "03-27", "04-03"]),
        ("every 2 weeks", day(-20), ["03-05", "04-02", "04-16"]),
        ("monthly", Due(date(2026, 3, 31)), ["03-31", "04-30", "05-31"]),
        ("every Saturday at 9am", None, ["03-28 09:00", "04-04 09:00", "04-11 09:00"]),
        ("every day at 8am", None, ["03-26 08:00", "03-27 08:00", "03-28 08:00"]),
        ("weekly", Due(TODAY, NOW), ["03-25 15:00", "04-01 15:00", "04-08 15:00"]),
        ("every day until tomorrow", None, ["03-25", "03-26"]),
    ],
)
def test_ticking_off_a_repeating_task_makes_the_next(world, repeat, due, expected):
    do(world, AddTask("Bins", due, project="Home", repeat=repeat))
    seen = []
    while len(seen) < 3 and (found := do(world, ListTasks(project="home"))):
        (task,) = found
        seen.append(f"{task.due_at:%m-%d %H:%M}" if task.due_at else f"{task.due:%m-%d}")
        for _ in range(2):  # As from a double click.
            do(world, ChangeTask(task.id, "done"))
    assert seen == expected


def test_reopening_leaves_one_task_that_repeats(world):
    do(world, AddTask("Bins", repeat="daily"))
    do(world, ChangeTask(1, "done"))
    do(world, ChangeTask(1, "open"))
    assert [it.id for it in do(world, ListTasks())] == [1]
    do(world, ChangeTask(do(world, ChangeTask(1, "done")).next, "done"))
    do(world, ChangeTask(1, "open"))
    assert [it.repeat for it in do(world, ListTasks())] == [None, "every day"]


@pytest.mark.parametrize("repeat", ["Friday", "every hour", "every blue moon"])
def test_a_repeat_that_is_none_is_refused(world, repeat):
    with pytest.raises(HiroError, match=r"Try|instead"):
        do(world, AddTask("Bins", repeat=repeat))


def test_several_change_together_or_not_at_all_and_a_command_is_taken_back(live):
    add_sample_records(live)
    before = do(live, ListTasks())
    with pytest.raises(HiroError, match="no task 99"):
        do(live, ChangeTasks((1, 99), ChangeTask(0, "done")))
    moved = do(live, ChangeTasks((2, 6, 2), ChangeTask(0, repeat="weekly"), "2 days later"))
    assert [it.due for it in moved] == [day(8).day, day(1).day]
    do(live, ChangeTasks((2, 6), ChangeTask(0, "done")))
    for _ in range(2):
        assert not live.undo(Undo(LAST_COMMAND), new_request_id()).left
    assert do(live, ListTasks()) == before


def test_a_change_that_waited_through_an_upgrade_is_carried_out(live, database):
    do(live, AddTask("Bins"))
    approval = do(live, RequestApproval(LocalWrite.of(ChangeTask(1, "done"), "tick it off")))
    old = {name: it for name, it in approval.scope.before.items() if name not in ("tags", "rule")}
    with database.write() as session:
        run = session.connection().exec_driver_sql
        for (name,) in run(
            "SELECT name FROM sqlite_schema WHERE tbl_name = 'approvals' AND type = 'trigger'"
        ).all():
            run(f"DROP TRIGGER {name}")
        run("UPDATE approvals SET scope = json_set(scope, '$.before', json(?))", (json.dumps(old),))
    live.decide(Decide(approval.id, "approved"), "yes")
    assert do(live, Perform(approval.id)).record["status"] == "done"


def heard(live, database, when):
    """A reminder that came a minute ago."""
    do(live, AddReminder("Stretch", when, said_at=NOW - timedelta(hours=1)))
    with transaction(database, NOW - timedelta(minutes=1), writes=True) as tables:
        due_reminders.fire(tables)


@pytest.mark.parametrize("when", ["14:59", "every day at 14:59"])
@pytest.mark.parametrize(
    ("until", "minutes"),
    [(None, 10), ("for an hour", 60), ("20 minutes later", 20), ("until 5pm", 120), ("5m", 5)],
)
def test_a_snooze_counts_from_now_and_keeps_the_repeat(live, database, when, until, minutes):
    heard(live, database, when)
    it = do(live, ChangeReminder(1, until, snooze=True))
    assert (it.status, it.due_at) == ("active", NOW + timedelta(minutes=minutes))
    with transaction(database, it.due_at, writes=True) as tables:
        due_reminders.fire(tables)
        assert tables.notifications.unseen() == 2
    coming = [f"{it.due_at:%d %H:%M}" for it in do(live, ListReminders())]
    assert coming == ["26 14:59"] * ("every" in when)


def test_a_snooze_never_brings_a_reminder_forward_or_a_cancelled_one_back(world):
    was = do(world, AddReminder("Stretch", "tomorrow at 9am"))
    assert do(world, ChangeReminder(1, snooze=True)).due_at == was.due_at + timedelta(minutes=10)
    do(world, CancelReminder(1))
    with pytest.raises(HiroError, match="cancelled"):
        do(world, ChangeReminder(1, snooze=True))


@pytest.fixture(params=["native", "planned"])
def talk(request, live):
    return Talk(live, request.param)


def order(talk, text, tool, **arguments):
    replies = [call(tool, **arguments), "Done."]
    return talk.say(
        text, *(replies if talk.style == "native" else [plan((tool, arguments))])
    ).answer


def test_a_repeating_task_is_added_ticked_off_and_taken_back_in_chat(talk):
    said = "add put the bins out every Friday to project Home, tag chores, note: the green one"
    filed = {"project": "Home", "tags": ["chores"], "note": "the green one"}
    answer = order(talk, said, "add_task", title="Put the bins out", due="every Friday", **filed)
    assert "repeats every week on Friday, project Home, #chores, note: the green one" in answer
    assert "next due Friday 3 April" in order(talk, "bins done", "complete_task", task="bins")
    talk.world.undo(Undo(), "undo")
    assert [it.status for it in talk.tasks()] == ["open", "removed"]
    order(talk, "stop the bins repeating", "update_task", task="bins", once=True)
    order(talk, "note on bins: by the gate", "update_task", task="bins", note="by the gate")
    task = talk.tasks()[0]
    assert (task.due, task.repeat, task.note) == (day(2).day, None, "the green one\nby the gate")


@pytest.mark.parametrize(
    ("said", "tool", "arguments", "changed"),
    [
        ("tick off all of home", "complete_task", {"task": "home"}, [5, 6]),
        ("all my calls tasks are done", "complete_task", {"task": "calls tasks"}, [2, 3]),
        ("all overdue to Friday", "reschedule", {"item": "overdue", "when": "Friday"}, [5, 6]),
        (
            "move all of today's tasks to Friday",
            "reschedule",
            {"item": "tasks", "when": "Friday", "day": "today"},
            [3, 4, 5],
        ),
        ("tag all of büro desk", "update_task", {"task": "büro", "tags": ["desk"]}, [1, 3]),
        ("delete the home office project", "remove", {"item": "home office project"}, [4]),
    ],
)
def test_a_group_is_changed_by_one_call_and_one_undo(talk, said, tool, arguments, changed):
    add_sample_records(talk.world)
    before = talk.tasks()
    order(talk, said, tool, **arguments, everything=True)
    assert [it.id for it in talk.tasks() if it not in before] == changed
    talk.world.undo(Undo(), "undo")
    assert talk.tasks() == before


def test_a_plan_lists_a_project_a_tag_or_a_week_and_what_it_made_up_does_no_harm(live):
    add_sample_records(live)
    talk = Talk(live, "planned")
    answer = order(talk, "what's in home?", "list_tasks", due_by="yesterday", project="home")
    assert '2 open tasks under "home"' in answer
    assert "2 open tasks" in order(talk, "show tag calls", "list_tasks", project="calls")
    answer = order(talk, "what's in garden?", "list_tasks", project="garden")
    assert "6 open tasks" in answer and 'no project or tag "garden"' in answer
    answer = order(talk, "what's due next week?", "list_tasks", due_by="next week")
    assert answer.index("Next week") < answer.index("Due before") < answer.index("Yesterday")
    order(talk, "add jam to my shopping list", "add_task", title="Jam", project="shopping list")
    assert talk.tasks()[-1] == Task(7, "Jam", "open")


def test_a_reminder_is_snoozed_and_reworded_in_chat(talk, database):
    heard(talk.world, database, "14:59")
    order(talk, "snooze it 20 minutes", "reschedule", item="it", when="20 minutes", snooze=True)
    order(talk, "stretch should say walk", "update_task", task="stretch", title="Walk")
    (it,) = do(talk.world, ListReminders())
    assert (it.text, it.due_at) == ("Walk", NOW + timedelta(minutes=20))


@pytest.mark.parametrize(
    ("repeat", "moves", "expected"),
    [
        ("monthly on the 1st", [day(4)], ["05-01", "06-01"]),
        ("monthly on the 1st", [day(60), day(4), day(2)], ["05-01", "06-01"]),
        ("monthly on the 1st", [day(40)], ["06-01", "07-01"]),
        ("every day at 8pm", [Due(TODAY, NOW.replace(hour=16))], ["03-26", "03-27"]),
    ],
)
def test_a_time_that_is_moved_comes_once(world, repeat, moves, expected):
    task = do(world, AddTask("Rent", repeat=repeat))
    for due in moves:
        do(world, ChangeTask(task.id, due=due))
    for then in expected:
        do(world, ChangeTask(task.id, "done"))
        (task,) = do(world, ListTasks())
        assert (f"{task.due:%m-%d}", bool(task.rule.moved_from)) == (then, False)


def test_a_due_date_is_dropped_and_a_day_in_a_title_is_no_date(world):
    do(world, AddTask("Wrap the Christmas presents", day(3)))
    talk = Talk(world, "native")
    talk.say(
        "Take its date off",
        call("update_task", task="presents", due="Saturday", undated=True),
        "Done.",
    )
    assert [it.due for it in talk.tasks()] == [None]
    talk.say("Delete it", call("remove", item="Christmas presents", day="Christmas"), "Done.")
    assert titles(world) == []
