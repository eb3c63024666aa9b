"""Random events, in random order. The simulation itself checks each promotion.

HYPOTHESIS_PROFILE=long makes this 1,000 histories.
"""

import shutil
import tempfile
from pathlib import Path

from hypothesis import event, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from protocol.building import Observation
from store.ledger.transaction import UNFINISHED
from tests.support.simulation import OUTAGE, Simulation

PATCHES = st.sampled_from(["good", "good", None, "wrong", "odd", "conflict", "bad 0", "bad 240"])
MINUTES = st.sampled_from([1, 29, 61, 240, 500])


class AnyHistory(RuleBasedStateMachine):
    sim = None
    #: Promotions that were rolled back and then retried.
    retried = 0

    @initialize(
        policy=st.sampled_from(["extend", "restart", "reject"]),
        patches=st.lists(PATCHES, min_size=1, max_size=3),
    )
    def begin(self, policy, patches):
        self.folder = Path(tempfile.mkdtemp())
        self.sim = Simulation(self.folder, tick_minutes=60, downtime_policy=policy)
        self.items = [self.sim.add(it) for it in patches]

    @rule(patch=PATCHES)
    def add(self, patch):
        self.items.append(self.sim.add(patch))

    @rule(minutes=MINUTES)
    def a_tick_comes(self, minutes):
        self.sim.elapse(minutes)
        self.sim.tick()

    @rule(hours=st.integers(1, 9))
    def all_goes_well(self, hours):
        self.sim.run(60 * hours)

    @rule(lane=st.sampled_from(["build", "probe"]))
    def a_step_begins(self, lane):
        self.sim.begin(lane)

    @rule(lane=st.sampled_from(["build", "probe"]), breaks=st.booleans())
    def a_step_ends(self, lane, breaks):
        self.sim.finish(lane, OUTAGE if breaks else None)

    @rule(outcome=st.sampled_from(["failed", "inconclusive"]))
    def a_probe_says(self, outcome):
        if self.sim.begin("probe") and hasattr(self.sim.running["probe"].request, "kind"):
            self.sim.finish("probe", Observation(outcome, "So it says."))

    @rule(pause=st.booleans())
    def pause_or_resume(self, pause):
        self.sim.pause() if pause else self.sim.resume()

    @rule(minutes=MINUTES)
    def crash(self, minutes):
        self.sim.crash(minutes)

    @rule(moment=st.sampled_from(["before", "after"]))
    def the_next_promotion_crashes(self, moment):
        self.sim.crash_at = moment

    @rule(minutes=MINUTES, sign=st.sampled_from([1, -1]))
    def sleep_or_clock_step(self, minutes, sign):
        self.sim.jump(sign * minutes)

    @rule(commits=st.booleans(), dirty=st.booleans())
    def the_owner_works(self, commits, dirty):
        self.sim.dirty = dirty
        if commits:
            self.sim.commit()

    @rule(
        pick=st.integers(0, 9),
        command=st.sampled_from(
            [("cancel",), ("approve", None), ("retry", "", {}, ""), ("roll_back", "No")]
        ),
    )
    def the_owner_decides(self, pick, command):
        before = self.sim.show(item := self.items[pick % len(self.items)])
        self.sim.try_to(command[0], item, *command[1:])
        if (before.state, command[0]) == ("rolled-back", "retry"):  # So it may land once more.
            self.retried += self.sim.landed.pop(before.diff.encode())

    @invariant()
    def each_item_has_ended_or_says_what_it_waits_for(self):
        page = self.sim.page()
        assert sum(page.counts.values()) == len(self.items)
        for item in page.items:
            assert item.state not in UNFINISHED or (item.waiting_for and item.waiting_since)
            assert item.state != "implemented" or self.sim.contains(item.commit)

    def teardown(self):
        if self.sim is None:
            return
        try:
            self.all_ends_once_it_is_left_alone()
        finally:
            self.sim.close()
            shutil.rmtree(self.folder)

    def all_ends_once_it_is_left_alone(self):
        sim = self.sim
        event(f"promoted amid the trouble: {bool(sim.landed)}")
        sim.resume()
        sim.dirty = False
        for _ in range(8 + 4 * len(self.items)):
            sim.run(240)
            if not (left := [it.id for it in sim.page().items if it.waiting_for]):
                break
            for item in left:
                sim.try_to("approve", item, None)
        assert left == []
        assert not any(it.startswith((b"bad", b"wrong")) for it in sim.landed)
        landings = sum(sim.events(it).count("implemented") for it in self.items)
        assert landings == len(sim.landed) + self.retried


TestAnyHistory = AnyHistory.TestCase
TestAnyHistory.settings = settings(
    max_examples=1000 if settings().max_examples > 1000 else 10, stateful_step_count=40
)
