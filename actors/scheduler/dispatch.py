"""The scheduler's threads: one per kind of job, plus the tick, the governor and pause handling.

Waiting for the builder is not a transaction, since a lost job is simply scheduled again.
"""

import hashlib
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, get_args

from actors.runtime.loop import Actor
from actors.scheduler import lifecycle, reverts
from actors.scheduler.checkout import Checkout
from actors.scheduler.engine import Engine
from actors.scheduler.governor import Governor
from actors.scheduler.jobs import Job, Lane, Policy
from actors.scheduler.processes import Processes
from actors.scheduler.running_clock import BEAT_SECONDS, Stopwatch
from launcher import git, sandbox
from launcher.log import log
from protocol import improve
from protocol.building import Findings
from protocol.cancel import Cancel
from protocol.client import Client
from protocol.codec import pack
from protocol.control import GetStatus, LoopStatus, Order, Problem
from protocol.errors import Code, HiroError
from protocol.message import MODEL_AGENT, Request, Update
from store.columns import timestamp
from store.database import Database
from store.ledger import observatory
from store.ledger.transaction import LedgerTransaction

_PUT_OFF = HiroError(Code.DRAINING, "The loop is paused.")


class Dispatch:
    def __init__(self, actor: Actor, database: Database) -> None:
        self._actor = actor
        self._ledger = database
        stopwatch, scratch = Stopwatch(), actor.home.run / "governor"
        sandbox.remove(scratch)
        # Until it is known that no account is connected, it is assumed that one is.
        policy = Policy(actor.settings, str(git.OWN_ROOT), has_accounts=True)
        checkout = partial(Checkout, scratch=scratch)
        self.engine = Engine(database, policy, stopwatch.read, checkout, self._committed)
        processes = Processes(self._call, self._note_revision)
        self._governor = Governor(self.engine, processes, actor.transactions.attempted)
        self._revision: str | None = None
        self._jobs: dict[Lane, tuple[Job, Cancel]] = {}
        self._unrecorded: dict[Lane, tuple[Job, object]] = {}
        self._orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self._obeying = threading.Lock()
        self._drain: list[str] = []
        self._pausing = False
        self._active = 0
        self._quiet = threading.Condition()

        tick = actor.settings.scheduler.tick_seconds
        actor.chore("stopwatch", stopwatch.read, every=BEAT_SECONDS)
        actor.chore("revision", self._note_revision, every=threading.TIMEOUT_MAX)
        self._tick = actor.chore("tick", self._keep_time, every=tick)
        self._obey = actor.chore("orders", self._follow_orders, every=5)
        # All of these are woken at each tick, and their own timer is only a safeguard.
        self._lanes = {
            lane: actor.chore(lane, partial(self._work, lane), every=max(tick, 60))
            for lane in get_args(Lane)
        }
        self._govern = actor.chore("governor", self._run_governor, every=max(tick, 60))
        self.tick = self._tick.wake
        actor.on_order.append(self._hear)
        actor.resources.callback(self._close)
        actor.details["loop"] = self._status
        actor.details["revision"] = lambda: self._revision
        actor.problems.append(lambda: [*map(Problem, lifecycle.warnings(self.engine.loop))])

    def wake(self) -> None:
        """Cancel obsolete jobs and wake every lane, after a change that may have created work."""
        for job, cancel in list(self._jobs.values()):
            if not self.engine.is_wanted(job):
                cancel.set(HiroError(Code.CANCELLED, "It is no longer wanted."))
        for chore in (*self._lanes.values(), self._govern):
            chore.wake()

    def _committed(self, ledger: LedgerTransaction) -> None:
        for notice in ledger.notices:  # A notice about an item quotes the owner, so omit its text.
            level: Any = "WARNING" if notice.kind == "warning" else "INFO"
            said = None if notice.item else notice.text.partition(":")[0]
            log(level, f"improve.{notice.kind}", item=notice.item, reason=said)
        if ledger.changed:
            self._actor.announce(improve.TOPIC)
            self._actor.refresh()

    def _keep_time(self) -> None:
        if self.engine.loop.paused_at:  # No tick comes, but a rollback may wait for a clean tree.
            self._govern.wake()
        elif self.engine.is_on():
            with self._activity(), self._actor.transactions.attempted("Tick"):
                self._learn_of_accounts()
                self.engine.tick()
                reverts.follow(self.engine)
            self.wake()

    def _learn_of_accounts(self) -> None:
        with self.engine.reading() as ledger:
            matters = any(it.repository and it.repository.is_hiro for it in ledger.watches())
        if matters and (status := self._call(GetStatus())).actors[MODEL_AGENT].state == "up":
            connected = bool(status.details.get("accounts"))
            self.engine.policy = self.engine.policy._replace(has_accounts=connected)

    def _work(self, lane: Lane) -> None:
        transaction = self._actor.transactions.attempted
        while True:
            with self._activity(even_if_paused=lane == "bank"):
                if lane not in self._unrecorded:
                    with transaction("Decide"):
                        job = self.engine.next_job(lane)
                    if job is None:
                        return
                    self._unrecorded[lane] = job, self._send(job)
                # A result that comes during a drain is kept for when it ends.
                with transaction("Record"):
                    job, result = self._unrecorded.pop(lane)
                    if isinstance(result, Findings) and result.run:
                        observatory.record_run(self._ledger, result.run)
                    self.engine.finish(job, result)
            self.wake()

    def _send(self, job: Job) -> object:
        def on_update(update: Update) -> None:
            with suppress(HiroError), self._actor.transactions.attempted("Progress"):
                self.engine.progress(job, update.text)

        # The id is derived from the job, so a restarted scheduler rejoins a running request.
        request_id = hashlib.sha256(pack((job.subject, job.request))).hexdigest()[:16]
        self._jobs[job.lane] = job, (cancel := Cancel())
        try:
            with Client(self._actor.address) as client:
                updates = on_update if job.lane in ("build", "lesson") else None
                return client.call(
                    job.request, request_id=request_id, on_update=updates, cancel=cancel
                )
        except HiroError as error:
            if error.code in (Code.DRAINING, Code.NOT_RUNNING):
                raise _PUT_OFF from None
            if error.code is not Code.CANCELLED:
                name = type(job.request).__name__
                log("WARNING", "step.put-off", request=request_id, name=name, error=error.code)
            return error
        finally:
            del self._jobs[job.lane]

    def _run_governor(self) -> None:
        with self._actor.transactions.attempted("Look"), self.engine.reading() as ledger:
            has_work = (
                bool(ledger.promotions()) or next(ledger.assigned_to("governor"), None) is not None
            )
            is_ready = any(it.state == "ready" for it in ledger.canaries())
        if has_work:
            with self._activity(even_if_paused=True):
                self._governor.reconcile()
        if is_ready:
            with self._activity():
                self._learn_of_accounts()
                self._governor.promote()
        if has_work or is_ready:
            self._lanes["build"].wake()
            # Check now, since a reset to the last searched revision would leave no trace.
            with self._activity(), self._actor.transactions.attempted("Look"):
                reverts.follow(self.engine)

    @contextmanager
    def _activity(self, *, even_if_paused: bool = False) -> Iterator[None]:
        """Mark work that a pause must wait for. Raises if paused, unless `even_if_paused`."""
        with self._quiet:
            if (self._pausing or self.engine.loop.paused_at) and not even_if_paused:
                raise HiroError(_PUT_OFF.code, _PUT_OFF.message)
            self._active += 1
        try:
            yield
        finally:
            with self._quiet:
                self._active -= 1
            if self._pausing:
                self._obey.wake()

    def _hear(self, order: Order) -> None:
        """Queue a supervisor order. Runs on the actor loop's thread."""
        self._orders.put(order)
        self._obey.wake()

    def _follow_orders(self) -> None:
        with self._obeying:
            while not self._orders.empty():
                self._follow(self._orders.get())
            with self._quiet:
                is_drained = self._pausing and not self._active
            if is_drained:
                self.engine.record("paused")
                self._pausing = False

    def _follow(self, order: Order) -> None:
        drain = order.state if order.state in ("draining", "safe-to-stop") else ""
        is_paused = self.engine.loop.paused_at is not None
        if order.pause is not None:
            self._pausing = order.pause and not is_paused
        # Cancel the trial, since a pause does not reach the assistant.
        if self._pausing and (canary := self._jobs.get("lesson")):
            canary[1].set(HiroError(Code.CANCELLED, _PUT_OFF.message))
        if drain:
            for event in dict.fromkeys(("draining", drain)):
                if event not in self._drain:
                    self._drain.append(event)
                    self.engine.record(event)
        elif order.state != "stopped" and (self._drain or (is_paused and order.pause is False)):
            self._drain = []
            self.engine.record("resumed")
            self._tick.wake()
        if order.pause is False:
            self.wake()

    def _close(self) -> None:
        with suppress(HiroError):  # On a full disk, say. The time then counts as downtime.
            self._follow_orders()

    def _status(self) -> LoopStatus:
        loop = self.engine.loop
        paused, resumed = (
            timestamp(it) if it else None for it in (loop.paused_at, loop.resumed_at)
        )
        return LoopStatus(paused, resumed, tuple(loop.events))

    def _note_revision(self) -> None:
        self._revision = git.own_revision()
        self._actor.refresh()

    def _call(self, request: Request[Any]) -> Any:
        with Client(self._actor.address) as client:
            return client.call(request)
