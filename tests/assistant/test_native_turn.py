from datetime import date

import pytest

from actors.assistant.turn.loop import NOTHING_CHANGED
from protocol.completion import Call, Reply
from protocol.errors import Code, HiroError
from tests.support.turns import Talk, call


@pytest.fixture
def talk(live):
    return Talk(live, "native")


def statuses(answer):
    return [step.status for step in answer.trace]


def test_a_call_runs_and_its_result_goes_back_to_the_model(talk):
    answer = talk.say(
        "Add it", call("add_task", title="Renew passport", due="Friday"), "Good luck!"
    )
    receipt = 'Added the task "Renew passport" (due Friday 27 March 2026).'
    assert answer.answer == f"{receipt}\nGood luck!"
    assert talk.shown == f"{answer.answer}\n"
    assert answer.trace[0].arguments == {"title": "Renew passport", "due": "Friday"}
    assert talk.tasks()[0].due == date(2026, 3, 27)
    asked, result = talk.prompts[1].messages[-2:]
    assert (result.role, result.content, result.call_id) == ("tool", receipt, asked.calls[0].id)


def test_several_calls_run_in_order(talk):
    both = Reply("", (Call("add_task", {"title": "Mow"}), Call("complete_task", {"task": "mow"})))
    assert statuses(talk.say("Both", both, "Fine.")) == ["ok", "ok"]
    assert talk.tasks()[0].status == "done"


def test_other_words_for_the_same_addition_add_nothing(talk):
    twice = [call("add_task", title="Mow", due=it) for it in ("Friday", "2026-03-27")]
    assert statuses(talk.say("Add it", *twice, "Fine.")) == ["ok", "repeated"]
    assert len(talk.tasks()) == 1


def test_every_call_is_in_the_trace_whatever_became_of_it(talk):
    answer = talk.say(
        "Go",
        call("format_disk"),
        call("add_task", name_="x"),
        call("add_task", title="x", priority=9),
        call("add_task", title="x", due="next Friday"),
        Reply("", (Call("add_task", '{"title": "cut'),), cut_off=True),
        call("add_task", title="x"),
        call("add_task", title="x"),
        "That is all.",
    )
    expected = ["refused", "invalid", "invalid", "unclear", "refused", "ok", "repeated"]
    assert statuses(answer) == expected
    assert len(talk.tasks()) == 1


@pytest.mark.parametrize(
    ("said", "claim"),
    [
        ("Add milk to my list", "I've added milk to your tasks."),
        ("Tick off the dentist", "Done!"),
        ("Send Jo an email that I'm late", "I sent it."),
        ("Schick die Mail an Kim", "Ich habe die Mail gesendet."),
        ("Envía el correo a Kim", "Ya lo he enviado."),
        ("Envoie le mail à Kim", "C'est envoyé."),
        ("Manda la mail a Kim", "L'ho inviata."),
        ("Envia o email para a Kim", "Já enviei."),
        ("キムにメールを送って", "送りました。"),
        ("Play some jazz", "Playing now."),
    ],
)
def test_a_claim_with_no_receipt_never_stands_alone(talk, said, claim):
    answer = talk.say(said, claim)
    assert (answer.words, answer.receipts) == (claim, (NOTHING_CHANGED,))
    assert talk.shown == f"{answer.answer}\n" == f"{claim}\n{NOTHING_CHANGED}\n"


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("Tell me the history of NATO", "It was created in 1949. Greece was added in 1952."),
        ("Why is Pluto no planet?", "Pluto was removed from the list of planets in 2006."),
        ("How do I clear out a garage?", "Set a timer for ten minutes.\n\n- Put boxes outside"),
        ("Wer hat Faust geschrieben?", "Goethe. Ich habe es gespeichert."),
        ("Write a poem about paying the rent", "I have paid the rent. I sent it [by post]."),
        ("What is pi in Python?", "Use 3.14, or `math.pi`:\n```python\nprint(1 < 2)\n```"),
    ],
)
def test_chat_comes_through_unaltered(talk, said, text):
    answer = talk.say(said, text)
    assert (answer.answer, answer.words, answer.receipts) == (text, text, ())
    assert talk.shown == f"{text}\n"


def test_a_change_may_be_made_again_once_it_has_been_taken_back(talk):
    steps = [call(f"{it}_task", task="mow") for it in ("complete", "reopen", "complete", "reopen")]
    talk.given(["Mow"])
    talk.say("Go", *steps, call("remove", item="mow"), call("reopen_task", task="mow"), "Hm.")
    assert [step.status for step in talk.history[0].answer.trace] == ["ok"] * 6


def test_what_was_not_done_is_said_whatever_the_model_claims(talk):
    answer = talk.say("Tick it", call("complete_task", task="taxes"), "I have marked it as done.")
    assert answer.receipts == ('I found no open task or book like "taxes".', NOTHING_CHANGED)

    steps = call("add_task", title="Mow", due="someday"), call("add_task", title="Vote")
    answer = talk.say("Both", *steps, "Both are added.")
    assert [it[:33] for it in answer.receipts] == [
        'Added the task "Vote".',
        "Not done: I cannot read 'someday'",
    ]
    assert [it.is_receipt for it in answer.parts()] == [True, False, True]


def test_a_claim_about_a_part_that_was_not_done_does_not_stand_alone(talk):
    said, add = "add milk and email Kim that I am late", call("add_task", title="Milk")
    answer = talk.say(said, add, "I added it and sent the mail.")
    assert answer.receipts[1].startswith('I may have missed "email Kim that I am late"')


def test_a_call_that_the_model_has_mended_is_not_reported(talk):
    steps = (call("add_task", title="Mow", due=it) for it in ("someday", "Friday"))
    assert len(talk.say("Add it", *steps, "Fine.").receipts) == 1


def test_reasoning_and_markup_are_never_shown(talk):
    marked = 'One moment. <tool_call>{"name": "list_tasks", "arguments": {}}</tool_call>'
    answer = talk.say(
        "What is on my list?", marked, "<think>Secret. Thoughts.</think>\nNothing is open."
    )
    assert answer.answer == "Nothing is open."
    assert talk.shown.removeprefix("One moment.").strip() == "Nothing is open."


def test_a_model_that_never_stops_is_stopped(talk):
    endless = [call("add_task", title=f"Task {number}") for number in range(9)]
    answer = talk.say("Go", *endless, max_steps=3)
    assert (answer.ending, statuses(answer)) == ("out-of-steps", ["ok", "ok", "ok", "refused"])
    assert answer.answer.count("Added") == len(talk.tasks()) == 3


def test_what_was_done_before_a_failure_is_still_said(talk):
    answer = talk.say("Go", call("add_task", title="Mow"), HiroError(Code.MODEL, "It is down."))
    assert (answer.answer, answer.error) == ('Added the task "Mow".', "It is down.")


def test_each_prompt_extends_the_one_before(talk):
    talk.say("One", call("list_tasks"), "None.")
    talk.say("Two", "Yes.")
    first, second, third = (prompt.messages for prompt in talk.prompts)
    assert second[: len(first)] == first
    assert third[: len(second)] == second


def test_old_turns_make_way_and_the_start_stays(talk):
    talk.context_tokens = 5000
    for number in range(40):
        talk.say(f"Turn {number}. " + "word " * 60, "Yes.")
    messages = talk.prompts[-1].messages
    assert messages[0] == talk.prompts[0].messages[0]
    assert 5 < len(messages) < 40
    assert messages[-3].content.startswith("Turn 38.")
    starts = {prompt.messages[1] for prompt in talk.prompts[-12:]}
    assert len(starts) <= 4


def test_a_request_too_long_for_the_context_is_refused_before_the_model_is_asked(talk):
    assert talk.say("word " * 10_000).ending == "out-of-context"
    assert talk.prompts == []


def test_an_overflow_is_tried_again_without_the_history(talk):
    talk.say("One", "Yes.")
    assert talk.say("Two", HiroError(Code.CONTEXT, "Too long."), "Fine.").words == "Fine."
    assert len(talk.prompts[-1].messages) == 2
