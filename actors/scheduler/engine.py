"""The scheduler's core: makes each ledger change in one transaction, with no threads or messages.

The clock and the checkouts are injected, so a test can simulate a month in seconds.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from actors.scheduler import (
    canary,
    discovery,
    intake,
    lessons,
    lifecycle,
    pipeline,
    running_clock,
    stacking,
)
from actors.scheduler.checkout import Checkout
from actors.scheduler.jobs import Job, Lane, Policy
from actors.scheduler.lifecycle import AT_WORK
from actors.scheduler.running_clock import Reading
from protocol.building import BUILDER_VERSION, Fault
from protocol.errors import HiroError
from protocol.improve import AddItem, Repository, RetryItem
from protocol.message import Event
from store.columns import timestamp
from store.database import Database
from store.ledger import transaction
from store.ledger.records import ItemRecord, Watch
from store.ledger.transaction import LedgerTransaction

_LANES = {
    "build": pipeline,
    "probe": canary,
    "discover": discovery,
    "lesson": lessons,
    "bank": lessons,
}
_KEPT_EVENTS = 8


class Engine:
    def __init__(
        self,
        database: Database,
        policy: Policy,
        clock: Callable[[], Reading],
        checkout: Callable[[Repository], Checkout],
        on_commit: Callable[[LedgerTransaction], None] = lambda _: None,
    ) -> None:
        self.policy = policy
        self.checkout = checkout
        self._database = database
        self._clock = clock
        self._on_commit = on_commit
        self._awake: float | None = None
        self._writing = threading.RLock()
        #: Held from reading a branch to acting on it, so that a promotion cannot come between.
        self.branches = threading.RLock()
        self._may_check = True
        self._building: int | None = None
        with self.reading() as ledger:
            #: As of the last commit, for reports, which must not wait for the database.
            self.loop = ledger.loop

    @contextmanager
    def reading(self) -> Iterator[LedgerTransaction]:
        with transaction.reading(self._database, self._clock().wall) as ledger:
            yield ledger

    @contextmanager
    def writing(self, *, arrange: bool = True) -> Iterator[LedgerTransaction]:
        """Open a write transaction, advancing the clock before it and arranging canaries after."""
        with self._writing:
            now, awake = self._clock()
            with transaction.writing(self._database, now) as ledger:
                elapsed = None if self._awake is None else awake - self._awake
                for gap in running_clock.advance(ledger.loop, now, elapsed):
                    canary.after_gap(ledger, self.policy, gap)
                yield ledger
                if arrange and not ledger.loop.paused_at:
                    stacking.arrange(ledger, self.policy)
            self._awake, self.loop = awake, ledger.loop
        self._on_commit(ledger)

    def is_on(self) -> bool:
        with self.reading() as ledger:
            return bool(ledger.watches())

    def tick(self) -> None:
        """Advance the clock and recover stalled work. Steps are started by results, not ticks."""
        with self._with_fresh_heads() as ledger:
            pipeline.requeue_stalled(ledger, self.policy, self._building)
        self._may_check = True

    def look(self) -> None:
        with self._with_fresh_heads():
            pass

    def next_job(self, lane: Lane) -> Job | None:
        """Return the lane's next job. While paused, only the lesson bank's lane gets jobs."""
        if self.loop.paused_at and lane != "bank":
            return None
        if lane in ("lesson", "bank"):
            with self.reading() as ledger:
                if next(ledger.assigned_to(lane), None) is None:
                    return None
            with self.writing(arrange=False) as ledger:
                return lessons.next_job(ledger, lane)
        if lane == "build":
            self._building = None
            with self.reading() as ledger:
                if (first := next(ledger.assigned_to("builder"), None)) is None:
                    return None
            # Refresh the branch head first, so that new work does not start on a stale revision.
            with self._with_fresh_heads() if first.state == "queued" else self.writing() as ledger:
                job = pipeline.next_job(ledger)
            self._building = job.subject if job else None
            return job
        with self.reading() as ledger:
            if not (ledger.canaries() if lane == "probe" else ledger.watches()):
                return None
        with self.writing(arrange=False) as ledger:
            if lane == "discover":
                return discovery.next_job(ledger, self.policy)
            job = canary.next_job(ledger, self.policy, self._may_check)
            if job and canary.is_checkpoint(ledger, job):
                self._may_check = False
            return job

    def is_wanted(self, job: Job) -> bool:
        with self.reading() as ledger:
            return bool(_LANES[job.lane].is_wanted(ledger, job))

    def progress(self, job: Job, doing: str) -> None:
        with self.writing(arrange=False) as ledger:
            if _LANES[job.lane].is_wanted(ledger, job):
                _LANES[job.lane].progress(ledger, job, doing)

    def finish(self, job: Job, result: object) -> None:
        """`result` is the reply, or the HiroError that came in its place."""
        with self.writing() as ledger:
            if _LANES[job.lane].is_wanted(ledger, job):
                _LANES[job.lane].finish(ledger, self.policy, job, result)

    def add(self, request: AddItem, request_id: str) -> ItemRecord:
        with self.reading() as ledger:
            repository = intake.choose_repository(ledger, request)
        frozen, base = self.checkout(repository).uncommitted(request.test)
        fault = Fault(0, request.title, request.body, request.test, frozen, base)

        def add(ledger: LedgerTransaction) -> ItemRecord:
            repo = intake.choose_repository(ledger, request).path
            placed = AddItem(request.title, request.test, request.patch, request.body, repo)
            return intake.add(
                ledger, placed, request_id, "owner", fault, intake.subject_of(request)
            )

        return self.once(request_id, add)

    def retry(self, request: RetryItem, request_id: str) -> ItemRecord:
        """Retry an item, rereading its test file, which the owner may just have fixed."""
        with self.reading() as ledger:
            watch = ledger.watch((item := ledger.item(request.id)).repo)
        frozen, base = dict[str, bytes](), ""
        if watch and watch.repository and item.source == "owner":
            frozen, base = self.checkout(watch.repository).uncommitted(item.test)

        def retry(ledger: LedgerTransaction) -> ItemRecord:
            intake.retry(ledger, item := ledger.item(request.id), request.hint, frozen, base)
            return item

        return self.once(request_id, retry)

    def once(
        self, request_id: str, change: Callable[[LedgerTransaction], ItemRecord]
    ) -> ItemRecord:
        with self.writing() as ledger:
            if (item := ledger.served(request_id)) is None:
                ledger.serve(request_id, item := change(ledger))
            return item

    def record(self, event: str) -> None:
        """Record a loop event: paused, draining, safe-to-stop, or resumed, which undoes those."""
        with self.writing() as ledger:
            loop = ledger.loop
            if event == "resumed":
                loop.paused_at, loop.resumed_at = None, ledger.now
                for gap in running_clock.go_on(loop, ledger.now):
                    ledger.add_gap(gap)
            else:
                running_clock.halt(loop, ledger.now)
                loop.paused_at = loop.paused_at or (ledger.now if event == "paused" else None)
            ledger.loop_event(event)
            loop.events = [*loop.events, Event(event, timestamp(ledger.now))][-_KEPT_EVENTS:]
            for item in ledger.items("canary") if event in ("paused", "resumed") else ():
                ledger.event(item, event)

    @contextmanager
    def _with_fresh_heads(self) -> Iterator[LedgerTransaction]:
        with self.branches:
            with self.reading() as ledger:
                # Skip these: an unrecorded promotion's commit would look like someone else's.
                moving = {it.repo for it in ledger.promotions() if it.state == "intended"}
                watches = [it for it in ledger.watches() if it.repository]
            seen = {
                it.repository.path: self._look_at(it)
                for it in watches
                if it.repository and it.repository.path not in moving
            }
            with self.writing() as ledger:
                for path, (head, merged) in seen.items():
                    if watch := ledger.watch(path):
                        _follow(ledger, watch, path, head, merged)
                yield ledger

    def _look_at(self, watch: Watch) -> tuple[str | HiroError, dict[int, str]]:
        """Return the branch head, and a description of each item that the owner has merged."""
        assert watch.repository
        checkout = self.checkout(watch.repository)
        try:
            if (head := checkout.head()) == watch.head:
                return head, {}
            with self.reading() as ledger:
                left = [it for it in ledger.items("candidate", repo=checkout.path) if it.branch]
            taken = (it for it in left if checkout.has_taken(str(it.commit)))
            return head, {it.id: _how_taken(checkout, it) for it in taken}
        except HiroError as error:
            return error, {}


def _how_taken(checkout: Checkout, item: ItemRecord) -> str:
    if checkout.contains(str(item.commit)):
        return f"You merged {item.branch}."
    return f"You took the change on {item.branch} in another commit."


def _follow(
    ledger: LedgerTransaction,
    watch: Watch,
    path: str,
    head: str | HiroError,
    merged: dict[int, str],
) -> None:
    watch.unreadable = head.message if isinstance(head, HiroError) else None
    if isinstance(head, HiroError) or (head, BUILDER_VERSION) == (
        watch.head,
        watch.builder_version,
    ):
        return
    is_newer = watch.builder_version != BUILDER_VERSION
    watch.head, watch.builder_version = head, BUILDER_VERSION
    for item in ledger.items(*AT_WORK, "canary", "blocked", repo=path):
        if item.id in merged and item.state == "candidate":
            lifecycle.reach(ledger, item, "promotion")
            lifecycle.move(ledger, item, "implemented", merged[item.id])
            item.outcome = merged[item.id]
        elif item.state == "blocked":
            why = "The builder has changed." if is_newer else f"The revision is now {head[:12]}."
            lifecycle.requeue(ledger, item, "blocked_requeued", why)
        elif item.base != head and not (item.state == "candidate" and item.packet):
            why = f"It was built on {str(item.base)[:12]}, and the revision is now {head[:12]}."
            intake.start_again(ledger, item, "stale_revision_requeued", why)
