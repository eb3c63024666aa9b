"""An event's place, description and people: read, booked, exported, migrated and erased."""

from datetime import timedelta

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from actors.connector.ics import Reader
from actors.connector.ics_edit import created, edited
from protocol.agenda import DESCRIPTION_CHARACTERS, ListMail, ListProposals, Slot
from protocol.calendar_jobs import Create, Shift
from protocol.cancel import Cancel
from protocol.connector import Discover, Discovered, Order
from protocol.errors import HiroError
from store.database import Database
from store.schema import ASSISTANT, opened
from tests.support.accounts import to_move
from tests.support.servers import Proxy, Scheduling, calendar_text, message_text
from tests.support.turns import NOW

HOUR = timedelta(hours=1)
TEN = (NOW + timedelta(days=1)).replace(hour=10)
TEXT = "Bring <b>C:\\Notes</b>; 50%2C, ;TZID=x\nEND:VEVENT\nATTENDEE:mailto:x@example.com"
SLOT = Slot("Review", TEN, TEN + HOUR, "Café; 2, Rua Nova", TEXT, ("jo@example.com", "al@x.org"))
TIMES = ("UID:a", "SUMMARY:Talk", "DTSTART:20260326T100000Z", "DURATION:PT1H")
PEOPLE = ("ORGANIZER;CN=Zebedee Quill:mailto:ZQ@example.com", "ATTENDEE:mailto:al@x.org")


def booked(desk):
    return [Slot.of(it) for it in desk.agenda().events]


def read(text):
    (occurrence,) = Reader(Order(Discover(), zone="UTC")).whole(text).occurrences
    return occurrence


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (
            r"DESCRIPTION:One\, two\nAsk <a@x.org> <https://x>",
            "One, two\nAsk <a@x.org> <https://x>",
        ),
        (r"DESCRIPTION:<b>Q&amp\;A</b><br>One\nTwo", "Q&A\nOne\nTwo"),
        ('DESCRIPTION:<a href="https://x.org/j">Join</a>', "Join (https://x.org/j)"),
        ('DESCRIPTION:<a href="https://x.org">https://x.org</a>', "https://x.org"),
        (r"X-ALT-DESC;FMTTYPE=text/html:<p>One\nline</p>", "One line"),
        ("BEGIN:VALARM\r\nDESCRIPTION:Reminder\r\nEND:VALARM", ""),
        (f"DESCRIPTION:{'x' * 20_000}", "x" * DESCRIPTION_CHARACTERS),
    ],
    ids=range(7),
)
def test_a_description_is_read_as_text(line, text):
    assert read(calendar_text([*TIMES, line])).description == text


def test_attendees_have_names_and_include_the_organizer_but_not_the_owner():
    more = ["ATTENDEE;CN=Me:mailto:me@x.org", 'ATTENDEE;CN="Doe, Jo";EMAIL=jo@x.org:urn:uuid:1']
    event = read(calendar_text([*TIMES, *PEOPLE, *more], head=["X-WR-CALNAME:me@x.org"]))
    assert event.attendees == ("zq@example.com", "al@x.org", "jo@x.org")
    assert event.attendee_names == ("Zebedee Quill", "", "Doe, Jo")
    assert read(calendar_text([*TIMES, PEOPLE[0]])).attendees == ("zq@example.com",)


@given(st.lists(st.sampled_from([*'\\;,:"\nNné %', "2C", "<br>", "END:VEVENT"])).map("".join))
@example(TEXT)
def test_text_stays_text_when_it_is_written_and_moved(text):
    made = created(Create("a", replace(SLOT, location=text, description=text)))
    reader = Reader(Order(Discover(), zone="UTC"))
    moved = edited(reader, made, Shift("", TEN, TEN + HOUR, TEN + 2 * HOUR), deletes=False)
    for event in map(read, (made, moved)):
        assert (event.description, event.location) == (text.strip(), " ".join(text.split()))
        assert event.attendees == SLOT.invitees


def test_a_local_booking_keeps_all_through_export_a_move_and_undo(desk):
    approval = desk.ask_to_book(SLOT)
    shown = desk.card(approval)
    assert (
        Slot("Review", TEN, TEN + HOUR, *map(shown.get, ("Where", "Description", "Invitees")))
        == SLOT
    )
    assert "No invitation can go out, as no calendar account" in shown["Told"]
    assert approval.summary.endswith(
        "at Café; 2, Rua Nova, with jo@example.com, al@x.org (no invitation can go out)"
    )
    desk.carry_out(approval)
    desk.world.calendars.export(file := desk.folder / "all.ics", Cancel())
    assert desk.take_in("calendar", file).unchanged == 1
    desk.carry_out(move := desk.do(to_move(*desk.agenda().events, TEN + HOUR, TEN + 2 * HOUR)))
    assert booked(desk) == [replace(SLOT, start=TEN + HOUR, end=TEN + 2 * HOUR)]
    desk.undo_event(move)
    assert booked(desk) == [SLOT]
    assert desk.take_in("calendar", file.read_bytes().replace(b"Bring", b"Take")).updated == 1
    assert booked(desk) == [replace(SLOT, description=TEXT.replace("Bring", "Take"))]


def discovered(desk, account):
    return desk.connectors.result(Discovered, Discover(), replace(account, calendar=""), Cancel())


def test_a_server_that_does_not_schedule_tells_nobody_and_a_lost_answer_loses_nothing(desk, phone):
    with Proxy(phone.port) as proxy:
        found = discovered(desk, desk.calendar_account(phone, proxy.port))
        assert "sends no invitations" in found.evidence
        desk.trust(found.account)
        approval = desk.ask_to_book(SLOT)
        assert "No invitation can go out, as the server" in desk.card(approval)["Told"]
        proxy.trap(b"BEGIN:VEVENT", "after", lambda: setattr(proxy, "down", True))
        with pytest.raises(HiroError):
            desk.carry_out(approval)
        proxy.down = False
        desk.world.events.settle(Cancel())
        (text,) = phone.texts().values()
        assert ("ORGANIZER" in text, text.count("SCHEDULE-AGENT=NONE")) == (False, 2)
        assert booked(desk) == [SLOT]
        desk.undo_event(approval)
        assert phone.events() == []


def test_a_server_that_schedules_tells_exactly_those_whom_the_approval_named(desk, phone):
    with Scheduling(phone, "/principal/", "mailto:me@example.com") as server:
        account = discovered(desk, desk.calendar_account(phone, server.server_port)).account
        desk.trust(unchecked := replace(account, organizer=""))
        silent = desk.ask_to_book(replace(SLOT, start=TEN - HOUR, end=TEN, organizer="a@x.org"))
        desk.trust(account)
        desk.carry_out(silent)
        assert server.told == []

        approval = desk.ask_to_book(SLOT)
        assert desk.ask_to_book(SLOT).id == approval.id
        assert approval.summary.endswith("jo@example.com, al@x.org (the server invites them)")
        assert "an invitation from me@example.com" in desk.card(approval)["Told"]
        desk.carry_out(approval)
        assert server.told == [f"mailto:{it}" for it in SLOT.invitees]
        assert (booked(desk)[1], desk.do(ListProposals())) == (SLOT, [])

        late = desk.ask_to_book(replace(SLOT, start=TEN + HOUR, end=TEN + 2 * HOUR))
        desk.trust(unchecked)
        with pytest.raises(HiroError, match="no longer sends invitations"):
            desk.carry_out(late)


def test_disconnecting_erases_the_details_even_of_an_event_that_was_moved(desk, phone):
    phone.add("Talk", TEN, TEN + HOUR, "DESCRIPTION:Xylophone plans", *PEOPLE)
    desk.trust(desk.calendar_account(phone))
    desk.carry_out(desk.do(to_move(*desk.agenda().events, TEN + HOUR, TEN + 2 * HOUR)))
    (event,) = desk.agenda().events
    assert (event.description, event.attendee_names[0]) == ("Xylophone plans", "Zebedee Quill")
    desk.registry.disconnect("calendar", Cancel())
    left = b"".join(it.read_bytes() for it in desk.home.data.iterdir())
    assert (b"Xylophone" in left, b"Zebedee" in left) == (False, False)


def migrate_from_the_release(desk):
    """Its rows go into a database of format 3, which is then opened."""
    desk.database.__exit__()
    path = desk.database.path
    with opened(path, writes=True) as connection:
        connection.execute("VACUUM INTO ?", (str(desk.folder / "now.db"),))
    for it in desk.home.data.iterdir():
        it.write_bytes(b"")
    with opened(path, writes=True) as connection:
        for script in ASSISTANT._migrations[:3]:
            connection.executescript(script.read_text("utf-8"))
        connection.execute("ATTACH ? AS now", (str(desk.folder / "now.db"),))
        for table in ("accounts", "entries", "calendar", "approvals", "mail", "places"):
            names = connection.execute("SELECT name FROM pragma_table_info(?, 'main')", (table,))
            columns = ", ".join(f'"{name}"' for (name,) in names)
            connection.execute(f"INSERT INTO main.{table} SELECT {columns} FROM now.{table}")
        connection.execute("PRAGMA user_version = 3")
    desk.database = Database(ASSISTANT, desk.home.data)
    desk.start(desk.connectors.settings)


def test_what_the_release_stored_gains_its_details_and_a_pending_move_still_works(desk):
    desk.take_in(
        "calendar", calendar_text([*TIMES, "RRULE:FREQ=YEARLY", "DESCRIPTION:Hi", *PEOPLE])
    )
    before = desk.agenda(end="2031-01-01").events
    approval = desk.do(to_move(last := before[-1], last.start + HOUR, last.end + HOUR))
    migrate_from_the_release(desk)
    desk.world.calendars.catch_up(Cancel())
    with desk.connectors.reading() as tables:
        assert set(tables.events_between(NOW, last.end)) == set(before)
    assert desk.carry_out(approval).changed
    assert desk.agenda(end="2031-01-01").events[-1].start == last.start + HOUR


def test_mail_that_the_release_synced_gains_its_flags(desk, inbox, smtp, certificates):
    desk.trust(desk.mail_account(inbox, smtp.port, certificates))
    inbox.deliver(message_text("jo@example.com", "News", "Hello", "List-Id: <a.x>"))
    inbox.deliver(message_text("jo@example.com", "Lunch", "Hello"))
    desk.sync("mail")
    before = desk.do(ListMail(unread=True))
    migrate_from_the_release(desk)
    tally = desk.sync("mail")
    assert (tally.added, tally.removed, len(before)) == (0, 0, 2)
    assert desk.do(ListMail(unread=True)) == before
