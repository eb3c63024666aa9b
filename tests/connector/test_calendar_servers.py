"""What other CalDAV servers do: their ways in, their subscriptions, and whom they tell."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from protocol.agenda import Audience, Slot
from protocol.cancel import Cancel
from protocol.connector import Discover, Discovered
from protocol.errors import HiroError
from tests.support.accounts import to_cancel, to_move
from tests.support.servers import Front, Scheduling
from tests.support.turns import NOW

HOUR = timedelta(hours=1)
TEN = (NOW + timedelta(days=1)).replace(hour=10)
ME, JO, LEAD = "me@example.com", "jo@example.com", "lead@example.com"
GUESTS = (f"ATTENDEE;PARTSTAT=ACCEPTED:mailto:{ME}", f"ATTENDEE:mailto:{JO}")
MINE, THEIRS = ((f"ORGANIZER:mailto:{it}", *GUESTS) for it in (ME, LEAD))
WEEKLY = "RRULE:FREQ=WEEKLY;COUNT=2"
SUBSCRIBE = """<mkcol xmlns="DAV:" xmlns:s="http://calendarserver.org/ns/"><set><prop>
<resourcetype><collection/><s:subscribed/></resourcetype><displayname>Shifts</displayname>
<s:source><href>https://example.com/shifts.ics</href></s:source></prop></set></mkcol>"""


def connect(desk, server, **fields):
    account = desk.account("calendar", f"{server.url}/", user=server.phone.user, **fields)
    found = desk.connectors.result(Discovered, Discover(), account, Cancel())
    desk.trust(found.account)
    return found


@pytest.fixture
def server(desk, phone):
    with Scheduling(phone, "/principal/", f"mailto:{ME}") as made:
        connect(desk, made)
        yield made


def told_by(desk, server, approval):
    server.told.clear()
    desk.carry_out(approval)
    return tuple(it.removeprefix("mailto:") for it in server.told)


def move_first(desk):
    return desk.do(to_move(desk.agenda().events[0], TEN + HOUR, TEN + 2 * HOUR))


@pytest.mark.parametrize(
    "front_page", [(501, {}), (500, {}), (200, {}), (303, {"Location": "/"})], ids=str
)
def test_discovery_gets_past_any_front_page_and_follows_a_303(desk, phone, front_page):
    with Front(phone) as server:
        onward = (303, {"Location": f"/{phone.user}/"}, b"")
        server.answers = {"/": (*front_page, b"<html>"), "/.well-known/caldav": onward}
        assert connect(desk, server).account.calendar_url == f"{server.url}/{phone.user}/home/"


def test_a_web_server_with_no_caldav_is_named_as_such(desk, phone):
    with Front(phone) as server:
        server.answers = dict.fromkeys(("/", "/.well-known/caldav"), (501, {}, b""))
        with pytest.raises(HiroError, match=r"no CalDAV service .* leave out --user"):
            connect(desk, server)


def test_a_subscription_that_the_server_does_not_give_is_not_free_time(desk, phone):
    phone.http.request("MKCOL", "shifts/", content=SUBSCRIBE).raise_for_status()
    with Front(phone) as server:
        assert 'subscription "Shifts": connect that as a feed' in connect(desk, server).evidence
        (doubt,) = desk.agenda().unreadable
        assert (doubt.title, doubt.takes(TEN, TEN + HOUR)) == ("Shifts", True)
        with desk.connectors.writing() as tables:
            tables.calendar.dismiss(doubt.entry)
        assert (desk.sync("calendar").unreadable, desk.agenda().unreadable) == (0, ())


def test_nextcloud_is_asked_for_the_events_of_its_subscriptions(desk, phone):
    class Nextcloud(Front):
        def answer(self, request, body):
            status, headers, content = super().answer(request, body)
            if request.headers["X-NC-CalDAV-Webcal-Caching"] != "On":
                content = content.replace(b"<C:calendar />", b"<CS:subscribed />")
            return status, headers, content

    phone.add("Night shift", TEN, TEN + HOUR)
    with Nextcloud(phone) as server:
        connect(desk, server)
        assert [it.title for it in desk.agenda().events] == ["Night shift"]


def test_an_invitation_declined_under_any_address_of_the_owners_is_free(desk, phone):
    phone.add("A", TEN, TEN + HOUR, "ATTENDEE;PARTSTAT=DECLINED:mailto:Second@example.com")
    phone.add("B", TEN + HOUR, TEN + 2 * HOUR, "ATTENDEE;PARTSTAT=declined:urn:uuid:1")
    phone.add("C", TEN + 2 * HOUR, TEN + 3 * HOUR, f"ATTENDEE;PARTSTAT=DECLINED:mailto:{JO}")
    with Scheduling(phone, f"mailto:{ME}", "mailto:second@example.com", "urn:uuid:1") as server:
        server.features = ""
        desk.trust(desk.calendar_account(phone, server.server_port))
        with desk.connectors.writing() as tables:
            status = tables.accounts.get("calendar")
            tables.accounts.save(replace(status, account=replace(status.account, calendar="")))
        before = desk.agenda().events
        assert desk.registry.check("calendar", Cancel(), lambda _: None).account.organizer == ""
        after = desk.agenda().events
    assert [it.busy for it in (*before, *after)] == [True] * 3 + [False, False, True]
    assert [it.id for it in before] == [it.id for it in after]


@pytest.mark.parametrize("rule", [(), (WEEKLY,)], ids=["one", "series"])
def test_moving_anothers_meeting_says_that_only_the_copy_moves(desk, phone, server, rule):
    phone.add("Review", TEN, TEN + HOUR, *THEIRS, *rule)
    approval = move_first(desk)
    assert approval.warnings[0].startswith(f"{LEAD} organizes this. Only your copy moves")
    assert (desk.card(approval)["Told"], told_by(desk, server, approval)) == ("Nobody", ())
    assert "SEQUENCE" not in next(iter(phone.texts().values()))
    assert (desk.undo_event().outcome.state, server.told) == ("undone", [])


def test_cancelling_anothers_meeting_tells_its_organizer_alone(desk, phone, server):
    phone.add("Review", TEN, TEN + HOUR, *THEIRS)
    approval = desk.do(to_cancel(*desk.agenda().events))
    assert approval.warnings[0].endswith(f"The server tells {LEAD} that you decline.")
    assert desk.card(approval)["Told"] == told_by(desk, server, approval) == (LEAD,)


def test_the_owners_meeting_names_those_whom_the_server_tells(desk, phone, server):
    agents = (f"ATTENDEE;SCHEDULE-AGENT={it}:mailto:{it}@x.org" for it in ("CLIENT", "NONE"))
    phone.add("Review", TEN, TEN + HOUR, *MINE, *agents)
    approval = move_first(desk)
    assert approval.scope.audience == Audience((JO,), ("none@x.org",))
    assert approval.warnings[0].startswith(f"The server sends the new time to {JO}. ")
    assert told_by(desk, server, approval) == (JO, "NONE@x.org")


@pytest.mark.parametrize("rule", [(), (WEEKLY,)], ids=["one", "series"])
def test_undoing_a_cancellation_waits_for_a_yes_that_names_the_invited(desk, phone, server, rule):
    phone.add("Review", TEN, TEN + HOUR, *MINE, *rule)
    desk.carry_out(cancelling := desk.do(to_cancel(desk.agenda().events[0])))
    server.told.clear()
    approval = desk.undo_event()
    assert (approval.status, desk.undo_event().id, server.told) == ("pending", approval.id, [])
    assert approval.warnings == (f"The server sends a new invitation to {JO}.",)
    assert desk.card(approval)["Told"] == told_by(desk, server, approval) == (JO,)
    assert (desk.agenda().events[0].start, desk.outcome(cancelling).state) == (TEN, "undone")
    with pytest.raises(HiroError, match="no such change"):
        desk.undo_event()


def test_undoing_a_booking_with_invitees_waits_too(desk, phone, server):
    desk.carry_out(desk.ask_to_book(Slot("Review", TEN, TEN + HOUR, invitees=(JO,))))
    desk.decide(desk.undo_event(), "rejected")
    assert len(phone.events()) == 1
    approval = desk.undo_event()
    assert approval.warnings == (f"The server sends a cancellation to {JO}.",)
    assert (told_by(desk, server, approval), phone.events()) == ((JO,), [])


def test_nothing_is_done_if_others_would_now_be_told(desk, phone, server):
    phone.add("Review", TEN, TEN + HOUR, *MINE)
    (status,) = desk.registry.listed()
    desk.trust(replace(status.account, organizer=""))
    approval = move_first(desk)
    assert desk.card(approval)["Told"] == "Nobody"
    desk.trust(status.account)
    with pytest.raises(HiroError, match="Who would be told of it has changed"):
        desk.carry_out(approval)
    assert (server.told, phone.events()) == ([], [("Review", TEN, TEN + HOUR)])


@pytest.mark.parametrize(
    ("known_as", "perhaps"), [(f"mailto:{ME}", (LEAD, JO)), ("/principal/", (LEAD, ME, JO))]
)
def test_in_someone_elses_calendar_everyone_may_be_told(desk, phone, known_as, perhaps):
    class Sharing(Scheduling):
        def answer(self, request, body):
            status, headers, content = super().answer(request, body)
            owner = f"<owner><href>/{phone.user}/".encode()
            return status, headers, content.replace(owner, b"<owner><href>/lead/")

    phone.add("Review", TEN, TEN + HOUR, *THEIRS)
    with Sharing(phone, known_as) as server:
        connect(desk, server)
        assert move_first(desk).warnings == (
            f"{LEAD} organizes this. The server may tell {', '.join(perhaps)} of this.",
        )
        server.features = ""
        assert connect(desk, server).account.shared_calendars == ()


def test_an_account_from_an_earlier_release_learns_who_is_told_at_its_next_sync(desk, phone):
    phone.add("Mine", TEN, TEN + HOUR, *MINE)
    declined = f"ATTENDEE;PARTSTAT=DECLINED:mailto:{ME}"
    phone.add("Declined", TEN + 3 * HOUR, TEN + 4 * HOUR, THEIRS[0], declined)
    with Scheduling(phone, f"mailto:{ME}") as server:
        desk.trust(account := desk.calendar_account(phone, server.server_port))
        mine, other = desk.agenda().events
        desk.trust(replace(account, surveyed=False))
        early = desk.do(to_cancel(mine))
        assert (other.busy, desk.card(early)["Told"]) == (True, "Nobody")
        with pytest.raises(HiroError, match="Who would be told of it has changed"):
            desk.carry_out(early)
        assert [it.busy for it in desk.agenda().events] == [True, False]
        assert (server.told, desk.card(move_first(desk))["Told"]) == ([], (JO,))
