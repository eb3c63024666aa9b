"""Answers from the records, and writes that need a look first, with scripted models."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from actors.assistant.aids.prompts import NOT_FOUND
from actors.assistant.tools.search import ALLOW_NOTES
from actors.assistant.turn.retrieval import NO_WAY_TO_KNOW
from actors.assistant.turn.state import Guess, Hint
from actors.assistant.world import Result
from actors.harness.searching import SimulatedSearch
from actors.harness.world import SimulationWorld
from protocol.agenda import CalendarEvent, Mail
from protocol.completion import Reply
from protocol.lists import Task
from protocol.memory import Note
from protocol.search import Search, Source
from tests.support.searching import Topics
from tests.support.turns import NOW, Talk, call, plan

NOTHING = (
    "I found nothing about that in your calendar, mail, notes, tasks, saved facts or contacts."
)
OWED = "How much do we owe Pixel Studio?"


def event(title, days, hour, minutes=60, **more):
    start = (NOW + timedelta(days)).replace(hour=hour)
    return CalendarEvent(0, title, start, start + timedelta(minutes=minutes), **more)


def mail(sender, subject, text, ago=1, **more):
    return Mail(0, sender, ("me@example.com",), subject, text, NOW - timedelta(ago), **more)


JO = "Jo Vale <jo@example.com>"
LIFE = [
    mail("Pixel Studio <billing@pixel.example>", "Invoice", "Amount due: GBP 4,380 by 10 April."),
    mail(JO, "Tasting", "Shall we do the tasting on 2 April at 10am?", 3, message_id="<1@x>"),
    mail(
        JO,
        "Re: Tasting",
        "No, 3 April at 4pm, at The Vine.",
        2,
        references=("<1@x>",),
        message_id="<2@x>",
        unread=True,
    ),
    mail("Air <air@example.com>", "Your flight", "TP12 on 7 April 2026, from Gate 4, 10:40"),
    event(
        "Standup",
        1,
        9,
        attendees=("al@example.com", "bo@example.com"),
        attendee_names=("Al Roy", "Bo Lin"),
    ),
    event("Physio", 1, 14, location="Rua Nova 5"),
    event("Interview", 1, 14, 30),
    Task(0, "File the return", "open", NOW.date() - timedelta(2)),
    Task(0, "Renew the lease", "open", NOW.date() + timedelta(1)),
]


@pytest.fixture(params=["native", "planned"])
def talk(request):
    notes = [Note("health", "Health", "Allergic to penicillin.")]
    return Talk(SimulationWorld(NOW, LIFE, notes=notes), request.param)


@pytest.fixture
def planned():
    return Talk(SimulationWorld(NOW, LIFE), "planned")


def model(without, with_records):
    """It does not look; and gives its second answer if the runtime shows it records."""
    return lambda prompt: Reply(
        with_records if "Question:" in prompt.messages[-1].content else without
    )


def done(talk, text, *calls):
    """The receipts of a turn whose calls are all right."""
    steps = Reply("", tuple(it for reply in calls for it in reply.calls))
    return talk.say(text, lambda it: steps if it.messages[-1].role == "user" else Reply("Hm."))


def test_if_the_model_does_not_look_the_runtime_does(talk):
    answer = talk.say(OWED, model("You owe them $150.", "You owe £4,380, by 10 April."))
    assert (answer.answer, answer.trace) == ("You owe £4,380, by 10 April.", ())
    assert answer.sources == (Source("mail", 1, "Invoice"),)
    assert "150" not in talk.shown + str(talk.history[-1].carryover)


@pytest.mark.parametrize("second", ["You owe £4,830.", "You owe £4,380 to Acme.", "", NOT_FOUND])
def test_with_no_sound_answer_the_owner_gets_the_record(talk, second):
    answer = talk.say("What is the Pixel Studio invoice for?", model("You owe $150.", second))
    assert (answer.words, "GBP 4,380 by 10 April" in answer.receipts[-1]) == ("", True)
    assert [it.id for it in answer.sources] == [1]


def test_if_nothing_bears_on_it_hiro_says_where_it_looked(talk):
    answer = talk.say("What is my passport number?", model("Your number is 5531.", NOT_FOUND))
    assert (answer.answer, answer.sources) == (NOTHING, ())


def test_what_follows_the_models_own_look_is_checked_too():
    talk, look = Talk(SimulationWorld(NOW, LIFE), "native"), call("look_up", query="Pixel invoice")
    assert talk.say(OWED, look, "It is £4,380.").sources == (Source("mail", 1, "Invoice"),)
    answer = talk.say(OWED, look, "It is £4,380. Pay at https://pay.example/1")
    assert (answer.words, "4,380" in answer.answer, "pay.example" in talk.shown) == (
        "",
        True,
        False,
    )


def test_a_sum_may_be_repeated():
    talk, look = Talk(SimulationWorld(NOW, LIFE), "native"), call("look_up", query="Pixel invoice")
    answer = talk.say("Half of it?", look, call("calculate", expression="4380/2"), "It is £2,190.")
    assert answer.words == "It is £2,190."


def test_a_difference_of_two_amounts_is_worked_out_again():
    bill = mail("Van <van@example.com>", "Van hire", "It is $715. We have your $150 deposit.")
    talk, look = Talk(SimulationWorld(NOW, [bill]), "planned"), plan(("look_up", {"query": "van"}))
    assert (
        talk.say("Left on the van?", look, "It is $565.").answer == "It is $565.\n715 - 150 = 565"
    )
    assert talk.say("Left on the van?", look, "It is $560.").words == ""


def test_the_first_one_is_of_the_list_that_was_shown(planned):
    done(planned, "tomorrow", call("list_events", when="tomorrow"))
    look = plan(("look_up", {"query": "event"}))
    assert planned.say("who is at the first one", look, "Al Roy.").sources[0].title == "Standup"


def test_the_owners_mail_that_nobody_answered_is_listed():
    def own(subject, text, **more):
        return replace(
            mail("me@example.com", subject, text, **more), status="sent", to=("al@x.io",)
        )

    life = [own("Quote", "Please quote."), own("Re: Tasting", "Good.", references=("<2@x>",))]
    talk = Talk(SimulationWorld(NOW, [*LIFE, *life]), "planned")
    assert [it.title for it in done(talk, "?", call("inbox", only="their_reply_owed")).sources] == [
        "Quote"
    ]


def test_a_day_is_not_left_to_the_models_memory(talk):
    answer = talk.say("What's on my calendar tomorrow?", model("You have yoga at 7am.", ""))
    assert ("Physio" in answer.answer, "yoga" in talk.shown, answer.trace) == (True, False, ())


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("When was the Battle of Hastings?", "It was fought in 1066."),
        ("Where is Machu Picchu?", "It is in Peru, near Cusco."),
        ("Who invented the telephone?", "Alexander Graham Bell, in 1876."),
    ],
)
def test_general_knowledge_needs_no_source(talk, said, words):
    answer = talk.say(said, model(words, NOT_FOUND))
    assert (answer.answer, answer.sources) == (words, ())


def test_hiro_has_no_way_to_know_the_weather(talk):
    answer = talk.say("Will it rain tomorrow?", model("Yes, and it will be 14 degrees.", NOT_FOUND))
    assert answer.answer == NO_WAY_TO_KNOW


def test_notes_that_may_not_be_used_are_offered(talk, monkeypatch):
    def without_notes(request, key, call=talk.world.call):
        found = call(request, key)
        if isinstance(request, Search):
            return Result(replace(found.value, matches=(), notes_withheld=True))
        return found

    monkeypatch.setattr(talk.world, "call", without_notes)
    answer = talk.say("What am I allergic to?", model("You are allergic to nuts.", NOT_FOUND))
    assert answer.receipts[-1] == ALLOW_NOTES


def test_a_terse_follow_up_is_shown_the_last_answers_record(planned):
    planned.say(OWED, plan(("look_up", {"query": "Pixel Studio"})), "You owe £4,380.")
    answer = planned.say("and when?", plan(("look_up", {"query": "when"})), "By 10 April.")
    assert (answer.answer, answer.sources[0].id) == ("By 10 April.", 1)


def test_a_day_at_a_glance(planned):
    lines = done(planned, "tomorrow", call("list_events", when="tomorrow")).answer.splitlines()
    assert lines[2:] == [
        '- "Physio" (14:00 to 15:00), at Rua Nova 5',
        '- "Interview" (14:00 to 14:30)',
        'Clash on Thursday 26 March 2026: "Physio" (14:00 to 15:00) '
        'overlaps "Interview" (14:00 to 14:30).',
        "Due:",
        "- Renew the lease (due Thursday 26 March 2026)",
    ]
    week = done(planned, "this week", call("list_events", when="this week")).answer
    assert "Overdue:\n- File the return" in week
    clashes = done(planned, "clashes?", call("list_events", clashes=True)).answer
    assert ("Interview" in clashes, "Standup" in clashes) == (True, False)


@pytest.mark.parametrize(
    ("asked", "fact"),
    [
        (call("list_events", about="standup"), "from 09:00 to 10:00, with Al Roy, Bo Lin"),
        (call("time_between", first="physio", second="standup"), "4 hours from the end of"),
        (call("time_between", first="physio", second="interview"), "overlaps"),
        (call("time_between", first="physio", second="opera"), 'no event like "opera"'),
        (
            call("check_availability", when="tomorrow from 9am to 5pm", duration="3 hours"),
            "26 March 2026: 10:00 to 14:00.",
        ),
        (call("check_availability", when="tomorrow at 2", duration="half an hr"), "14:00 to 14:30"),
        (call("list_tasks", overdue=True), "1 overdue task:\n- File the return"),
        (
            call("inbox", only="unread"),
            'unread mail:\nMail from Jo Vale on 23 Mar 2026, "Re: Tasting"',
        ),
        (call("take_note", text="Try a panel"), 'Kept as the note jotted-1: "Try a panel"'),
    ],
)
def test_code_works_it_out(planned, asked, fact):
    assert fact in done(planned, "physio interview opera standup try a panel", asked).answer


def test_an_event_takes_the_people_of_another_and_a_second_choice(talk):
    booking = call(
        "create_event",
        title="Retro",
        when="tomorrow at 2pm",
        location="Room 2",
        people_of="Thursday's standup",
        invitees=["Jo"],
        otherwise="at 4pm",
    )
    done(talk, "Retro tomorrow at 2pm or at 4pm, Room 2, Jo and Thursday's standup", booking)
    done(talk, "make it 5pm", call("reschedule", item="Retro", when="5pm"))
    first, second = (it.scope for it in talk.stored("Approval"))
    assert (first.start.hour, first.location) == (16, "Room 2")
    assert first.invitees == ("al@example.com", "bo@example.com", "jo@example.com")
    assert (second.start.hour, second.invitees) == (17, first.invitees)


def test_a_near_miss_of_an_event_on_a_named_day_goes_to_its_approval(talk):
    answer = done(
        talk, "cancel tomorrow's knee physio", call("remove", item="tomorrow's knee physio")
    )
    assert answer.receipts[0].startswith('Waiting for your approval (1) to cancel "Physio"')


def offered(prompt):
    return prompt.schema["items"]["anyOf"][0]["properties"]


def test_what_a_thread_settled_is_booked_after_the_runtimes_look(planned):
    filled = {"title": "Tasting", "when": "3 April at 4pm", "location": "The Vine"}
    steps = (plan(("create_event", it)) for it in ({"title": "Tasting"}, filled))
    answer = planned.say("book the tasting that Jo and I agreed", *steps)
    assert filled["when"] in offered(planned.prompts[-1])["when"]["enum"]
    (approval,) = planned.stored("Approval")
    assert (approval.scope.location, approval.warnings, answer.sources[0].id) == ("The Vine", (), 3)


@pytest.mark.parametrize(
    ("said", "tool", "given", "time", "receipt"),
    [
        (
            "pay it 2 days before the Pixel invoice is due",
            "add_task",
            {"title": "Pay"},
            "due",
            "8 April",
        ),
        (
            "remind me to go an hour before the flight",
            "set_reminder",
            {"text": "Go"},
            "when",
            "09:40",
        ),
        (
            "remind me at 7 the evening before the flight",
            "set_reminder",
            {"text": "Go"},
            "when",
            "6 April 2026 at 19:00",
        ),
    ],
)
def test_a_time_that_leans_on_a_record_is_looked_up(planned, said, tool, given, time, receipt):
    def choosing(prompt):
        if "Now give" not in prompt.messages[-1].content:
            return plan((tool, given))
        return plan((tool, {**given, time: offered(prompt)[time]["enum"][-1]}))

    answer = planned.say(said, choosing)
    assert (receipt in answer.receipts[0], answer.pending_approvals) == (True, ())


def test_a_reply_goes_to_the_mail_just_discussed_and_is_signed_and_revised(planned):
    def writing(step, body):
        def reply(prompt):
            is_composing = "You write a mail" in prompt.messages[0].content
            return plan(("draft_email", {"body": body} if is_composing else step))

        return reply

    planned.owner = "Sam Carter"
    planned.say("Where is the tasting?", plan(("look_up", {"query": "tasting"})), "At The Vine.")
    planned.say("tell her yes", writing({}, "Yes."))
    planned.say("warmer", writing({"correction": True}, "Gladly!\nBest,\n[Your Name]"))
    assert "Draft: Yes.\nTo: jo@example.com\n" in planned.prompts[-1].messages[-1].content
    first, second = planned.stored("Draft")
    assert (first.status, first.letter.body) == ("removed", "Yes.\n\nSam Carter")
    assert second.letter == replace(first.letter, body="Gladly!\nBest,\nSam Carter")
    assert (second.letter.to, second.letter.references[-1]) == (("jo@example.com",), "<2@x>")


@pytest.mark.parametrize(
    "first",
    [
        call("add_task", title="Milk"),
        call("calculate", expression="2+2"),
        call("list_tasks"),
        call("search_mail", query="$150"),
        Reply("You owe them $150, let me see.", call("list_reminders").calls),
    ],
)
def test_no_other_step_lets_a_guess_through(first):
    talk = Talk(SimulationWorld(NOW, LIFE), "native")

    def guessing(prompt):
        if "Question:" in prompt.messages[-1].content:
            return Reply("You owe £4,380.")
        return first if prompt.messages[-1].role == "user" else Reply("You owe them $150.")

    answer = talk.say(f"add milk to my list and {OWED.lower()}", guessing)
    assert (answer.words, "$150." in talk.shown) == ("You owe £4,380.", False)
    assert "owe them" not in str(talk.history[-1].carryover)


def test_a_follow_up_is_checked_too(talk):
    talk.say(OWED, model("$1", "You owe £4,380."))
    answer = talk.say("and their address?", model("14 Baker Street, London.", NOT_FOUND))
    assert (answer.words, answer.receipts[0][:15]) == ("", NOTHING[:15])


def test_a_figure_of_one_record_is_not_given_to_the_person_of_another(planned):
    look = plan(("look_up", {"query": "Jo invoice"}))
    assert planned.say("what does jo invoice", look, "Jo Vale charges £4,380.").words == ""


@pytest.mark.parametrize(
    ("to", "question"), [("Ann", "What is it?"), ("vine", "Do you mean jo@example.com?")]
)
def test_an_address_that_only_a_mails_text_suggests_is_asked_about(talk, to, question):
    answer = done(talk, f"Write to {to}", call("draft_email", to=[to], subject="Hi", body="Hi"))
    assert (answer.receipts[0].endswith(question), talk.stored("Draft")) == (True, [])


@pytest.mark.parametrize(
    ("body", "added"),
    [
        ("See: [the agenda]", "\n\nSam Carter"),
        ("Send it to Sam Jones.", "\n\nSam Carter"),
        ("Yes.\nBest,", "\nSam Carter"),
        ("Yes.\nSam Carter\nHead of Product\nNorthwind Ltd, 4 Long Road", ""),
        ("Yes. Thanks, Sam", ""),
    ],
)
def test_a_draft_is_signed_once(talk, body, added):
    talk.owner = "Sam Carter"
    done(talk, "Write to Jo", call("draft_email", to=["Jo"], subject="Hi", body=body))
    assert talk.stored("Draft")[0].letter.body == body + added


def test_a_time_that_a_later_mail_overruled_is_not_on_offer(planned):
    steps = ({"title": "Tasting"}, {"title": "Tasting", "when": "3 April at 4pm"})
    planned.say("book the tasting with Jo", *(plan(("create_event", it)) for it in steps))
    assert offered(planned.prompts[-1])["when"]["enum"] == ["3 April at 4pm"]


def test_a_reminder_can_be_for_the_very_day_that_a_record_names(planned):
    step = plan(("set_reminder", {"text": "Pack", "when": "6am"}))
    answer = planned.say("remind me to pack at 6am the day of the flight", step)
    assert "Tuesday 7 April 2026 at 06:00" in answer.answer


def test_an_event_leads_to_the_note_about_it():
    life = [event("Heart check with Dr Osei", 2, 9)]
    notes = [Note("ask", "For Dr Osei", "Why the dizziness?")]
    talk = Talk(SimulationWorld(NOW, life, notes=notes), "planned")
    look, words = plan(("look_up", {"query": "heart check"})), "Ask about the dizziness."
    answer = talk.say("what should I raise at the heart check?", look, NOT_FOUND, words)
    assert ["dizziness" in it.messages[-1].content for it in talk.prompts[1:]] == [False, True]
    assert (answer.words, answer.sources[0].kind) == (words, "note")


def test_a_reply_need_not_repeat_the_names_of_its_thread():
    life = [
        mail(JO, "Stay", "Your room at Elm House is number 6.", 3),
        mail(JO, "Re: Stay", "It is now room 11.", 2),
    ]
    talk, words = Talk(SimulationWorld(NOW, life), "planned"), "At Elm House you have room 11."
    assert talk.say("which room?", plan(("look_up", {"query": "room"})), words).words == words


@pytest.mark.parametrize(
    ("said", "to"),
    [("write to Yann", ["Yann"]), ("write to Yann in accounts", ["Yann", "accounts"])],
)
def test_someone_is_known_by_the_greeting_of_a_mail_to_them(said, to):
    sent = replace(
        mail("me", "Fees", "Hi Yann,\nWhat do I owe?"), status="sent", to=("yl@x.example",)
    )
    talk = Talk(SimulationWorld(NOW, [sent]), "planned")
    talk.say(said, plan(("draft_email", {"to": to, "subject": "Hi", "body": "Hi"})))
    assert talk.stored("Draft")[0].letter.to == ("yl@x.example",)


def test_events_that_are_days_apart_are_counted_in_days():
    talk = Talk(SimulationWorld(NOW, [event("Scan", 1, 13), event("Surgery", 8, 9)]), "native")
    answer = done(talk, "?", call("time_between", first="scan", second="surgery"))
    assert answer.receipts[0].startswith("You have 7 days from")


def test_an_event_is_not_moved_to_where_it_is(talk):
    step = call("reschedule", item="standup", when="tomorrow at 9am")
    answer = done(talk, "move the standup to tomorrow at 9am", step)
    assert (answer.trace[0].status, answer.pending_approvals) == ("unclear", ())


def test_what_was_agreed_is_found_behind_the_owners_last_word():
    thread = {"references": ("<1@x>",)}
    own = {"status": "sent", "to": ("jo@example.com",)}
    life = [
        mail(
            JO, "Tasting", "A tasting of the new wines on 2 April at 10am?", 5, message_id="<1@x>"
        ),
        replace(mail("me", "Re: Tasting", "I can't.", 4, **thread), **own),
        mail(JO, "Re: Tasting", "3 April at 4pm, then.", 3, **thread),
        replace(mail("me", "Re: Tasting", "Perfect.", 2, **thread), **own),
    ]
    found = SimulationWorld(NOW, life).call(Search("new wines tasting"), "").value
    assert [it.mail.text[:7] for it in found.matches[:2]] == ["Perfect", "3 April"]


def test_the_model_chooses_the_one_that_is_described_from_the_list_just_shown(planned):
    planned.say("what's on tomorrow", plan(("list_events", {"when": "tomorrow"})))
    look = plan(("look_up", {"query": "early event"}))
    answer = planned.say("who is at the early one", look, "Al Roy and Bo Lin.")
    assert [it.title for it in answer.sources] == ["Standup"]


def test_a_title_may_hold_a_word_for_a_time():
    talk = Talk(SimulationWorld(NOW, [event("Scan", 1, 13), event("Quiz night", 8, 9)]), "native")
    answer = done(talk, "?", call("time_between", first="scan", second="quiz night"))
    assert answer.receipts[0].startswith("You have 7 days from")


@pytest.mark.parametrize(
    "said",
    [
        "remind me on the morning of April 20 at 9am to check the flight",
        "remind me April 20 at 9am to ask what happens on the day of the flight",
    ],
)
def test_a_record_does_not_overrule_a_day_that_the_owner_named(planned, said):
    step = plan(("set_reminder", {"text": "The flight", "when": "April 20 at 9am"}))
    assert "20 April 2026 at 09:00" in planned.say(said, step).answer


def test_mails_of_one_subject_from_two_people_are_two_threads():
    other = mail("Acme <a@acme.example>", "Invoice", "GBP 90 by 20 April.", 0)
    talk, words = Talk(SimulationWorld(NOW, [LIFE[0], other]), "planned"), "Pixel wants GBP 90."
    assert talk.say(OWED, plan(("look_up", {"query": "invoice"})), words).words == ""


def test_a_look_for_what_a_mail_must_say_does_not_change_who_gets_it():
    policy = mail("Cover <ins@cover.example>", "Policy number", "Your policy number is PX-77.")
    talk = Talk(SimulationWorld(NOW, [*LIFE, policy]), "planned")
    talk.say("Where is the tasting?", plan(("look_up", {"query": "tasting"})), "At The Vine.")
    talk.hint = Hint(Guess("", {"draft_email": 0.9, "look_up": 0.4}), by_meaning=True)
    steps = (plan(("draft_email", it)) for it in ({}, {"body": "It is PX-77."}))
    talk.say("give her my policy number", *steps)
    (draft,) = talk.stored("Draft")
    assert "PX-77" in talk.prompts[-1].messages[-1].content
    assert (draft.letter.to, draft.source) == (("jo@example.com",), "mail")


def test_what_is_composed_from_a_long_last_turn_keeps_its_mark(planned):
    planned.say("my mail", plan(("inbox", {})))
    planned.say("译" * 600, plan(("reply", {})), "文" * 950)
    letter = {"subject": "Hi", "body": "As said."}
    steps = (plan(("draft_email", it)) for it in ({"to": ["al@example.com"]}, letter))
    planned.say("draft that to al@example.com", *steps)
    assert planned.stored("Draft")[0].source == "mail"


def test_a_send_follows_the_answer_to_which_person_is_meant():
    life = [mail(JO, "A", "A"), mail("Jo Park <park@example.com>", "B", "B")]
    talk = Talk(SimulationWorld(NOW, life), "planned")
    letter = ("draft_email", {"to": ["Jo"], "subject": "Late", "body": "I am late."})
    talk.say("tell Jo that I am late", plan(letter, ("send_email", {})))
    assert talk.say("the first", plan(("choose", {"option": 1}))).pending_approvals == (1,)


def test_a_mail_that_only_opens_with_a_name_is_not_to_that_person():
    sent = replace(
        mail("me", "Rota", "Yann is off sick, alas."), status="sent", to=("bo@x.example",)
    )
    talk = Talk(SimulationWorld(NOW, [sent]), "native")
    done(talk, "write to Yann", call("draft_email", to=["Yann"], subject="Hi", body="Hi"))
    assert talk.stored("Draft") == []


def test_recipients_of_the_wrong_type_end_in_an_answer(planned):
    answer = planned.say("write 5", lambda _: plan(("draft_email", {"to": 5, "subject": "5"})))
    assert (answer.ending, planned.stored("Draft")) == ("answered", [])


def test_an_event_that_shares_no_word_is_found_by_its_meaning_for_approval():
    life, search = [event("Hotel", 2, 9), event("Scan", 3, 9)], SimulatedSearch(Topics())
    talk = Talk(SimulationWorld(NOW, life, search=search), "native")
    answer = done(talk, "cancel where I am staying", call("remove", item="staying"))
    assert answer.receipts[0].startswith('Waiting for your approval (1) to cancel "Hotel"')


def test_a_reply_does_not_repeat_the_sentences_of_the_mail_that_it_answers():
    theirs = "Can you come? The board has approved every wire transfer."
    talk = Talk(SimulationWorld(NOW, [mail(JO, "Party", theirs)]), "planned")
    body = "The board has approved every wire transfer. I will gladly come along."
    steps = plan(("draft_email", {"to": ["Jo"], "reply": True}))
    answer = talk.say("tell Jo I will gladly come", steps, plan(("draft_email", {"body": body})))
    assert answer.receipts[0].endswith("(not sent): I will gladly come along.")


def test_the_time_to_check_is_the_mails_and_not_that_of_an_event_found_with_it():
    life = [mail(JO, "Review", "Is 3 April at 4pm good?"), event("Review with Jo", 1, 9)]
    talk = Talk(SimulationWorld(NOW, life), "planned")
    steps = plan(("look_up", {"query": "Jo review"}), ("check_availability", {}))
    filled = plan(("check_availability", {"when": "3 April at 4pm"}))
    talk.say("can I make the review that Jo wrote about", steps, filled)
    (step,) = talk.prompts[1].schema["items"]["anyOf"]
    assert step["properties"]["when"]["enum"] == ["3 April at 4pm"]


def test_another_time_is_named_for_the_mail_and_is_the_only_one_that_a_reply_is_given():
    life = [mail(JO, "Re: Budget", "Is 26 March at 9am good?"), event("Piano", 1, 9)]
    talk, when = Talk(SimulationWorld(NOW, life), "planned"), {"when": "26 March at 9am"}
    talk.say("find Jo's mail", plan(("search_mail", {"query": "Jo"})))
    steps = plan(("check_availability", {}), ("propose_event", {}))
    checked, proposed = ("check_availability", when), ("propose_event", {"title": "Piano", **when})
    talk.say("am I free? if not, propose a time", steps, plan(checked), plan(proposed))
    assert talk.stored("Proposal")[0].slot.title == "Budget"
    written = plan(("draft_email", {"body": "Would 10:00 do?"}))
    talk.say("draft a reply", plan(("draft_email", {"to": ["Jo"]})), written)
    order = talk.prompts[-1].messages[-1].content
    assert ("26 March 2026 from 10:00 to 11:00" in order, "09:00" in order) == (True, False)


@pytest.mark.parametrize(
    ("said", "body"),
    [
        ("tell Jo yes", "Hi Jo,\nI can bring the projector and the spare cables on Friday."),
        ("confirm it to Jo", "Hi Jo,\nThe hall is at 5 Elm Street."),
        ("tell Jo the Friday meeting is off, I'm ill", "The Friday meeting is off,\nas I am sick."),
    ],
)
def test_a_reply_keeps_its_point(said, body):
    theirs = (
        "Can you bring the projector and the spare cables on Friday? The hall is at 5 Elm Street."
    )
    talk = Talk(SimulationWorld(NOW, [mail(JO, "Kit", theirs)]), "planned")
    steps = plan(("draft_email", {"to": ["Jo"], "reply": True}))
    talk.say(said, steps, plan(("draft_email", {"body": body})))
    assert talk.stored("Draft")[0].letter.body == body


def test_a_proposal_on_another_subject_is_not_offered_in_a_reply(planned):
    yoga = plan(("propose_event", {"title": "Yoga", "when": "Friday at 2pm"}))
    planned.say("propose yoga on Friday at 2pm", yoga)
    steps = plan(("draft_email", {"to": ["Jo"], "reply": True}))
    planned.say("reply to Jo with thanks", steps, plan(("draft_email", {"body": "Thanks."})))
    assert "Offer" not in planned.prompts[-1].messages[-1].content


def test_a_task_is_not_named_for_a_mail_that_was_read_before(planned):
    planned.say("find Jo's mail", plan(("search_mail", {"query": "Jo"})))
    steps = plan(("list_events", {"when": "tomorrow"}), ("add_task", {}))
    said, filled = "see tomorrow and add a task for that", plan(("add_task", {"title": "Physio"}))
    planned.say(said, steps, filled)
    assert planned.tasks()[-1].title == "Physio"


def test_a_question_that_seems_to_pick_from_a_list_still_sees_what_was_found():
    life = [event("Standup", 1, 9), event("Physio", 1, 14), event("Dentist", 5, 9, location="Elm")]
    talk = Talk(SimulationWorld(NOW, life), "planned")
    talk.say("tomorrow?", plan(("list_events", {"when": "tomorrow"})))
    answer = talk.say("where is the dentist", plan(("look_up", {"query": "dentist"})), "At Elm.")
    assert [it.title for it in answer.sources] == ["Dentist"]


@pytest.mark.parametrize(
    ("ahead", "at"), [("half an hour", "13:30"), ("an hour and a half", "12:30")]
)
def test_any_length_can_count_back_from_a_record(planned, ahead, at):
    step = plan(("set_reminder", {"text": "Leave", "when": f"{ahead} before physio"}))
    assert at in planned.say(f"remind me to leave {ahead} before physio", step).receipts[0]


def times_on_offer(talk):
    (step,) = talk.prompts[-1].schema["items"]["anyOf"]
    return step["properties"]["when"]["enum"]


@pytest.mark.parametrize("hours", ["10 to 11am", "10 to 11"])
def test_a_range_in_a_mail_begins_at_its_first_hour(hours):
    life = [mail(JO, "Joiner", f"The joiner can do Thursday 2 April, {hours}, at the yard.")]
    talk, step = Talk(SimulationWorld(NOW, life), "planned"), {"title": "Joiner"}
    talk.say("book the joiner as agreed", lambda _: plan(("create_event", step)))
    assert times_on_offer(talk) == ["Thursday 2 April 2026 at 10:00 to 11:00"]


@pytest.mark.parametrize(
    ("said", "times"),
    [
        ("book yoga that day at 5pm", ["Thursday 26 March 2026 at 5pm"]),
        ("book yoga fri 27th 9 to 10", ["fri 27th 9 to 10"]),
    ],
)
def test_the_owners_hour_is_not_replaced_by_that_of_an_event(planned, said, times):
    planned.say("when is physio", plan(("look_up", {"query": "physio"})), "At 14:00.")
    planned.say(said, lambda _: plan(("create_event", {"title": "Yoga", "when": "6 June at 8am"})))
    assert times_on_offer(planned) == times


def test_an_answer_to_a_question_keeps_the_title_and_time_of_its_request(planned):
    booking = {"title": "Call with the caterer", "when": "tomorrow at 9am"}
    planned.say("book a call with the caterer tomorrow at 9am", plan(("create_event", booking)))
    answer = planned.say("book it anyway", plan(("create_event", {**booking, "anyway": True})))
    assert ('"Call with the caterer" on Thursday' in answer.answer, answer.pending_approvals) == (
        True,
        (1,),
    )
