"""Notes and Search, by their routes and in Chromium. They share one system, with no model."""

import re

import pytest
from playwright.sync_api import expect

from protocol import control, memory, recall
from tests.support.browser import PHONE, accepting_dialogs, button, require_accessible
from tests.support.hiro import Hiro
from tests.web import sample_notes
from tests.web.sample_home import HOSTILE

pytestmark = pytest.mark.xdist_group("notes")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    with Hiro(folder / "home") as hiro:
        hiro.vault = folder / "vault"
        sample_notes.with_a_vault(hiro, folder)
        sample_notes.with_one_of_each(hiro, folder)
        hiro.call(recall.SyncMemory())
        yield hiro


@pytest.fixture(scope="module")
def page(browser, home):
    with accepting_dialogs(browser, home, color_scheme="dark") as opened:
        yield opened


def link(page, name):
    return page.locator("main").get_by_role("link", name=name, exact=True)


def test_each_page_is_accessible_and_plain_and_loads_nothing_from_outside(page):
    origins = set()
    page.on("request", lambda it: origins.add(it.url.split("/")[2]))
    for path in ("/notes", "/notes/note?id=house/Boiler.md", "/search?q=cafe"):
        assert page.visit(path).ok
        assert "`" not in page.locator("main").inner_text()
        for scheme, size in (("light", {"width": 1280, "height": 800}), ("dark", PHONE)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(size)
            require_accessible(page)
    assert all(page.visit(it).ok for it in sample_notes.PAGES)
    assert len(origins) == 1


def test_a_note_is_laid_out_and_its_links_lead_to_the_nearest_notes(page, home):
    page.visit("/notes")
    link(page, "The boiler").press("Enter")
    expect(page.locator("#more [aria-current]")).to_have_text("Notes")
    expect(page.locator("article :is(h2, h3)")).to_have_text(["Pressure", "To top it up"])
    expect(page.get_by_role("cell", name="1.8")).to_have_css("text-align", "right")
    expect(page.locator("article ol ul")).to_have_text("The left one is stiff")
    expect(page.locator(".unknown")).to_have_text("Nowhere")
    expect(page.locator("#source")).to_contain_text(str(home.vault / "house" / "Boiler.md"))
    for name, text in (
        ("Jo", "Comes on Tuesdays."),
        ("the meters", sample_notes.VAULT["Meters.txt"]),
        ("Show it as written", "## Pressure\n\n| When"),
        ("the plan", "Drain the outside tap."),
    ):
        page.visit("/notes/note?id=house/Boiler.md")
        with page.expect_navigation():
            link(page, name).click()
        assert text in page.locator("article").inner_text()
    link(page, "Boiler#Pressure").click()
    expect(page.locator(":target")).to_have_text("Pressure")


def test_hostile_text_stays_text(page):
    for path in ("/notes", "/notes/note?id=Clipped.md", f"/search?q=clipping {HOSTILE}"):
        page.visit(path)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert "\u202e" not in page.content()
        assert (page.locator("img").count(), page.evaluate("window.ran")) == (0, None)


def test_a_note_is_jotted_by_keyboard_and_forgotten(page, home):
    page.visit("/notes")
    page.get_by_label("New note").fill("Locker\n2*3*4")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    link(page, "Locker").press("Enter")
    expect(page.locator("article")).to_have_text("Locker 2*3*4")
    address = page.url
    button(page, "Forget").press("Enter")
    page.wait_for_url("**/notes")
    expect(link(page, "Locker")).to_have_count(0)
    assert page.goto(address).status == 404


def test_an_open_note_follows_its_record_until_it_is_forgotten(page, home):
    home.call(memory.ImportNotes("me", (memory.Note("list", "List", "Eggs"),)))
    page.visit("/notes/note?id=list")
    home.call(memory.ImportNotes("me", (memory.Note("list", "List", "Flour"),)))
    expect(page.locator("article")).to_have_text("Flour")
    home.call(memory.ForgetNote(home.call(memory.FindNotes("me", "list"))[0].number))
    expect(page.locator("#failure")).to_contain_text("It may have been forgotten")
    assert "Flour" not in page.content()


def test_one_box_finds_every_kind_with_its_words_marked(page):
    page.visit("/")
    page.get_by_label("Search everything").fill("cafes")
    page.keyboard.press("Enter")
    found = page.locator("#results li", has=page.locator("mark"))
    expect(found).to_have_count(6)
    assert {it.get_attribute("href").partition("?")[0] for it in found.locator("a").all()} == {
        *("/calendar/event", "/inbox/mail", "/notes/note"),
        *("/tasks/task", "/memory/fact", "/people/person"),
    }
    link(page, "Mail").press("Enter")
    expect(page.locator("#results mark")).to_have_text(["cafés", "CAFE"])
    expect(page.get_by_label("Search everything")).to_have_value("cafes")

    page.visit("/memory?q=brekfast")  # The released address, and a slip.
    expect(page.locator("#results mark")).to_have_text("Breakfast")


def test_a_search_says_what_it_lacks_recovers_and_is_then_not_made_again(page, home):
    home.call(control.Hold(("gbrain-bridge",)))
    page.visit("/search?q=cafe")
    assert "Notes were not searched" in page.locator("#results").inner_text()
    expect(page.locator("#results li")).to_have_count(5)
    home.call(control.Release())
    expect(link(page, "The boiler")).to_be_visible()
    expect(page.locator("#results .banner")).to_have_count(0)
    searches = home.call(recall.GetMemoryStatus()).recall.searches
    page.wait_for_event("requestfinished", lambda it: "/search" in it.url)
    expect(link(page, "The boiler")).to_be_visible()
    assert home.call(recall.GetMemoryStatus()).recall.searches == searches


def test_what_an_upload_remarks_on_links_to_a_page(page):
    page.visit("/settings")
    file = {"name": "todo.txt", "mimeType": "text/plain", "buffer": b"Sweep due:<b>someday"}
    page.get_by_label("Choose tasks files").set_input_files(file)
    expect(page.locator("#imported")).to_contain_text(re.compile(r"<b>someday.*Set it in Tasks\."))
    expect(page.locator("#imported a")).to_have_attribute("href", "/tasks")


def test_notes_are_added_listed_and_read(api):
    once = {"json": {"text": "Meter 48213"}, "headers": {"Idempotency-Key": "the-same-note"}}
    added, again = (api.post("/api/memory/notes", **once).json() for _ in range(2))
    assert added == again
    assert api.get("/api/memory/notes?limit=1").json()[0]["id"] == added["name"]
    assert api.get(f"/api/memory/notes/{added['id']}").json()["text"] == "Meter 48213"


def test_a_folder_is_synced_and_let_go_but_no_route_can_name_a_new_one(api, page, home, tmp_path):
    assert api.post("/api/memory/folders", json={"path": str(tmp_path)}).status_code == 405
    (home.vault / "New.md").write_text("Fresh")
    api.post("/api/memory/sync").raise_for_status()
    page.visit("/notes")
    expect(link(page, "New")).to_be_visible()
    button(page, "Stop following").click()
    expect(page.locator("#folders li")).to_have_count(0)
    assert api.get("/api/memory/folders").json() == []


def test_lists_and_long_notes_are_paged_and_namesakes_are_told_apart(page, home):
    long = "".join(f"Line {it} of it.\n\n" for it in range(4000))
    notes = [memory.Note(f"{it}.md", f"Walnut {it}", "Shell") for it in range(30)]
    notes += (memory.Note("Same.md", "Same", long, path=f"/{it}/Same.md") for it in "ab")
    home.call(memory.ImportNotes("me", tuple(notes)))
    home.call(recall.SyncMemory())
    page.visit("/notes")
    link(page, "Older").click()
    expect(link(page, "Walnut 0")).to_be_visible()
    page.visit("/search?q=walnut")
    link(page, "More results").click()
    expect(page.locator("#results li")).to_have_count(30)

    page.visit("/notes/note?id=Same.md")
    link(page, "/b/Same.md").click()
    page.wait_for_url("**number=*")
    lines = page.locator(".body").inner_text().split("\n\n")
    link(page, "Next").first.click()
    page.wait_for_url("**part=2")
    assert lines + page.locator(".body").inner_text().split("\n\n") == long.strip().split("\n\n")


def test_with_recall_off_a_search_leads_to_the_button_that_turns_it_on(page, home):
    home.configure('[memory]\nrecall_mode = "off"')
    home.call(control.Restart(("gbrain-bridge",)))
    page.visit("/search?q=cafe&kind=note")
    link(page, "Memory").click()
    button(page, "Turn on the search of notes").click()
    expect(page.locator("#toast")).to_contain_text("Your notes can be searched.")
    assert home.call(recall.GetMemoryStatus()).mode == "shadow"
    page.visit("/search?q=cafe&kind=note")
    expect(link(page, "The boiler")).to_be_visible()
