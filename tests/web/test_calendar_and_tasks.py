"""The pages of the calendar and of tasks, in Chromium. They share one furnished home."""

import random
import re
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from actors.web.calendar import layout, repeats
from protocol import booking, lists, reminders
from protocol.agenda import Agenda, CalendarEvent, Invited
from protocol.calendar_pages import Stretch
from protocol.task_files import ImportTasks
from protocol.task_pages import BrowseTasks, ListLabels, ShowTask
from tests.support.browser import PHONE, button, link, require_accessible, signed_in
from tests.web import sample_calendar as sample_home
from tests.web.sample_calendar import MONDAY
from tests.web.sample_home import HOSTILE

pytestmark = pytest.mark.xdist_group("calendar")
LISBON = ZoneInfo("Europe/Lisbon")


@pytest.fixture(scope="module")
def events(home, api, tmp_path_factory):
    return sample_home.with_a_week(home, tmp_path_factory.mktemp("week"))


@pytest.fixture(scope="module")
def tasks(home, api):
    return sample_home.with_tasks(home)


@pytest.fixture(scope="module")
def opened(browser, home, events, tasks):
    with signed_in(browser, home) as page:
        page.asked = []
        page.on("dialog", lambda it: (page.asked.append(it.message), it.accept()))
        yield page
        assert page.evaluate("window.ran") is None


@pytest.fixture
def page(opened):
    opened.asked.clear()
    opened.set_viewport_size({"width": 1280, "height": 800})
    opened.emulate_media(color_scheme="light")
    return opened


@pytest.fixture
def phone(page):
    page.set_viewport_size(PHONE)
    return page


def fill(within, **fields):
    for name, value in fields.items():
        within.locator(f"[name={name}]").fill(str(value))


def tab_to(page, target):
    for _ in range(60):
        if target.evaluate("it => it === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard does not reach {target}")


def ask_for(page, change, series=False, **fields):
    """On an event's page. It leaves the approval's page open."""
    part = page.locator(f"#{change}")
    part.locator("summary").click()
    fill(part, **fields)
    if series:
        part.get_by_label("Applies to").select_option("true")
    button(part, "Review").click()
    page.wait_for_url("**/calendar/approval?id=*")


def approve(page):
    button(page, "Approve").click()
    expect(button(page, "Undo")).to_be_visible()


def test_every_page_is_accessible_fits_and_keeps_text_as_text(page, events, tasks):
    hostile = {"Design review": events[HOSTILE]}, {"Draft the budget": tasks[HOSTILE]}
    for path in sample_home.pages(events | hostile[0], tasks | hostile[1]):
        assert page.visit(path).ok, path
        page.evaluate("document.querySelectorAll('details').forEach((it) => it.open = true)")
        assert page.locator("main img").count() == 0
        for scheme, viewport in (("light", {"width": 1280, "height": 800}), ("dark", PHONE)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(viewport)
            require_accessible(page)
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)


def test_a_week_shows_each_event_in_its_place(page):
    page.visit("/calendar")
    page.get_by_label("Go to a date").fill("2040-03-15")
    button(page, "Go").click()
    link(page, "Next week").click()
    expect(page.locator("#period")).to_have_text("19 – 25 Mar 2040")

    def on(days, name):
        return link(page.locator(f"#day-{MONDAY + timedelta(days)}"), name)

    assert [on(it, "Stand-up").count() for it in range(7)] == [1, 0, 1, 0, 1, 0, 0]
    assert [on(it, "All day Porto trip").count() for it in range(7)] == [0, 0, 1, 1, 1, 0, 0]
    assert (on(5, "From 22:00").count(), on(6, "Until 07:00").count()) == (1, 1)
    expect(page.locator("#day-2040-03-25")).to_contain_text("Clocks go forward")
    review, dentist = (on(1, re.compile(f"{it}.*clash")) for it in ("review", "Dentist"))
    review, dentist = review.bounding_box(), dentist.bounding_box()
    assert review["x"] + review["width"] <= dentist["x"]
    for box, hour in ((review, 14), (on(6, "awaits approval").bounding_box(), 13)):
        slot = page.locator(f"#day-{MONDAY} .slot[href$='{hour}%3A00']").bounding_box()
        assert box["y"] == pytest.approx(slot["y"], abs=3)

    page.locator("#day-2040-03-22 .slot[href$='15%3A00']").click()
    expect(page.get_by_label("Starts")).to_have_value("15:00")
    page.visit("/calendar?view=agenda&day=2040-03-23")
    expect(page.locator(".piece", has_text="Stand-up").locator(".time")).to_have_text(
        ["09:30–09:45"] * 6
    )


def test_a_series_is_booked_over_a_clash_approved_and_undone_by_keyboard(phone, api):
    page = phone
    page.visit("/calendar/new?day=2040-03-22&start=20:00")
    page.keyboard.type(HOSTILE)
    fill(page, end="02:00", location=HOSTILE, repeat="every week, 3 times", invite="a@b.example")
    fill(page.locator("main"), description=HOSTILE)
    page.get_by_label("Place").press("Enter")
    card = page.locator(".approval")
    for text in ("Thu 22 Mar 2040, 20:00 to Fri 23 Mar 2040, 02:00", "a@b.example", "Porto trip"):
        expect(card).to_contain_text(text)
    (question,) = page.asked
    assert question.startswith('You have "Porto trip"') and "--" not in question
    expect(page.locator("#that-day .awaited")).to_contain_text(HOSTILE)
    assert api.get("/calendar?day=2040-03-29").text.count('"piece awaited') == 2

    booked = page.locator("#that-day .piece:not(.awaited)", has_text="From 20:00")
    for name, count in (("Approve", 1), ("Undo", 0)):
        tab_to(page, button(card, name))
        page.keyboard.press("Enter")
        expect(booked).to_have_count(count)
    expect(card.locator(".badge")).to_have_text("undone")
    assert "Booked" not in page.locator("#toast").inner_text()
    assert "From 20:00" not in api.get("/calendar?day=2040-03-29").text
    assert any(it["opening"].startswith("Booked") for it in api.get("/api/conversations").json())


def test_an_occurrence_is_moved_and_its_series_changed_and_cancelled(page, api, events):
    def stand_ups():
        week = {"start": "2040-03-19T00:00:00Z", "end": "2040-03-22T00:00:00Z"}
        found = api.get("/api/events", params=week).json()["events"]
        return [(it["start"][11:16], it["location"]) for it in found if it["title"] == "Stand-up"]

    page.visit(own := f"/calendar/event?id={events['Stand-up']}")
    expect(page.locator("#standing")).to_contain_text("Monday, Wednesday and Friday, 9 times")
    ask_for(page, "move", start="11:00")
    expect(page.locator(".approval")).to_contain_text("11:00 to 11:15")
    expect(page.locator("#that-day .changing")).to_contain_text("09:30")
    assert "awaits your approval to move" in api.get(own).text
    approve(page)
    link(page.locator("#that-day"), "Stand-up").click()
    ask_for(page, "edit", series=True, location="Kitchen")
    approve(page)
    assert stand_ups() == [("11:00", "Kitchen"), ("09:30", "Kitchen")]
    assert "See or undo it" in api.get(own).text

    page.visit(own)
    ask_for(page, "cancel", series=True)
    approve(page)
    assert stand_ups() == []
    assert "may have been cancelled" in api.get(own).text
    button(page, "Undo").click()
    expect(page.locator("#toast .bad")).to_contain_text("Porto trip")


def test_an_edit_of_an_event_that_changed_meanwhile_asks_first(page, home, api, events):
    page.visit(f"/calendar/event?id={events['Design review']}")
    expect(link(page.locator("#facts"), "Dentist")).to_be_visible()
    page.locator("#edit summary").click()
    fill(page.locator("#edit"), location="", guests="rui@example.com, jo@example.com")
    other = home.call(booking.AskToChange(events["Design review"], description="Slides"))
    api.post(f"/api/approvals/{other.id}/approve").raise_for_status()
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#description")).to_have_text("Slides")
    button(page, "Review : Edit").click()
    expect(page.locator(".approval .fields")).to_contain_text(
        re.compile(r"New place\s*\(none\)\s*Invites\s*jo@example.com\s*Removes\s*ana@example.org")
    )
    assert "has changed since you began" in page.asked[0]


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"day": "2020-01-01"}, "Choose a day and a time to come."),
        ({"last_day": "2041-01-09"}, "Give both"),
        ({"end": "08:00", "last_day": "2041-01-07"}, "must end after it starts"),
        ({"repeat": "now and then"}, "cannot repeat"),
        ({"day": "9999-12-31", "end": "08:00"}, ""),
    ],
)
def test_a_booking_that_cannot_be_is_refused(api, fields, told):
    sent = {"title": "Tea", "day": "2041-01-07", "start": "09:00"} | fields
    reply = api.post("/api/calendar", json=sent)
    assert (reply.status_code, told in reply.json()["error"]["message"]) == (400, True), reply.text


def test_an_address_that_leads_nowhere_says_so(api):
    for path in ("/calendar?day=0001-01-01", "/calendar/event", "/tasks?priority=9"):
        assert api.get(path).status_code == 400
    for path in ("/calendar/approval?id=1", "/calendar/event?id=9999", "/tasks/task?id=9999"):
        assert api.get(path).status_code == 404


def days_with(*spans, day):
    moments = (map(datetime.fromisoformat, it) for it in spans)
    events = tuple(CalendarEvent(at, "", *it) for at, it in enumerate(moments))
    stretch = Stretch(Agenda(events), 0, frozenset(), frozenset(), ())
    days = layout.days(stretch, day, 2, LISBON)
    layout.arrange(days, stretch.agenda.working_hours)
    return days


def test_an_hour_that_comes_twice_is_named_and_midnight_ends_a_day():
    sunday, monday = days_with(
        ("2040-10-28T00:30Z", "2040-10-28T01:15Z"),
        ("2040-10-28T23:00Z", "2040-10-29T00:00Z"),
        day=date(2040, 10, 28),
    )
    assert [(it.hours, it.top, it.bottom) for it in sunday.timed] == [
        ("01:30 WEST–01:15 WET", 90, 120),
        ("23:00–00:00", 1380, 1440),
    ]
    assert (sunday.clock_change, monday.timed) == (timedelta(hours=-1), [])


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "Pacific/Honolulu"])
def test_an_all_day_invitation_keeps_its_day_when_the_owner_changes_zone(zone):
    start = datetime(2040, 1, 12, tzinfo=LISBON)
    invited = Invited("u", "Offsite", start, start + timedelta(1), all_day=True)
    assert layout.when(invited, ZoneInfo(zone)) == "Thursday 12 January 2040, all day"


def test_no_event_covers_another_or_leaves_the_grid():
    chance, first = random.Random(1), datetime.fromisoformat("2040-03-24T00:00Z")
    for _ in range(200):
        starts = [first + timedelta(minutes=chance.randrange(2800)) for _ in range(8)]
        lengths = (timedelta(minutes=chance.choice((0, 7, 60, 200, 900))) for _ in starts)
        spans = [(str(it), str(it + length)) for it, length in zip(starts, lengths, strict=True)]
        for day in days_with(*spans, day=first.date()):
            for at, it in enumerate(day.timed):
                assert 0 <= it.top < it.bottom <= 1440
                for other in day.timed[:at]:
                    if it.top < other.bottom and other.top < it.bottom:
                        assert it.lane != other.lane and it.lanes == other.lanes


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR", "Every week on weekdays"),
        ("FREQ=DAILY;INTERVAL=2;UNTIL=20400601T230000Z", "Every 2 days, until 2 June 2040"),
        ("FREQ=YEARLY;BYMONTH=5;BYDAY=-1MO", "Every year on the last Monday in May"),
        ("FREQ=MONTHLY;BYMONTHDAY=1,-1", "Every month on day 1 and the last day"),
        ("FREQ=MONTHLY;BYDAY=FR;BYSETPOS=2", "Every month on the second Friday"),
        ("FREQ=YEARLY;BYWEEKNO=20", "On dates of its own"),
        ("FREQ=MONTHLY;BYSETPOS=1", "On dates of its own"),
        (None, "On dates of its own"),
    ],
)
def test_a_rule_is_told_in_words(rule, words):
    assert repeats.in_words(rule, LISBON) == words


def test_a_task_is_added_ticked_off_undone_and_reopened_by_keyboard(phone, home):
    page = phone
    page.visit("/tasks?project=Garden")
    page.locator("#add summary").press("Enter")
    fill(page.locator("#add"), due="2040-07-02", at="08:30", tags="a, b", repeat="every week")
    page.get_by_label("New task").fill("Mow")
    page.keyboard.press("Enter")
    row = page.locator("#tasks li")
    expect(row).to_contain_text(re.compile(r"Mon 2 Jul 2040 08:30.*every week.*Garden#a#b"))
    for name, told, due in (("Tick off Mow", "Ticked off", "9 Jul"), ("Undo", "Added", "2 Jul")):
        tab_to(page, button(page, name))
        page.keyboard.press("Space")
        expect(page.locator("#undo")).to_contain_text(f"{told} “Mow”")
        expect(row).to_contain_text(due)

    button(page, "Tick off Mow").click()
    expect(row).to_contain_text("9 Jul")
    link(page, "Finished").click()
    button(page, "Reopen Mow").click()
    expect(page.locator("#tasks")).to_contain_text("No task fits that.")
    (again,) = home.call(BrowseTasks(project="garden"))
    assert again.due == date(2040, 7, 2)


def test_a_refused_task_keeps_its_priority_and_one_added_under_today_is_listed(page):
    page.visit("/tasks?due=today&project=Shed")
    form = page.locator("#add")
    form.locator("summary").click()
    form.get_by_label("Priority").select_option("1")
    fill(form, title="Oil the lock", repeat="now and then")
    button(form, "Add").click()
    expect(page.locator("#toast")).to_contain_text("does not repeat")
    fill(form, repeat="")
    button(form, "Add").click()
    expect(page.locator("#tasks li")).to_contain_text(re.compile("Oil the lock.*urgent", re.S))
    button(page, "Undo").click()
    expect(page.locator("#tasks li")).to_have_count(0)


def test_undo_takes_back_the_change_that_it_names(api, home):
    first = home.call(lists.AddTask("Named"), request_id="named")
    later = home.call(lists.AddTask("Later"))
    api.post("/api/turns/undo", json={"turn": "named"}).raise_for_status()
    assert [home.call(ShowTask(it.id)).status for it in (first, later)] == ["removed", "open"]
    assert api.post("/api/turns/undo", json={"turn": "named"}).status_code == 404


def test_every_field_is_edited_and_what_changed_meanwhile_is_kept(page, home):
    due = lists.Due(date(2040, 3, 1))
    number = home.call(lists.AddTask("Paint", due, 2, tags=("x", "y"), note="n", at="09:00")).id
    page.visit(f"/tasks/task?id={number}")
    form = page.locator("#details")
    fill(form, title=HOSTILE, due="2040-07-01", tags="y, z", note="", project="Flat")
    home.call(lists.ChangeTask(number, priority=1))
    button(page, "Save").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    assert "has changed since you began" in page.asked.pop()
    saved = home.call(ShowTask(number))
    assert (saved.priority, saved.tags, saved.note, saved.project) == (1, ("y", "z"), None, "Flat")
    assert saved.due_at == datetime(2040, 7, 1, 9, tzinfo=LISBON)

    expect(form.locator("form")).not_to_have_attribute("aria-busy", "true")
    fill(form, at="", repeat="monthly")
    form.get_by_label("Priority").select_option("")
    button(page, "Save").click()
    expect(form.get_by_label("Repeats")).to_have_value("every month on day 1")
    saved = home.call(ShowTask(number))
    assert (saved.priority, saved.due_at, page.asked) == (None, None, [])
    button(page, "Remove").click()
    expect(page.locator("h1 .badge")).to_have_text("removed")
    button(page, "Undo").click()
    expect(button(page, "Tick off")).to_be_visible()


def test_filters_combine_and_are_dropped(page):
    page.visit("/tasks")
    names = page.locator("#tasks .name")
    expect(names.first).to_have_text("Return the library books")
    link(page.locator("#labels"), "#money").click()
    expect(names).to_have_text(["Pay the water bill", "Draft the budget"])
    page.get_by_label("Words in a task").fill('BUDG "')
    button(page, "Filter").click()
    expect(names).to_have_text(["Draft the budget"])
    link(page.get_by_label("Which tasks"), "Today").click()
    expect(page.locator("#tasks")).to_contain_text("No task fits that.")
    link(page, "Drop the filter “BUDG").click()
    expect(names).to_have_text(["Pay the water bill"])


def test_pages_of_many_tasks_have_what_their_filters_say(home, api):
    """Large filters and small ones are found in different ways."""
    chance, today = random.Random(1), datetime.now(LISBON).date()

    def line(number):
        due = f"due:{today + timedelta(chance.choice((-9, 3, 40)))}" * (number % 5 > 0)
        words = f"{chance.choice(['Sweep'] * 9 + ['Wax'])} {number} +Bulk {due}"
        mark = chance.choice(("x ", "x ", "(A) ", "(A) ", ""))
        return f"{mark}{words} {'@rare' * (number % 9 == 0)}"

    home.call(ImportTasks("\n".join(map(line, range(900)))))
    stored = {
        "open": home.call(lists.ListTasks(project="bulk", order="due")),
        "done": home.call(lists.ListTasks(("done",), project="bulk"))[::-1],
    }
    for status, filters, fits in (
        ("open", {"due": "never"}, lambda it: it.due is None),
        ("open", {"words": "sweep", "priority": 1}, lambda it: it.priority and "Sw" in it.title),
        (
            "open",
            {"tag": "RARE", "due": "overdue"},
            lambda it: it.tags and (it.due or today) < today,
        ),
        ("open", {"words": "wa"}, lambda it: "Wax" in it.title),
        ("done", {"words": "sweeping"}, lambda it: "Sweep" in it.title),
        ("done", {"tag": "rare"}, lambda it: it.tags),
    ):
        found = []
        while rows := home.call(
            BrowseTasks(status, found[-1].id if found else 0, 30, "Bulk", **filters)
        ):
            found += rows
        assert found == list(filter(fits, stored[status])) != [], filters
    home.call(lists.ChangeTask(first := stored["open"][0].id, "done"))
    assert home.call(BrowseTasks("done", limit=1))[0].id == first
    (label,) = home.call(ListLabels("project", after="b", limit=1))
    assert (label.name, label.open_tasks) == ("Bulk", 100)
    api.post("/api/turns/undo", json={"turn": lists.LAST_COMMAND})
    assert "Imported tasks." in api.get("/tasks").text
    api.post("/api/tasks/undo").raise_for_status()


def test_a_reminder_is_edited_on_today(phone, home):
    number = home.call(reminders.AddReminder("Water the fern", "2040-01-02 at 9am")).id
    phone.visit("/")
    row = phone.locator(f"#reminder-{number}")
    row.locator("summary").press("Enter")
    fill(row, text=HOSTILE, when="10:30")
    require_accessible(phone)
    phone.keyboard.press("Enter")
    expect(row).to_contain_text("2 January 2040 at 10:30")
    assert [it.text for it in home.call(reminders.ListReminders())] == [HOSTILE]
