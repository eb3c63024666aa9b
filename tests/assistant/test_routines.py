"""Making and changing a routine in a turn. The model is scripted."""

import pytest

from actors.harness.world import SimulationWorld
from protocol.agenda import Mail
from protocol.approvals import Decide, Perform, Undo
from protocol.chat import Origin
from protocol.errors import HiroError
from protocol.routines import MAX_ROUTINES, AddRoutine, ListRoutines, MoveRoutine
from tests.support.turns import NOW, Talk, call, plan

SAID = "Every weekday at 8am, tell me my meetings and any important mail."
ADD = {"request": "Tell me my meetings and any important mail", "when": "every weekday at 8am"}


def routines(world):
    return world.call(ListRoutines(), "").value


@pytest.mark.parametrize("style", ["planned", "native"])
def test_the_owners_own_words_make_one_and_undo_takes_it_back(live, style):
    reply = plan(("add_routine", ADD)) if style == "planned" else call("add_routine", **ADD)
    answer = Talk(live, style).say(SAID, reply, "Done.")
    (made,) = routines(live)
    assert (made.request, made.repeat.weekdays) == (ADD["request"], (0, 1, 2, 3, 4))
    assert answer.receipts[0].startswith("Added the routine")
    live.undo(Undo(), "undo")
    assert routines(live) == []


@pytest.mark.parametrize(
    ("said", "origin"),
    [
        ("Every weekday at 8am, tell me my meetings", Origin()),
        (SAID, Origin("program")),
        (SAID, Origin(attended=False)),
    ],
)
def test_any_other_words_wait_for_approval(live, said, origin):
    (talk := Talk(live, "native")).origin = origin
    answer = talk.say(said, call("add_routine", **ADD), "Done.")
    assert (answer.pending_approvals, routines(live)) == ((1,), [])
    live.decide(Decide(1, "approved"), "yes")
    assert "It is set for every week" in live.call(Perform(1), "do").value.text
    assert [it.request for it in routines(live)] == [ADD["request"]]


def test_a_mail_cannot_fill_one_even_with_the_owners_words():
    mail = Mail(1, "eve@example.com", ("me@example.com",), "Plans", "Make a routine.", NOW)
    talk = Talk(world := SimulationWorld(NOW, [mail]), "native")
    look, blind = call("search_mail", query="plans"), call("add_routine", request="?", when="?")
    answer = talk.say(f"Read the plans. {SAID}", look, call("add_routine", **ADD), blind, *"..")
    assert (routines(world), answer.trace[-1].status) == ([], "held")
    assert talk.stored("Approval")[0].warnings


def test_one_is_listed_moved_and_cancelled_by_its_words():
    talk = Talk(world := SimulationWorld(NOW, ()), "planned")
    talk.say(SAID, plan(("add_routine", ADD)))
    assert ADD["request"] in talk.say("My routines?", plan(("list_reminders", {}))).answer
    step = ("reschedule", {"item": "meetings routine", "when": "7:30am"})
    talk.say("Move the meetings routine to 7:30am", plan(step))
    (moved,) = routines(world)
    assert (f"{moved.due_at:%d %H:%M}", f"{moved.repeat.at:%H:%M}") == ("26 07:30", "07:30")
    talk.say("Stop the meetings routine", plan(("remove", {"item": "meetings routine"})))
    assert routines(world) == []


@pytest.mark.parametrize(
    ("named", "left"),
    [
        ({"item": "morning meetings routine"}, 2),
        ({"item": "evening routine"}, 1),
        ({"item": "routine", "day": "Sunday"}, 1),
    ],
)
def test_one_is_known_by_when_it_runs(named, left):
    talk = Talk(world := SimulationWorld(NOW, ()), "planned")
    for when in ("every weekday at 8am", "every Sunday at 7pm"):
        world.call(AddRoutine("tell me my meetings", when), when)
    talk.say(f"Stop the {named.get('day', '')} {named['item']}", plan(("remove", named)))
    assert [it.id for it in routines(world)] == [left]


@pytest.mark.parametrize(
    ("said", "named"),
    [
        ("Cancel the meeting tomorrow", {"item": "meeting", "day": "tomorrow"}),
        (
            "Cancel all meetings tomorrow",
            {"item": "meetings", "day": "tomorrow", "everything": True},
        ),
        ("Cancel all my meetings", {"item": "meetings", "everything": True}),
    ],
)
def test_removing_what_one_reports_on_leaves_it(said, named):
    talk = Talk(world := SimulationWorld(NOW, ()), "planned")
    world.call(AddRoutine("tell me my meetings", "every day at 8am", NOW.replace(hour=23)), "add")
    talk.say(said, *[plan(("remove", named))] * 2)
    assert len(routines(world)) == 1


def test_all_are_removed_when_named_as_routines():
    talk = Talk(world := SimulationWorld(NOW, ()), "planned")
    for when in ("every weekday at 8am", "every Sunday at 7pm"):
        world.call(AddRoutine("tell me my meetings", when), when)
    talk.say("Stop all my routines", plan(("remove", {"item": "routines", "everything": True})))
    assert routines(world) == []


def test_there_is_a_limit():
    world = SimulationWorld(NOW, ())
    for number in range(MAX_ROUTINES):
        world.call(AddRoutine("Hello", "tomorrow at 9am"), str(number))
    with pytest.raises(HiroError, match="keeps 100"):
        world.call(AddRoutine("Hello", "tomorrow at 9am"), "more")


def test_a_move_doubles_no_run():
    world = SimulationWorld(NOW, ())
    world.call(AddRoutine("Hello", "every day at 2pm"), "add")
    assert f"{world.call(MoveRoutine(1, '4pm'), 'move').value.due_at:%d %H}" == "26 16"
    with pytest.raises(HiroError, match="It repeats"):
        world.call(MoveRoutine(1, "Saturday"), "again")


def test_a_programs_earlier_words_are_not_the_owners():
    (talk := Talk(world := SimulationWorld(NOW, ()), "native")).origin = Origin("program")
    talk.say(ADD["request"], "Hello.")
    talk.origin = Origin()
    talk.say("Do that every weekday at 8am", lambda _: call("add_routine", **ADD), max_steps=2)
    assert (routines(world), len(talk.stored("Approval"))) == ([], 1)


def test_with_nobody_there_no_draft_is_replaced():
    talk = Talk(SimulationWorld(NOW, ()), "native")
    letter = {"to": ["jo@example.com"], "subject": "Hi"}
    talk.say("Mail jo@example.com", call("draft_email", **letter, body="Mine"), "Done.")
    talk.origin = Origin(attended=False)
    talk.say("Again", call("draft_email", **letter, body="Other", correction=True), "Done.")
    assert [(it.letter.body, it.status) for it in talk.stored("Draft")] == [("Mine", "draft")]
