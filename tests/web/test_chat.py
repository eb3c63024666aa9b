"""Chat in Chromium, against the real processes and a scripted model."""

import io
import re
import zipfile
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from actors.assistant.turn.loop import NOTHING_CHANGED
from actors.web.urls import url
from protocol import approvals, lists, memory
from protocol.agenda import Slot
from protocol.chat import Ask
from protocol.inbox import OpenDraft
from protocol.mail import ReviseDraft
from tests.support.browser import PHONE, button, require_accessible, say, signed_in
from tests.support.model_server import Gate, calls, says
from tests.web.sample_home import HOSTILE, NOW

pytestmark = pytest.mark.xdist_group("chat")
BODY = "It is 2*3*4 metres.\n\n# Not a heading\n`code`"


@pytest.fixture(scope="module")
def hiro(home):
    home.configure("[accounts]\nsend_delay_seconds = 2")
    return home


@pytest.fixture
def page(browser, hiro, model):
    model.script.clear()
    with signed_in(browser, hiro, viewport=PHONE) as opened:
        opened.visit("/chat")
        yield opened


@pytest.fixture
def gate():
    """Or a test that fails would hold up the turns of those after it."""
    yield (it := Gate())
    it.open()


def ends(page):
    expect(button(page, "Stop")).to_be_hidden()


def leads_to(within, name):
    return within.get_by_role("link", name=name).get_attribute("href")


def test_a_turn_outlives_a_double_click_a_reload_and_a_stop(page, hiro, model, gate):
    model.will(calls("add_task", title="Buy rope"), says("It is **long**. ", gate, "No."))
    page.get_by_label("Message").fill("Add a task to buy rope")
    button(page, "Send").dblclick(delay=100)
    expect(page.locator("#turn strong")).to_have_text("long")
    page.reload()
    expect(page.locator("#turn .said")).to_have_text("Add a task to buy rope")
    expect(page.locator("#turn strong")).to_have_text("long")
    require_accessible(page)
    button(page, "Stop").click()
    expect(page.locator("#transcript")).to_contain_text("Stopped.")
    gate.open()
    expect(page.locator("#transcript .prose strong")).to_have_text("long")
    assert hiro.titles().count("Buy rope") == 1


def test_a_broken_stream_keeps_the_answer_so_far_and_the_turn_still_ends(page, hiro, model, gate):
    model.will(says("First half. ", gate, "Second half."))
    say(page, "Tell me a story")
    expect(page.locator("#turn")).to_contain_text("First half.")
    (web := hiro.process_of("web")).kill()
    hiro.await_replacement("web", web)
    with page.expect_response(re.compile(r"/chat\?")):
        expect(page.locator("#connection")).to_be_empty()
    expect(page.get_by_text("First half.")).to_be_visible()
    page.reload()
    expect(button(page, "Stop")).to_be_visible()
    gate.open()
    expect(page.locator("#transcript")).to_contain_text("First half. Second half.")
    ends(page)
    expect(page.locator(".said:visible")).to_have_count(1)


def test_a_message_that_never_arrived_goes_back_into_the_box(page):
    page.route("**/api/chat", lambda it: it.abort())
    say(page, "Lost on the way")
    expect(page.locator("#toast")).to_contain_text("not sent")
    expect(page.get_by_label("Message")).to_have_value("Lost on the way")


def test_a_draft_is_shown_exactly_and_a_sent_mail_no_longer_waits(page, model, gate):
    draft = calls("draft_email", to=["jo@example.org"], subject="Size", body=BODY)
    model.will(draft, calls("send_email"), says(gate, "There."), says("Good."))
    say(page, f"Send jo@example.org a mail with the subject Size: {BODY}")
    expect(page.locator("#turn .answer")).to_contain_text("2*3*4")
    gate.open()
    ends(page)
    assert BODY in page.locator(".letter").first.inner_text()
    button(page, "Approve").click()
    expect(page.locator(".approval .badge").last).to_have_text("done")
    assert not re.search("Waiting|Queued|`hiro|not sent", page.locator("#transcript").inner_text())
    assert leads_to(page.locator(".approval"), "Open the mail").startswith("/inbox/mail?id=")


def test_a_draft_is_edited_in_its_card_which_takes_back_its_approval(page, hiro, model):
    draft = calls("draft_email", to=["al@example.org"], subject="Key", body="It is under the mat.")
    model.will(draft, says("There."))
    say(page, "Draft a mail to al@example.org with the subject Key: It is under the mat.")
    button(page, "Send this draft").click()
    expect(page.locator(".approval.pending .letter")).to_have_text("It is under the mat.")
    page.locator(".draft summary").click()
    page.get_by_label("Cc", exact=True).fill("bo@example.org, cy@example.org")
    page.get_by_label("Text").fill(BODY)
    require_accessible(page)
    button(page, "Save").click()
    expect(page.locator(".approval.pending")).to_have_count(0)
    assert page.locator(".draft .letter").inner_text() == BODY
    expect(page.locator(".draft .address")).to_have_count(3)
    page.on("dialog", lambda it: it.accept())
    button(page, "Discard").click()
    expect(page.locator(".draft .badge")).to_have_text("discarded")


def test_a_file_that_was_asked_for_is_attached_in_the_card(page, hiro, model):
    letter = {"to": ["cy@example.org"], "subject": "CV", "body": "Here it is."}
    again = calls("draft_email", **letter, attach="cv.pdf", correction=True)
    model.will(calls("draft_email", **letter), says("So."), again, says("So."))
    (drafted,) = hiro.call(Ask("Draft cy@example.org my CV", "attaching")).drafted
    hiro.call(Ask("Attach cv.pdf", "attaching"))
    page.visit("/chat?name=attaching")
    card = page.locator(".draft").last
    expect(page.locator(".receipts")).to_have_text(f"Receipt: {NOTHING_CHANGED}")
    expect(card).to_contain_text("Nothing is attached yet")
    assert leads_to(card, "CV") == f"/inbox/draft?id={drafted.draft}"
    file = {"name": "cv.pdf", "mimeType": "application/pdf", "buffer": b"Ten years"}
    card.get_by_label("Attach files").set_input_files(file)
    expect(card.locator(".files")).to_contain_text("cv.pdf 9 Bytes")
    expect(card).not_to_contain_text("Nothing is attached")


def test_a_save_keeps_unseen_characters_and_asks_if_the_draft_has_changed(page, hiro, model):
    letter = {"to": ["di@example.org"], "subject": "Wi\u200bfi", "body": "Pass\u200bword"}
    model.will(calls("draft_email", **letter), says("So."))
    (drafted,) = hiro.call(Ask("Draft di@example.org the password", "racing")).drafted
    page.visit("/chat?name=racing")
    page.locator(".draft summary").click()
    page.get_by_label("Text").press("Control+End")
    page.keyboard.type("s")
    hiro.call(ReviseDraft(drafted.draft, body="Changed elsewhere"))
    expect(page.locator(".letter")).to_have_text("Changed elsewhere")
    answers = ["dismiss", "accept"]
    page.on("dialog", lambda it: getattr(it, answers.pop(0))())
    for still_open, body in ((1, "Changed elsewhere"), (0, "Pass\u200bwords")):
        with page.expect_event("dialog") as asked:
            button(page, "Save").click()
        assert "has changed since" in asked.value.message
        expect(page.locator(".draft details[open]")).to_have_count(still_open)
        assert hiro.call(OpenDraft(drafted.draft)).draft.letter.body == body


def test_a_kept_note_a_listed_task_and_a_booked_event_link_to_their_pages(page, hiro, model):
    task = hiro.call(lists.AddTask("Wax the skis"))
    model.will(calls("take_note", text="The gate code is 4471"), says("So."))
    model.will(calls("list_tasks"), says("Wax the skis."))
    model.will(calls("create_event", title="Sauna", when="9 May 2040 at 4pm"), says("So."))
    hiro.call(Ask("Note down: The gate code is 4471", "links"))
    hiro.call(Ask("What are my tasks?", "links"))
    (booking,) = hiro.call(Ask("Book Sauna on 9 May 2040 at 4pm", "links")).pending_approvals
    model.will(says("So."))
    hiro.run("approvals", "approve", booking)
    page.visit("/chat?name=links")
    note = hiro.call(memory.BrowseNotes())[0]
    assert leads_to(page, "Open the note") == url("/notes/note", id=note.id)
    assert page.locator(f'.sources a[href="/tasks/task?id={task.id}"]').count() == 1
    event = hiro.call(approvals.GetApproval(booking)).outcome.record
    assert leads_to(page, "Open the event") == f"/calendar/event?id={event}"


def test_a_rejected_or_failed_booking_says_so_and_no_longer_waits(page, hiro, model):
    for title, day in (("Tea", 7), ("Swim", 8)):
        model.will(calls("create_event", title=title, when=f"{day} May 2040 at 4pm"), says("So."))
        hiro.call(Ask(f"Book {title} on {day} May 2040 at 4pm", "bookings"))
    start = NOW.replace(2040, 5, 8, 16, 0, 0, 0)
    rival = hiro.call(approvals.RequestApproval(Slot("Rival", start, start + timedelta(hours=1))))
    model.will(says("So."), says("So."))
    hiro.run("approvals", "approve", rival.id)
    page.visit("/chat?name=bookings")
    tea, swim = (page.locator(".approval", has_text=it) for it in ("Tea", "Swim"))
    button(tea, "Reject").click()
    expect(tea.locator(".badge")).to_have_text("rejected")
    button(swim, "Approve").click()
    expect(swim.locator(".badge")).to_have_text("failed")
    expect(swim).to_contain_text("is now in your calendar at that time")
    assert "Waiting" not in page.locator("#transcript").inner_text()


def test_a_receipt_is_edited_and_another_undone(page, hiro, model):
    model.will(calls("add_task", title="Oil the gate"), says("So."))
    say(page, "Add a task: Oil the gate")
    page.locator("summary", has_text="Edit").press("Enter")
    page.get_by_label("Title").fill("Oil both gates")
    require_accessible(page)
    page.keyboard.press("Enter")
    expect(page.locator(".record summary")).to_contain_text("Oil both gates")
    (task,) = (it["id"] for it in hiro.json("tasks", "list") if it["title"] == "Oil both gates")
    assert leads_to(page, "Open “Oil both gates”") == f"/tasks/task?id={task}"

    model.will(calls("add_task", title="Sell the boat"), says("So."))
    say(page, "Add a task: Sell the boat")
    card = page.locator("#transcript .receipts", has_text="Sell the boat")
    button(card, "Undo").click()
    expect(card.locator(".badge")).to_have_text("undone")
    assert {"Oil both gates", "Sell the boat"} & {*hiro.titles()} == {"Oil both gates"}


def test_one_tap_answers_a_question_without_passing_titles_off_as_the_owners(page, hiro, model):
    for title in ("Paint the shed", f"Paint {HOSTILE}"):
        hiro.call(lists.AddTask(title))
    model.will(calls("complete_task", task="Paint"), says("Which?"))
    say(page, "Tick off Paint")
    expect(page.locator(".replies button")).to_have_text(["Paint the shed", f"Paint {HOSTILE}"])
    assert "task#" not in page.locator("#transcript").inner_text()
    page.get_by_label("Message").fill("Half typed")
    model.will(calls("complete_task", task="the second one"), says("Done."))
    page.locator(".replies button").last.click()
    expect(page.locator("#transcript .said").last).to_have_text("You: The second one")
    expect(page.locator(".replies")).to_have_count(0)
    expect(page.get_by_label("Message")).to_have_value("Half typed")
    assert [it for it in hiro.titles() if "Paint" in it] == ["Paint the shed"]


def test_a_time_that_could_be_two_offers_both(hiro, model):
    model.will(calls("set_reminder", text="Ring Jo", when="4/5/2040 at 9am"), says("Which?"))
    hiro.run("ask", "--conversation", "times", "Remind me to ring Jo on 4/5/2040 at 9am")
    (turn,) = hiro.json("conversations", "show", "times")
    months = {re.search("Apr|May", it["text"])[0] for it in turn["replies"]}
    assert months == {"Apr", "May"}


def test_a_source_leads_to_its_record_and_the_trace_is_folded_and_in_words(page, hiro, model):
    hiro.call(memory.WriteClaim("locker", "number 12", "entered", "command"))
    model.will(calls("look_up", query="locker"), says("Your locker is number 12."))
    say(page, "Which is my locker?")
    expect(page.locator(".sources")).to_be_visible()
    expect(page.locator(".step")).to_be_hidden()
    page.locator(".trace > summary").click()
    page.locator(".step > summary").click()
    assert not re.search(r"[{}]|None|null|look_up", page.locator(".trace").inner_text())
    require_accessible(page)
    page.locator(".sources").get_by_role("link", name="locker").click()
    expect(page.get_by_label("Value")).to_have_value("number 12")


def test_a_conversation_is_renamed_and_deleted(page, hiro, model):
    model.will(calls("remember", topic="cat", fact="Mog"), says("So."), says("Hello."))
    say(page, "Remember that my cat is Mog")
    expect(page.locator("#transcript .receipts").get_by_role("link", name="cat")).to_be_visible()
    hiro.call(Ask("Hello", "taken"))
    page.locator("summary", has_text="Rename").click()
    page.get_by_label("Name").fill("taken")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("already")
    page.get_by_label("Name").fill("Pets & <b>")
    page.keyboard.press("Enter")
    expect(page.locator("#conversations [aria-current]")).to_contain_text("Pets & <b>")
    assert hiro.json("memory", "get", "cat")["reference"] == "Pets & <b>"

    hiro.run("conversations", "rename", "Pets & <b>", "pets")
    (turn,) = hiro.json("conversations", "show", "pets")
    assert turn["reply"]["conversation"] == "pets"
    page.visit("/chat?name=pets")
    page.on("dialog", lambda it: it.accept())
    page.locator("summary", has_text="delete").click()
    button(page, "Delete").click()
    page.wait_for_url("**/chat")
    hiro.run("conversations", "show", "pets", code=1)


def test_after_an_undo_hiro_offers_to_learn_and_the_case_is_replayed_and_forgotten(page, model):
    model.will(calls("add_task", title=f"Scupper {HOSTILE}"), says("Added."))
    say(page, f"scupper {HOSTILE}")
    button(page, "Undo").click()
    expect(page.get_by_text("Did I get that wrong?")).to_be_visible()
    # The lesson's trial: what was meant, and the request without the lesson and with it.
    meant, wrong = calls("add_reading", title="Kim"), calls("add_task", title="Scupper")
    model.will(*(it for step in (meant, wrong, meant) for it in (step, says("Done."))))
    page.get_by_label("What you meant").fill("add Kim to my reading list")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Learnt", exact=True).click(timeout=60_000)
    expect(page.get_by_text("add Kim to my reading list")).to_be_visible()
    require_accessible(page)
    page.visit("/observatory/yours")
    model.will(meant, says("Done."))
    button(page, "Replay now").click()
    expect(page.get_by_role("cell", name="1 of 1")).to_be_visible()
    require_accessible(page)
    exported = page.request.get(page.url.replace("/observatory/yours", "/api/observatory/export"))
    with zipfile.ZipFile(io.BytesIO(exported.body())) as site:
        assert not any(b"cupper" in site.read(it) for it in site.namelist())
    page.once("dialog", lambda it: it.accept())
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Hiro has 0 lessons")).to_be_visible()


def test_a_turn_is_marked_right_and_a_rephrasing_is_offered_as_a_lesson(page, hiro, model):
    model.will(says("Hm."), calls("add_task", title="Buy rosin"), says("Added."))
    say(page, "chalk up rosin")
    expect(page.locator("#transcript")).to_contain_text("Hm.")
    say(page, "add a task to buy rosin")
    expect(button(page, "Yes, learn that")).to_be_visible()
    require_accessible(page)
    page.get_by_role("button", name="Right answer to: add").click()
    expect(page.get_by_text("You marked this right")).to_be_visible()
    hiro.supervisor("pause")  # Or the lesson's trial would take the next test's replies.
    button(page, "Yes, learn that").click()
    expect(page.get_by_text("and meant “add a task to buy rosin”")).to_be_visible()
    expect(button(page, "Yes, learn that")).to_have_count(0)
