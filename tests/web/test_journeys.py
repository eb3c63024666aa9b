"""The main journeys, in Chromium, against the real processes. They share one furnished home."""

import re

import pytest
from playwright.sync_api import expect

from protocol import lists
from tests.support import loop, repos
from tests.support.browser import button, require_accessible, say, signed_in
from tests.support.hiro import Hiro
from tests.support.model_server import Gate, calls, says
from tests.support.servers import Smtp
from tests.support.waiting import until
from tests.system import test_downloading
from tests.web import sample_home
from tests.web.sample_home import HOSTILE

pytestmark = pytest.mark.xdist_group("journeys")
hub = test_downloading.hub


@pytest.fixture(scope="module")
def item(home, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample_home")
    sample_home.with_a_dead_letter(home)
    canary = sample_home.with_candidates(home, folder)
    sample_home.with_a_day(home, model, folder)
    sample_home.with_changes_waiting(home)
    sample_home.with_runs(home)
    return canary


@pytest.fixture
def page(browser, home, item):
    with signed_in(browser, home) as opened:
        yield opened


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_every_page_is_accessible_fits_and_loads_nothing_from_outside(
    browser, home, item, scheme, width
):
    viewport, origins = {"width": width, "height": 800}, set()
    with signed_in(browser, home, color_scheme=scheme, viewport=viewport) as page:
        page.on("request", lambda it: origins.add(it.url.split("/")[2]))
        for path in sample_home.pages(item):
            assert page.visit(path).ok, path
            page.evaluate(
                "document.querySelectorAll('details').forEach((it, at) => it.open = at < 4)"
            )
            require_accessible(page)
    assert len(origins) == 1


def test_a_task_is_added_and_ticked_off_by_keyboard_and_others_appear_live(page, home):
    expect(page.locator("#agenda li", has_text="clash")).to_have_count(2)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # Past the menu.
    for _ in range(8):  # In the morning, the brief's banner comes first.
        if page.evaluate("document.activeElement.tagName") != "INPUT":
            page.keyboard.press("Tab")
    page.keyboard.type("Wash the car\n")
    tick = button(page, "Tick off Wash the car")
    expect(tick).to_be_visible()
    for _ in range(20):
        if not tick.evaluate("it => it === document.activeElement"):
            page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(tick).to_have_count(0)
    assert "Wash the car" not in home.titles()

    page.get_by_label("New task").fill("Half typed")
    home.call(lists.AddTask(HOSTILE))
    expect(page.locator("#tasks")).to_contain_text(HOSTILE)
    expect(page.get_by_label("New task")).to_have_value("Half typed")


def test_an_answer_streams_as_markdown_can_be_stopped_and_is_kept(page, home, model):
    page.visit("/chat")
    model.will(says("It is **bold**. ", gate := Gate(), "Never said."))
    say(page, "Tell me a story")
    expect(page.locator("#turn strong")).to_have_text("bold")
    button(page, "Stop").click()
    expect(page.locator("#transcript")).to_contain_text("Stopped.")
    gate.open()

    model.will(says(HOSTILE), calls("list_tasks"), says("Renew the passport first."))
    expect(button(page, "Stop")).to_be_hidden()
    say(page, "Again")
    expect(page.locator("#transcript")).to_contain_text("<img src=x")
    expect(button(page, "Stop")).to_be_hidden()
    say(page, "Which task comes first?")
    expect(page.locator(".sources")).to_contain_text("Task Renew the passport")
    page.reload()
    page.locator(".trace > summary").click()
    page.locator("summary", has_text="List tasks").click()
    expect(page.locator(".step .fields").first).to_contain_text("Renew the passport")
    expect(page.get_by_role("link", name="Tell me a story")).to_be_visible()
    assert (page.locator("img").count(), page.evaluate("window.ran")) == (0, None)


def test_the_models_download_shows_in_the_chat_and_can_be_stopped(browser, hiro, hub):
    hub.gate = Gate()
    with signed_in(browser, hiro) as page:
        page.visit("/chat")
        say(page, "Hello")
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.locator("#turn")).to_contain_text("Downloading some/model")
        page.keyboard.press("Escape")
        expect(page.get_by_label("Message")).to_have_value("Hello")


def test_a_double_click_on_a_card_in_the_chat_acts_once(page, home, model):
    page.visit("/chat?name=trip")
    expect(page.locator(".approval")).to_contain_text("Thu 3 May 2040, 13:00 to 14:00")
    model.will(says("Enjoy it."))
    button(page, "Approve").dblclick()
    expect(page.locator("#transcript")).to_contain_text('Booked "Lunch with Mira"')
    expect(page.locator(".approval .badge")).to_have_text("done")
    assert [it["type"] for it in home.json("history")].count("Perform") == 1
    assert len(home.json("conversations", "show", "trip")) == 3
    page.visit("/history")
    expect(page.locator("summary").first).to_contain_text(re.compile(r'Mira" .*\sdone\s', re.S))


def test_a_mail_is_shown_exactly_and_as_text_and_can_be_rejected(page, home):
    page.visit("/approvals")
    card = page.locator("#approval-1")
    for shown in ("jo@roofers.example", "Quote \\u202egpj.exe", HOSTILE, "Expires"):
        expect(card).to_contain_text(shown)
    card.get_by_role("button", name="Reject").click()
    expect(page.locator("#decided-1-summary")).to_contain_text("rejected")
    assert (page.locator("img").count(), page.evaluate("window.ran")) == (0, None)


def test_a_dead_letter_is_retried_and_a_fact_is_corrected_and_forgotten(page, home):
    page.on("dialog", lambda it: it.accept())
    page.visit("/memory")
    button(page, "Retry garden.md").click()
    expect(page.locator("#recall")).to_contain_text("The brain has taken every change")

    home.run("memory", "set", "gym/locker?", "12")
    page.visit("/memory")
    page.get_by_role("link", name="gym/locker?").click()
    page.get_by_label("Value").fill(HOSTILE)
    button(page, "Save").click()
    expect(page.locator("#versions li").first).to_contain_text("Entered, from the web app")
    assert home.json("memory", "get", "gym/locker?")["value"] == HOSTILE
    expect(page.locator("#versions li").first).to_contain_text(HOSTILE)
    button(page, "Forget").click()
    page.wait_for_url("**/memory")
    home.run("memory", "get", "gym/locker?", code=1)


def test_a_candidate_shows_its_evidence_and_its_paused_time(page, home, item):
    page.visit("/system")
    for order, state in (
        ("Pause", "paused"),
        ("Drain", "safe-to-stop"),
        ("Resume", "just resumed"),
    ):
        page.locator("#health").get_by_role("button", name=order).click()
        expect(page.locator("#state")).to_have_text(state)
    expect(page.locator("#log")).to_contain_text("It is safe to stop Hiro.")

    page.visit("/improve")
    page.locator("li", has_text="canary").get_by_role("link").click()
    expect(page.locator(".diff .added").first).to_have_text("+    return a + b")
    expect(page.locator(".timeline .paused").first).to_be_attached()
    page.locator("summary", has_text="targeted-test").first.click()
    expect(page.locator("details[open] pre")).to_contain_text("test_add")
    assert loop.show(home, item).state == "canary"


def test_a_fix_is_approved_from_today_and_then_rolled_back(browser, hiro, tmp_path):
    repo = repos.make(tmp_path / "sums")
    loop.init(hiro, repo, minutes=loop.QUICK, improve='promotion = "ask"')
    loop.add(hiro, repo, {"src/sums.py": f"{repos.FIXED}++1  # {HOSTILE}\n"})
    with signed_in(browser, hiro) as page:
        page.on("dialog", lambda it: it.accept())
        page.locator("#decisions").get_by_role("link", name="Fix").click(timeout=120_000)
        expect(page.locator(".diff .added").first).to_have_text("+    return a + b")
        expect(page.locator(".diff .added").nth(1)).to_have_text(f"+++1  # {HOSTILE}")
        button(page, "Approve promotion").click()
        button(page, "Roll back").click(timeout=120_000)
        expect(page.locator("#item dd .badge")).to_have_text("rolled-back")
    assert (repo / "src/sums.py").read_text() == repos.FAULTY


def test_a_page_says_when_an_actor_or_the_connection_is_down_and_recovers(page, home):
    page.visit("/memory")
    address = home.status().web_url
    (frozen := home.process_of("scheduler")).kill()
    until(lambda: (it := home.status().actors["scheduler"]).pid not in (None, frozen.pid) and it)
    home.process_of("scheduler").suspend()  # So that it stays down for long enough to be seen.
    expect(page.locator("#banners")).to_contain_text("The scheduler is down")

    web = home.process_of("web")
    (supervisor := home.process_of("supervisor")).suspend()
    web.kill()
    expect(page.locator("#connection")).to_contain_text("cannot be reached")
    supervisor.resume()
    expect(page.locator("#connection")).to_be_empty()
    expect(page.locator("#banners")).not_to_contain_text("is down")
    assert home.status().web_url == address


def test_an_approved_mail_says_when_it_leaves_and_can_be_held_back(browser, model, tmp_path):
    with Smtp() as smtp, Hiro(sample_home.with_a_mail_waiting(tmp_path, smtp), model.url) as hiro:
        hiro.configure("[accounts]\nsend_delay_seconds = 600")
        with signed_in(browser, hiro) as page:
            page.visit("/approvals")
            page.locator("#approval-1-yes").click()
            expect(page.locator("main")).to_contain_text("It leaves at")
            page.locator("#approval-1-no").click()
            until(lambda: hiro.json("approvals", "list")[0]["outcome"]["state"] == "cancelled")
