"""A mail's invitation going into the calendar, on this machine and against Radicale."""

from datetime import UTC, datetime, timedelta

import pytest

from actors.connector.ics_adoption import adopted
from protocol.agenda import Invitation
from protocol.approvals import GetApproval, Perform, RequestApproval, UndoEvent
from protocol.calendar_jobs import Adopt
from protocol.cancel import Cancel
from protocol.errors import HiroError
from tests.support.letters import ORGANIZER, inviting
from tests.support.servers import Proxy, Scheduling, calendar_text

ME = "mailto:me@example.com"
TEN, HOUR = datetime(2026, 4, 7, 10, tzinfo=UTC), timedelta(hours=1)
PEOPLE = (ORGANIZER, f"ATTENDEE;RSVP=TRUE:{ME}", "ATTENDEE:mailto:lee@example.com")
VISIT = ("SUMMARY:Site visit", "DTSTART:20260407T100000Z", "DURATION:PT1H", *PEOPLE)
LATER = ("SUMMARY:Site visit", "DTSTART:20260407T150000Z", "DURATION:PT1H", *PEOPLE, "SEQUENCE:1")


def having(desk, *mails):
    (folder := desk.folder / "mails").mkdir()
    (folder / "all.mbox").write_bytes(b"".join(b"From x\n" + it + b"\n" for it in mails))
    desk.take_in("mail", folder)


def ask(desk, mail):
    return desk.do(RequestApproval(Invitation(mail)))


def starts(desk):
    return [f"{it.start.astimezone(UTC):%d %H}" for it in desk.agenda().events]


def test_a_series_goes_in_once_and_follows_its_cancellations(desk):
    one = ("RECURRENCE-ID:20260414T100000Z", "SEQUENCE:1", ORGANIZER)
    having(
        desk,
        inviting(*VISIT, "RRULE:FREQ=WEEKLY;COUNT=3"),
        inviting(*one, method="CANCEL", Date="Thu, 26 Mar 2026 09:00:00 +0000"),
        inviting("SEQUENCE:2", method="CANCEL", From="eve@example.org"),
        inviting(*VISIT, method="REPLY"),
    )
    gym = ["UID:gym", "SUMMARY:Gym", "DTSTART:20260421T100000Z", "DURATION:PT1H"]
    desk.take_in("calendar", calendar_text(gym))
    asked = ask(desk, 1)
    assert ('"Gym"' in asked.summary, "Mail 2 came later" in asked.warnings[-1]) == (True, True)
    assert starts(desk) == ["21 10"]
    desk.carry_out(asked)
    desk.carry_out(ask(desk, 2))
    assert starts(desk) == ["07 10", "21 10", "21 10"]
    for mail, said in ((1, "in your calendar already"), (4, "no invitation")):
        with pytest.raises(HiroError, match=said):
            ask(desk, mail)
    ending = ask(desk, 3)
    assert "from eve@example.org, but kim@example.com organizes" in ending.warnings[0]
    assert "with its series" in desk.carry_out(ending).text
    assert starts(desk) == ["21 10"]


def test_a_lost_answer_makes_no_second_event_and_an_update_can_be_undone(desk, phone):
    having(desk, inviting(*VISIT), inviting(*LATER))
    with Proxy(phone.port) as proxy:
        desk.trust(desk.calendar_account(phone, proxy.port))
        asked = ask(desk, 1)
        fields = {it.label: it.value for it in desk.do(GetApproval(asked.id)).card.fields}
        assert (fields["Organizer"], phone.events()) == ("kim@example.com", [])
        proxy.trap(b"PUT ", "after", lambda: setattr(proxy, "down", True))
        with pytest.raises(HiroError):
            desk.carry_out(asked)
        assert desk.outcome(asked).state == "unknown"
        proxy.down = False
        desk.do(Perform(asked.id))
        assert (phone.events(), proxy.count(b"PUT ")) == ([("Site visit", TEN, TEN + HOUR)], 1)

        desk.carry_out(update := ask(desk, 2))
        assert (update.scope.step, [it[1].hour for it in phone.events()]) == ("update", [15])
        desk.world.events.undo(UndoEvent(), "undo", Cancel())
        assert phone.events() == [("Site visit", TEN, TEN + HOUR)]


def test_a_servers_own_copy_is_not_doubled_and_nobody_is_told(desk, phone):
    forged = (*VISIT[:3], f"ORGANIZER:{ME}", "ATTENDEE:mailto:lee@example.com")
    ending = inviting("SEQUENCE:2", ORGANIZER, method="CANCEL")
    having(desk, inviting(*VISIT), ending, inviting(*forged, uid="forged"))
    with Scheduling(phone, ME) as server:
        known = {"organizer": "me@example.com", "aliases": ("me@example.com",)}
        desk.trust(desk.calendar_account(phone, server.server_port, **known))
        asked = ask(desk, 1)
        phone.put("delivered.ics", calendar_text(["UID:visit@example.com", *VISIT]))
        with pytest.raises(HiroError, match=r"in your calendar at that time|come into"):
            desk.carry_out(asked)
        shared = {"shared_calendars": (f"{server.url}/{phone.user}/home/",)}
        desk.trust(desk.calendar_account(phone, server.server_port, **known, **shared))
        with pytest.raises(HiroError, match="shared with you"):
            ask(desk, 2)
        desk.trust(desk.calendar_account(phone, server.server_port, **known))
        desk.carry_out(ask(desk, 2))
        assert list(phone.texts()) == ["delivered.ics"]
        assert "STATUS:CANCELLED" in phone.texts()["delivered.ics"]
        desk.carry_out(ask(desk, 3))
    assert (server.told, len(phone.texts())) == ([], 2)
    assert not any("lee@" in text for name, text in phone.texts().items() if "hiro" in name)


def test_only_what_is_harmless_is_taken_and_the_owners_answer_stays():
    def adopt(kept, *lines):
        old = kept and calendar_text(["UID:u", *kept]).replace("\r", "")
        return adopted(old, Adopt(calendar_text(["UID:u", *lines]), ("me@example.com",)))

    alarm = ("BEGIN:VALARM", "ACTION:EMAIL", "ATTENDEE:mailto:x@example.org", "END:VALARM")
    more = ("x.ATTENDEE:mailto:y@example.org", "ATTACH:https://example.org/a")
    text = adopt(None, *VISIT, *alarm, *more)
    people = [it for it in text.splitlines() if "mailto:" in it]
    assert ["SCHEDULE-AGENT=CLIENT" in it for it in people] == [True] * 3
    assert ("example.org" in text, '"Ortiz, Kim"' in text) == (False, True)

    answered = (*VISIT[:4], mine := f"ATTENDEE;PARTSTAT=ACCEPTED:{ME}")
    assert {mine, ORGANIZER, LATER[1]} <= set(adopt(answered, *LATER).splitlines())
    assert LATER[1] in adopt(LATER, *VISIT)
    assert LATER[1] in adopt(VISIT[:3], *LATER[:3], "SEQUENCE:1", "ORGANIZER:urn:uuid:1")
    with pytest.raises(HiroError, match=r"names eve@example\.org as the organizer"):
        adopt(VISIT, *LATER[:3], "SEQUENCE:1", "ORGANIZER:mailto:eve@example.org")
    with pytest.raises(HiroError, match="your own event"):
        adopt((*VISIT[:3], f"ORGANIZER:{ME}"), *LATER)
