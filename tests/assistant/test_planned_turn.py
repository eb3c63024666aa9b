"""The planned style and its aids, with a scripted model and scripted guesses of the selector."""

import json
from datetime import date

import pytest

from actors.assistant.tools.tool import Example
from actors.assistant.turn.loop import fixed_starts
from actors.assistant.turn.state import Guess, Hint
from actors.harness.world import SimulationWorld
from protocol.agenda import Mail
from protocol.completion import Call
from protocol.lists import Reading, Task
from tests.support.turns import NOW, Talk, call, plan

INVITATION = "Thursday at 10am for 30 minutes?"


@pytest.fixture
def talk():
    tasks = (Task(0, it, "open") for it in ("Pay the water bill", "Buy bread", "Email Ana"))
    books = (Reading(0, it, "unread") for it in ("Emma", "Never Let Me Go"))
    mail = Mail(0, "Jo Vale <jo@example.com>", ("me",), "Budget", INVITATION, NOW)
    return Talk(SimulationWorld(NOW, [*tasks, *books, mail]), "planned")


def changed(talk):
    tasks = [(it.title, it.status) for it in talk.tasks() if it.status != "open" or it.id > 3]
    books = [(it.title, it.status) for it in talk.books() if it.status != "unread" or it.id > 2]
    return tasks + books


def offered(prompt):
    (step,) = prompt.schema["items"]["anyOf"]
    return step["properties"]


def sure_of(tool, text="", *clauses):
    guess = Guess(text, {tool: 1.0}, (Example("A worked example", (Call(tool, {}),)),))
    return Hint(guess, tuple(it.whole for it in clauses), by_meaning=True)


def test_a_plain_write_takes_one_model_call(talk):
    talk.hint = sure_of("add_task")
    step = ("add_task", {"title": "Oil the bike", "due": "Friday"})
    answer = talk.say("I must oil the bike by Friday", plan(step))
    assert answer.receipts == ('Added the task "Oil the bike" (due Friday 27 March 2026).',)
    assert (answer.usage.model_calls, answer.words, talk.prompts[0].tools) == (1, "", ())


def test_the_one_parser_reads_a_reply_in_any_form(talk):
    assert talk.say("Buy oil", call("add_task", title="Buy oil")).trace[0].status == "ok"
    assert talk.say("Hello", "Hello to you.").answer == "Hello to you."


def test_words_have_a_prompt_of_their_own_and_can_add_no_step(talk):
    steps = plan(("list_tasks", {}), ("reply", {}))
    answer = talk.say("Is bread the most urgent?", steps, call("complete_task", task="bread"))
    assert [step.status for step in answer.trace] == ["ok", "refused"]
    opening, asked = talk.prompts[1].messages
    assert ("JSON" in opening.content, "Buy bread" in asked.content) == (False, True)
    assert changed(talk) == []


def test_each_plan_extends_the_prompt_before(talk):
    talk.say("Add vote", plan(("add_task", {"title": "Vote"})))
    talk.say("Why vote?", plan(("reply", {})), "It counts.")
    talk.say("Thanks", plan(("reply", {})), "Not at all.")
    first, second, _, third, _ = (prompt.messages for prompt in talk.prompts)
    assert first[:-1] == fixed_starts("planned")[-1].messages
    assert (second[: len(first)], third[: len(second)]) == (first, second)


def test_a_step_that_the_plan_repeats_runs_once(talk):
    answer = talk.say("Show them", plan(*[("list_tasks", {})] * 4))
    assert [it.status for it in answer.trace] == ["ok", "refused", "refused", "refused"]


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("paid water bill", "Pay the water bill"),
        ("the bread task", "Buy bread"),
        ("watter bill", "Pay the water bill"),
        ("settled the water bill", "Pay the water bill"),
        ("task#3", "Email Ana"),
        ("Never Let Me Go", "Never Let Me Go"),
        ("Pay the gas bill", None),
        ("bought bread flour", None),
        ("phoned Ana", None),
        ("Emma and the Vampires", None),
        ("it", None),
    ],
)
def test_a_record_is_found_by_its_words_or_else_asked_about(talk, task, expected):
    answer = talk.say(task, plan(("complete_task", {"task": task})))
    assert [title for title, _ in changed(talk)] == [expected] * bool(expected)
    assert expected or answer.answer.endswith("?")


@pytest.mark.parametrize(
    ("task", "option", "title"), [("bill", 2, "Pay the gas bill"), ("got bread", 1, "Buy bread")]
)
def test_yes_or_the_second_one_answers_a_question(talk, task, option, title):
    talk.given(["Pay the gas bill"])
    talk.say(task, plan(("complete_task", {"task": task})))
    assert '"choose"' not in json.dumps(talk.prompts[0].schema)
    talk.say("sì, quello", plan(("choose", {"option": option})))
    assert [it for it, status in changed(talk) if status == "done"] == [title]


def test_a_date_that_could_be_two_is_asked_about(talk):
    step = plan(("add_task", {"title": "Vote", "due": "next Friday"}))
    answer = talk.say("Add vote next Friday", step)
    assert "Friday 27 March 2026 or Friday 3 April 2026?" in answer.answer
    talk.say("The second", plan(("choose", {"option": 2})))
    assert talk.tasks()[-1].due == date(2026, 4, 3)


def test_follow_ups_point_to_what_was_last_shown_or_changed(talk):
    talk.say("Show my tasks", plan(("list_tasks", {})))
    talk.say("Tick off the second one", plan(("complete_task", {"task": "the second one"})))
    talk.say("The third is for Friday", plan(("reschedule", {"item": "3rd", "when": "Friday"})))
    talk.say("No, a day later", plan(("reschedule", {"item": "it", "when": "a day later"})))
    assert changed(talk) == [("Buy bread", "done")]
    assert talk.tasks()[2].due == date(2026, 3, 28)


def test_the_owners_words_choose_an_edition_that_the_model_left_out(talk):
    for edition in ("Norton", "Folio"):
        talk.say(f"Kim {edition}", plan(("add_reading", {"title": "Kim", "edition": edition})))
    talk.say("I finished the Folio edition of Kim", plan(("complete_task", {"task": "Kim"})))
    assert [it.edition for it in talk.books() if it.status == "finished"] == ["Folio"]


def test_opposites_are_two_tasks_and_the_same_one_is_not(talk):
    for title in ("Turn the heating on", "Turn the heating off", "turn the heating on"):
        answer = talk.say(f"Add {title}", plan(("add_task", {"title": title})))
    assert (len(changed(talk)), answer.answer[:16]) == (2, "You already have")


def test_a_whole_list_is_cleared_only_if_it_is_named(talk):
    answer = talk.say("Clear it", plan(("remove", {"item": "list", "everything": True})))
    assert (answer.answer, changed(talk)) == ("Do you mean all your tasks or all your books?", [])
    talk.say("My tasks", plan(("remove", {"item": "tasks", "everything": True})))
    assert [status for _, status in changed(talk)] == ["removed"] * 3


def test_what_a_step_lacks_is_asked_for(talk):
    answer = talk.say("Add something", plan(("add_task", {})))
    assert (answer.answer, answer.trace[0].status) == ("What should I add?", "unclear")
    assert talk.say("Set an alarm", plan(("set_reminder", {"text": "Alarm"}))).answer[-1] == "?"


def test_a_reminder_with_no_time_is_kept_as_a_task_and_the_answer_says_so(talk):
    answer = talk.say("Remind me to exercise", plan(("set_reminder", {"text": "Exercise"})))
    assert (answer.answer[:19], changed(talk)) == ("I was given no time", [("Exercise", "open")])


@pytest.mark.parametrize(
    ("said", "step", "times"),
    [
        ("timer for 5 minutes", ("set_reminder", {"text": "Timer"}), ["5 minutes"]),
        ("what's on 2 April", ("list_events", {"about": "2 April"}), ["2 April"]),
        (
            "push the bread back half an hour",
            ("reschedule", {"item": "bread", "when": "1:30pm"}),
            ["half an hour later", "half an hour earlier"],
        ),
        (
            "am i free tmrw between 1 and 5",
            ("check_availability", {"when": "tmrw"}),
            ["tmrw between 1 and 5"],
        ),
        ("and tmrw?", ("list_events", {"when": "tomorrow"}), None),
        ("pan para el jueves", ("add_task", {"title": "Pan", "due": "Thursday"}), None),
    ],
)
def test_a_time_that_is_lost_or_made_up_is_chosen_again_from_the_owners(talk, said, step, times):
    talk.say(said, plan(step), plan(step))
    assert [offered(it)["when"]["enum"] for it in talk.prompts[1:]] == [times] * bool(times)


def test_a_time_that_counts_from_what_was_read_is_offered_so(talk):
    talk.say("Jo's mail", plan(("search_mail", {"query": "Jo"})))
    step = {"title": "Prepare the budget", "due": "2 hours before Thursday 26 March 2026 at 10:00"}
    talk.say(
        "add a task for it 2 hours before that", plan(("add_task", {})), plan(("add_task", step))
    )
    assert step["due"] in offered(talk.prompts[-1])["due"]["enum"]
    assert talk.tasks()[-1].due_at.hour == 8


def test_a_mail_that_is_to_be_sent_is_written_first(talk):
    talk.hint = Hint(Guess("", {"draft_email": 0.9, "send_email": 0.9}), by_meaning=True)
    letter = plan(("draft_email", {"to": ["Jo"], "subject": "Late", "body": "I am late."}))
    answer = talk.say("Tell Jo I'm late", plan(("send_email", {"to": ["Jo"]})), letter)
    assert (answer.pending_approvals, len(talk.stored("Draft"))) == ((1,), 1)


def test_a_look_is_not_given_up_for_words(talk):
    talk.hint = sure_of("recall")
    answer = talk.say("Jo's time?", plan(("search_mail", {"query": "Jo"})), plan(("reply", {})))
    assert INVITATION in answer.answer


def test_a_step_with_wrong_arguments_gets_one_more_try(talk):
    steps = (plan(("calculate", {"expression": it})) for it in ("2 lots of 3", "2 * 3"))
    assert talk.say("2 lots of 3", *steps).answer == "2 * 3 = 6"


@pytest.mark.parametrize(("again", "due"), [({}, None), ({"due": "Friday"}, date(2026, 3, 27))])
def test_an_argument_with_no_basis_is_asked_for_again_and_the_second_try_stands(talk, again, due):
    first, second = ({"title": "Vote", **it} for it in ({"due": "Friday"}, again))
    answer = talk.say("Add vote", plan(("add_task", first)), plan(("add_task", second)))
    assert ('I left out due "Friday"' in answer.answer) == (due is None)
    assert offered(talk.prompts[1]) == {"tool": {"const": "add_task"}, "title": {"const": "Vote"}}
    assert talk.tasks()[-1].due == due


def test_a_record_that_the_owner_did_not_name_is_asked_about(talk):
    steps = (plan(("complete_task", it)) for it in ({"task": "water"}, {}))
    assert talk.say("l'eau est payée", *steps).answer.endswith('Shall I complete task "water"?')
    talk.say("oui", plan(("choose", {"option": 1})))
    assert changed(talk) == [("Pay the water bill", "done")]


def test_a_step_gets_its_arguments_after_the_read_and_a_time_only_from_the_text(talk):
    outline = plan(("search_mail", {"query": "Jo"}), ("propose_event", {}), ("draft_email", {}))
    times = {"when": "Thursday at 10am", "duration": "30 minutes"}
    answer = talk.say(
        "Read Jo's mail, propose a time and draft a reply",
        outline,
        plan(("propose_event", {"title": "Budget", **times})),
        plan(("draft_email", {"to": ["Jo"], "subject": "Re: Budget", "body": "10:00?"})),
    )
    assert [step.status for step in answer.trace] == ["ok"] * 3
    assert all(times[it] in offered(talk.prompts[1])[it]["enum"] for it in times)
    assert talk.stored("Draft")[0].letter.to == ("jo@example.com",)


def test_where_the_selector_disagrees_the_model_plans_again_among_fewer_tools(talk):
    talk.hint = sure_of("list_reminders")
    answer = talk.say("What did I want?", plan(("list_tasks", {})), plan(("list_reminders", {})))
    assert [(it.tool, it.status) for it in answer.trace] == [
        ("list_tasks", "refused"),
        ("list_reminders", "ok"),
    ]
    assert offered(talk.prompts[1])["tool"] == {"const": "list_reminders"}


def test_a_model_that_planned_no_change_is_shown_examples_and_not_made_to_plan_one(talk):
    talk.hint = sure_of("add_task")
    talk.say("I may vote", plan(("reply", {})), plan(("reply", {})), "Do.")
    assert ["A worked example" in str(it.messages) for it in talk.prompts] == [False, True, False]
    assert '"reply"' in json.dumps(talk.prompts[1].schema)


def test_a_change_that_the_selector_rules_out_is_asked_about_and_not_dropped(talk):
    talk.hint, step = sure_of("reply"), plan(("add_task", {"title": "Vote"}))
    assert talk.say("I may vote", step, step).answer.endswith('Shall I add task "Vote"?')
    assert changed(talk) == []
    talk.say("yes", plan(("choose", {"option": 1})))
    assert changed(talk) == [("Vote", "open")]


def test_a_part_that_the_plan_left_out_is_named(talk):
    parts = sure_of("add_task", "add voting to it"), sure_of("remove", "drop the bread too")
    talk.hint, step = sure_of("add_task", "", *parts), plan(("add_task", {"title": "Vote"}))
    answer = talk.say("add vote and drop the bread", step, step, step)
    assert answer.receipts[1].startswith('I may have missed "drop the bread too"')


def test_clauses_whose_records_were_crossed_are_planned_one_by_one(talk):
    parts = sure_of("reschedule", "move the water bill to friday"), sure_of("remove", "drop bread")
    talk.hint = Hint(
        Guess("", {"reschedule": 0.9, "remove": 0.9}), tuple(it.whole for it in parts), True
    )
    crossed = plan(
        ("reschedule", {"item": "bread", "when": "friday"}), ("remove", {"item": "bill"})
    )
    move = plan(("reschedule", {"item": "water bill", "when": "friday"}))
    said = "move the water bill to friday and drop bread"
    talk.say(said, crossed, move, plan(("remove", {"item": "bread"})))
    assert talk.prompts[-1].messages[-1].content == "Request: drop bread"
    assert (changed(talk), talk.tasks()[0].due) == ([("Buy bread", "removed")], date(2026, 3, 27))


def test_a_second_plan_has_no_room_for_a_step_in_place_of_the_doubted_one(talk):
    talk.hint, vote = sure_of("add_task"), ("add_task", {"title": "Vote"})
    talk.say("add vote", plan(vote, ("remove", {"item": "vote"})), plan(vote))
    assert [it.schema["maxItems"] for it in talk.prompts] == [10, 1]


def test_arguments_that_the_selector_is_sure_of_shape_the_plan(talk):
    sure = {"create_event": {"otherwise": True, "people_of": False}, "inbox": {"only": "unread"}}
    talk.hint = Hint(Guess("", {"create_event": 0.9, "inbox": 0.9}), (), True, sure)
    talk.say("?", plan(("inbox", {"only": "unread"})))
    event, inbox, _ = talk.prompts[0].schema["items"]["anyOf"]
    assert event["required"] == ["tool", "title", "when", "otherwise"]
    assert "people_of" not in event["properties"]
    assert inbox["properties"]["only"] == {"const": "unread"}


@pytest.mark.parametrize(
    ("said", "tool", "wrong", "right"),
    [
        ("save Kim by rudyard kipling", "add_reading", "Rudyard Kiping", "Rudyard Kipling"),
        ("add lunch prep", "add_task", "Lunch with Odile", "Lunch prep"),
        ("and add oiling the gate", "add_task", "Vote early", "Oiling the gate"),
        ("tick that off", "complete_task", "kayak rental", "it"),
    ],
)
def test_words_from_elsewhere_are_chosen_again_among_the_owners(talk, said, tool, wrong, right):
    talk.say("Add vote early", plan(("add_task", {"title": "Vote early"})))
    name = {"add_reading": "author", "add_task": "title", "complete_task": "task"}[tool]
    rest = {"title": "Kim"} if name == "author" else {}
    answer = talk.say(said, *(plan((tool, {**rest, name: it})) for it in (wrong, right)))
    choices = offered(talk.prompts[-1])[name]["enum"]
    assert (right in choices, wrong in choices) == (True, False)
    assert (answer.trace[-1].arguments[name], answer.trace[-1].status) == (right, "ok")


def test_a_mail_that_could_not_be_written_does_not_send_an_older_draft(talk):
    letter = {"to": ["Jo"], "subject": "Late", "body": "I am late."}
    talk.say("Draft Jo that I am late", plan(("draft_email", letter)))
    steps = plan(("draft_email", {**letter, "to": ["Zed"]}), ("send_email", {}))
    answer = talk.say("Tell Zed that I am late", steps, steps)
    assert (answer.answer, answer.pending_approvals) == (
        "I have no address for Zed. What is it?",
        (),
    )


def test_a_revision_that_changes_nothing_is_asked_for_again(talk):
    letter = {"to": ["Jo"], "subject": "Late", "body": "I am late."}
    talk.say("Draft Jo that I am late", plan(("draft_email", letter)))
    bodies = (plan(("draft_email", {"body": it})) for it in ("I am late.", "Sorry, I am late."))
    talk.say("say sorry", plan(("draft_email", {"correction": True})), *bodies)
    assert talk.stored("Draft")[-1].letter.body == "Sorry, I am late."


def test_a_doubted_step_that_has_a_clause_of_its_own_is_not_dropped(talk):
    parts = (Guess("i read emma", {"complete_task": 0.9}), Guess("add kim", {"add_task": 0.3}))
    talk.hint = Hint(Guess("", {"complete_task": 0.8, "add_reading": 0.05}), parts, True)
    steps = plan(("complete_task", {"task": "emma"}), ("add_reading", {"title": "Kim"}))
    talk.say("i read emma, add kim", steps, steps)
    second = talk.prompts[1].schema
    assert (second["maxItems"], "add_reading" in json.dumps(second)) == (2, True)


@pytest.mark.parametrize(
    "said", ["put a nudge about that in my phone for tomorrow at 9am", "and tomorrow at 9am"]
)
def test_a_request_that_only_points_keeps_a_title_from_the_conversation(talk, said):
    talk.say("Add renew passport", plan(("add_task", {"title": "Renew passport"})))
    step = plan(("set_reminder", {"text": "Renew passport", "when": "tomorrow at 9am"}))
    assert talk.say(said, step).answer.startswith('Set the reminder "Renew passport"')


@pytest.mark.parametrize(("day", "warns"), [("3rd", False), ("15th", True)])
def test_a_figure_that_was_made_up_for_a_draft_is_named(talk, day, warns):
    steps = ({"to": ["Jo"]}, {"subject": "Rent", "body": f"I pay the rent on the {day}."})
    said = "draft Jo that I pay the rent on the 3rd"
    answer = talk.say(said, *(plan(("draft_email", it)) for it in steps))
    assert answer.receipts[0].endswith(f"your records: {day}.") == warns


def test_a_clause_that_only_seems_an_order_is_not_made_a_step(talk):
    parts = sure_of("add_task", "new task vote"), sure_of("complete_task", "to be done after bread")
    talk.hint = sure_of("add_task", "", *parts)
    first = plan(("update_task", {"task": "vote"}))
    second = plan(("add_task", {"title": "Vote", "after": "bread"}))
    talk.say("new task vote, to be done after bread", first, second)
    assert (changed(talk), talk.tasks()[-1].after) == ([("Vote", "open")], 2)


def test_a_title_from_another_turn_gives_way_to_the_event_that_was_proposed(talk):
    step = ("propose_event", {"title": "Budget", "when": "Friday at 2pm"})
    talk.say("propose the budget for Friday at 2pm", plan(step))
    talk.say("add oiling the gate", plan(("add_task", {"title": "Oiling the gate"})))
    booking = plan(("create_event", {"title": "Oiling the gate"}))
    answer = talk.say("good, now create the event", booking)
    assert answer.receipts[0].startswith('Waiting for your approval (1) to book "Budget" on Friday')


@pytest.mark.parametrize(
    ("third", "expected"),
    [(("remove", {"item": "bread"}), [("Buy bread", "removed")]), (("reply", {}), [])],
)
def test_a_part_that_two_plans_left_out_is_put_to_the_model_by_itself(talk, third, expected):
    parts = sure_of("add_task", "add voting"), sure_of("remove", "drop the bread")
    whole = Guess("", {"add_task": 0.6, "remove": 0.3})
    talk.hint = Hint(whole, tuple(it.whole for it in parts), True)
    vote = plan(("add_task", {"title": "Voting"}))
    talk.say("add voting and drop the bread", vote, vote, plan(third))
    assert talk.prompts[-1].messages[-1].content == "Request: drop the bread"
    assert changed(talk) == [*expected, ("Voting", "open")]


@pytest.mark.parametrize(("sending", "approvals"), [(0.8, (1,)), (0.1, ())])
def test_a_mail_is_put_up_for_sending_unless_another_clause_takes_that_back(
    talk, sending, approvals
):
    clause = Guess("mail Jo a yes", {"draft_email": 0.95, "send_email": 0.9})
    talk.hint = Hint(Guess("", {"draft_email": 0.9, "send_email": sending}), (clause,), True)
    written = plan(("draft_email", {"subject": "Budget", "body": "Yes."}))
    answer = talk.say("mail Jo a yes", plan(("draft_email", {"to": ["Jo"]})), written)
    assert answer.pending_approvals == approvals


def test_a_draft_is_not_written_from_the_wait_for_an_approval(talk):
    booking = ("create_event", {"title": "Budget", "when": "Friday at 2pm"})
    written = plan(("draft_email", {"subject": "Budget", "body": "It is on Friday."}))
    said = "book the budget on Friday at 2pm and draft Jo the time"
    talk.say(said, plan(booking, ("draft_email", {"to": ["Jo"]})), written)
    seen = talk.prompts[-1].messages[-1].content
    assert ("Friday 27 March 2026 from 14:00" in seen, "approval" in seen) == (True, False)


def test_reads_do_not_stand_in_for_a_change_that_is_plainly_asked_for(talk):
    parts = (
        Guess("Jo wrote to me about bread", {"search_mail": 0.5}),
        Guess("drop it", {"remove": 1.0}),
    )
    talk.hint = Hint(Guess("", {"search_mail": 0.6, "remove": 0.3}), parts, True)
    look, drop = plan(("search_mail", {"query": "Jo"})), plan(("remove", {"item": "bread"}))
    talk.say("Jo wrote to me about bread, drop it", look, look, drop)
    assert talk.prompts[-1].messages[-1].content == "Request: drop it"


def test_a_bare_look_at_the_calendar_gives_way_to_the_one_that_the_selector_expects(talk):
    scores = {"search_mail": 0.8, "check_availability": 0.7}
    talk.hint = Hint(Guess("", scores), by_meaning=True)
    steps = plan(("search_mail", {"query": "Jo"}), ("list_events", {}))
    filled = plan(("check_availability", {"when": "Thursday at 10am", "duration": "30 minutes"}))
    answer = talk.say("find Jo's mail and see my calendar for then", steps, filled)
    assert answer.receipts[-1].startswith("You are free on Thursday 26 March 2026 from 10:00")


@pytest.mark.parametrize("copied", ["tomasa.ruiz@example.com", "tomas.ruiz@example.com"])
def test_an_address_is_the_one_that_the_owner_typed(talk, copied):
    to = {"to": [copied, "tomas.ruis@example.com"]}
    steps = plan(("draft_email", {**to, "subject": "Hi", "body": "Hi"}), ("send_email", to))
    answer = talk.say("mail hi to tomas.ruiz@example.com and tomas.ruis@example.com", steps)
    (draft,) = talk.stored("Draft")
    assert draft.letter.to == ("tomas.ruiz@example.com", "tomas.ruis@example.com")
    assert answer.pending_approvals == (1,)


def test_the_bare_hours_of_an_answer_are_no_times_to_propose(talk):
    talk.say("find Jo's mail", plan(("search_mail", {"query": "Jo"})))
    steps = plan(("check_availability", {"when": "Thursday"}), ("propose_event", {}))
    filled = plan(("propose_event", {"title": "Budget", "when": "Thursday at 10am"}))
    talk.say("see how that day looks, and propose a time", steps, lambda _: filled)
    assert all("Thursday" in it for it in offered(talk.prompts[-1])["when"]["enum"])


def test_an_address_from_earlier_is_not_taken_for_a_slip(talk):
    mail = {"to": ["dan.ross@example.com"], "subject": "Hi", "body": "Hi"}
    talk.say("draft hi to dan.ross@example.com", plan(("draft_email", mail)))
    news = plan(("draft_email", {**mail, "subject": "Payroll", "body": "It has moved."}))
    talk.say("mail dan that payroll is now jan.ross@example.com", news)
    assert talk.stored("Draft")[-1].letter.to == ("dan.ross@example.com",)


@pytest.mark.parametrize("third", ['[{"tool": "remo', "I removed the bread."])
def test_a_failed_try_at_a_part_spoils_nothing_and_the_part_is_named(talk, third):
    parts = sure_of("add_task", "add voting"), sure_of("remove", "drop the bread")
    whole = Guess("", {"add_task": 0.6, "remove": 0.3})
    talk.hint = Hint(whole, tuple(it.whole for it in parts), True)
    vote = plan(("add_task", {"title": "Voting"}))
    answer = talk.say("add voting and drop the bread", vote, vote, third)
    assert (changed(talk), answer.words) == ([("Voting", "open")], "")
    assert answer.receipts[-1].startswith('I may have missed "drop the bread"')


def test_a_draft_that_is_plainly_all_that_was_asked_for_is_not_put_up_for_sending(talk):
    talk.hint = Hint(Guess("", {"draft_email": 0.8, "send_email": 0.01}), by_meaning=True)
    draft = ("draft_email", {"to": ["Jo"], "subject": "Budget", "body": "Yes."})
    answer = talk.say("draft Jo a yes", lambda _: plan(draft, ("send_email", {})))
    assert (len(talk.stored("Draft")), answer.pending_approvals) == (1, ())


@pytest.mark.parametrize(
    ("said", "time"), [("add nails under Shed", []), ("add nails under Shed for Friday", ["due"])]
)
def test_a_sure_argument_does_not_force_a_day_that_was_not_named(talk, said, time):
    talk.hint = Hint(Guess("", {"add_task": 1.0}), (), True, {"add_task": {"project": True}})
    talk.say(said, lambda _: plan(("add_task", {"title": "Nails", "project": "Shed"})))
    task, _ = talk.prompts[0].schema["items"]["anyOf"]
    assert task["required"] == ["tool", "title", *time, "project"]


def test_a_sure_flag_does_not_stand_in_for_the_main_arguments(talk):
    talk.hint = Hint(Guess("", {"reschedule": 1.0}), (), True, {"reschedule": {"snooze": True}})
    talk.say("snooze", lambda _: plan(("reply", {})))
    step, _ = talk.prompts[0].schema["items"]["anyOf"]
    assert step["required"] == ["tool", "item", "when", "snooze"]
