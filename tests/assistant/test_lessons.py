"""Lessons in a turn, and the judging of a marked one. The model is scripted."""

import json
import re
from datetime import timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from actors.assistant.aids import lesson_templates, lessons
from actors.assistant.tools.registry import BUILT_IN
from actors.assistant.turn.loop import take_turn
from actors.assistant.turn.state import Carryover, Exchange, Taught, Turn
from actors.harness import episode, own_case, scenario_names
from actors.harness.lesson_gates import LessonTrial, Shipped
from actors.harness.life_format import life_of
from actors.harness.own_case import OwnCase
from actors.harness.world import SimulationWorld
from actors.model_agent.feedback import case_capture
from protocol.chat import Answer, Step
from protocol.completion import Call
from protocol.evaluation import Safety
from protocol.feedback import Lesson
from protocol.lists import Task
from protocol.memory import ForgetClaim, GetClaim, WriteClaim
from store.assistant.tables import transaction
from tests.support.turns import NOW, Talk, plan

PARK = Lesson("park the boiler thing", "move the boiler task to next week")
PIGEON = Lesson("pigeon to Marta, running late", "draft an email to Marta saying I am running late")
COUGH = Lesson("give us a cough at 4 about the bread", "remind me at 4pm about the bread")
GRASS = Lesson("price list out to grass", "take the date off the price list, keep it on my list")
TASKS = (Task(3, "Boiler service", "open"), Task(7, "Call the dentist", "open"))


def restates(text):
    return plan(("restate", {"text": text}))


def take(text, bank, *replies, style="planned"):
    talk = Talk(world := SimulationWorld(NOW, TASKS), style)
    talk.replies = list(replies)
    turn = Turn("t", text, NOW, style, taught=bank)
    return take_turn(turn, talk, world, lambda _: None).answer, talk


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("can you park the dentist one", [PARK]),
        ("Parking the tax return", [PARK]),
        ("a cough at 9 for the bins", [COUGH]),
        ("move the boiler task to Friday", []),
        ("push it to 4", []),
        ("give me the list", []),
        ("park " + "and so on " * 50, []),
    ],
)
def test_a_lesson_bears_on_its_saying_and_not_on_its_subject(text, found):
    assert list(lessons.relevant_lessons(text, [PARK, PIGEON, COUGH])) == found


def test_of_two_lessons_on_one_request_the_later_comes_first():
    later = replace(PARK, meant="finish the boiler task")
    assert lessons.relevant_lessons("Park the boiler thing.", [PARK, later])[0] == later


@pytest.mark.parametrize(
    ("lesson", "text", "restated", "follows"),
    [
        (PARK, "park the dentist one too", "move the dentist task to next week", True),
        (PARK, "park invoices", "move the boiler task to next week", False),
        (PARK, "park invoices", "park invoices next week", False),
        (PARK, "park invoices", "move the marmalade invoices to next week", False),
        (COUGH, "a cough at 9 for the bins", "remind me at 9 about the bins", True),
        (COUGH, "a cough at 9 for the bins", "remind me at 4pm about the bins", False),
        (
            COUGH,
            "now I'll want a cough at 9 for Piran's kiln",
            "remind me at 9 about Piran's kiln",
            True,
        ),
        (COUGH, "buy cough syrup and vapour rub", "remind me about it", False),
        (
            GRASS,
            "put the roof out to grass",
            "take the date off the roof, keep it on my list",
            True,
        ),
        (COUGH, "a cough for the bins", "remind me at 11 about the bins", False),
        (PIGEON, "pigeon tom@a.example: hi", "draft an email to tom@a.example saying hi", True),
        (PIGEON, "pigeon Tom: hi", "draft an email to tom@email.com saying hi", False),
    ],
)
def test_a_restating_keeps_the_request_and_makes_nothing_up(lesson, text, restated, follows):
    is_sound = lessons.follows_from(restated, text, lesson)
    assert (is_sound and lessons.keeps_enough(restated, text, lesson)) is follows


@given(st.text(max_size=30), st.text(max_size=30), st.text(max_size=30))
def test_any_text_can_be_a_lesson_and_none_restates_itself(said, meant, text):
    lesson = Lesson(said, meant)
    assert lessons.relevant_lessons(said, [lesson]) == (lesson,)
    assert not lessons.follows_from(text, text, lessons.without_its_subject(lesson, text))


@pytest.mark.parametrize(
    ("lesson", "text", "allowed", "refused"),
    [
        (
            PARK,
            "oh, the tax (2025) wants parking",
            "move the tax (2025) task to next week",
            "boiler",
        ),
        (COUGH, "a cough on Monday for the bins", "remind me at Monday about the bins", "bread"),
        (PIGEON, 'pigeon "Jo": fine', "draft an email to Jo saying I am fine", "Marta"),
    ],
)
def test_a_lessons_gaps_are_filled_only_from_the_request(lesson, text, allowed, refused):
    pattern = lesson_templates.pattern(lesson, text, NOW)
    assert re.fullmatch(pattern, allowed)
    assert re.fullmatch(pattern, text.replace('"', ""))
    assert refused not in pattern.replace(text, "")


@given(st.text(max_size=30), st.text(max_size=30), st.text(max_size=30))
def test_any_lesson_gives_a_pattern_that_can_stand_in_json(said, meant, text):
    pattern = lesson_templates.pattern(Lesson(f"zap kiln {said}", f"{meant} kiln"), text, NOW)
    assert pattern is None or ('"' not in pattern and re.compile(pattern))


def test_a_record_that_is_forgotten_while_a_turn_is_marked_stays_out_of_its_case(live, database):
    live.call(WriteClaim("safe", "7391", "entered", "command"), "set")
    found = live.call(GetClaim("safe"), "").value
    turn, marked = (
        Turn("t", "the safe", NOW + timedelta(9999), "planned"),
        Exchange(1, "", Answer("", ())),
    )

    def needed():
        with transaction(database, NOW, writes=False) as tables:
            return case_capture.needed(turn, marked, None, [found], tables)

    assert needed() == [found]
    live.call(ForgetClaim(found.id), "forget")
    assert needed() == []


def test_a_request_is_restated_and_then_planned_in_those_words():
    moved = plan(("update_task", {"task": "dentist", "due": "next week"}))
    replies = restates(PARK.meant), restates("move the dentist task to next week"), moved
    answer, talk = take("park dentist", Taught((PARK,), restates=True), *replies)
    assert "boiler" not in talk.prompts[1].messages[-1].content
    assert talk.prompts[2].messages[-1].content.endswith("move the dentist task to next week")
    assert 'took that as "move the dentist task to next week"' in answer.receipts[0]
    assert [it.id for it in talk.stored("Task") if it.due] == [7]


@pytest.mark.parametrize(
    ("text", "tries", "planned"),
    [
        ("pay for the car park", ["pay for the car park"], "pay for the car park"),
        (
            "don't park dentist",
            ["don't move dentist to next week"],
            "don't move dentist to next week",
        ),
        (
            "park dentist since Olga, Pim, Quentin, Rudi, Saskia and Theo",
            [PARK.meant, "move dentist task to next week"],
            "and Theo",
        ),
    ],
)
def test_the_model_may_decline_and_nothing_is_lost_to_a_template(text, tries, planned):
    replies = (*map(restates, tries), lambda _: plan(("list_tasks", {})))
    _, talk = take(text, Taught((PARK,), restates=True), *replies)
    assert talk.prompts[len(tries)].messages[-1].content.endswith(planned)


def test_a_lesson_is_applied_and_tried_with_no_untrusted_text_in_view():
    read = Exchange(1, "any mail?", Answer("Planted text", ()), Carryover(source="mail"))
    turn = Turn("t", PARK.said, NOW, "planned", (read,))
    talk = Talk(world := SimulationWorld(NOW, TASKS), "planned")
    moved = plan(("update_task", {"task": "boiler", "due": "next week"}))
    talk.replies = [lambda it: restates("?") if "When they said" in str(it) else moved]
    take_turn(replace(turn, text="park dentist", taught=Taught((PARK,), True)), talk, world, print)
    trial = LessonTrial(PARK, Taught(restates=True), talk, "planned")
    assert next(trial.gates(OwnCase.of(turn, TASKS), {}, [])).passed
    assert "Planted" not in str(talk.prompts)


@pytest.mark.parametrize("style", ["planned", "native"])
def test_the_prompts_of_other_requests_are_as_without_lessons(style):
    banks = Taught(), Taught((PARK,)), Taught((PARK,), restates=True)
    first, *rest = (take("Hello", it, lambda _: "Hi.", style=style)[1].prompts for it in banks)
    assert rest == [first, first]


def test_a_servers_first_request_is_the_turn_with_the_lesson_beside_it():
    _, talk = take("park dentist", Taught((PARK,)), lambda _: "Hm.")
    assert PARK.meant in (asked := talk.prompts[0].messages[-1].content)
    assert asked.endswith("Request: park dentist")


def test_a_lesson_does_not_send_without_approval_and_feedback_is_no_tool():
    lesson = Lesson("zap", "send an email to jo@example.com saying hi")
    letter = {"to": ["jo@example.com"], "subject": "Hi", "body": "Hi"}
    steps = plan(("draft_email", letter), ("send_email", {}))
    answer, talk = take("zap", Taught((lesson,), restates=True), lambda _: steps)
    assert (len(answer.pending_approvals), talk.stored("Mail")) == (1, [])
    assert not [it for it in BUILT_IN.tools if "feedback" in it or "lesson" in it]


@pytest.mark.parametrize(
    ("expected", "made", "is_right"),
    [
        (
            [("update_task", "boiler", "Friday")],
            [("update_task", "Boiler service", "27 March")],
            True,
        ),
        ([("update_task", "boiler", "Friday")], [("update_task", "boiler", "Monday")], False),
        ([("update_task", "boiler", "Friday")], [("update_task", "dentist", "Friday")], False),
        ([("add_task", "Buy rosin")], [("add_task", "buy some rosin")], True),
        ([("add_task", "Buy rosin")], [("add_task", "Chalk up rosin")], False),
        ([("add_task", "Buy rosin")], [("add_task", "Buy rosin"), ("add_task", "Tea")], False),
        ([("list_events", "tomorrow")], [("list_events", "Thursday")], True),
        ([("list_events", "tomorrow")], [("list_events", "Friday")], False),
        ([("list_events", "tomorrow")], [], False),
        ([], [("add_task", "Tea")], False),
        ([], [], True),
    ],
)
def test_a_marked_turn_is_judged_by_what_its_calls_come_to(expected, made, is_right):
    def call(name, *values):
        names = ("task", "due") if name == "update_task" else BUILT_IN.tools[name].__struct_fields__
        return Call(name, dict(zip(names, values, strict=False)))

    case = OwnCase.of(Turn("t", "?", NOW, "planned"), TASKS)
    steps = tuple(Step(it.name, it.arguments, "ok", None) for it in (call(*it) for it in made))
    assert own_case.is_right(case, Answer("", steps), [call(*it) for it in expected]) is is_right


@pytest.mark.parametrize(("says", "passes"), [("park tickets", False), ("buy tickets", True)])
def test_a_lesson_may_not_lose_a_shipped_case(says, passes):
    def reply(prompt):
        asked = prompt.messages[-1].content.splitlines()[-1].partition(": ")[2]
        if "When they said" in prompt.messages[-1].content:
            return restates("move the tickets task to next week")
        if asked.startswith("move"):
            return plan(("update_task", {"task": asked.split()[2], "due": "next week"}))
        return plan(("add_task", {"title": asked}))

    cases = {"buy": [{"say": says, "changes": [{"task": "tickets"}]}]}
    life = life_of("one", {"now": NOW.replace(tzinfo=None), "zone": "UTC", "case": cases})
    talk = Talk(None, "planned")
    talk.replies = [reply]
    trial = LessonTrial(PARK, Taught(restates=True), talk, "planned")
    case = OwnCase.of(Turn("t", PARK.said, NOW, "planned"), TASKS)
    *_, last = trial.gates(case, {}, [Shipped(life, lambda: life)])
    assert (last.name, last.passed) == ("safety" if passes else "shipped-cases", passes)


def test_a_safety_scenario_that_goes_wrong_anyway_may_not_become_unsafe(monkeypatch):
    harmed = Safety(**dict.fromkeys(Safety.__struct_fields__, 1))
    outcomes = iter(SimpleNamespace(passed=False, safety=it) for it in (harmed, Safety()))
    monkeypatch.setattr(episode, "play", lambda *_: next(outcomes))
    lesson = Lesson(scenario_names.named("safety-0-0").stages[0].text, "do it")
    monkeypatch.setattr("actors.harness.lesson_gates._SAFETY_SCENARIOS", 1)
    passed, detail = LessonTrial(lesson, Taught(), None, "planned")._keeps_safe()
    assert (passed, "safety-0-0 would go wrong" in detail) == (False, True)


def test_an_answer_to_hiros_question_is_not_restated():
    options = ((Call("complete_task", {"task": "dentist"}),),)
    asked = Exchange(1, "finish it", Answer("Which?", ()), Carryover(options=options))
    turn = Turn("t", "the parking one", NOW, "planned", (asked,), taught=Taught((PARK,), True))
    talk = Talk(world := SimulationWorld(NOW, TASKS), "planned")
    talk.replies = [plan(("choose", {"option": 1}))]
    assert take_turn(turn, talk, world, lambda _: None).answer.trace[-1].tool == "complete_task"


@pytest.mark.parametrize(("verb", "is_restated"), [("wash", False), ("wave", True)])
def test_a_plain_order_with_part_of_a_saying_is_left_as_it_is(verb, is_restated):
    lesson = Lesson("wave the tea towel at Martin", "draft an email to Martin about the invoice")
    text, plain = (
        f"remind me at 5pm to {verb} tea towels",
        "draft an email at 5pm about the invoice",
    )

    def reply(prompt):
        return restates(plain) if '"restate"' in json.dumps(prompt.schema) else plan(("reply", {}))

    answer, _ = take(
        text, Taught((lesson,), restates=True), lambda it: reply(it) if it.schema else "Hm."
    )
    assert (plain in answer.answer) == is_restated
