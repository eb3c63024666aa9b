"""The real scheduler, governor and ledger, with a fake clock, repository and builder.

It keeps its own account of what was observed, and checks each promotion against that.
"""

import hashlib
from collections import Counter, defaultdict
from contextlib import nullcontext, suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from actors.scheduler import intake, views
from actors.scheduler.checkout import Obstacle
from actors.scheduler.engine import Engine
from actors.scheduler.governor import Governor
from actors.scheduler.jobs import Policy
from actors.scheduler.lifecycle import GATES
from actors.scheduler.running_clock import Reading
from launcher.loop_settings import CanarySettings, ImproveSettings, SchedulerSettings
from launcher.settings import Settings
from protocol import building
from protocol.building import Candidate, Change, Observation, Reproduction, Target, Verdict
from protocol.client import new_request_id
from protocol.errors import Code, HiroError
from protocol.improve import AddItem, AddRepository, Gate, ListItems, Receipt, Repository
from store.database import Database
from store.schema import LEDGER

OUTAGE = HiroError(Code.MODEL, "The model server cannot be reached.")
LANES = ("build", "probe", "discover")


class Crash(BaseException):
    pass


def change(parent, diff):
    return Change(parent, diff, "", 0, hashlib.sha1(parent.encode() + diff).hexdigest())


class Simulation:
    """A patch's text says how it behaves: `bad 240` fails each probe from that checkpoint on."""

    path = "/repo"

    def __init__(self, folder, *, promotion=None, discover_minutes=0, tick_minutes=1, **canary):
        (folder / "data").mkdir(parents=True, exist_ok=True)
        self.database = Database(LEDGER, folder / "data")
        self.tick_minutes = tick_minutes
        self.settings = Settings(
            improve=ImproveSettings(promotion=promotion),
            scheduler=SchedulerSettings(60.0 * tick_minutes, discover_minutes=discover_minutes),
            canary=CanarySettings(**canary),
        )
        self.wall, self.awake = datetime(2027, 1, 4, tzinfo=UTC), 0.0
        #: Minutes up, awake and not paused, by the simulation's own count.
        self.observed, self.paused = 0.0, False
        self.history, self.landed = ["0" * 40], Counter()
        self.gated_at, self.probed, self.suite_passed = {}, defaultdict(list), set()
        self.running, self.requests = {}, []
        self.dirty, self.crash_at, self.gone, self.failing = False, None, set(), ()
        #: Takes a request, and gives the builder's reply if that is not to be the usual one.
        self.override = lambda request: None
        self.start()
        with self.engine.writing() as book:
            intake.add_repository(book, AddRepository(Repository(self.path, (), ("*",))))

    def close(self):
        self.database.__exit__()

    def start(self):
        self.awake, self.running = 0.0, {}
        policy = Policy(self.settings, "/hiro")
        self.engine = Engine(self.database, policy, self._clock, lambda _: self)
        self.governor = Governor(self.engine, None, lambda _: nullcontext())
        with self.engine.writing(arrange=False):  # As the first tick does.
            pass

    def _clock(self):
        return Reading(self.wall, self.awake)

    def elapse(self, minutes):
        self.wall, self.awake = self.wall + timedelta(minutes=minutes), self.awake + 60 * minutes
        self.observed += 0 if self.paused else minutes

    def jump(self, minutes):
        """Sleep, or a step of the clock."""
        self.wall += timedelta(minutes=minutes)

    def crash(self, minutes=0):
        self.jump(minutes)
        self.start()

    def pause(self):
        if not self.paused:
            self.engine.record("paused")
        self.paused, self.running = True, {}

    def resume(self):
        if self.paused:
            self.engine.record("resumed")
        self.paused = False

    def tick(self):
        if not self.paused:
            self.engine.tick()

    def run(self, minutes):
        """With ticks far apart it is quicker. The last may come early."""
        while minutes > 0:
            self.elapse(min(self.tick_minutes, minutes))
            minutes -= self.tick_minutes
            self.tick()
            self.settle()

    def settle(self):
        while sum(self.begin(lane) and self.finish(lane) for lane in LANES) + self.govern():
            pass

    def begin(self, lane):
        if lane not in self.running and (job := self.engine.next_job(lane)):
            self.running[lane] = job
            self.requests.append(job.request)
        return lane in self.running

    def finish(self, lane, result=None):
        if job := self.running.get(lane):
            result = result or self.override(job.request) or self._reply(job.request)
            if result == "hangs" and self.engine.is_wanted(job):
                return False
            del self.running[lane]
            self._note(job.request, result)
            self.engine.finish(job, result)
        return job is not None

    def govern(self):
        before = self.head()
        try:
            self.governor.reconcile()
            self.governor.promote()
        except Crash:
            self.crash()
        return self.head() != before

    def add(self, patch="good", test=None, title="Fix"):
        name = new_request_id()
        diff = f"{patch} #{name}".encode() if patch else b""
        return self.send(AddItem(title, f"test_{name}" if test is None else test, diff))

    def send(self, request):
        return self.engine.add(request, new_request_id()).id

    def do(self, verb, item, *arguments):
        with self.engine.writing() as book:
            getattr(intake, verb)(book, book.item(item), *arguments)

    def try_to(self, *command):
        with suppress(HiroError):
            self.do(*command)

    def commit(self):
        self.history.append(change(self.head(), b"the owner's").commit)

    def show(self, item):
        with self.engine.reading() as book:
            return views.detail(book, self.engine.policy, book.item(item))

    def events(self, item):
        return [it.type for it in self.show(item).events]

    def states(self, *items):
        return [self.show(it).state for it in items]

    def page(self, **options):
        with self.engine.reading() as book:
            return views.page(book, ListItems(**options))

    def funnel(self):
        with self.engine.reading() as book:
            return views.funnel(book)

    def _reply(self, request):
        match request:
            case building.Reproduce(fault=fault):
                return Reproduction(
                    "absent" if fault.test in self.gone else "reproduced", fault, ""
                )
            case building.Construct(patch=patch):
                diff = patch or f"written #{len(self.requests)}".encode()
                receipts = () if patch else (Receipt("a.py", "symbol"),)
                return Candidate(change(request.base, diff), receipts, None, diff, diff.decode())
            case building.Judge(change=made):
                if made.diff.startswith(b"wrong"):
                    return Verdict((Gate("scope", True, ""), Gate("syntax", False, "No.")), True)
                cautions = ("it looks odd",) * made.diff.startswith(b"odd")
                return Verdict(
                    tuple(Gate(it, True, "") for it in GATES), True, Target(""), cautions
                )
            case building.Stack(changes=changes):
                stacked, tip = [], request.base
                for it in changes:
                    clashes = bool(stacked) and it.diff.startswith(b"conflict")
                    stacked.append(None if clashes else change(tip, it.diff))
                    tip = tip if clashes else stacked[-1].commit
                return stacked
            case building.Probe():
                return Observation("failed" if self._fails(request) else "passed", "Probed.")
        return building.Findings(1, 0, self.failing, True, 0.0)

    def _fails(self, probe):
        words = [it.diff.decode().split() for it in probe.changes]
        minutes = (*self.settings.canary.checkpoint_minutes, 9999)[probe.seed % 1000]
        if sum(it[0] == "half" for it in words) > 1:  # Each is fine by itself.
            return True
        return probe.kind != "gates" and any(
            it[0] == "bad" and minutes >= int(it[1]) for it in words
        )

    def _note(self, request, result):
        passed = getattr(result, "outcome", None) == "passed"
        if isinstance(request, building.Judge) and isinstance(result, Verdict):
            self.gated_at.setdefault(request.change.commit, self.observed)
        elif isinstance(request, building.Probe) and passed:
            commit = request.changes[-1].commit
            if request.kind == "gates":
                self.gated_at.setdefault(commit, self.observed)
            elif request.kind == "checkpoint":
                self.probed[commit].append(self.observed)
            else:
                self.suite_passed.add(commit)

    # What follows stands in for the checkout.

    def head(self):
        return self.history[-1]

    def contains(self, commit):
        return commit in self.history

    has_taken = contains

    def uncommitted(self, test):
        return {}, ""

    def locks(self):
        return []

    def obstacle(self, changes, **_):
        return Obstacle("a clean tree") if self.dirty else None

    def reverts(self, messages, time):
        return [change(self.head(), b"revert " + next(iter(messages)).encode())]

    def leave_on_branch(self, made, name):
        return name

    def fast_forward(self, changes):
        crash_at, self.crash_at = self.crash_at, None
        if crash_at == "before":
            raise Crash
        assert changes[0].parent == self.head(), "promoted on a stale base"
        assert all(a.commit == b.parent for a, b in pairwise(changes))
        if not changes[0].diff.startswith(b"revert"):
            tip, minutes = changes[-1].commit, self.settings.canary.checkpoint_minutes
            assert self.observed - self.gated_at[tip] >= minutes[-1] - 1e-6, "observed too little"
            assert len(self.probed[tip]) >= len(minutes), "a probe is missing"
            assert tip in self.suite_passed, "the suite was not run on this commit"
            self.landed.update(it.diff for it in changes)
            assert max(self.landed.values()) == 1, "promoted twice"
        self.history += [it.commit for it in changes]
        if crash_at == "after":
            raise Crash
