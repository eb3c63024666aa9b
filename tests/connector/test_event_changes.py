"""Series, changes of detail, answers and meant clashes: on this machine, and against Radicale."""

import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from actors.model_agent.accounts.calendar_requests import ask, find_event, show_event
from protocol.agenda import Audience
from protocol.approvals import GetApproval, Outlet, Perform, UndoEvent
from protocol.booking import AskToAnswer, AskToBook, AskToCancel, AskToChange, AskToMove
from protocol.cancel import Cancel
from protocol.client import new_request_id
from protocol.connector import Discover, Discovered
from protocol.errors import Code, HiroError
from tests.support.servers import Proxy, Scheduling, calendar_text
from tests.support.turns import NOW

HOUR = timedelta(hours=1)
TEN = (NOW + timedelta(days=1)).replace(hour=10)
ME, JO, AL, LEAD = (f"{it}@example.com" for it in ("me", "jo", "al", "lead"))
GUESTS = (f"ATTENDEE;RSVP=TRUE:mailto:{ME}", f"ATTENDEE;CN=Jo:mailto:{JO}")
MINE, THEIRS = ((f"ORGANIZER:mailto:{it}", *GUESTS) for it in (ME, LEAD))
WEEKLY = "RRULE:FREQ=WEEKLY;COUNT=3"
CHOIR = AskToBook("Choir; \\N", "Friday 7-9pm", "Hall", repeat="every Friday for 3 weeks")


@pytest.fixture
def proxy(desk, phone):
    with Proxy(phone.port) as made:
        desk.trust(desk.calendar_account(phone, made.port, address=ME))
        yield made


@pytest.fixture(params=["here", pytest.param("caldav", marks=pytest.mark.slow)])
def anywhere(request, desk):
    if request.param == "caldav":
        request.getfixturevalue("proxy")
    return desk


@pytest.fixture
def server(desk, phone):
    with Scheduling(phone, f"mailto:{ME}") as made:
        account = desk.account("calendar", f"{made.url}/", user=phone.user)
        desk.trust(desk.connectors.result(Discovered, Discover(), account, Cancel()).account)
        yield made


def asked(desk, request, key=None):
    return ask(desk.world, request, key or new_request_id(), Cancel())


def done(desk, request):
    return desk.carry_out(asked(desk, request))


def card(approval):
    return {it.label: it.value for it in approval.card.fields}


def each(desk, field):
    return [getattr(it, field) for it in desk.agenda().events]


def test_a_series_keeps_its_hour_is_changed_in_part_or_whole_and_each_step_is_undone(anywhere):
    desk = anywhere
    approval = asked(desk, CHOIR)
    assert card(approval)["Repeats"].startswith("every week on Friday at 19:00 until Thursday 16")
    assert each(desk, "id") == []
    desk.carry_out(approval)
    events = desk.agenda().events
    assert [f"{it.start:%d %H:%M%z} {it.title}" for it in events] == [
        f"{it} {CHOIR.title}" for it in ("27 19:00+0000", "03 19:00+0100", "10 19:00+0100")
    ]

    done(desk, AskToChange(events[1].id, location="Crypt", invite=(JO,)))
    assert each(desk, "location") == ["Hall", "Crypt", "Hall"]
    done(desk, AskToChange(events[0].id, "Singing", description="<b>a</b>\nb", series=True))
    assert [(it.title, it.description, it.attendees) for it in desk.agenda().events] == [
        ("Singing", "<b>a</b>\nb", guests) for guests in ((), (JO,), ())
    ]
    for left in (["Hall", "Crypt", "Hall"], ["Hall"] * 3, []):
        desk.wait(seconds=1)
        desk.undo_event()
        assert each(desk, "location") == left


def test_a_series_may_start_years_ahead_and_keeps_its_ids_there(desk):
    done(desk, AskToBook("Far", "3 May 2040 at 1pm", repeat="yearly"))
    first, second = desk.agenda("2040-01-01", "2042-01-01").events
    done(desk, AskToChange(first.id, "Near", series=True))
    assert find_event(desk.world, second.id).title == "Near"


def test_a_booking_that_the_first_release_stored_is_carried_out(anywhere):
    desk, end = anywhere, (TEN + HOUR).isoformat()
    scope = json.dumps({"kind": "event", "title": "Old", "start": TEN.isoformat(), "end": end})
    with desk.connectors.reading() as tables:
        outlet = tables.outlet("calendar") or Outlet()
    with desk.database.write() as session:
        run = session.connection().exec_driver_sql
        run("INSERT INTO proposals VALUES (1, 'open', ?)", (scope,))
        run(
            "INSERT INTO approvals VALUES "
            "(1, 'pending', 'create_event', ?, ?, 1, '', '[]', 'book', ?, ?, NULL)",
            (scope, end, outlet.account, outlet.via),
        )
    desk.carry_out(desk.do(GetApproval(1)))
    assert each(desk, "title") == ["Old"]


def test_a_single_event_loses_its_place_and_a_guest_and_gets_them_back(anywhere):
    desk = anywhere
    done(desk, AskToBook("Lunch", "tomorrow at 1pm", "Café", invite=(JO, AL)))
    (event,) = desk.agenda().events
    for request, reason in (
        (AskToChange(event.id, "Lunch"), "as it is"),
        (AskToChange(event.id, " "), "blank"),
        (AskToChange(event.id, uninvite=(LEAD,)), "cannot be removed"),
        (AskToAnswer(event.id, "accept"), "your own event"),
        (AskToChange(999, "Tea"), "no event 999"),
    ):
        with pytest.raises(HiroError, match=reason):
            asked(desk, request)
    approval = asked(desk, AskToChange(event.id, location="", uninvite=(JO.upper(),)))
    assert (card(approval)["New place"], card(approval)["Told"]) == ("(none)", "Nobody")
    desk.wait(seconds=1)
    desk.carry_out(approval)
    assert (each(desk, "location"), each(desk, "attendees")) == ([""], [(AL,)])
    desk.undo_event()
    assert (each(desk, "location"), each(desk, "attendees")) == (["Café"], [(JO, AL)])


def test_only_the_clashes_that_an_approval_names_are_booked_over(anywhere):
    desk, tea = anywhere, AskToBook("Tea", "tomorrow at 10:30am", anyway=True)
    unaware = asked(desk, replace(tea, anyway=False))
    done(desk, AskToBook("Physio", "tomorrow at 10am"))
    with pytest.raises(HiroError, match=r"Physio.*--anyway"):
        asked(desk, replace(tea, anyway=False))
    approval = asked(desk, tea)
    assert approval.id != unaware.id
    assert approval.summary.endswith('although it clashes with "Physio"')
    assert "from 10:00 to 11:00" in approval.warnings[0]

    done(desk, AskToBook("Call", "tomorrow at 11am"))
    with pytest.raises(HiroError, match='"Call" is now in your calendar'):
        desk.carry_out(approval)
    done(desk, tea)
    done(desk, AskToMove(desk.agenda().events[-1].id, "tomorrow at 10:15am", anyway=True))
    assert each(desk, "title") == ["Physio", "Call", "Tea"]


def test_a_later_clash_of_a_series_is_named_and_a_new_one_stops_it(desk):
    done(desk, AskToBook("Play", "3 April at 8pm"))
    approval = asked(desk, CHOIR)
    assert '"Play"' in approval.warnings[0]
    done(desk, AskToBook("Dinner", "10 April at 8pm"))
    with pytest.raises(HiroError, match='"Dinner" is now'):
        desk.carry_out(approval)
    done(desk, CHOIR)
    assert len(each(desk, "id")) == 5


def test_a_request_that_comes_again_gets_its_first_approval(desk):
    desk.carry_out(first := asked(desk, CHOIR, "k"))
    assert asked(desk, CHOIR, "k").id == first.id
    with pytest.raises(HiroError, match="different change"):
        asked(desk, replace(CHOIR, title="Other"), "k")


def test_an_invitation_from_a_file_is_declined_here_alone(desk):
    event = ["UID:a", "SUMMARY:Sync", "DTSTART:20260326T100000Z", "DURATION:PT1H", WEEKLY]
    desk.take_in("calendar", calendar_text([*event, *THEIRS]))
    approval = asked(desk, AskToAnswer(each(desk, "id")[1], "decline"))
    assert "Nobody is told" in approval.warnings[0]
    desk.carry_out(approval)
    assert each(desk, "busy") == [True, False, True]
    desk.undo_event()
    assert each(desk, "busy") == [True] * 3


def invited(desk, request):
    """To a weekly meeting, from a file or on the server. Gives its occurrences' ids."""
    if request.node.callspec.params["anywhere"] == "caldav":
        request.getfixturevalue("phone").add("Sync", TEN, TEN + HOUR, *THEIRS, WEEKLY)
    else:
        event = ["UID:a", "SUMMARY:Sync", "DTSTART:20260326T100000Z", "DURATION:PT1H", WEEKLY]
        desk.take_in("calendar", calendar_text([*event, *THEIRS]))
    return each(desk, "id")


#: On the second occurrence, by when the clocks have changed.
DENTIST = AskToBook("Dentist", "2 April at 11am")
GIVING_UP = {
    "decline": lambda it: AskToAnswer(it, "decline", series=True),
    "cancel": lambda it: AskToCancel(it, series=True),
}


def busy(desk):
    return [it.title for it in desk.agenda().events if it.busy]


def undo_of(desk, approval):
    return desk.world.events.undo(UndoEvent(approval.id), new_request_id(), Cancel())


@pytest.mark.parametrize("how", GIVING_UP)
def test_no_occurrence_of_a_series_is_put_back_on_a_taken_time(anywhere, request, how):
    desk = anywhere
    desk.carry_out(given_up := asked(desk, GIVING_UP[how](invited(desk, request)[0])))
    desk.carry_out(booked := asked(desk, DENTIST))
    with pytest.raises(HiroError, match=r'"Dentist" is now in your calendar on .*2 April'):
        undo_of(desk, given_up)
    assert busy(desk) == ["Dentist"]
    undo_of(desk, booked)
    undo_of(desk, given_up)
    assert busy(desk) == ["Sync"] * 3


@pytest.mark.parametrize("how", GIVING_UP)
def test_an_occurrence_that_stays_declined_does_not_stop_an_undo(anywhere, request, how):
    desk = anywhere
    first, second, _ = invited(desk, request)
    done(desk, AskToAnswer(second, "decline"))
    done(desk, DENTIST)
    desk.carry_out(given_up := asked(desk, GIVING_UP[how](first)))
    undo_of(desk, given_up)
    assert busy(desk) == ["Sync", "Dentist", "Sync"]


def test_an_undo_that_waits_is_stopped_by_a_booking_on_a_later_occurrence(desk, phone, server):
    phone.add("Sync", TEN, TEN + HOUR, *THEIRS, WEEKLY)
    done(desk, AskToAnswer(each(desk, "id")[0], "decline", series=True))
    back = desk.undo_event()
    done(desk, DENTIST)
    with pytest.raises(HiroError, match='"Dentist" is now'):
        desk.carry_out(back)
    assert busy(desk) == ["Dentist"]


@pytest.mark.parametrize("series", [True, False])
def test_an_answer_retakes_a_declined_time_only_over_what_it_names(anywhere, request, series):
    desk = anywhere
    first, second, _ = invited(desk, request)
    done(desk, AskToAnswer(second, "decline"))
    accept = AskToAnswer(first if series else second, "accept", series=series)
    unaware = asked(desk, accept)
    done(desk, DENTIST)
    with pytest.raises(HiroError, match='"Dentist" is now'):
        desk.carry_out(unaware)
    approval = asked(desk, accept)
    assert approval.summary.endswith('although it clashes with "Dentist"')
    desk.carry_out(approval)
    assert sorted(busy(desk)) == ["Dentist", "Sync", "Sync", "Sync"]


def test_an_event_is_shown_with_its_rule_and_its_own_answer(anywhere, request):
    desk = anywhere
    first, second, _ = invited(desk, request)
    done(desk, AskToAnswer(second, "maybe"))
    shown = [show_event(desk.world, it, Cancel()) for it in (first, second)]
    rule = WEEKLY.removeprefix("RRULE:")
    assert [(it.repeat, it.answer) for it in shown] == [(rule, None), (rule, "maybe")]


def test_an_answer_goes_to_the_organizer_and_so_its_undoing_is_asked_for(desk, phone, server):
    phone.add("Sync", TEN, TEN + HOUR, *THEIRS, WEEKLY)
    first = each(desk, "id")[0]
    with pytest.raises(HiroError, match=f"{LEAD} organizes this"):
        asked(desk, AskToChange(first, invite=(AL,)))
    assert not asked(desk, AskToChange(first, "My name for it")).scope.audience.hears
    approval = asked(desk, AskToAnswer(first, "decline", series=True))
    assert (card(approval)["Answer"], card(approval)["Told"]) == ("Decline", (LEAD,))
    desk.carry_out(approval)
    (text,) = phone.texts().values()
    assert (text.count("PARTSTAT=DECLINED"), "SEQUENCE" in text) == (1, False)
    assert each(desk, "busy") == [False] * 3
    with pytest.raises(HiroError, match="your answer already"):
        asked(desk, AskToAnswer(first, "decline"))

    back = desk.undo_event()
    assert (back.status, back.scope.audience.told) == ("pending", (LEAD,))
    desk.carry_out(back)
    assert each(desk, "busy") == [True] * 3


@pytest.mark.parametrize(
    ("lines", "change", "told"),
    [
        ((), {"invite": (AL,)}, (AL,)),
        (MINE, {"invite": (AL,), "uninvite": (JO,)}, (JO, AL)),
        ((*MINE, WEEKLY), {"uninvite": (JO,)}, (JO,)),
    ],
)
def test_a_change_names_all_whom_the_server_tells(desk, phone, server, lines, change, told):
    phone.add("Sync", TEN, TEN + HOUR, *lines)
    approval = asked(desk, AskToChange(each(desk, "id")[0], **change))
    assert approval.scope.audience == Audience(told)
    desk.carry_out(approval)
    assert tuple(it.removeprefix("mailto:") for it in server.told) == told
    assert desk.undo_event().scope.audience == Audience(told)


WRITES = {
    "series": (lambda _: CHOIR, "SUMMARY:Choir"),
    "change": (lambda it: AskToChange(it, location="Crypt"), "LOCATION:Crypt"),
    "answer": (lambda it: AskToAnswer(it, "maybe"), "PARTSTAT=TENTATIVE"),
}


@pytest.mark.parametrize("cut", ["before", "after"])
@pytest.mark.parametrize("write", WRITES)
def test_nothing_is_written_unapproved_nor_twice_after_a_cut_and_a_restart(
    desk, phone, proxy, write, cut
):
    def copies():
        text = "".join(phone.texts().values()).replace("\r\n ", "")
        return text.count(mark)

    request, mark = WRITES[write]
    phone.add("Sync", TEN, TEN + HOUR, *THEIRS, WEEKLY)
    approval = asked(desk, request(each(desk, "id")[1]))
    with pytest.raises(HiroError, match="pending"):
        desk.do(Perform(approval.id))
    assert proxy.count(b"PUT ") == 0

    proxy.trap(b"BEGIN:VEVENT", cut, lambda: setattr(proxy, "down", True))
    with pytest.raises(HiroError) as lost:
        desk.carry_out(approval)
    assert (lost.value.code, copies()) == (Code.NO_REPLY, cut == "after")
    proxy.down = False
    desk.start(desk.connectors.settings)
    desk.do(Perform(approval.id))
    assert (copies(), desk.outcome(approval).state) == (1, "done")


def test_an_answer_given_on_the_phone_meanwhile_stands(desk, phone, proxy):
    name = phone.add("Sync", TEN, TEN + HOUR, *THEIRS)
    approval = asked(desk, AskToAnswer(each(desk, "id")[0], "accept"))
    mine = f"ATTENDEE;PARTSTAT=ACCEPTED:mailto:{ME}"
    phone.add("Sync", TEN, TEN + HOUR, THEIRS[0], mine, name=name)
    with pytest.raises(HiroError, match="has changed since"):
        desk.carry_out(approval)
    assert proxy.count(b"PUT ") == 0
