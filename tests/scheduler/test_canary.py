"""Canaries, stacks and promotions, on a fake clock and with a fake builder and repository."""

from datetime import timedelta

import pytest

from protocol import building
from protocol.building import Observation
from protocol.errors import HiroError
from protocol.improve import AddItem
from tests.support.simulation import OUTAGE


def probes_give(reply):
    return lambda request: reply if isinstance(request, building.Probe) else None


def begun(sim, *patches):
    items = [sim.add(it) for it in patches or ["good"]]
    sim.settle()
    return items if patches else items[0]


def deadlines(sim, item):
    return [it.due_at for it in sim.show(item).canary.checkpoints]


def statuses(sim, item):
    return [it.status for it in sim.show(item).canary.checkpoints]


def test_a_canary_lasts_eight_observed_hours_and_outlives_a_restart(sim):
    item = begun(sim)
    sim.run(240)
    sim.crash()
    sim.run(230)
    assert (statuses(sim, item), len(sim.history)) == (["passed"] * 3 + ["pending"], 1)
    sim.run(10)
    assert (sim.states(item), list(sim.probed.values())) == (["implemented"], [[0, 60, 240, 480]])


def test_pauses_add_up_and_outlast_restarts(sim):
    item = begun(sim)
    first, *rest = deadlines(sim, item)
    for minutes in (20, 600):
        sim.run(10)
        sim.pause()
        sim.crash(minutes)
        assert "resume" in sim.show(item).waiting_for
        sim.resume()
    assert deadlines(sim, item) == [first, *(it + timedelta(minutes=620) for it in rest)]
    assert [it.kind for it in sim.show(item).canary.spans] == ["observed", "paused"] * 2
    assert not any("downtime" in it for it in sim.events(item))


@pytest.mark.parametrize("minutes", [-1000, 1000])
def test_a_step_of_the_clock_shortens_nothing(sim, minutes):
    item = begun(sim)
    last = deadlines(sim, item)[-1]
    sim.jump(minutes)
    sim.run(470)
    assert (sim.states(item), deadlines(sim, item)[-1] - last) == (
        ["canary"],
        timedelta(0, 60 * minutes),
    )


@pytest.mark.parametrize("away", ["crash", "jump"])
@pytest.mark.parametrize(
    ("policy", "state", "observed"),
    [("extend", "canary", 90), ("restart", "canary", 0), ("reject", "rejected", 90)],
)
def test_past_thirty_minutes_of_downtime_the_policy_decides(
    simulate, away, policy, state, observed
):
    sim = simulate(downtime_policy=policy, tick_minutes=15)
    item = begun(sim)
    sim.run(90)
    for minutes, recorded in ((29, 0), (31, 1)):
        getattr(sim, away)(minutes)
        sim.tick()
        assert sim.events(item).count(f"downtime_{policy}") == recorded
    shown = sim.show(item)
    assert (shown.state, shown.canary.observed_minutes) == (state, observed)
    assert sum(it.kind == "down" for it in shown.canary.spans) == (2 if observed else 0)


@pytest.mark.parametrize(
    ("reply", "status"),
    [(OUTAGE, "could-not-run"), (Observation("inconclusive", "Hm"), "inconclusive")],
)
def test_no_data_never_promotes_and_the_time_without_it_is_not_counted(sim, reply, status):
    sim.override = probes_give(reply)
    item = begun(sim)
    sim.run(600)
    assert (sim.states(item), statuses(sim, item)[0]) == (["canary"], status)
    sim.override = lambda _: None
    sim.run(1020)
    (times,) = sim.probed.values()
    assert [it - times[0] for it in times] == [0, 60, 240, 480]
    # One that has failed, though the base did too, is not tried until it is promoted.
    assert sim.states(item) == ["canary" if status == "inconclusive" else "implemented"]


def test_at_most_one_checkpoint_runs_a_tick(simulate):
    sim = simulate(checkpoint_minutes=(0, 1, 2, 3), tick_minutes=10)
    item = begun(sim)
    sim.run(10)
    sim.settle()
    assert statuses(sim, item) == ["passed", "passed", "pending", "pending"]


def test_stale_work_is_reproduced_again_and_its_patch_goes_first(sim):
    item, gone = sim.add(None), sim.add(None, "mended")
    sim.run(100)
    diff = sim.show(item).diff
    sim.gone.add("mended")
    sim.commit()
    sim.run(10)
    shown = sim.show(item)
    assert "stale_revision_requeued" in sim.events(item)
    assert (shown.attempts[-1].origin, shown.diff, shown.base) == (
        "earlier patch",
        diff,
        sim.head(),
    )
    assert shown.canary.observed_minutes == 0
    assert sim.events(gone)[-2:] == ["fault_gone", "cancelled"]


@pytest.mark.parametrize(("place", "minutes"), [(0, 0), (7, 480), (3, 9999)])
def test_in_a_day_ten_good_candidates_land_and_the_bad_one_does_not(sim, place, minutes):
    patches = ["good"] * 10
    patches.insert(place, f"bad {minutes}")
    items = begun(sim, *patches)
    assert len(sim.show(items[place]).canary.items) == 11
    sim.run(1020)
    assert sim.states(*items) == ["implemented" if it == "good" else "rejected" for it in patches]


def test_in_a_day_of_candidates_that_come_an_hour_apart_the_good_ones_land(sim):
    items = []
    for hour in range(11):
        items.append(sim.add("bad 60" if hour == 5 else "good"))
        sim.run(60)
    sim.run(13 * 60)
    assert sim.states(*items) == ["implemented"] * 5 + ["rejected"] + ["implemented"] * 5


@pytest.mark.parametrize("patch", ["conflict", "half"])
def test_candidates_that_do_not_go_together_are_set_apart_and_not_blamed(sim, patch):
    first, second, third = begun(sim, patch, patch, "good")
    assert (sim.show(first).canary.items, "set_apart" in sim.events(second)) == (
        (first, third),
        True,
    )
    sim.run(1000)
    assert sim.states(first, second, third) == ["implemented"] * 3


def test_cancelling_one_of_a_stack_starts_the_rest_again(sim):
    first, second = begun(sim, "good", "good")
    sim.run(400)
    sim.do("cancel", first)
    sim.run(400)
    assert (sim.states(second), sim.show(second).canary.observed_minutes) == (["canary"], 400)


def test_what_waits_for_the_owner_holds_up_no_others_and_an_approval_outlives_a_rebuild(sim):
    odd, good = begun(sim, "odd", "good")
    sim.run(1140)
    assert sim.states(odd, good) == ["canary", "implemented"]
    assert "your approval, since it looks odd" in sim.show(odd).waiting_for
    assert sim.show(odd).awaits_owner
    with pytest.raises(HiroError, match="has changed"):
        sim.do("approve", odd, "another packet")
    sim.do("approve", odd, None)
    sim.commit()
    sim.run(540)
    assert sim.states(odd) == ["implemented"]


def test_part_of_a_stack_that_is_approved_gets_a_canary_of_its_own(simulate):
    sim = simulate(promotion="ask")
    first, second = begun(sim, "good", "good")
    sim.run(480)
    sim.do("approve", second, None)
    assert sim.show(second).waiting_for.endswith(f"rest of its stack: {first}")
    sim.run(1200)
    assert sim.states(first, second) == ["canary", "implemented"]


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("meanwhile", [False, True])
def test_a_crash_around_the_fast_forward_is_reconciled(simulate, moment, meanwhile):
    sim = simulate(checkpoint_minutes=(0,))
    sim.dirty = True
    item = begun(sim)
    assert sim.show(item).waiting_for == "a clean tree"
    sim.dirty, sim.crash_at = False, moment
    sim.govern()
    if meanwhile:
        sim.commit()
    sim.run(120)
    assert (sim.states(item), sum(sim.landed.values())) == (["implemented"], 1)
    assert ("stale_revision_requeued" in sim.events(item)) == (meanwhile and moment == "before")


def test_a_patch_that_was_rolled_back_is_not_offered_again(simulate):
    sim = simulate(checkpoint_minutes=(0,))
    item = sim.send(request := AddItem("Fix", "t", b"good"))
    sim.settle()
    sim.do("roll_back", item, "Asked")
    again = sim.send(request)
    sim.run(20)
    assert sim.states(item, again) == ["rolled-back", "rejected"]
    with sim.engine.reading() as ledger:
        assert [it.kind for it in ledger.notices_after(0, 9)] == ["promotion", "rollback"]
        assert [it.id for it in ledger.notices_after(1, 9)] == [2]
