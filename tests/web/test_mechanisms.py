"""What all pages share, in Chromium: live regions, forms, paging, error text and the frame."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from protocol import lists, memory, reminders
from protocol.chat import Ask
from tests.support.accounts import to_cancel
from tests.support.browser import PHONE, button, require_accessible, signed_in
from tests.support.model_server import says
from tests.support.waiting import until
from tests.web.sample_home import NOW

pytestmark = pytest.mark.xdist_group("mechanisms")
INNER_WORDS = re.compile(r"[`{}]|regex|Expected|\bclaim|hiro[ -]|None|null|web-\d|openapi")


@pytest.fixture
def page(browser, home):
    with signed_in(browser, home, viewport=PHONE) as opened:
        yield opened


def hold_posts(page, path):
    held = []
    page.route(f"**{path}", lambda it: held.append(it))
    return held


def let_go(page, held, how="continue_"):
    until(lambda: page.evaluate("1") and held)
    getattr(held.pop(0), how)()


def test_typing_during_a_save_loses_nothing_whether_it_works_or_fails(page, home):
    held, field = hold_posts(page, "/api/tasks"), page.get_by_label("New task")
    field.press_sequentially("Buy milk\n\nCa")
    let_go(page, held)
    expect(page.locator("#tasks")).to_contain_text("Buy milk")
    page.keyboard.type("ll plumber")
    expect(field).to_have_value("Call plumber")

    page.keyboard.type("\nPay rent\nWa")
    let_go(page, held, "abort")
    let_go(page, held)
    expect(page.locator("#toast")).to_contain_text("“Call plumber” was not saved")
    button(page, "Try again").click()
    let_go(page, held)
    expect(page.locator("#tasks")).to_contain_text("Call plumber")
    expect(field).to_have_value("Wa")
    assert home.titles() == ["Buy milk", "Pay rent", "Call plumber"]


def test_errors_and_history_are_in_the_pages_words(page, home):
    page.get_by_label("New task").fill("  ")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("The title cannot be blank.")
    expect(page.get_by_label("New task")).to_have_value("  ")
    page.get_by_label("Remind me to").fill("Vote")
    page.get_by_label("When").fill("3 May 2040 at 9am")
    page.keyboard.press("Enter")
    expect(page.locator("#toast code")).to_have_text("hiro-supervisor service install")

    task = home.call(lists.AddTask("Sweep", lists.Due(NOW.date())))
    home.call(lists.ChangeTask(task.id, "done"))
    page.visit("/history")
    page.evaluate("document.querySelectorAll('main details').forEach(it => it.open = true)")
    expect(page.locator("#history details").first).to_contain_text("open → done")
    assert not INNER_WORDS.search(page.locator("#history").inner_text())


def test_today_puts_what_comes_next_first_and_says_what_goes_on(page, home, tmp_path):
    with home.client() as client:
        for number in range(32):
            client.call(lists.AddTask(f"Some day {number}"))
        client.call(lists.AddTask("Due tomorrow", lists.Due(NOW.date() + timedelta(1))))
        for year in (2039, 2037, 2038):
            client.call(reminders.AddReminder(f"In {year}", f"1 May {year} at 9am"))
    tomorrow = NOW + timedelta(1)
    (file := tmp_path / "day.ics").write_text(
        f"BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nSUMMARY:Night train\nDTSTART:{NOW:%Y%m%d}T220000\n"
        f"DTEND:{tomorrow:%Y%m%d}T063000\nEND:VEVENT\nBEGIN:VEVENT\nUID:2\nSUMMARY:Fair\n"
        f"DTSTART;VALUE=DATE:{NOW:%Y%m%d}\nEND:VEVENT\nEND:VCALENDAR\n"
    )
    home.run("calendar", "import", file)
    events = {it.title: it for it in home.call(reminders.GetBrief()).agenda.events}
    home.call(to_cancel(events["Fair"]))
    page.reload()
    shown = {
        "task": page.locator("#tasks li").first.inner_text(),
        "reminders": re.findall(r"In (\d+)\n.*May", page.locator("#reminders").inner_text()),
        "night": page.locator("#agenda li", has_text="Night train").inner_text(),
        "fair": page.locator(".approval", has_text="Fair").inner_text(),
    }
    assert "Due tomorrow" in shown["task"], shown
    for title, start in (("Due tomorrow", "/tasks/task"), ("Night train", "/calendar/event")):
        assert page.get_by_role("link", name=title).get_attribute("href").startswith(start)
    assert shown["reminders"] == ["2037", "2038", "2039"]
    assert re.search(rf"until {tomorrow:%a} .*06:30", shown["night"])
    assert f"{NOW:%a} {NOW.day} {NOW:%b %Y}, all day" in shown["fair"]


def test_reminders_are_paged_by_their_times(page, home):
    for number, day in enumerate((2, 1, 1, 3)):
        home.call(reminders.AddReminder(f"Paged {number}", f"{day} May 2035 at 9am"))
    first = home.call(reminders.NextReminders(limit=1))
    rest = home.call(reminders.NextReminders(first[-1].id, 3))
    assert [it.text for it in first + rest] == ["Paged 1", "Paged 2", "Paged 0", "Paged 3"]


def test_a_reminder_is_in_sight_in_a_long_chat_and_each_is_dismissed_alone(page, home, model):
    model.will(says("A line.\n\n" * 60))
    home.call(Ask("Tell me a story", "long"))
    page.visit("/chat?name=long")
    for number in range(5):
        home.call(reminders.AddReminder(f"Bell {number}", "in 2 seconds"))
    expect(page.locator("#banners")).to_contain_text("Bell 4")
    expect(page.get_by_text("Bell 4")).to_be_in_viewport()
    last = page.locator(".prose p").last.bounding_box()
    assert last["y"] + last["height"] <= page.locator("#composer").bounding_box()["y"]
    require_accessible(page)
    button(page, "Dismiss").first.click()
    expect(page.locator("#banners")).not_to_contain_text("Bell 4")
    unseen = home.call(reminders.ListNotifications(only_unseen=True)).items
    assert sum("Bell" in it.text for it in unseen) == 4
    page.visit("/notifications")
    button(page, "Dismiss these").click()
    expect(page.locator("#banners")).not_to_contain_text("Bell")


def test_a_fact_is_replaced_only_after_asking(page, home):
    home.call(memory.WriteClaim("Dentist", "Dr Lee", "entered", "command"))
    page.visit("/memory")
    page.locator("[name=key]").fill("dentist")
    page.get_by_label("Value").fill("Dr Patel")
    for answer, value in (("dismiss", "Dr Lee"), ("accept", "Dr Patel")):
        asked = []
        page.once("dialog", lambda it, how=answer, to=asked: (to.append(it), getattr(it, how)()))
        button(page, "Save").click()
        expect(page.locator("form[aria-busy]")).to_have_count(0)
        assert '"Dentist" is already kept as "Dr Lee"' in asked[0].message
        assert home.call(memory.GetClaim("dentist")).value == value


def test_a_save_keeps_unseen_characters_and_asks_before_it_replaces_a_newer_value(page, home):
    key, asked = "wi\u200bfi", []
    home.call(memory.WriteClaim(key, "a\u200bb", "entered", "command"))
    page.on("dialog", lambda it: (asked.append(it.message), it.dismiss()))
    page.visit(f"/memory/fact?key={key}")
    for saved in ("a\u200bbc", "a\u200bbcc"):
        page.get_by_label("Value").press("End")
        page.keyboard.type("c")
        button(page, "Save").click()
        expect(page.locator("form[aria-busy]")).to_have_count(0)
        assert home.call(memory.GetClaim(key)).value == saved
    expect(page.locator("#versions")).to_contain_text("a\\u200bbcc")

    page.get_by_label("Value").fill("Mine")
    home.call(memory.WriteClaim(key, "Newer", "entered", "command"))
    expect(page.locator("#versions")).to_contain_text("Newer")
    button(page, "Save").click()
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    assert (home.call(memory.GetClaim(key)).value, len(asked)) == ("Newer", 1)
    expect(page.get_by_label("Value")).to_have_value("Mine")


def test_a_forgotten_fact_leaves_its_open_page_and_cannot_be_saved_back(page, home):
    fact = home.call(memory.WriteClaim("pin", "4711", "entered", "command"))
    page.visit("/memory/fact?key=pin")
    held = hold_posts(page, "/api/memory/facts")
    page.get_by_label("Value").press_sequentially("0")
    button(page, "Save").click()
    home.call(memory.ForgetClaim(fact.id))
    let_go(page, held)
    expect(page.get_by_label("Value")).to_have_count(0)
    expect(page.locator("#toast")).to_contain_text("forgotten")
    assert home.call(memory.GetClaim("pin")) is None
    assert "4711" not in page.content()


def test_an_open_page_stops_showing_a_record_that_has_gone(page, home):
    fact = home.call(memory.WriteClaim("safe", "0815", "entered", "command"))
    page.visit("/memory/fact?key=safe")
    page.get_by_label("Value").focus()
    home.call(memory.ForgetClaim(fact.id))
    expect(page.locator("#failure")).to_contain_text("It may have been forgotten")
    assert ("0815" in page.content(), button(page, "Save").count()) == (False, 0)


def test_an_emptied_later_page_does_not_call_the_list_empty(page):
    for address, region in (
        ("/memory?after=25", "#facts"),
        ("/memory?more=9", "#recall"),
        ("/?more=9", "#reading"),
        ("/notifications?before=1", "#notifications"),
    ):
        page.visit(address)
        expect(page.locator(f"{region} .empty")).to_have_text("There is no more of this list.")
        page.locator(f"{region} .pager a").click()
        assert "?" not in page.url


def test_a_selection_stays_while_the_rest_of_its_own_list_changes(page, home):
    home.call(lists.AddReading("Emma"))
    page.reload()
    page.locator("#reading .grow", has_text="Emma").select_text()
    home.call(lists.AddReading("Ulysses"))
    expect(page.locator("#reading")).to_contain_text("Ulysses")
    assert page.evaluate("getSelection().toString()").strip() == "Emma"


def test_signing_in_returns_to_the_page_and_the_menu_works_by_keyboard(page, home):
    page.context.clear_cookies()
    page.visit("/search?q=a+b")
    for token in ("wrong", home.json("token")["token"]):
        page.get_by_label("Token").fill(token)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    assert page.url.endswith("/search?q=a+b")
    expect(page.get_by_role("link", name="Observatory")).to_be_hidden()
    button(page, "More").press("Enter")
    require_accessible(page)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/notes")


def test_the_pill_is_not_green_while_health_is_degraded(page, home):
    expect(page.locator("#state .good")).to_have_text("running")
    home.configure('[memory]\nrecall_mode = "active-read"')  # Which nobody has allowed.
    home.supervisor("restart", "gbrain-bridge")
    expect(page.locator("#state .warn")).to_have_text("running, degraded")
