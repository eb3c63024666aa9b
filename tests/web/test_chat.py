"""Chat in Chromium, against the real processes and a scripted model."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from protocol import approvals, lists, memory
from protocol.agenda import Slot
from protocol.chat import Ask
from tests.support.browser import PHONE, button, require_accessible, say, signed_in
from tests.support.model_server import Gate, calls, says
from tests.web.furnish import HOSTILE, NOW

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
    page.locator(".draft summary").click()
    button(page, "Discard").click()
    expect(page.locator(".draft .badge")).to_have_text("discarded")


def test_a_draft_still_says_that_the_file_was_not_attached(api, hiro, model):
    letter = {"to": ["cy@example.org"], "subject": "CV", "body": "Here it is."}
    model.will(calls("draft_email", **letter, attach="cv.pdf"), says("So."))
    hiro.call(Ask("Draft cy@example.org my CV, and attach cv.pdf", "attaching"))
    receipts = re.findall("Receipt: </span>(.*)", api.get("/chat?name=attaching").text)
    assert [it.partition(",")[0] for it in receipts] == ["Only you can attach a file"]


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
