"""The brief of a crowded day, and of a calendar that is being worked out again."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import combinations
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from actors.assistant.time.clashes import Clashes
from actors.model_agent.accounts import calendars
from actors.model_agent.reminders import brief
from protocol.agenda import CalendarEvent
from protocol.cancel import Cancel
from tests.support.servers import calendar_text
from tests.support.turns import NOW


def made(number, start, minutes, busy=True):
    begins = NOW + timedelta(minutes=start)
    return CalendarEvent(number, "", begins, begins + timedelta(minutes=minutes), busy=busy)


def event(uid, start):
    return [f"UID:{uid}", f"SUMMARY:{uid}", f"DTSTART:{NOW:%Y%m%d}T{start}", "DURATION:PT1H"]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 4), st.booleans()), max_size=9))
def test_clashes_are_those_that_trying_every_pair_finds(spans):
    events = [made(number, *it) for number, it in enumerate(spans)]
    pairs = combinations(events, 2)
    wanted = [(a.id, b.id) for a, b in pairs if a.busy and b.takes(a.start, a.end)]
    found = Clashes(events)
    assert sorted(tuple(sorted((a.id, b.id))) for a, b in found.pairs()) == wanted
    assert (found.count(), {it.id for it in found.events()}) == (len(wanted), {*sum(wanted, ())})


def test_a_billion_clashes_are_counted_and_not_made():
    assert Clashes(made(it, 0, 60) for it in range(50_000)).count() == 1_249_975_000


def test_the_brief_counts_and_marks_the_clashes_past_those_that_it_lists(desk):
    crowd = [event(f"crowd{it}", "100000") for it in range(20)]
    late = [event("a", "150000"), event("b", "153000"), event("alone", "180000")]
    desk.take_in("calendar", calendar_text(*crowd, *late))
    today = brief.gather(desk.world, Cancel(), fresh=False)
    assert (len(today.clashes), len(today.clashing)) == (100, 22)
    assert "and 176 more" in today.text


def test_a_glance_does_not_wait_out_a_change_of_zone_and_says_so(desk, monkeypatch):
    desk.take_in("calendar", calendar_text(event("Floating", "120000")))
    desk.now = NOW.astimezone(ZoneInfo("Europe/Athens"))
    desk.start(desk.connectors.settings)
    monkeypatch.setattr(calendars, "_GLANCE_SECONDS", 0.05)
    with ThreadPoolExecutor() as pool:
        with desk.connectors.holding(calendars._EXPANDING, Cancel()):  # As the chore does.
            thorough = pool.submit(brief.gather, desk.world, Cancel(), fresh=True)
            glance = pool.submit(brief.gather, desk.world, Cancel(), fresh=False).result().agenda
        assert (glance.stale, "time zone" in glance.trouble, len(glance.events)) == (True, True, 1)
        (moved,) = thorough.result().agenda.events
    assert f"{moved.start.astimezone(desk.now.tzinfo):%H:%M}" == "12:00"
    assert not brief.gather(desk.world, Cancel(), fresh=False).agenda.stale
