"""Invitations, their updates and their answers, in every order; and UIDs that are used twice."""

import time
from itertools import permutations
from zoneinfo import ZoneInfo

import icalendar
import pytest

from actors.connector import ics_cost_limits, ics_files
from protocol.calendar_jobs import Entry, Kept, ReadCalendars
from protocol.cancel import Cancel
from protocol.connector import Order, Skipped
from tests.support.accounts import Desk, to_move
from tests.support.servers import calendar_text
from tests.support.turns import NOW

BERLIN = "TZID=Europe/Berlin"


def message(method, sequence, sent, *lines):
    head = ["UID:s", "ORGANIZER:mailto:lead@example.com", f"SEQUENCE:{sequence}"]
    text = calendar_text([*head, *lines], head=[f"METHOD:{method}"])
    return text.replace("20260101T", f"202602{sent:02}T")


def at(day, hour, title="Stand-up"):
    return f"SUMMARY:{title}", f"DTSTART;{BERLIN}:202604{day}T{hour}0000", "DURATION:PT40M"


THE_13TH = f"RECURRENCE-ID;{BERLIN}:20260413T130000"
SERIES = message("REQUEST", 0, 1, *at(12, 13), "RRULE:FREQ=DAILY;COUNT=3")
MOVED = message("REQUEST", 1, 3, THE_13TH, *at(13, 15))
LATER = message("REQUEST", 2, 5, *at(12, 16), "RRULE:FREQ=DAILY;COUNT=3")
REPLY = message("REPLY", 0, 9, *at(12, 13, "Accepted"), "ATTENDEE:mailto:kim@example.com")
COUNTER = message("COUNTER", 1, 9, THE_13TH, *at(13, 18))
ONWARD = f"RECURRENCE-ID;RANGE=THISANDFUTURE;{BERLIN}:20260413T130000"
DAYS = message("REQUEST", 0, 1, "DTSTART;VALUE=DATE:20260412", "RRULE:FREQ=DAILY;COUNT=3")
MIDNIGHT = THE_13TH.replace("T13", "T00")
STORIES = {
    "one by its midnight": ([SERIES, message("CANCEL", 1, 3, MIDNIGHT)], "12 13, 14 13"),
    "a move by its midnight": (
        [SERIES, message("REQUEST", 1, 3, MIDNIGHT, *at(13, 15))],
        "12 13, 13 15, 14 13",
    ),
    "a day in UTC": (
        [DAYS, message("CANCEL", 1, 3, "RECURRENCE-ID:20260412T220000Z")],
        "12 00, 14 00",
    ),
    "with no number": ([LATER, message("CANCEL", 0, 6).replace("SEQUENCE:0\r\n", "")], ""),
    "an old one with no number": (
        [LATER, message("CANCEL", 0, 4).replace("SEQUENCE:0\r\n", "")],
        "12 16, 13 16, 14 16",
    ),
    "answers": ([SERIES, REPLY, COUNTER], "12 13, 13 13, 14 13"),
    "a move": ([SERIES, MOVED, REPLY], "12 13, 13 15, 14 13"),
    "a bare cancellation": ([SERIES, message("CANCEL", 1, 3, THE_13TH)], "12 13, 14 13"),
    "one in UTC": (
        [SERIES, MOVED, message("CANCEL", 1, 4, "RECURRENCE-ID:20260413T110000Z")],
        "12 13, 14 13",
    ),
    "one by its day": (
        [SERIES, MOVED, message("CANCEL", 2, 4, "RECURRENCE-ID;VALUE=DATE:20260413")],
        "12 13, 14 13",
    ),
    "one taken back": ([SERIES, message("CANCEL", 0, 2, THE_13TH), MOVED], "12 13, 13 15, 14 13"),
    "from one day on": (
        [
            SERIES,
            message("REQUEST", 1, 2, THE_13TH.replace("0413", "0414"), *at(14, 15)),
            message("CANCEL", 2, 3, ONWARD),
        ],
        "12 13",
    ),
    "of the series": ([SERIES, MOVED, message("CANCEL", 2, 4)], ""),
    "all but one": ([SERIES, message("CANCEL", 0, 2), MOVED], "13 15"),
    "sent anew": ([SERIES, MOVED, message("CANCEL", 1, 4), LATER], "12 16, 13 16, 14 16"),
    "a new time": ([SERIES, MOVED, LATER], "12 16, 13 16, 14 16"),
    "a new place": (
        [SERIES, MOVED, SERIES.replace("0201T", "0207T").replace("UID", "LOCATION:Hall\r\nUID")],
        "12 13, 13 15, 14 13",
    ),
    "one more": ([SERIES, message("ADD", 1, 2, *at(20, 10))], "12 13, 13 13, 14 13, 20 10"),
}


class Shelf:
    """The import's job in this process, since there are hundreds of orders to try."""

    def __init__(self, folder, zone="Europe/Berlin"):
        self.folder, self.zone, self.entries, self.remarks = folder, zone, {}, []

    def take_in(self, *texts):
        (folder := self.folder / str(len(list(self.folder.iterdir())))).mkdir()
        for number, text in enumerate(texts):
            (folder / f"{number}.ics").write_bytes(text.encode())
        kept = {uid: Kept(it.ics, it.imported) for uid, it in self.entries.items()}
        job = ReadCalendars(str(folder), kept)
        reports = list(ics_files.read(Order(job, zone=self.zone, years=(2026,)), job))
        self.entries |= {it.uid: it for it in reports if isinstance(it, Entry)}
        self.remarks = [it.reason for it in reports if isinstance(it, Skipped)]
        return self

    def found(self):
        found = [it for entry in self.entries.values() for it in entry.occurrences]
        assert [it.unreadable for it in found if it.unreadable] == []
        return sorted(found, key=lambda it: (it.start, it.title))

    def hours(self):
        starts = (it.start.astimezone(ZoneInfo(self.zone)) for it in self.found())
        return ", ".join(f"{it:%d %H}" for it in starts)


@pytest.mark.parametrize(("messages", "expected"), STORIES.values(), ids=STORIES)
def test_messages_come_to_the_same_in_any_order_and_any_packing(tmp_path, messages, expected):
    for order in permutations(messages):
        assert Shelf(tmp_path).take_in(*order).hours() == expected
        assert Shelf(tmp_path).take_in("".join(order)).hours() == expected
        shelf = Shelf(tmp_path)
        for text in order:
            shelf.take_in(text)
        assert shelf.hours() == expected
        assert [shelf.take_in(it).hours() for it in order] == [expected] * len(order)


def test_a_later_export_drops_the_exceptions_of_the_series_that_it_changes(tmp_path):
    rule = "RRULE:FREQ=DAILY;COUNT=2"
    old = calendar_text(
        ["UID:s", *at(12, 13), rule], ["UID:s", "SEQUENCE:2", THE_13TH, *at(13, 15)]
    )
    new = calendar_text(["UID:s", "SEQUENCE:1", *at(12, 16), rule]).replace("0101T", "0201T")
    for first, second in permutations((old, new)):
        assert Shelf(tmp_path).take_in(first).take_in(second).hours() == "12 16, 13 16"


@pytest.mark.parametrize("hour", [13, 17], ids=["a reply", "a counter"])
def test_a_series_takes_its_place_back_from_an_answer_that_the_first_release_kept(desk, hour):
    answer = message("", 0, 9, *at(12, hour, "Re"), "ATTENDEE;PARTSTAT=TENTATIVE:mailto:k@x.org")
    desk.take_in("calendar", answer + MOVED)
    desk.take_in("calendar", SERIES.replace("SUMMARY:Stand-up", "SUMMARY:Re"))
    assert hours(desk)[0] == f"12 {hour}"  # Today it would have been left out, so it is no answer.
    with desk.database.write() as session:
        session.connection().exec_driver_sql("UPDATE entries SET imported = substr(imported, 2)")
    assert desk.take_in("calendar", SERIES).remarks[0].startswith('"Re" (2026-04-12')
    assert hours(desk) == ["12 13", "13 15", "14 13"]
    assert desk.take_in("calendar", SERIES).unchanged == 1


def test_a_change_that_a_later_series_drops_is_named(tmp_path):
    shelf = Shelf(tmp_path).take_in(MOVED).take_in(LATER)
    assert shelf.remarks == [
        '"Stand-up" (2026-04-13 15:00) is dropped: a later version of its series lacks it.'
    ]


def ticket(title, day, *lines):
    return calendar_text(["UID:0@default", *at(day, 10, title), *lines])


def test_unrelated_events_with_one_uid_are_all_kept_once(tmp_path):
    tickets = [ticket("Dentist", 10), ticket("Concert", 21), ticket("Train", 25)]
    for order in permutations(tickets):
        shelf = Shelf(tmp_path).take_in(order[0]).take_in(order[1])
        assert shelf.remarks[0].endswith("has the UID of another event. Both are kept.")
        shelf.take_in(*order[::-1]).take_in(order[2])
        assert [it.title for it in shelf.found()] == ["Dentist", "Concert", "Train"]
    shelf.take_in(ticket("Concert", 21, "STATUS:CANCELLED"))
    assert [it.title for it in shelf.found()] == ["Dentist", "Train"]
    shelf = Shelf(tmp_path).take_in(*tickets)
    shelf.take_in(calendar_text(["UID:0@default", "SUMMARY:Train"], head=["METHOD:CANCEL"]))
    assert [it.title for it in shelf.found()] == ["Dentist", "Concert"]
    assert Shelf(tmp_path).take_in(ticket("Bins", 10), ticket("Bins", 17)).hours() == "10 10, 17 10"


@pytest.mark.parametrize(
    ("later", "named"),
    [
        (ticket("Dentist", 11), '"Dentist" (2026-04-11 10:00)'),
        (ticket("Concert", 10), '"Concert" (2026-04-10 10:00)'),
        (ticket("Concert", 21, "SEQUENCE:1"), '"Concert" (2026-04-21 10:00)'),
    ],
    ids=["moved", "renamed", "both"],
)
def test_what_an_update_replaces_is_named(tmp_path, later, named):
    shelf = Shelf(tmp_path).take_in(ticket("Dentist", 10)).take_in(later)
    was = '"Dentist" (2026-04-10 10:00)'
    assert shelf.remarks == [f"{was} is replaced by {named}, which has the same UID."]
    assert len(shelf.found()) == 1


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Europe/Berlin", "Pacific/Auckland"])
@pytest.mark.parametrize(
    ("end", "days"),
    [
        ("DTEND:20210509T040001Z", 1),
        ("DTEND:20210510T040000Z", 1),
        ("DTEND:20210510T220000Z", 2),
        ("DTEND:20210510T235959", 2),
        ("DTEND;TZID=Asia/Tokyo:20210510T000000", 1),
        ("DURATION:PT1H", 1),
        ("DURATION:PT48H", 2),
    ],
)
def test_what_starts_with_a_day_lasts_whole_days(tmp_path, zone, end, days):
    lines = ["DTSTART;VALUE=DATE:20210509", end, "RRULE:FREQ=YEARLY;BYMONTH=5;BYDAY=2SU"]
    (event,) = Shelf(tmp_path, zone).take_in(calendar_text(lines)).found()
    span = [f"{it.astimezone(ZoneInfo(zone)):%F %R}" for it in (event.start, event.end)]
    assert (event.all_day, span) == (True, ["2026-05-10 00:00", f"2026-05-{10 + days} 00:00"])


@pytest.mark.parametrize(
    "day",
    [
        f";VALUE=DATE;{BERLIN}:2026{{}}",
        f";{BERLIN}:2026{{}}",
        ";VALUE=DATE:2026{}T000000",
        ";value=date:2026{}T000000Z",
    ],
)
def test_a_day_with_a_zone_or_a_midnight_is_still_that_day(tmp_path, day):
    lines = [f"DTSTART{day.format('0509')}", f"DTEND;{BERLIN}:20260510T000000"]
    lines += ["RRULE:FREQ=DAILY;COUNT=3", f"EXDATE{day.format('0510')}"]
    shelf = Shelf(tmp_path, "America/New_York").take_in(calendar_text(lines))
    assert (shelf.hours(), {it.all_day for it in shelf.found()}) == ("09 00, 11 00", {True})


def hours(desk):
    return [
        f"{it.start.astimezone(ZoneInfo('Europe/Berlin')):%d %H}" for it in desk.agenda().events
    ]


def test_the_store_counts_each_message_and_exports_what_others_can_read(desk, tmp_path):
    cancel = message("CANCEL", 1, 3, THE_13TH.replace("0413", "0414"))
    tallies = [desk.take_in("calendar", it) for it in (MOVED, SERIES, cancel, SERIES, REPLY)]
    counts = [(it.added, it.updated, it.unchanged, it.unreadable) for it in tallies]
    assert counts == [(1, 0, 0, 0), (0, 1, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 0)]
    assert tallies[-1].remarks[0].startswith('Left out a reply to "Accepted"')
    assert hours(desk) == ["12 13", "13 15"]
    desk.take_in("calendar", message("CANCEL", 1, 3).replace("UID:s", "UID:never-seen"))
    desk.world.calendars.export(file := tmp_path / "out.ics", Cancel())
    events = icalendar.Calendar.from_ical(file.read_bytes()).events
    assert sorted(it.start.day for it in events) == [12, 13, 14]


def test_a_move_of_the_owners_copy_does_not_hide_the_organizers_next_update(desk):
    desk.take_in("calendar", message("REQUEST", 0, 1, *at(12, 13)))
    (event,) = desk.agenda().events
    desk.carry_out(desk.do(to_move(event, event.start.replace(day=15), event.end.replace(day=15))))
    desk.take_in("calendar", message("REQUEST", 0, 1, *at(12, 13)))
    assert hours(desk) == ["15 13"]
    desk.take_in("calendar", message("REQUEST", 1, 2, *at(12, 17)))
    assert hours(desk) == ["12 17"]


def test_a_pause_in_the_middle_of_a_series_changes_nothing(tmp_path, monkeypatch):
    def paused(*given, **named):
        time.sleep(6)  # The pause itself, as when the machine sleeps or swaps.
        return rules(*given, **named)

    rules = ics_cost_limits.rrulestr
    monkeypatch.setattr(ics_cost_limits, "rrulestr", paused)
    assert Shelf(tmp_path).take_in(SERIES).hours() == "12 13, 13 13, 14 13"


def test_a_year_too_far_to_reach_casts_no_doubt_on_the_others(desk):
    desk.take_in("calendar", calendar_text(["UID:s", *at(12, 13), "RRULE:FREQ=DAILY"]))
    (doubt,) = desk.agenda("8900-04-12", "8900-04-13").unreadable
    assert doubt.problem == "its rule takes over 10,000,000 steps to work out"
    near = desk.agenda("2026-04-12", "2026-04-14")
    assert (len(near.events), near.unreadable) == (2, ())


def test_a_zone_with_endless_rules_spoils_only_its_own_events(tmp_path):
    part = ["DTSTART:19700101T000000", "TZOFFSETFROM:+0100", "TZOFFSETTO:+0100", "RRULE:FREQ=DAILY"]
    zone = ["BEGIN:VTIMEZONE", "TZID:Odd", "BEGIN:STANDARD", *part, "END:STANDARD", "END:VTIMEZONE"]
    odd = calendar_text(["UID:odd", "SUMMARY:Odd", "DTSTART;TZID=Odd:20260412T100000"], head=zone)
    entries = Shelf(tmp_path).take_in(odd, SERIES).entries
    assert "the rules of its time zone 'Odd'" in entries["odd"].problem
    assert (entries["s"].problem, len(entries["s"].occurrences)) == (None, 3)


@pytest.mark.parametrize("start", ["DTSTART;VALUE=DATE:20260509", "DTSTART:20260509"])
def test_what_an_earlier_release_misread_is_mended_when_hiro_starts(tmp_path, start):
    day = ["UID:d", "SUMMARY:Day", start, "DTEND:20260509T040001Z"]
    with Desk(tmp_path, NOW.astimezone(ZoneInfo("America/New_York"))) as desk:
        desk.take_in("calendar", SERIES + calendar_text(day))
        sound = desk.agenda()
        with desk.database.write() as session:
            run = session.connection().exec_driver_sql
            run("""INSERT INTO calendar (entry, key, status, title, start, "end", problem)
                VALUES (1, '?', 'unreadable', 'Stand-up', '2026-04-11T00:00:00+00:00',
                    '8999-01-01T00:00:00+00:00', 'it takes more than 5 s to work out')""")
            run(
                "UPDATE calendar SET all_day = 0, start = '2026-05-08T20:00:00-04:00' WHERE all_day"
            )
        desk.start(desk.connectors.settings)
        assert desk.agenda() == sound
