"""Inbox and People in Chromium, against the real processes, with no model."""

import email
import email.policy
import random
import re

import pytest
from playwright.sync_api import expect

from protocol import inbox, mail, people
from protocol.errors import HiroError
from tests.support.accounts import SANDBOX
from tests.support.browser import (
    PHONE,
    accepting_dialogs,
    button,
    link,
    require_accessible,
)
from tests.support.hiro import Hiro
from tests.support.servers import Smtp
from tests.support.waiting import until
from tests.web import sample_inbox as furnished
from tests.web.sample_home import HOSTILE
from tests.web.sample_inbox import INVITATION, ODD, ODD_CONTACT, PAGES, QUOTE, ROOF, ROOF_REPLY

pytestmark = pytest.mark.xdist_group("inbox")
DESKTOP = {"width": 1280, "height": 800}
LARGE = random.Random(1).randbytes(mail.PIECE_BYTES + 5)


@pytest.fixture(scope="module")
def outside():
    with Smtp() as server:
        yield server


@pytest.fixture(scope="module")
def hiro(tmp_path_factory, outside):
    with Hiro(furnished.with_mail(tmp_path_factory.mktemp("inbox"), outside)) as started:
        started.configure(f'[accounts]\nsandbox = "{SANDBOX}"\nsend_delay_seconds = 0\n')
        started.supervisor("start")
        furnished.with_a_draft_and_contacts(started)
        yield started


@pytest.fixture(scope="module")
def page(browser, hiro):
    with accepting_dialogs(browser, hiro, color_scheme="dark") as opened:
        yield opened


def field(page, label):
    return page.get_by_label(label, exact=True)


def subjects(page):
    return page.locator(".subject").all_text_contents()


def saves_as_a_draft(page):
    button(page, "Save as a draft").click()
    page.wait_for_url("**/inbox/draft?id=*")
    return int(page.url.rpartition("=")[2])


# The other lists of threads differ from the first only in their rows.
@pytest.mark.parametrize("path", [it for it in PAGES if "show=" not in it or "drafts" in it])
def test_a_page_is_accessible_and_keeps_hostile_text_as_text(page, hiro, path):
    page.visit(path)
    page.evaluate("for (const it of document.querySelectorAll('details')) it.open = true")
    for viewport, scheme in ((DESKTOP, "light"), (PHONE, "dark")):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        require_accessible(page)
    text = page.locator("main").inner_text()
    assert not re.search(f"`|hiro |\u202e|{re.escape(str(hiro.home.path))}", text)
    assert page.locator("main :is(img, b)").count() == 0
    hostile = ("/inbox", f"/inbox/mail?id={ODD}", "/people", f"/people/person?id={ODD_CONTACT}")
    assert (HOSTILE in text) == (path in hostile)


def test_each_thread_is_listed_once_over_the_pages_and_in_its_views(page):
    page.visit("/inbox")
    first = subjects(page)
    expect(page.locator(".thread").first).to_contain_text("Unread: Lee Wong 2 mails")
    link(page, "Older").click()
    page.wait_for_url("**before=*")
    assert first[0] == "Re: The roof"
    assert [*first[2:], *subjects(page)] == [
        *(f"Issue {90 - it}" for it in range(25)),
        "Invitation",
    ]
    for view, expected in (("Unread", first[:2]), ("Awaiting reply", first[:2])):
        link(page.locator(".filters"), view).click()
        expect(page.locator(".filters [aria-current]")).to_have_text(view)
        assert subjects(page) == expected


@pytest.mark.parametrize("folder", ["received", "unread", "awaiting"])
def test_a_thread_on_an_earlier_page_does_not_come_again(hiro, folder):
    whole, paged = hiro.call(inbox.ListThreads(folder, limit=100)), []
    while found := hiro.call(inbox.ListThreads(folder, paged[-1].id if paged else None, 1)):
        paged += found
    assert paged == whole
    assert [it.id for it in whole[:2]] == [ROOF_REPLY, ODD]


def test_a_thread_is_read_and_answered_to_all_by_keyboard(page, outside):
    page.visit("/inbox")
    page.locator(".thread").first.press("Enter")
    expect(page.locator(".message .text:visible")).to_have_text(["Tuesday suits me too."])
    expect(page.locator("#reply-all")).to_have_count(0)
    page.locator(".message > summary").first.press("Enter")
    with page.expect_download() as download:
        link(page, "quote.txt").press("Enter")
    assert download.value.path().read_bytes() == QUOTE
    link(page, "Answer or forward this one").press("Enter")
    page.wait_for_url(f"**/inbox/mail?id={ROOF}")
    page.locator("#reply-all-summary").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.insert_text("Yes, 2*3*4.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_url("**/inbox/draft?id=*")  # Until it has loaded, and its buttons work.
    button(page, "Send this draft").press("Enter")
    card = page.locator(".approval.pending")
    expect(card.locator(".address")).to_have_text(["kim@example.com", "lee@example.com"])
    assert b"2*3*4" not in b"".join(it.content for it in outside.received)
    button(card, "Approve").press("Enter")
    until(lambda: any(b"Yes, 2*3*4." in it.content for it in outside.received))
    link(page, "Open the mail").press("Enter")
    expect(page.locator(".message > summary strong")).to_have_text(["Kim Ortiz", "Lee Wong", "You"])
    page.visit("/inbox?show=sent")
    assert "Re: The roof" in subjects(page)


def test_a_forward_is_sent_with_the_files_that_its_page_shows(page, outside):
    page.visit(f"/inbox/mail?id={ROOF}")
    page.locator("#forward-summary").click()
    field(page, "To").fill("Lee")
    saves_as_a_draft(page)
    files = page.locator(".files bdi")
    expect(files).to_have_text(["quote.txt"])
    button(page, "Remove quote.txt").click()
    expect(page.locator(".draft .banner")).to_contain_text("from the original: quote.txt")
    button(page, "Send this draft").click()
    expect(page.locator(".approval.pending")).to_contain_text("attachments are not included")
    assert "hiro mail" not in page.locator("main").inner_text()
    button(page, "Attach it").click()
    expect(page.locator(".approval.pending")).to_have_count(0)
    given = {"plan, big.bin": LARGE, "empty.txt": b""}
    field(page, "Attach files").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": it} for name, it in given.items()]
    )
    expect(files).to_have_text(["quote.txt", *given])
    button(page, "Send this draft").click()
    button(page, "Approve").click()
    until(lambda: any(b"Fwd: The roof" in it.content for it in outside.received))
    sent = email.message_from_bytes(outside.received[-1].content, policy=email.policy.default)
    attached = {it.get_filename(): it.get_payload(decode=True) for it in sent.iter_attachments()}
    assert (sent["To"], attached) == ("lee@example.com", {"quote.txt": QUOTE, **given})


def test_a_new_mail_survives_a_bad_address_and_is_edited_and_discarded(page, hiro, tmp_path):
    page.visit("/inbox/new")
    for label, text in (("To", "nobody known"), ("Subject", HOSTILE), ("Text", HOSTILE)):
        field(page, label).fill(text)
    button(page, "Save as a draft").click()
    expect(page.locator("#toast")).to_contain_text("is not an address such as jo@example.com")
    field(page, "To").fill("jo@example.org, Kim Ortiz")
    number = saves_as_a_draft(page)
    with (huge := tmp_path / "huge.bin").open("wb") as file:
        file.truncate(25_000_001)
    field(page, "Attach files").set_input_files(huge)
    expect(page.locator("#toast")).to_contain_text("“huge.bin” was not attached")
    page.locator(".draft summary").click()
    field(page, "Bcc").fill("bo@example.org")
    button(page, "Save").click()
    expect(page.locator(".draft .address")).to_have_count(3)
    letter = hiro.call(inbox.OpenDraft(number)).draft.letter
    assert (letter.subject, letter.body, letter.bcc) == (HOSTILE, HOSTILE, ("bo@example.org",))
    button(page, "Discard").click()
    expect(page.locator(".draft .badge")).to_have_text("discarded")
    page.visit("/inbox?show=drafts")
    assert subjects(page) == ["Fwd: The roof"]


def test_an_invitation_is_added_and_answered_through_approvals(page, hiro):
    page.visit(f"/inbox/mail?id={INVITATION}")
    for name in ("Add to the calendar", "Decline"):
        button(page, name).click()
        button(page.locator(".approval.pending"), "Approve").click()
        expect(page.locator(".approval .badge")).to_have_text("done")
    event = hiro.call(inbox.OpenThread(INVITATION)).event
    assert (event.title, event.busy) == ("Site visit", False)
    expect(link(page, "Open the event")).to_have_attribute("href", f"/calendar/event?id={event.id}")


@pytest.mark.parametrize("path", ["/inbox/mail", "/inbox/draft", "/people/person"])
def test_a_record_that_is_not_there_is_named_with_a_way_on(page, path):
    assert page.visit(f"{path}?id=999").status == 404
    expect(page.locator("#failure")).to_contain_text(re.compile(r"999\. See (Inbox|People)"))


def test_a_contact_is_added_found_edited_and_removed(page, hiro):
    page.visit("/people/new")
    field(page, "Name").fill("Jo Vale")
    page.get_by_label("Mail addresses").fill("jo@vale.example\nold@vale.example")
    page.get_by_label("Phones").fill("work: 020 7946 0000,,12")
    field(page, "Birthday").fill("02-29")
    field(page, "Organisation").fill("Acme")
    field(page, "Preferred mail address").fill("old@vale.example")
    page.keyboard.press("Enter")
    expect(page.locator("#person dl")).to_contain_text("29 February")
    page.visit("/people")
    field(page, "Search people").fill("acm")
    page.keyboard.press("Enter")
    expect(page.locator(".person")).to_have_count(1)
    page.locator(".person").click()
    page.wait_for_url("**/people/person?id=*")
    page.locator("#edit-summary").click()
    page.get_by_label("Mail addresses").fill("jo@vale.example")
    field(page, "Organisation").fill("")
    number = int(page.url.rpartition("=")[2])
    hiro.call(people.ChangeContact(number, people.Edit(title="Set meanwhile")))
    with page.expect_event("dialog") as asked:
        button(page, "Save").click()
    assert "has changed since" in asked.value.message
    expect(page.locator("#toast")).to_contain_text("Saved")
    now = hiro.call(people.ShowContact(number))
    assert (now.emails, now.preferred, now.organisation) == (("jo@vale.example",), "", "")
    assert (now.numbers, now.birthday) == ([("020 7946 0000,,12", "work")], "--02-29")
    button(page, "Remove").click()
    page.wait_for_url("**/people")
    with pytest.raises(HiroError, match="no contact"):
        hiro.call(people.ShowContact(number))


def test_a_sender_leads_to_their_page_their_mail_and_a_new_mail(page):
    page.visit(f"/inbox/mail?id={ROOF}")
    link(page, "Kim Ortiz <kim@example.com>").click()
    page.locator(".person").click()
    expect(page.locator("#recent .subject")).to_have_text([re.compile("The roof"), "Invitation"])
    link(page, "Write a mail").click()
    expect(field(page, "To")).to_have_value("kim@example.com")


def test_a_search_that_very_many_match_says_so_and_is_paged(page, hiro):
    crowd = (
        people.Details(f"Zed {it:04}", (f"zed{it}@crowd.example",))
        for it in range(people.MAX_BROWSED_MATCHES + 1)
    )
    hiro.call(people.ImportContacts(tuple(crowd)))
    page.visit("/people?q=zed")
    expect(page.locator("#people")).to_contain_text("Very many match")
    link(page.locator("#people"), "More").click()
    expect(page.locator(".person").first).to_contain_text("Zed 0025")
