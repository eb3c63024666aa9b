"""Threads, copies, forwards, files and invitations in chat, with a scripted model."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from actors.harness.world import SimulationWorld
from protocol.agenda import Attachment, Document, Draft, Invited, Mail, OutgoingMail
from tests.support.turns import NOW, Talk, call, plan

ME, JO, KIM, LEE = (f"{it}@example.com" for it in ("me", "jo", "kim", "lee"))
DAY, HOUR = timedelta(days=1), timedelta(hours=1)
SURVEY = Invited("u1", "Site survey", NOW + DAY, NOW + DAY + HOUR, organizer=LEE)


def mail(number, sender, subject, text, **fields):
    made = Mail(0, sender, (ME,), subject, text, NOW - DAY + number * HOUR)
    return replace(made, message_id=f"<{number}>", **fields)


MAILS = [
    mail(1, f"Jo Vale <{JO}>", "Picnic", "Who is in?", to=(ME, KIM)),
    mail(2, ME, "Re: Picnic", "Which day?", to=(JO, KIM), status="sent", references=("<1>",)),
    mail(
        *(3, f"Kim Oh <{KIM}>", "Re: Picnic", "Sunday.\n> Which day?"),
        to=(JO, ME, LEE),
        cc=(LEE,),
        references=("<1>", "<2>"),
    ),
    mail(
        *(4, f"Jo Vale <{JO}>", "Roof quote", "It is attached."),
        attachments=("quote.pdf", "roof.jpg"),
        documents=(Document("quote.pdf", "Scaffolding costs 840 euros."),),
    ),
    mail(5, f"Lee Ash <{LEE}>", "Invitation: Site survey", "Please come.", invitation=SURVEY),
]


@pytest.fixture(params=["native", "planned"])
def talk(request):
    return Talk(SimulationWorld(NOW, MAILS), request.param)


def say(talk, text, tool, **arguments):
    step = call(tool, **arguments) if talk.style == "native" else plan((tool, arguments))
    return talk.say(text, lambda prompt: "" if prompt.messages[-1].role == "tool" else step)


def result(answer):
    (step,) = answer.trace
    assert step.status == "ok", step
    return answer.answer


def shown(talk, text, **arguments):
    """What the tool gave, which a planned turn shows and a native one tells the model."""
    answer = say(talk, text, "search_mail", **arguments)
    return answer.answer if talk.style == "planned" else talk.prompts[-1].messages[-1].content


def draft(talk):
    (found,) = (it for it in talk.stored("Draft") if it.status == "draft")
    return found


def test_a_thread_is_read_in_order_without_its_quotations(talk):
    text = shown(talk, "show the picnic thread", query="picnic", show="thread")
    assert text.index("Who is in?") < text.index("Which day?") < text.index("Sunday.")
    assert text.count("Which day?") == 1
    assert "Roof" not in text


def test_attachments_are_listed_from_the_mail_that_has_some(talk):
    text = shown(talk, "what did Jo attach", query="Jo", show="attachments")
    assert "roof.jpg (to save it: `hiro mail save 4 2`)" in text


def test_the_text_of_a_pdf_is_shown_with_its_mail(talk):
    text = shown(talk, "find the mail about scaffolding", query="scaffolding")
    assert "quote.pdf says: Scaffolding costs 840 euros." in text


@pytest.mark.parametrize("to", ["everyone", "Jo"])
def test_a_reply_to_all_answers_the_last_mail_of_the_thread_named(talk, to):
    letter = {"to": to, "subject": "Re: Picnic", "body": "I am in.", "reply_all": True}
    result(say(talk, f"reply to {to} and all on the picnic: I am in", "draft_email", **letter))
    made = draft(talk).letter
    assert (made.to, made.cc, made.references[-1]) == ((KIM,), (JO, LEE), "<3>")


def test_a_forward_has_the_whole_mail_and_says_which_files_it_lacks(talk):
    letter = {"to": KIM, "subject": "Roof quote", "body": "Too much?", "forward": "roof quote"}
    answer = result(
        say(talk, f"forward the roof quote to {KIM}: too much?", "draft_email", **letter)
    )
    made = draft(talk)
    assert (made.forwards, made.letter.subject, made.letter.to) == (4, "Fwd: Roof quote", (KIM,))
    assert made.letter.body.startswith("Too much?")
    assert made.letter.body.endswith("It is attached.")
    assert f"mail from Jo Vale <{JO}> is below" in answer
    assert "not included: quote.pdf, roof.jpg" in answer


def test_a_forward_of_no_mail_makes_no_draft(talk):
    letter = {"to": KIM, "subject": "Tax", "body": "See below.", "forward": "tax return"}
    answer = say(talk, f"forward the tax return to {KIM}", "draft_email", **letter)
    assert 'I found no mail about "tax return"' in answer.answer
    assert talk.stored("Draft") == []


def test_a_corrected_forward_keeps_its_mail_and_its_copies(talk):
    letter = {"to": KIM, "subject": "Roof quote", "body": "Too much?"}
    text = f"forward the roof quote to {KIM}, cc {LEE}: too much?"
    result(say(talk, text, "draft_email", **letter, forward="roof quote", cc=LEE))
    was = draft(talk)
    again = {**letter, "subject": was.letter.subject, "body": "Is it fair?", "correction": True}
    result(say(talk, f"ask {KIM} if it is fair instead", "draft_email", **again))
    now = draft(talk)
    assert now.letter == replace(was.letter, body=was.letter.body.replace("Too much", "Is it fair"))
    assert now.forwards == 4


def test_a_copy_is_added_to_a_draft_with_no_word_rewritten():
    talk = Talk(SimulationWorld(NOW, MAILS), "planned")
    say(talk, f"draft {JO} that I am late", "draft_email", to=JO, subject="Late", body="I am late.")
    was, asked = draft(talk).letter, len(talk.prompts)
    answer = result(say(talk, "bcc Kim too", "draft_email", correction=True, bcc=["Kim"]))
    assert draft(talk).letter == replace(was, bcc=(KIM,))
    assert f"Bcc {KIM}" in answer
    assert len(talk.prompts) == asked + 1


def test_no_turn_attaches_a_file_and_the_owner_is_told_how_to(talk):
    letter = {"to": JO, "subject": "CV", "body": "Here it is.", "attach": "~/cv.pdf"}
    answer = result(say(talk, f"draft {JO} my CV, attach ~/cv.pdf", "draft_email", **letter))
    assert draft(talk).letter.attachments == ()
    assert "`hiro mail edit 1 --attach FILE`" in answer


def test_a_correction_keeps_what_the_owner_attached(talk):
    file = Attachment("plan.pdf", 3, "a" * 64)
    talk.world = SimulationWorld(
        NOW, [Draft(0, OutgoingMail((JO,), "Plan", "Hi.", attachments=(file,)))]
    )
    say(talk, "send my draft", "send_email")
    letter = {"to": JO, "subject": "Plan", "body": "Hello.", "correction": True}
    result(say(talk, f"make the plan mail to {JO} say hello", "draft_email", **letter))
    assert (draft(talk).letter.body, draft(talk).letter.attachments) == ("Hello.", (file,))


@pytest.mark.parametrize(
    ("text", "tool", "arguments"),
    [
        ("add Lee's invite to my calendar", "create_event", {"title": "Lee's invite"}),
        ("put the site survey in my calendar", "create_event", {"title": "Site survey"}),
        ("accept the site survey", "change_event", {"event": "site survey", "answer": "accept"}),
    ],
)
def test_an_invitation_in_a_mail_takes_one_approval(talk, text, tool, arguments):
    result(say(talk, text, tool, **arguments))
    (approval,) = talk.stored("Approval")
    assert (approval.action, approval.warnings) == ("add_invitation", ())
    assert talk.stored("CalendarEvent") == []
    talk.world.decide(approval.id, "approved")
    talk.say("(yes)", lambda _: "", approved=approval.id)
    assert [(it.title, it.start) for it in talk.stored("CalendarEvent")] == [
        (SURVEY.title, SURVEY.start)
    ]


def test_another_event_with_its_sender_is_not_taken_for_the_invitation():
    talk = Talk(SimulationWorld(NOW, MAILS), "native")
    answer = say(talk, "book lunch with Lee", "create_event", title="Lunch with Lee")
    assert "what time" in answer.answer
    assert talk.stored("Approval") == []


def test_a_draft_from_before_the_conversation_is_corrected_and_someone_is_taken_off(talk):
    old = Draft(0, OutgoingMail((JO,), "Picnic", "I am in.", cc=(KIM, LEE)))
    talk.world = SimulationWorld(NOW, [*MAILS, old, Draft(0, OutgoingMail((KIM,), "Tax", "Paid."))])
    letter = {"to": JO, "subject": "Picnic", "body": "I am in.", "correction": True}
    text = f"take Lee off my picnic draft to {JO}"
    result(say(talk, text, "draft_email", **letter, without=["Lee"]))
    kept = [it.letter for it in talk.stored("Draft") if it.status == "draft"]
    assert [(it.subject, it.cc) for it in kept] == [("Tax", ()), ("Picnic", (KIM,))]


def test_the_writer_is_not_told_who_gets_a_blind_copy():
    talk = Talk(SimulationWorld(NOW, MAILS), "planned")
    written = plan(("draft_email", {"subject": "Late", "body": "I am late."}))
    planned = plan(("draft_email", {"to": [JO], "bcc": ["Kim"]}))
    talk.say(f"draft {JO} that I am late, and bcc Kim", planned, written)
    assert "Kim" not in talk.prompts[-1].messages[-1].content
    assert draft(talk).letter.bcc == (KIM,)


def test_a_mail_that_is_found_by_its_subject_brings_the_opening_of_its_pdf():
    talk = Talk(SimulationWorld(NOW, MAILS), "native")
    say(talk, "how much is the roof?", "look_up", query="roof")
    assert "quote.pdf says: Scaffolding costs 840" in talk.prompts[-1].messages[-1].content


def letters(talk):
    return [it.letter for it in talk.stored("Draft") if it.status == "draft"]


def test_correcting_a_named_draft_leaves_the_later_one_and_its_blind_copy_alone(talk):
    late = {"to": JO, "subject": "Late", "body": "I am late."}
    say(talk, f"draft {JO} that I am late", "draft_email", **late)
    tax = {"to": KIM, "subject": "Tax", "body": "Tax is paid.", "bcc": LEE}
    say(talk, f"draft {KIM} that tax is paid, bcc {LEE}", "draft_email", **tax)
    late |= {"body": "I am very late.", "correction": True}
    say(talk, f"change the late draft to {JO}: I am very late", "draft_email", **late)
    assert [(it.to, it.bcc, it.body) for it in letters(talk)] == [
        ((KIM,), (LEE,), "Tax is paid."),
        ((JO,), (), "I am very late."),
    ]


def test_a_draft_that_is_turned_to_someone_else_loses_its_copies_and_files(talk):
    old = OutgoingMail(
        (JO,), "Pay", "Here.", bcc=(LEE,), attachments=(Attachment("a.pdf", 3, "a" * 64),)
    )
    talk.world = SimulationWorld(NOW, [Draft(0, old)])
    say(talk, "send my draft", "send_email")
    letter = {"to": KIM, "subject": "Pay", "body": "Here.", "correction": True}
    say(talk, f"no, the pay mail is for {KIM}", "draft_email", **letter)
    assert letters(talk) == [OutgoingMail((KIM,), "Pay", "Here.")]


def test_someone_is_moved_to_bcc_and_the_draft_is_sent_by_the_other_name(talk):
    letter = {"to": [JO, KIM, LEE], "subject": "Late", "body": "I am late."}
    say(talk, f"draft {JO}, {KIM} and {LEE} that I am late", "draft_email", **letter)
    say(talk, "move Kim to bcc", "draft_email", **letter, correction=True, bcc=["Kim"])
    assert [(it.to, it.bcc) for it in letters(talk)] == [((JO, LEE), (KIM,))]
    assert say(talk, "send the one to Jo", "send_email", to="Jo").pending_approvals


def test_whoever_is_left_out_of_a_reply_to_all_stays_out(talk):
    talk.world = SimulationWorld(NOW, MAILS[:3])  # So Lee has only ever had a copy.
    letter = {"to": KIM, "subject": "Re: Picnic", "body": "I am in.", "reply_all": True}
    say(talk, f"reply to {KIM} and all but Lee: I am in", "draft_email", **letter, without=["Lee"])
    letter |= {"body": "Cake.", "correction": True}
    say(talk, "make my reply to all on the picnic say cake", "draft_email", **letter)
    assert [(it.to, it.cc, it.body) for it in letters(talk)] == [((KIM,), (JO,), "Cake.")]
