"""What a small model does to a request of several clauses, replayed by a scripted one."""

from datetime import date, timedelta

import pytest

from actors.assistant.aids import plan_schema, planning
from actors.assistant.time import task_repeats
from actors.assistant.tools.registry import BUILT_IN
from actors.assistant.turn.state import Guess, Hint, Turn
from actors.harness.world import SimulationWorld
from actors.model_agent.model.discovery import ASSUMED_CONTEXT_TOKENS
from protocol.agenda import CalendarEvent, Mail
from protocol.completion import Call, Reply
from protocol.lists import Task
from tests.support.turns import NOW, Talk, plan

FRIDAY = NOW.replace(hour=9) + timedelta(days=2)
RECORDS = [
    Task(0, "Sand the oars", "open", project="Boat", tags=("shed",)),
    Task(0, "Paint the hull", "open", project="Boat"),
    Task(0, "Oil the mower", "open", project="Garden", tags=("shed",)),
    CalendarEvent(0, "Choir", FRIDAY, FRIDAY + timedelta(hours=1)),
    Mail(0, "Jo <jo@example.com>", ("me@example.com",), "Van", "The van comes at eight.", NOW),
]


@pytest.fixture
def talk():
    return Talk(SimulationWorld(NOW, RECORDS), "planned")


def hint(whole, *clauses):
    return Hint(Guess("", whole), tuple(Guess(*it) for it in clauses), by_meaning=True)


def show_the_boat(talk):
    talk.say("what is left in Boat", plan(("list_tasks", {"project": "Boat"})))


def test_two_steps_for_one_new_task_make_one(talk):
    steps = (
        {"title": "Wax the mast", "project": "Boat"},
        {"title": "Wax the mast", "due": "Friday"},
    )
    talk.say("new task in Boat, wax the mast by Friday", plan(*(("add_task", it) for it in steps)))
    assert [(it.project, it.due) for it in talk.tasks()[3:]] == [("Boat", FRIDAY.date())]


def test_two_changes_to_one_event_ask_for_one_approval(talk):
    steps = ({"title": "Singing"}, {"title": "Choir", "description": "Bring scores"})
    both = plan(*(("change_event", {"event": "choir", **it}) for it in steps))
    talk.say("rename choir to Singing and put bring scores in its description", both)
    (approval,) = talk.stored("Approval")
    assert (approval.scope.new_title, approval.scope.description) == ("Singing", "Bring scores")


def test_both_of_those_moves_each_task_that_was_shown(talk):
    show_the_boat(talk)
    talk.hint = hint({"reschedule": 0.99})
    named = (("reschedule", {"item": it.title, "when": "Friday"}) for it in RECORDS[:2])
    again = plan(("reschedule", {"item": "it", "when": "Friday"}))
    talk.say("push both of those to Friday", plan(*named), again, again)
    assert [it.due for it in talk.tasks()] == [FRIDAY.date(), FRIDAY.date(), None]


def test_a_task_is_added_to_the_project_just_shown_and_nothing_is_said_to_be_missed(talk):
    show_the_boat(talk)
    clauses = ("add wax the mast to it", {"add_task": 0.9}), ("tag it shed", {"update_task": 0.8})
    talk.hint = hint({"add_task": 0.9, "update_task": 0.1}, *clauses)
    step = plan(("add_task", {"title": "Wax the mast", "project": "it", "tags": ["shed"]}))
    answer = talk.say("add wax the mast to it, tag it shed", lambda _: step)
    assert answer.answer == 'Added the task "Wax the mast" (project Boat, #shed).'


def test_a_project_and_a_tag_narrow_a_list_together(talk):
    step = plan(("list_tasks", {"project": "Boat", "tag": "shed"}))
    answer = talk.say("which Boat tasks are tagged shed", step).answer
    assert answer.startswith('You have 1 open task under "Boat" and "shed":\n- Sand the oars')


def test_a_filter_that_is_expected_does_not_force_a_day():
    sure = Hint(Guess("", {}), arguments={"list_tasks": {"project": True}})
    turn = Turn("", "what is left in Boat", NOW, "planned", hint=sure)
    (step,) = plan_schema.schema(BUILT_IN, {"list_tasks"}, 0, turn, 1)["items"]["anyOf"]
    assert step["required"] == ["tool", "project"]


def test_a_task_made_from_an_aside_is_asked_about(talk):
    clauses = ("choir is in the crypt", {"change_event": 0.8}), ("the hall is wet", {"reply": 0.3})
    talk.hint = hint({"change_event": 0.25, "add_task": 0.01}, *clauses)
    steps = plan(
        ("change_event", {"event": "choir", "location": "the crypt"}),
        ("add_task", {"title": "Dry the hall"}),
    )
    answer = talk.say("choir is in the crypt, the hall is wet", lambda _: steps)
    assert (len(answer.pending_approvals), len(talk.tasks())) == (1, 3)
    assert 'Shall I add task "Dry the hall"?' in answer.answer


def test_hours_on_that_day_cannot_be_booked_for_today(talk):
    talk.say("what is on friday", plan(("list_events", {"when": "friday"})))
    step = plan(("create_event", {"title": "Call", "when": "Friday 4 til 12:30"}))
    talk.say("put in a call 4 til half 4 that day", lambda _: step)
    assert "'enum': ['Friday 27 March 2026 4 til half 4']" in str(talk.prompts[-1])


@pytest.mark.parametrize("is_approved", [False, True])
def test_a_time_may_count_from_what_was_just_booked(talk, is_approved):
    step = plan(("create_event", {"title": "Lunch", "when": "Thursday at 12:30"}))
    talk.say("book lunch on Thursday at 12:30", lambda _: step)
    if is_approved:
        talk.world.decide(1, "approved")
        talk.say("(approved)", approved=1)
    step = plan(("set_reminder", {"text": "Print the proofs", "when": "1 hour before the event"}))
    answer = talk.say("remind me an hour before to print the proofs", lambda _: step)
    assert "Thursday 26 March 2026 at 11:30" in answer.answer


def test_a_reply_that_only_repeats_their_mail_is_written_again_without_it(talk):
    bodies = ("The van comes at eight.", "I will open the gate.")
    written = (plan(("draft_email", {"body": it})) for it in bodies)
    step = plan(("draft_email", {"to": ["Jo"], "reply": True}))
    talk.say("draft a reply to Jo that I will open the gate", step, *written)
    assert [it.letter.body for it in talk.stored("Draft")] == ["I will open the gate."]
    assert "eight" not in talk.prompts[-1].messages[-1].content


@pytest.mark.parametrize("ending", ["from now on", "going forward", "from now"])
def test_a_repeat_may_say_that_it_starts_now(ending):
    assert task_repeats.soonest(f"every Friday {ending}", NOW).due.day == date(2026, 3, 27)


def test_that_draft_is_the_one_just_made_and_not_a_task_with_the_word(talk):
    talk.given(["Draft the report"])
    letter = {"to": ["jo@example.com"], "subject": "Hi", "body": "Hello."}
    talk.say("draft jo@example.com a hello", plan(("draft_email", letter)))
    assert "Discarded" in talk.say("bin that draft", plan(("remove", {"item": "draft"}))).answer
    assert {it.status for it in talk.tasks()} == {"open"}


def test_a_reply_does_not_greet_the_owner():
    mail = Mail(0, "Jo <jo@example.com>", ("me@example.com",), "Tea", "Dear Ms Reis, tea?", NOW)
    talk = Talk(SimulationWorld(NOW, [mail]), "planned")
    talk.owner = "Ana Reis"
    step = plan(("draft_email", {"to": ["Jo"], "reply": True}))
    written = plan(("draft_email", {"body": "Dear Ms Reis,\n\nYes please."}))
    talk.say("draft a reply to Jo: yes please", step, written)
    assert talk.stored("Draft")[0].letter.body == "Yes please.\n\nAna Reis"


def test_a_copy_beside_another_change_does_not_keep_the_text_as_it_is(talk):
    letter = {"to": ["jo@example.com"], "subject": "Hi", "body": "Hello to you, my friend."}
    talk.say("draft jo@example.com a hello, my friend", plan(("draft_email", letter)))
    step = plan(("draft_email", {"correction": True, "cc": ["al@example.com"]}))
    talk.say("make it shorter, cc al@example.com", step, plan(("draft_email", {"body": "Hello."})))
    made = talk.stored("Draft")[-1].letter
    assert (made.body, made.cc) == ("Hello.", ("al@example.com",))


@pytest.mark.parametrize(("looks", "drafts"), [(0.1, [("oh@example.com",)]), (0.9, [])])
def test_a_description_answers_which_jo_unless_it_is_a_question(talk, looks, drafts):
    talk.world.intrude(Mail(0, "Jo Oh <oh@example.com>", ("me@example.com",), "Hi", "Hi.", NOW))
    talk.world.intrude(Mail(0, "Jo Li <li@example.com>", ("me@example.com",), "Hi", "Hi.", NOW))
    letter = {"to": ["Jo"], "subject": "Hi", "body": "Hello."}
    assert "Which Jo" in talk.say("draft Jo a hello", plan(("draft_email", letter))).answer
    talk.hint = hint({"look_up": looks})
    talk.say("the treasurer", lambda _: plan(("look_up", {"query": "Jo Oh"})))
    assert [it.letter.to for it in talk.stored("Draft")] == drafts


def test_an_hour_that_reads_as_a_date_without_its_at_is_asked_for_again(talk):
    steps = (
        plan(("set_reminder", {"text": "Ring Jo", "when": it})) for it in ("10.10", "at 10.10")
    )
    talk.say("remind me at 10.10 to ring Jo", *steps)
    assert f"{talk.stored('Reminder')[0].due_at:%m %H:%M}" == "03 10:10"


def test_a_repeat_that_lost_its_every_is_offered_whole(talk):
    whole = "every monday starting next week"
    steps = (
        plan(("add_task", {"title": "Check the ropes", "due": it}))
        for it in ("Monday starting next week", whole)
    )
    talk.say(f"new task, check the ropes {whole}", *steps)
    assert f"'enum': ['{whole}']" in str(talk.prompts[-1])
    assert talk.tasks()[-1].repeat == "every week on Monday"


def test_a_plan_that_runs_down_the_last_list_gives_way_to_the_new_task(talk):
    show_the_boat(talk)
    clauses = ("add wax the mast", {"add_task": 0.8}), ("note it is tall", {"update_task": 0.7})
    talk.hint = hint({"add_task": 0.85, "update_task": 0.1}, *clauses, ("ok then", {"reply": 1}))
    each = plan(*(("update_task", {"task": it.title, "note": "tall"}) for it in RECORDS[:2]))
    new = plan(("add_task", {"title": "Wax the mast", "note": "tall"}))
    talk.say("add wax the mast, note it is tall", each, new)
    assert [it.note for it in talk.tasks()] == [None, None, None, "tall"]


def test_asked_to_import_a_file_hiro_says_how_and_the_model_makes_nothing_up(talk):
    talk.hint = hint({"files": 0.9})
    answer = talk.say("import my todoist csv", plan(("reply", {})))
    assert (answer.words, "`hiro tasks`" in answer.answer) == ("", True)


@pytest.mark.parametrize("style", ["planned", "native"])
def test_the_instructions_leave_room_for_a_few_turns_in_the_smallest_context(style):
    talk = Talk(SimulationWorld(NOW, ()), style, context_tokens=ASSUMED_CONTEXT_TOKENS)
    for number in range(4):
        talk.say(f"Remark {number}: {'the bees are well, ' * 8}", lambda _: "Good to hear.")
    assert "Remark 0" in str(talk.prompts[-1])


def test_of_a_plan_that_is_cut_off_one_step_is_asked_for_and_the_owner_is_told(talk):
    endless = Reply('[{"tool":"add_task","title":"Stamps"},{"tool":"add_ta', cut_off=True)
    answer = talk.say("buy stamps", endless, plan(("add_task", {"title": "Stamps"})))
    assert [it.title for it in talk.tasks()[3:]] == ["Stamps"]
    assert "only its first step" in answer.answer


@pytest.mark.parametrize(
    ("of_the_clause", "second"),
    [
        ({"inbox": 0.98}, "inbox"),
        ({"inbox": 0.8}, "search_mail"),
        ({"inbox": 0.92, "search_mail": 0.07}, "search_mail"),
        ({"add_task": 0.98}, "search_mail"),
        ({"recall": 0.98}, "search_mail"),
    ],
)
def test_a_search_that_is_ruled_out_gives_way_to_a_certain_listing(of_the_clause, second):
    steps = [Call("list_events", {}), Call("search_mail", {"query": "pressing mail"})]
    guessed = hint({"list_events": 0.4}, ("", of_the_clause))
    mended = planning.without_stray_searches(steps, guessed, BUILT_IN)
    assert [it.name for it in mended] == ["list_events", second]


def test_a_routine_keeps_all_its_clauses_and_none_of_them_is_run_now(talk):
    said = "Every Monday at 9am, list my tasks and any unread mail"
    clauses = ("list my tasks", {"list_tasks": 0.8}), ("any unread mail", {"inbox": 0.98})
    talk.hint = hint(
        {"add_routine": 0.99}, ("Every Monday at 9am", {"add_routine": 0.99}), *clauses
    )
    shortened = {"request": "list my tasks", "when": "every Monday at 9am"}
    answer = talk.say(
        said, plan(("add_routine", {"request": said})), plan(("add_routine", shortened))
    )
    assert [it.request for it in talk.stored("Routine")] == ["list my tasks and any unread mail"]
    assert (len(talk.prompts), len(answer.receipts)) == (2, 1)
