"""What the owner is told of an item: the stage it failed, its canary, and their own decisions."""

import pytest

from protocol import building
from protocol.building import Candidate, Observation, Reproduction
from protocol.improve import Gate


def falls(sim):
    return {it.name: it.fell for it in sim.funnel().stages if it.fell}


def in_canary(sim, patch="good"):
    item = sim.add(patch)
    sim.settle()
    return item


def test_a_patch_whose_test_shows_nothing_falls_at_the_gate_that_stops_it(sim):
    def unshown(request):
        return isinstance(request, building.Reproduce) and Reproduction("absent", request.fault, "")

    sim.override = unshown
    sim.add("wrong")
    sim.settle()
    assert falls(sim) == {"syntax": {"the patch failed at syntax": 1}}


def test_a_rebuilt_item_falls_where_it_is_and_not_where_it_once_was(sim):
    def misfit(request):
        failure = Candidate(None, (), Gate("applies", False, "No."))
        return isinstance(request, building.Construct) and failure

    in_canary(sim)
    sim.gone.add(sim.show(in_canary(sim)).test)
    sim.override = misfit
    sim.commit()
    sim.run(1)
    assert falls(sim) == {
        "reproduction": {"the fault is gone": 1},
        "construction": {"the patch failed at applies": 1},
    }


def test_a_blocked_item_falls_as_far_as_its_best_attempt_got(sim):
    names = iter(["construction", "scope", "construction", "construction", "construction"])
    sim.override = lambda it: (
        isinstance(it, building.Construct) and Candidate(None, (), Gate(next(names), False, "No."))
    )
    item = sim.add(None)
    sim.settle()
    assert falls(sim) == {"scope": {"every attempt failed": 1}}
    sim.do("cancel", item)
    assert falls(sim) == {"scope": {"you cancelled it": 1}}


def test_a_cancelled_item_falls_at_the_stage_that_it_was_in(simulate):
    sim = simulate(promotion="ask")
    observed = in_canary(sim)
    sim.run(480)
    for item in (observed, in_canary(sim), sim.add()):
        sim.do("cancel", item)
    assert falls(sim) == {it: {"you cancelled it": 1} for it in ("queued", "canary", "promotion")}


def test_a_canary_says_that_it_is_paused_and_then_that_it_passed(sim):
    item = in_canary(sim)
    sim.pause()
    assert (sim.show(item).canary.status, sim.show(item).paused) == ("paused", True)
    sim.resume()
    assert (sim.show(item).canary.status, sim.show(item).paused) == ("observing", False)
    sim.run(480)
    sim.pause()
    assert (sim.show(item).canary.status, sim.show(item).paused) == ("passed", False)


@pytest.mark.parametrize(("kind", "stage"), [("checkpoint", "canary"), ("suite", "promotion")])
def test_a_canary_that_failed_says_so(sim, kind, stage):
    sim.override = lambda it: getattr(it, "kind", "") == kind and Observation("failed", "No.")
    item = in_canary(sim)
    sim.run(480)
    assert (sim.show(item).canary.status, list(falls(sim))) == ("failed", [stage])


def test_a_canary_that_was_cancelled_neither_passed_nor_failed(sim):
    sim.do("cancel", item := in_canary(sim))
    assert sim.show(item).canary.status == "stopped"


def test_an_early_approval_and_a_rollback_that_waits_are_shown(simulate):
    sim = simulate(promotion="ask")
    item = in_canary(sim)
    assert not sim.show(item).approved
    sim.do("approve", item, None)
    assert sim.show(item).approved
    sim.run(480)
    sim.dirty = True
    sim.do("roll_back", item, "No")
    sim.settle()
    shown = sim.show(item)
    assert (shown.state, shown.rolling_back, shown.approved) == ("implemented", True, False)
    sim.dirty = False
    sim.settle()
    assert (sim.states(item), sim.show(item).rolling_back) == (["rolled-back"], False)
