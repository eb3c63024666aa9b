"""One suite for the simulated, local and real back ends, so that none can drift from the others."""

from datetime import timedelta
from email.utils import format_datetime

import pytest
from msgspec.structs import replace

from actors.harness.world import SimulationWorld
from protocol.agenda import (
    AddDraft,
    CalendarEvent,
    ListDrafts,
    ListEvents,
    Mail,
    OutgoingMail,
    SearchMail,
    Slot,
)
from protocol.approvals import (
    GetApproval,
    Perform,
    RequestApproval,
)
from protocol.errors import Code
from tests.support.accounts import Desk, to_cancel, to_move
from tests.support.owner import Owner
from tests.support.servers import calendar_text, message_text
from tests.support.turns import NOW

HOUR = timedelta(hours=1)
TEN = (NOW + timedelta(days=1)).replace(hour=10)
SLOT = Slot("Review", TEN, TEN + HOUR)


class Simulated(Owner):
    can_send = True

    def __init__(self, request):
        super().__init__(SimulationWorld(NOW, []))

    def put_event(self, title, start, *, busy=True):
        """As another program would. An event of that title is replaced."""
        known = next((it.id for it in self.events() if it.title == title), 0)
        self.world.intrude(CalendarEvent(known, title, start, start + HOUR, busy=busy))

    def put_mail(self, *mails):
        for number, (sender, subject, text) in enumerate(mails):
            mail = Mail(0, sender, ("me@example.com",), subject, text, NOW + number * HOUR)
            self.world.intrude(replace(mail, message_id=f"<{number}@x>"))

    def sent(self):
        mails = self.world.snapshot().records["Mail"].values()
        return [list(it.to) for it in mails if it.status == "sent"]

    def events(self, start=TEN - 9 * HOUR, end=TEN + 9 * HOUR):
        return self.do(ListEvents(start, end)).events

    def hours(self):
        return [(it.title, it.start.astimezone(NOW.tzinfo).hour) for it in self.events()]

    def carry_out(self, approval, key=None):
        self.decide(approval, "approved")
        return self.do(Perform(approval.id), key)


class Local(Simulated):
    can_send = False

    def __init__(self, request):
        self.desk = Desk(request.getfixturevalue("tmp_path"), fresh_seconds=1)
        request.addfinalizer(self.desk.__exit__)
        self.world, self.decide = self.desk.world, self.desk.decide

    def put_event(self, title, start, *, busy=True):
        lines = [f"UID:{title}", f"SUMMARY:{title}", f"DTSTART:{start:%Y%m%dT%H%M%S}Z"]
        lines += ["DURATION:PT1H", f"TRANSP:{'OPAQUE' if busy else 'TRANSPARENT'}"]
        self._put_text(title, calendar_text(lines))

    def put_mail(self, *mails):
        self._put_messages(
            [
                message_text(*it, f"Message-ID: <{at}@x>", date=format_datetime(NOW + at * HOUR))
                for at, it in enumerate(mails)
            ]
        )

    def _put_text(self, title, text):
        self.desk.take_in("calendar", text)

    def _put_messages(self, messages):
        self.desk.take_in("mail", "".join(f"From - \n{it}" for it in messages))


class Real(Local):
    can_send = True

    def __init__(self, request):
        super().__init__(request)
        if "mail" in request.node.name:
            self.inbox, self.smtp = map(request.getfixturevalue, ("inbox", "smtp"))
            certificates = request.getfixturevalue("certificates")
            self.desk.trust(self.desk.mail_account(self.inbox, self.smtp.port, certificates))
        else:
            self.phone = request.getfixturevalue("phone")
            self.desk.trust(self.desk.calendar_account(self.phone))

    def hours(self):
        """The server and Hiro's copy agree."""
        there = {
            (title, start.astimezone(NOW.tzinfo).hour) for title, start, _ in self.phone.events()
        }
        hours = super().hours()
        assert there == set(hours)
        return hours

    def sent(self):
        self.desk.send_all()
        return [it.rcpt_tos for it in self.smtp.received]

    def _put_text(self, title, text):
        self.phone.put(f"{title}.ics", text)
        self.desk.wait(seconds=1)

    def _put_messages(self, messages):
        for message in messages:
            self.inbox.deliver(message)
        self.desk.sync("mail")


@pytest.fixture(params=[Simulated, Local, pytest.param(Real, marks=pytest.mark.slow)])
def back_end(request):
    return request.param(request)


def asked(back_end, slot=SLOT):
    return back_end.do(RequestApproval(slot))


def test_a_booking_needs_its_exact_yes_and_happens_once(back_end):
    approval = asked(back_end)
    assert back_end.refused(Perform(approval.id)) is Code.DENIED
    back_end.decide(approval, "approved")
    done = back_end.do(Perform(approval.id), "k")
    again = back_end.world.call(Perform(approval.id), "k")
    assert (again.value, again.replayed) == (done, True)
    assert not back_end.do(Perform(approval.id)).changed
    assert (back_end.hours(), back_end.events()[0].id) == ([("Review", 10)], done.record["id"])
    assert back_end.do(GetApproval(approval.id)).outcome.state == "done"


def test_a_clash_that_came_since_stops_a_booking_but_free_or_adjoining_time_does_not(back_end):
    first, second = asked(back_end), asked(back_end, Slot("Next", TEN + HOUR, TEN + 2 * HOUR))
    back_end.put_event("Physio", TEN)
    back_end.put_event("Holiday", TEN + HOUR, busy=False)
    back_end.decide(first, "approved")
    assert back_end.refused(Perform(first.id)) is Code.CONFLICT
    assert back_end.do(GetApproval(first.id)).status == "approved"
    back_end.carry_out(second)
    assert sorted(back_end.hours()) == [("Holiday", 11), ("Next", 11), ("Physio", 10)]
    assert [it.title for it in back_end.events(TEN - HOUR, TEN + HOUR)] == ["Physio"]


def test_an_event_is_moved_and_cancelled_unless_it_has_changed(back_end):
    back_end.put_event("Physio", TEN)
    (event,) = back_end.events()
    stale = back_end.do(to_cancel(event))
    back_end.put_event("Physio", TEN + HOUR)
    back_end.decide(stale, "approved")
    assert back_end.refused(Perform(stale.id)) is Code.CONFLICT
    half, (event,) = HOUR / 2, back_end.events()
    back_end.carry_out(back_end.do(to_move(event, TEN + half, TEN + HOUR + half)))
    assert (back_end.hours(), back_end.events()[0].id) == ([("Physio", 10)], event.id)
    back_end.carry_out(back_end.do(to_cancel(*back_end.events())))
    assert back_end.hours() == []


def test_mail_is_found_and_ranked_alike(back_end):
    back_end.put_mail(
        ("Jo Vale <jo@example.com>", "The party", "Are you coming to the café?"),
        ("Club <club@example.org>", "News", "No parties this month. Ask Jo."),
        ("Club <club@example.org>", "Fees", "They are rising."),
    )
    queries = {
        "Jo": ["The party", "News"],
        "PARTY": ["News", "The party"],
        "the club's parties": ["News"],
        "CAFE comes": ["The party"],
        "club@example.org": ["Fees", "News"],
        "art": [],
        '100% "OR" *': [],
    }
    assert {it: [m.subject for m in back_end.do(SearchMail(it))] for it in queries} == queries


def test_a_reply_to_a_mail_is_threaded_and_goes_once_or_stays_a_draft(back_end):
    back_end.put_mail(("Jo <jo@example.com>", "Lunch", "?"), ("Jo <jo@example.com>", "Other", "?"))
    draft = back_end.do(AddDraft(OutgoingMail(("jo@example.com",), "RE: lunch", "Yes")))
    assert draft.letter.references == ("<0@x>",)
    if not back_end.can_send:
        assert back_end.refused(RequestApproval(draft.letter, draft.id)) is Code.DENIED
        assert back_end.do(ListDrafts()) == [draft]
        return
    approval = back_end.do(RequestApproval(draft.letter, draft.id))
    assert (back_end.refused(Perform(approval.id)), back_end.sent()) == (Code.DENIED, [])
    back_end.carry_out(approval)
    assert (back_end.sent(), back_end.do(ListDrafts())) == ([["jo@example.com"]], [])
    assert (back_end.do(Perform(approval.id)).changed, len(back_end.sent())) == (False, 1)
    assert back_end.do(SearchMail("yes"))[0].status == "sent"
