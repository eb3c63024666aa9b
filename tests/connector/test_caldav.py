"""The calendar against Radicale, with another client in the part of the owner's phone."""

from datetime import timedelta
from http.server import BaseHTTPRequestHandler

import pytest
from msgspec.structs import replace

from protocol.agenda import ListProposals, Slot
from protocol.approvals import Perform
from protocol.cancel import Cancel
from protocol.connector import Discover, Discovered
from protocol.errors import Code, HiroError
from tests.support.accounts import to_cancel, to_move
from tests.support.servers import Proxy, PushService, calendar_text
from tests.support.turns import NOW

HOUR = timedelta(hours=1)
TEN = (NOW + timedelta(days=1)).replace(hour=10)
SLOT = Slot("Review; with, Zoë\\", TEN, TEN + HOUR)
WEEKLY = [
    *("UID:weekly", "SUMMARY:Choir", "DTSTART;TZID=Europe/Lisbon:20260323T190000"),
    *("DURATION:PT1H", "RRULE:FREQ=WEEKLY;COUNT=3", "X-KEPT:as it was"),
]


@pytest.fixture
def proxy(desk, phone):
    with Proxy(phone.port) as made:
        desk.trust(desk.calendar_account(phone, made.port))
        yield made


def refusal(act):
    with pytest.raises(HiroError) as refused:
        act()
    return refused.value


def test_discovery_starts_anywhere_and_verifies_tls(desk, phone, certificates):
    def discover(**fields):
        account = replace(desk.account("calendar", url, user=phone.user), **fields)
        return desk.connectors.result(Discovered, Discover(), account, Cancel()).account

    phone.make_calendar("work")
    with Proxy(phone.port, certificates.server) as secure:
        url = f"https://localhost:{secure.port}/"
        assert "cannot be trusted" in refusal(discover).message
        assert secure.sent == []
        found = discover(authority=certificates.authority, calendar=f"{phone.user}/WORK")
        assert found.calendar_url == f"{url}{phone.user}/work/"
        wrong = refusal(lambda: discover(authority=certificates.authority, user="other"))
        assert "refused the password" in wrong.message


def test_sync_reads_only_what_has_changed_and_ids_stay(desk, phone, proxy):
    phone.add("Physio", TEN, TEN + HOUR, name="a b@é.ics".replace(" ", "%20"))
    gone = phone.add("Lunch", TEN + 2 * HOUR, TEN + 3 * HOUR)
    phone.put("weekly.ics", calendar_text(WEEKLY))
    before = desk.agenda().events
    assert [it.title for it in before] == ["Choir", "Physio", "Lunch", "Choir", "Choir"]
    proxy.sent.clear()
    assert (desk.sync("calendar").added, proxy.count(b"REPORT"), proxy.count(b"getetag")) == (
        0,
        0,
        0,
    )

    phone.delete(gone)
    phone.put("weekly.ics", calendar_text([*WEEKLY, "LOCATION:Hall"]))
    tally = desk.sync("calendar")
    assert (tally.added, tally.updated, tally.removed, proxy.count(b"<d:href>")) == (0, 1, 1, 1)
    assert [it.id for it in desk.agenda().events] == [it.id for it in before if it.title != "Lunch"]


def test_no_reply_is_asked_for_compressed_since_that_changes_its_etag(desk, phone, proxy):
    desk.carry_out(desk.ask_to_book(SLOT))
    assert proxy.count(b"Accept-Encoding: identity") == proxy.count(b" HTTP/1.1\r\n") > 0


@pytest.mark.parametrize(
    "failure",
    [
        "<status>HTTP/1.1 507 Insufficient Storage</status>",
        "<propstat><prop><resourcetype/></prop><status>HTTP/1.1 500 Oops</status></propstat>",
    ],
)
def test_a_listing_that_failed_in_part_is_not_taken_as_deletions(desk, failure):
    class Failing(BaseHTTPRequestHandler):
        def do_PROPFIND(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(207)
            self.end_headers()
            response = f"<response><href>/home/</href>{failure}</response>"
            self.wfile.write(f'<multistatus xmlns="DAV:">{response}</multistatus>'.encode())

    with PushService() as server:
        server.RequestHandlerClass, url = Failing, f"http://127.0.0.1:{server.server_port}/"
        desk.trust(desk.account("calendar", url, calendars_url=url, surveyed=True))
        assert "only a part" in desk.agenda().trouble


def test_a_calendar_out_of_reach_is_stale_and_spends_no_approval(desk, phone, proxy):
    approval = desk.ask_to_book(SLOT)
    proxy.down = True
    assert (desk.agenda().stale, "Cannot reach" in desk.agenda().trouble) == (True, True)
    assert refusal(lambda: desk.carry_out(approval)).code is Code.UNAVAILABLE
    proxy.down = False
    desk.do(Perform(approval.id))
    assert phone.events() == [(SLOT.title, SLOT.start, SLOT.end)]


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_cut_connection_makes_one_event_and_a_replay_brings_no_deleted_one_back(
    desk, phone, proxy, when
):
    sprung = proxy.trap(b"BEGIN:VEVENT", when)
    done = desk.carry_out(approval := desk.ask_to_book(SLOT), "k")
    assert (sprung.is_set(), len(phone.events()), desk.outcome(approval).state) == (True, 1, "done")
    phone.delete(*phone.texts())
    assert (desk.do(Perform(approval.id), "k"), phone.events()) == (done, [])


@pytest.mark.parametrize(
    ("when", "state", "count"), [("after", "done", 1), ("before", "failed", 0)]
)
def test_an_outcome_that_is_unknown_is_found_out_without_writing(
    desk, phone, proxy, when, state, count
):
    proxy.trap(b"BEGIN:VEVENT", when, lambda: setattr(proxy, "down", True))
    approval = desk.ask_to_book(SLOT)
    assert refusal(lambda: desk.carry_out(approval)).code is Code.NO_REPLY
    assert desk.outcome(approval).state == "unknown"
    proxy.down = False
    desk.wait(minutes=6)
    desk.world.events.settle(Cancel())
    assert (desk.outcome(approval).state, len(phone.events())) == (state, count)
    assert [it.kind for it in desk.notifications()] == ["outcome"]


def test_a_change_on_the_phone_at_the_last_moment_is_not_overwritten(desk, phone, proxy):
    name = phone.add("Physio", TEN, TEN + HOUR)
    (event,) = desk.agenda().events
    approval = desk.do(to_move(event, TEN + HOUR, TEN + 2 * HOUR))
    proxy.trap(b"PUT ", "meanwhile", lambda: phone.add("Edited", TEN, TEN + HOUR, name=name))
    assert "changed elsewhere" in refusal(lambda: desk.carry_out(approval)).message
    assert (phone.events(), desk.outcome(approval).state) == (
        [("Edited", TEN, TEN + HOUR)],
        "failed",
    )


def test_undo_spares_what_the_phone_has_changed_since(desk, phone, proxy):
    desk.carry_out(approval := desk.ask_to_book(SLOT))
    phone.add("Edited", TEN, TEN + HOUR, name=next(iter(phone.texts())))
    assert refusal(lambda: desk.undo_event(approval)).code is Code.CONFLICT
    assert len(phone.events()) == 1


def test_one_occurrence_is_moved_or_cancelled_and_the_rest_is_kept(desk, phone, proxy):
    def times():
        return [f"{it.start:%d %H:%M}" for it in desk.agenda().events]

    phone.put("weekly.ics", calendar_text([*WEEKLY, "ATTENDEE:mailto:jo@example.com"]))
    _, second, _ = desk.agenda().events
    move = desk.do(to_move(second, second.start + HOUR, second.end + HOUR))
    assert move.warnings == ("Nobody is told. Tell them yourself if they need to know.",)
    desk.carry_out(move)
    desk.carry_out(desk.do(to_cancel(desk.agenda().events[2])))
    assert times() == ["23 19:00", "30 20:00"]
    (text,) = phone.texts().values()
    assert text.count("X-KEPT:as it was") == 2
    assert "RECURRENCE-ID;TZID=Europe/Lisbon:20260330T190000" in text

    desk.carry_out(whole := desk.do(to_cancel(desk.agenda().events[1], whole_series=True)))
    assert phone.events() == []
    desk.undo_event(whole)
    assert times() == ["23 19:00", "30 20:00"]


def test_the_rate_limit_and_a_withdrawn_right_stop_a_write(desk, phone, proxy):
    first, second = (desk.ask_to_book(replace(SLOT, title=it)) for it in "ab")
    with desk.connectors.writing() as tables:
        for _ in range(30):
            tables.accounts.audit("calendar", "create_event", "started")
    assert refusal(lambda: desk.carry_out(first)).code is Code.BUSY
    desk.wait(hours=1, seconds=1)
    desk.trust(desk.calendar_account(phone, proxy.port, write=False))
    assert refusal(lambda: desk.carry_out(second)).code is Code.DENIED
    assert (proxy.count(b"PUT "), len(desk.do(ListProposals()))) == (0, 2)


def test_an_event_that_the_account_cancels_does_not_come_back_from_a_file(desk, phone, proxy):
    phone.put("weekly.ics", text := calendar_text(WEEKLY))
    desk.take_in("calendar", text)
    assert len(desk.agenda().events) == 3
    phone.delete("weekly.ics")
    assert desk.agenda().events == ()


def test_undo_does_not_book_over_what_has_taken_the_time(desk, phone, proxy):
    desk.carry_out(desk.ask_to_book(SLOT))
    (event,) = desk.agenda().events
    desk.carry_out(cancelling := desk.do(to_cancel(event)))
    phone.add("Other", TEN, TEN + HOUR)
    assert '"Other" is now in your calendar' in refusal(lambda: desk.undo_event(cancelling)).message
    assert len(phone.events()) == 1


def test_a_refused_password_is_not_sent_again_at_each_question(desk, phone):
    with Proxy(phone.port) as proxy:
        desk.trust(desk.calendar_account(phone, proxy.port, secret="not the password"))
        assert [desk.agenda().stale for _ in range(3)] == [True] * 3
        assert proxy.count(b"PROPFIND") == 1


def test_a_calendar_that_may_not_be_read_holds_up_no_booking(desk, phone):
    desk.trust(desk.calendar_account(phone, read=False, write=False))
    assert desk.carry_out(desk.ask_to_book(SLOT)).record["account"] is None
