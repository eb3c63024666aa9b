"""Series, changes of detail, answers and meant clashes in chat, with a scripted model."""

from datetime import timedelta
from pathlib import Path

import pytest

from actors.harness.cases import play_case
from actors.harness.world import SimulationWorld
from ops.lives import load_lives
from protocol.agenda import CalendarEvent
from tests.support.turns import NOW, Talk, call, plan

HOUR, WEEK = timedelta(hours=1), timedelta(weeks=1)
TEN = (NOW + timedelta(days=1)).replace(hour=10)
JO, AL = "jv@example.com", "al@example.com"
TEAM = {"recurs": True, "attendees": (JO, AL), "attendee_names": ("Jo Vale", "")}
RECORDS = [
    CalendarEvent(0, "Physio", TEN + 4 * HOUR, TEN + 5 * HOUR),
    *(CalendarEvent(0, "Standup", TEN + n * WEEK, TEN + n * WEEK + HOUR, **TEAM) for n in (0, 1)),
]


@pytest.fixture(params=["native", "planned"])
def talk(request):
    return Talk(SimulationWorld(NOW, RECORDS), request.param)


def say(talk, text, tool, **arguments):
    step = call(tool, **arguments) if talk.style == "native" else plan((tool, arguments))
    return talk.say(text, lambda prompt: "" if prompt.messages[-1].role == "tool" else step).answer


def waiting(talk):
    return [it for it in talk.stored("Approval") if it.status == "pending"]


def approve(talk):
    (approval,) = waiting(talk)
    talk.world.decide(approval.id, "approved")
    return talk.say("(yes)", lambda _: "", approved=approval.id).answer


def test_a_series_is_asked_for_with_its_rule_and_its_later_clashes(talk):
    when = "every day at 2pm"
    talk.now = talk.world.now = NOW.replace(hour=9)
    answer = say(talk, f"book a walk {when}", "create_event", title="Walk", when=when)
    assert 'repeating every day at 14:00, although it clashes with "Physio"' in answer
    assert len(talk.stored("CalendarEvent")) == len(RECORDS)
    assert approve(talk).endswith("from 14:00 to 15:00, repeating every day at 14:00.")


def test_a_taken_time_is_booked_only_when_the_owner_says_so(talk):
    tea = {"title": "Tea", "when": "tomorrow at 2pm"}
    assert "Which time" in say(talk, "book tea tomorrow at 2pm", "create_event", **tea)
    assert waiting(talk) == []
    answer = say(talk, "book it anyway", "create_event", **tea, anyway=True)
    assert 'although it clashes with "Physio"' in answer
    assert approve(talk).startswith('Booked "Tea"')


def test_an_event_is_moved_onto_a_clash_only_when_the_owner_says_so(talk):
    move = {"item": "physio", "when": "tomorrow at 10am"}
    assert "Which time" in say(talk, "move physio to tomorrow at 10am", "reschedule", **move)
    assert waiting(talk) == []
    text = "move physio to tomorrow at 10am anyway"
    assert 'clashes with "Standup"' in say(talk, text, "reschedule", **move, anyway=True)
    assert approve(talk).startswith('Moved "Physio"')


def test_a_place_is_cleared(talk):
    say(talk, "physio is in the gym", "change_event", event="physio", location="the gym")
    approve(talk)
    assert talk.stored("CalendarEvent")[0].location == "the gym"
    say(talk, "take the place off physio", "change_event", event="physio", clear="location")
    approve(talk)
    assert talk.stored("CalendarEvent")[0].location == ""


def test_a_second_change_joins_the_one_that_waits(talk):
    say(talk, "physio is in room 2", "change_event", event="physio", location="room 2")
    say(talk, "rename physio to knee rehab", "change_event", event="physio", title="Knee rehab")
    assert talk.stored("CalendarEvent")[0].location == ""
    assert 'title "Knee rehab"; place "room 2"' in approve(talk)
    event = talk.stored("CalendarEvent")[0]
    assert (event.title, event.location) == ("Knee rehab", "room 2")


def test_a_guest_leaves_the_occurrence_on_the_day_that_is_named(talk):
    event = "standup on 2 April"
    say(talk, f"take Jo off the {event}", "change_event", event=event, uninvite=["Jo"])
    approve(talk)
    assert [it.attendees for it in talk.stored("CalendarEvent")[1:]] == [(JO, AL), (AL,)]


def test_an_invitation_is_declined_for_its_series(talk):
    given = {"event": "standup", "answer": "decline", "series": True}
    assert "with all its series" in say(talk, "decline every standup", "change_event", **given)
    assert approve(talk).startswith('Declined "Standup"')


def test_a_booking_that_waits_is_corrected(talk):
    say(talk, "book tea on Friday at 4pm", "create_event", title="Tea", when="Friday at 4pm")
    say(talk, "tea is at the Ritz", "change_event", event="tea", location="the Ritz")
    assert [(it.action, it.scope.location) for it in waiting(talk)] == [
        ("create_event", "the Ritz")
    ]


@pytest.mark.parametrize(
    ("text", "arguments", "reply"),
    [
        ("change physio", {"event": "physio"}, "What should change"),
        ("accept physio", {"event": "physio", "answer": "accept"}, "no invitation"),
        ("accept the gala", {"event": "gala", "answer": "accept"}, "no event like"),
        ("take Bo off standup", {"event": "standup", "uninvite": ["Bo"]}, "Whom do you mean"),
    ],
)
def test_what_is_unclear_asks_for_no_approval(text, arguments, reply):
    talk = Talk(SimulationWorld(NOW, RECORDS), "planned")
    assert reply in say(talk, text, "change_event", **arguments)
    assert waiting(talk) == []


PLANS = {
    "series": [{"title": "Volunteer check-in", "when": "every Wednesday at 5pm"}],
    "monthly": [
        {"title": "Safety committee", "when": "the last Friday of every month, 10-11:30am"}
    ],
    "details": [
        {"event": "site walk", "location": "the south car park"},
        {"event": "site walk", "invite": ["Lucia"]},
    ],
    "occurrence": [{"event": "crew briefing", "uninvite": ["Oskar"]}],
    "renaming": [{"event": "crew briefings", "title": "Production meeting", "series": True}],
    "description": [{"event": "site walk", "description": "Bring the radios"}],
    "invitations": [
        {"event": "sponsors' reception", "answer": "accept"},
        {"event": "licensing forum", "answer": "decline"},
    ],
    "clash": [
        {"title": "Call with the caterer", "when": "Wednesday at 2:30pm", "anyway": it}
        for it in (False, True)
    ],
}


@pytest.mark.parametrize("name", PLANS)
def test_the_organisers_cases_pass_with_the_right_plans(name):
    (life,) = load_lives(Path(__file__).parents[2] / "cases/organiser")
    case = next(it for it in life.cases if it.name.endswith(name))
    steps = dict(zip((it.say for it in case.cues), PLANS[name], strict=True))

    def reply(prompt):
        said = (it for m in reversed(prompt.messages) for it in steps if it in m.content)
        step = steps[next(said)]
        return plan(("change_event" if "event" in step else "create_event", step))

    model = Talk(None, None)
    model.replies = [reply]
    assert not play_case(life, case, model, "planned").failures
