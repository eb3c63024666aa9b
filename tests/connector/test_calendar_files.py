"""Calendars in the shapes that Google, Outlook, Apple and Thunderbird give them."""

import io
import zipfile
from datetime import timedelta
from zoneinfo import ZoneInfo

import icalendar
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.assistant.time import spans
from actors.connector import ics, ics_cost_limits, ics_files, ics_identity, ics_text
from protocol.agenda import Slot
from protocol.approvals import UndoEvent
from protocol.calendar_jobs import ReadCalendars
from protocol.cancel import Cancel
from protocol.connector import Discover, Order
from protocol.errors import HiroError
from tests.support.accounts import to_cancel, to_move
from tests.support.servers import calendar_text
from tests.support.turns import NOW, Talk, call

GOOGLE = calendar_text(
    [
        *("UID:g1", "SUMMARY:Stand-up", "DTSTART;TZID=America/New_York:20260302T090000"),
        *("DTEND;TZID=America/New_York:20260302T093000", "RRULE:FREQ=WEEKLY;UNTIL=20260330"),
        "EXDATE:20260316T130000Z",
    ],
    [
        *("UID:g1", "SUMMARY:Stand-up\\, late", "DTSTART:20260324T160000Z", "DURATION:PT30M"),
        "RECURRENCE-ID;TZID=America/New_York:20260323T090000",
    ],
    ["UID:g2", "SUMMARY:Férias", "DTSTART;VALUE=DATE:20260328", "DTEND;VALUE=DATE:20260330"],
    ["UID:g3", "SUMMARY:Off", "DTSTART:20260326T100000Z", "STATUS:CANCELLED"],
    head=["X-WR-CALNAME:me@example.com", "X-WR-TIMEZONE:America/New_York"],
)
GOOGLE_SAYS = [
    *("03-02 14:00 14:30 Stand-up", "03-09 13:00 13:30 Stand-up"),
    *("03-24 16:00 16:30 Stand-up, late", "03-28 00:00 00:00 Férias", "03-30 14:00 14:30 Stand-up"),
]


def custom_zone(offset):
    rule = ["DTSTART:16010101T000000", f"TZOFFSETFROM:{offset}", f"TZOFFSETTO:{offset}"]
    return [
        "BEGIN:VTIMEZONE",
        "TZID:Customized Time Zone",
        "BEGIN:STANDARD",
        *rule,
        "END:STANDARD",
        "END:VTIMEZONE",
    ]


def in_custom_zone(uid, offset):
    start = 'DTSTART;TZID="Customized Time Zone":20260326T120000'
    return calendar_text(
        [f"UID:{uid}", "SUMMARY:x", start, "DURATION:PT1H"], head=custom_zone(offset)
    )


def read(data):
    reader = ics.Reader(Order(Discover(), zone="Europe/Lisbon", years=(2026,)))
    text = ics_text.as_text(data if isinstance(data, bytes) else data.encode())
    series = ics_identity.by_uid(ics_text.blocks(text))
    return [it for uid, parts in series.items() for it in reader.entry(uid, parts).occurrences]


def told(events):
    spans = ((*(t.astimezone(NOW.tzinfo) for t in (it.start, it.end)), it.title) for it in events)
    return sorted(f"{start:%m-%d %H:%M} {end:%H:%M} {title}" for start, end, title in spans)


@pytest.mark.parametrize(
    "data",
    [
        GOOGLE,
        "\ufeff" + GOOGLE,
        GOOGLE.replace("\r\n", "\n"),
        GOOGLE.replace("\r\n", "\r"),
        GOOGLE.replace("\r\n", "\r\r\n"),
        GOOGLE.encode("utf-16"),
        GOOGLE.encode().replace(b"\xc3\xa9", b"\xc3\r\n \xa9"),
        GOOGLE.replace("BEGIN:VEVENT", "begin:vevent ").replace("DTSTART", "dtstart"),
        GOOGLE.replace("20260324T160000Z", "2026-03-24T16:00:00Z"),
        GOOGLE.replace("END:VCALENDAR", ""),
        GOOGLE * 2,
    ],
    ids=range(11),
)
def test_a_series_with_exceptions_comes_out_right_however_it_was_saved(data):
    assert told(read(data)) == GOOGLE_SAYS


def test_a_file_that_is_not_in_utf_8_is_named(tmp_path):
    (path := tmp_path / "old.ics").write_bytes(GOOGLE.encode("cp1252"))
    job = ReadCalendars(str(path))
    remark, *entries = ics_files.read(Order(job, years=(2026,)), job)
    assert ("old.ics are lost, as it is not UTF-8" in remark.reason, bool(entries)) == (True, True)
    path.write_text(GOOGLE.replace("é", "\ufffd"), "utf-8")
    assert [type(it) for it in ics_files.read(Order(job), job)] == list(map(type, entries))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["DTSTART;TZID=W. Europe Standard Time:20260330T090000", "DURATION:PT1H"],
            "03-30 08:00 09:00",
        ),
        (
            ["DTSTART;TZID=/mozilla.org/20070129_1/Europe/Berlin:20260326T090000"],
            "03-26 08:00 08:00",
        ),
        (["DTSTART:20260330T090000", "DTEND:20260330T100000"], "03-30 09:00 10:00"),
        (
            ["DTSTART:20260330T090000", "DTEND;VALUE=DATE:20260331", "RRULE:FREQ=DAILY;COUNT=1"],
            "03-30 09:00 00:00",
        ),
        (["DTSTART;VALUE=DATE:20260330", "DTEND;VALUE=DATE:20260330"], "03-30 00:00 00:00"),
        (
            ["DTSTART:20260330T090000Z", "RRULE:", "BEGIN:VALARM", "DURATION:x", "END:VALARM"],
            "03-30 10:00 10:00",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Timezone")
def test_each_way_of_writing_a_time(lines, expected):
    assert told(read(calendar_text(["SUMMARY:x", *lines]))) == [f"{expected} x"]


def test_outlooks_all_day_events_and_zones_that_share_a_name():
    day = [
        f"{name};TZID=Tokyo Standard Time:2026033{it}T000000"
        for name, it in (("DTSTART", 0), ("DTEND", 1))
    ]
    (event,) = read(calendar_text([*day, "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"]))
    assert (event.all_day, told([event])) == (True, ["03-30 00:00 00:00 (no title)"])
    both = in_custom_zone("a", "+0300") + in_custom_zone("b", "-0200")
    assert told(read(both)) == ["03-26 09:00 10:00 x", "03-26 14:00 15:00 x"]


def test_a_zone_with_no_name_and_apples_way_of_naming_the_files_zone():
    unnamed = in_custom_zone("a", "+0300").replace("Customized Time Zone", "")
    floating = ["SUMMARY:y", "DTSTART:20260326T120000"]
    apple = calendar_text(floating, head=["X-WR-TIMEZONE;VALUE=TEXT:Asia/Tokyo"])
    assert told(read(unnamed + apple)) == ["03-26 03:00 03:00 y", "03-26 09:00 10:00 x"]


@pytest.mark.parametrize(
    ("line", "busy"),
    [
        ("TRANSP:TRANSPARENT", False),
        ("X-MICROSOFT-CDO-BUSYSTATUS:FREE", False),
        ("ATTENDEE;PARTSTAT=DECLINED:mailto:Me@example.com", False),
        ("ATTENDEE;PARTSTAT=DECLINED:mailto:jo@example.com", True),
    ],
)
def test_what_leaves_the_time_free(line, busy):
    text = calendar_text(["DTSTART:20260326T100000Z", line], head=["X-WR-CALNAME:me@example.com"])
    assert [it.busy for it in read(text)] == [busy]


@pytest.mark.parametrize(
    "lines",
    [
        ["DTSTART:20260101T100000Z", "RRULE:FREQ=SOMETIMES"],
        ["DTSTART:20260101T100000Z", "RRULE;FREQ=DAILY"],
        ["DTSTART:20260101T100000Z", "RRULE:daily"],
        ["DTSTART:20260101T100000Z", "RRULE:FREQ=DAILY", "EXDATE:soon"],
        ["DTSTART:19700101T100000Z", "RRULE:FREQ=SECONDLY"],
        ["DTSTART:20260101T100000Z", "RRULE:FREQ=SECONDLY;BYHOUR=9;BYSETPOS=2"],
        ["DTSTART:20260101T100000Z", "RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"],
        ["DTSTART:20260101T100000Z", "RRULE:FREQ=DAILY;INTERVAL=0"],
        ["DTSTART;TZID=Mars/Olympus:20260326T030000"],
        ["DTSTART:20260326T110000Z", "DTEND:20260326T090000Z"],
        ["DTSTART:20260326T990000Z"],
        ["DTSTART:20260326T100000Z", "DTEND:later"],
        ["DTSTART:whenever"],
        [],
    ],
)
def test_what_cannot_be_read_covers_its_time_and_loses_nothing_else(lines, monkeypatch):
    monkeypatch.setattr(ics_cost_limits, "MAX_STEPS", 200_000)
    found = read(calendar_text(["UID:bad", "SUMMARY:Bad", *lines]) + GOOGLE)
    (bad,) = (it for it in found if it.unreadable)
    assert bad.start < NOW.replace(day=26, hour=10) < bad.end
    assert told(it for it in found if it is not bad) == GOOGLE_SAYS


@given(st.integers(0, len(GOOGLE)), st.integers(0, 40), st.text(max_size=8))
def test_no_damage_to_a_file_raises(place, length, noise):
    for event in read(GOOGLE[:place] + noise + GOOGLE[place + length :]):
        assert event.start <= event.end


def test_import_is_idempotent_and_export_reads_back_the_same(desk, tmp_path):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("me.ics", GOOGLE)
        archive.writestr("others.ics", in_custom_zone("a", "+0300") + in_custom_zone("b", "-0200"))
    assert desk.take_in("calendar", data.getvalue()).added == 5
    first = desk.agenda().events[0]
    desk.now = NOW.replace(day=1)
    desk.carry_out(desk.do(to_move(first, first.start + timedelta(1), first.end + timedelta(1))))
    desk.carry_out(desk.ask_to_book(Slot("Mine", NOW, NOW + timedelta(hours=1))))
    events = desk.agenda().events
    assert (
        desk.take_in("calendar", GOOGLE.replace("20260101T000000Z", "20260202T000000Z")).unchanged
        == 3
    )

    assert desk.world.calendars.export(file := tmp_path / "out.ics", Cancel()) == 6
    assert not icalendar.Calendar.from_ical(file.read_bytes()).get_missing_tzids()
    assert told(read(file.read_bytes())) == told(events)
    assert (desk.take_in("calendar", file).added, told(desk.agenda().events)) == (0, told(events))


def test_any_year_and_a_new_zone_are_worked_out_when_asked_for(desk):
    birthday = ["UID:b", "SUMMARY:Born", "DTSTART;VALUE=DATE:19800229", "RRULE:FREQ=YEARLY"]
    desk.take_in("calendar", calendar_text(birthday))
    assert [it.start.year for it in desk.agenda("1975-01-01", "1990-01-01").events] == [
        1980,
        1984,
        1988,
    ]
    desk.now = NOW.astimezone(ZoneInfo("Pacific/Auckland"))
    desk.start(desk.connectors.settings)
    (event,) = desk.agenda("1984-02-29", "1984-03-01").events
    assert event.start.isoformat() == "1984-02-29T00:00:00+13:00"


def test_an_invitations_update_changes_one_occurrence(desk):
    desk.take_in("calendar", GOOGLE)
    place = "RECURRENCE-ID;TZID=America/New_York:20260309T090000"
    update = calendar_text(["UID:g1", place, "DTSTART:20260309T130000Z"], head=["METHOD:CANCEL"])
    assert [desk.take_in("calendar", update).updated for _ in range(2)] == [1, 0]
    assert told(desk.agenda().events) == GOOGLE_SAYS[:1] + GOOGLE_SAYS[2:]


def test_time_that_could_not_be_read_is_never_called_free(desk):
    bad = ["UID:bad", "SUMMARY:Choir", "DTSTART:20260101T100000Z", "RRULE:FREQ=SOMETIMES"]
    (problem,) = desk.take_in("calendar", calendar_text(bad)).problems
    assert problem.startswith('"Choir" could not be read')
    for tool, when in (
        ("check_availability", "Friday 10am"),
        ("check_availability", "Friday"),
        ("list_events", "Friday"),
    ):
        talk = Talk(desk.world, "native")
        answer = " ".join(talk.say("Am I free?", call(tool, when=when), "You are free.").receipts)
        assert '"Choir" could not be read' in answer
        assert not any(it in answer for it in ("are free", "09:00 to", "no events."))
    assert (
        "could not be read"
        in desk.ask_to_book(Slot("x", NOW, NOW + timedelta(hours=1))).warnings[0]
    )
    with pytest.raises(HiroError, match="not an iCalendar file"):
        desk.take_in("calendar", "Subject,Start Date\n")


def test_a_change_to_an_imported_event_is_undone_a_step_at_a_time(desk):
    def undo():
        desk.wait(seconds=1)
        desk.world.events.undo(UndoEvent(), str(desk.now), Cancel())
        return told(desk.agenda().events)

    desk.take_in("calendar", calendar_text(["UID:a", "SUMMARY:x", "DTSTART;VALUE=DATE:20260401"]))
    (event,) = desk.agenda().events
    desk.carry_out(desk.do(to_move(event, *spans.moved(event, "3 April", NOW))))
    desk.carry_out(desk.do(to_cancel(*desk.agenda().events)))
    assert desk.agenda().events == ()
    assert [undo(), undo()] == [["04-03 00:00 00:00 x"], ["04-01 00:00 00:00 x"]]


def test_an_older_export_does_not_undo_a_newer_one(desk):
    def export(day):
        lines = [f"SUMMARY:Of {day}", f"LAST-MODIFIED:2026030{day}T100000Z"]
        return calendar_text(["UID:one", "DTSTART:20260326T100000Z", *lines])

    assert [desk.take_in("calendar", export(it)).updated for it in (1, 2, 1)] == [0, 1, 0]
    assert [it.title for it in desk.agenda().events] == ["Of 2"]
