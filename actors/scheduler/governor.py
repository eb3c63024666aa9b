"""Promotes and rolls back commits. It is the only code that moves a live branch.

It records the intent, moves the branch, then records the result. It works from the ledger and the
branch alone, so recovering from a crash needs no special case.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from actors.scheduler import intake, lifecycle, reverts, stacking
from actors.scheduler.checkout import Checkout
from actors.scheduler.engine import Engine
from actors.scheduler.jobs import repository_of
from actors.scheduler.lifecycle import name_of
from actors.scheduler.processes import Processes
from protocol.building import Change
from protocol.errors import Code, HiroError
from store.ledger.records import CanaryRecord, ItemRecord, Promotion
from store.ledger.transaction import LedgerTransaction


class Governor:
    def __init__(
        self,
        engine: Engine,
        processes: Processes,
        transaction: Callable[[str], AbstractContextManager[object]],
    ) -> None:
        self._engine = engine
        self._processes = processes
        self._transaction = transaction

    def reconcile(self) -> None:
        """Finish interrupted moves and run requested rollbacks, even while paused."""
        with self._engine.reading() as ledger:
            unfinished = ledger.promotions()
        for promotion in unfinished:
            with self._explaining(promotion.items):
                self._resume(promotion)
        self._do_duties()

    def promote(self) -> None:
        with self._engine.reading() as ledger:
            ready = [it for it in ledger.canaries() if self._is_ready(ledger, it)]
        for canary in ready:
            with self._explaining(canary.members):
                intent = Promotion(0, canary.repo, "promotion", canary.members, canary.base)
                intent.commit, intent.changes = str(canary.commit), canary.changes
                self._begin(
                    intent,
                    lambda ledger, id=canary.id: self._is_ready(ledger, ledger.canary(id)),  # type: ignore[misc]
                )
        if ready:
            self._do_duties()

    def _is_ready(self, ledger: LedgerTransaction, canary: CanaryRecord) -> bool:
        # A rollback that is waiting goes first.
        undoing = any(
            it.rollback and it.repo == canary.repo for it in ledger.assigned_to("governor")
        )
        return (
            canary.state == "ready"
            and not (ledger.loop.paused_at or undoing or ledger.promotions(canary.repo))
            and not stacking.unapproved(ledger, self._engine.policy, canary)
        )

    def _do_duties(self) -> None:
        with self._engine.reading() as ledger:
            due = [it for it in ledger.assigned_to("governor") if not ledger.promotions(it.repo)]
            paused = ledger.loop.paused_at is not None
        for item in (it for it in due if not it.rollback and not paused):
            with self._explaining([item.id]):
                self._leave_on_branch(item)
        groups: dict[object, list[ItemRecord]] = {}
        for item in (it for it in due if it.rollback):
            groups.setdefault((item.repo, 0 if item.urgent else item.id), []).append(item)
        for items in groups.values():
            with self._explaining([it.id for it in items]):
                self._roll_back(items)

    def _leave_on_branch(self, item: ItemRecord) -> None:
        with self._engine.reading() as ledger:
            change = stacking.change_of(ledger, item)
        with self._transaction("Branch"):
            branch = self._checkout(item.repo).leave_on_branch(change, f"hiro/{item.id}")
            with self._engine.writing() as ledger:
                if (item := ledger.item(item.id)).worker == "governor":
                    item.branch, item.worker = branch, ""
                    ledger.event(item, "branched", branch)
                    lifecycle.wait(ledger, item, f"you to merge the branch {branch}")
                    said = f"{name_of(item)} waits for you to merge the branch {branch}."
                    ledger.notice("branch", said, item)

    def _roll_back(self, items: list[ItemRecord]) -> None:
        checkout = self._checkout(repo := items[0].repo)
        with self._engine.reading() as ledger:
            order = ledger.canary(items[0].last_canary).members if items[0].last_canary else []
            time, landed = int(ledger.now.timestamp()), [_landed(ledger, it) for it in items]
        items.sort(key=lambda it: -order.index(it.id) if it.id in order else 0)
        copied = {it.commit: it for it in landed if not checkout.contains(it.commit)}
        messages = {str(it.commit): _revert_message(it, it.commit in copied) for it in items}
        if (changes := checkout.reverts(messages, time, *copied.values())) is None:
            self._give_up(items, checkout)
            return
        with self._transaction("RollBack"), self._engine.writing() as ledger:
            digests = [ledger.put(it) for it in changes]
        item_ids, base, commit = [it.id for it in items], changes[0].parent, changes[-1].commit
        intent = Promotion(0, repo, "rollback", item_ids, base, commit, digests)
        self._begin(intent, lambda ledger: all(ledger.item(it).rollback for it in item_ids))

    def _give_up(self, items: Sequence[ItemRecord], checkout: Checkout) -> None:
        """Report a conflicting rollback, unless the owner has already reverted one of the items."""
        with self._transaction("RollBack"):
            self._engine.look()
            reverts.follow_in(self._engine, checkout.path)
            known = [it.id for it in items if checkout.knows(str(it.commit))]
            with self._engine.writing() as ledger:
                items = [ledger.item(it.id) for it in items]
                for item in items if all(it.rollback for it in items) else ():
                    remedy = (
                        f"Run `git revert {str(item.commit)[:12]}`, and resolve its conflicts."
                        if item.id in known
                        else "Undo its diff by hand."
                    )
                    said = (
                        f"{name_of(item)} cannot be rolled back, since later commits change the "
                        f"same lines. {remedy}"
                    )
                    ledger.event(item, "rollback_failed", said)
                    ledger.notice("warning", said, item)
                    item.worker, item.rollback = "", None
                    lifecycle.wait(ledger, item, None)

    def _begin(self, intent: Promotion, is_wanted: Callable[[LedgerTransaction], bool]) -> None:
        checkout, changes = self._checkout(intent.repo), self._changes(intent)
        is_own = self._is_own(intent)
        if checkout.head() != intent.base:
            self._look()
            return
        if self._is_obstructed(intent, checkout, changes, resumed=False):
            return
        if is_own and intent.kind == "promotion" and (trouble := self._processes.trouble()):
            self._say(intent.items, f"Hiro to be healthy first. {trouble}")
            return
        with self._holding(intent), self._transaction("Promote"), self._engine.branches:
            # Stopping the processes may have taken minutes.
            if checkout.head() != intent.base or (
                is_own and self._is_obstructed(intent, checkout, changes, resumed=False)
            ):
                return
            with self._engine.writing() as ledger:
                if not is_wanted(ledger):
                    return
                ledger.add_promotion(intent)
                for item in map(ledger.item, intent.items):
                    ledger.event(item, f"{intent.kind}_intended", f"To {intent.commit[:12]}.")
            self._move(intent, checkout, changes)
        self._settle(intent)

    def _resume(self, intent: Promotion) -> None:
        checkout, changes = self._checkout(intent.repo), self._changes(intent)
        is_moved = intent.state != "intended" or checkout.contains(intent.commit)
        if not is_moved and checkout.head() != intent.base:
            self._drop(intent, "The branch has gone elsewhere meanwhile.")
            self._look()
            return
        if not is_moved and self._is_obstructed(intent, checkout, changes, resumed=True):
            return
        # The processes' revision is unknown after an interruption, so restart them.
        with self._holding(intent), self._transaction("Promote"), self._engine.branches:
            if not is_moved:
                # Stopping the processes may have taken minutes.
                if self._is_own(intent) and (
                    checkout.head() != intent.base
                    or self._is_obstructed(intent, checkout, changes, resumed=True)
                ):
                    return
                self._move(intent, checkout, changes)
            elif intent.state == "intended":
                self._record(intent, [f"Git left {it}. Delete it." for it in checkout.locks()])
        self._settle(intent)

    def _move(self, intent: Promotion, checkout: Checkout, changes: Sequence[Change]) -> None:
        """Fast-forward and record it. If Git fails, the next round resumes from the intent."""
        checkout.fast_forward(changes)
        self._record(intent, [])

    def _record(self, intent: Promotion, warnings: Sequence[str]) -> None:
        with self._engine.writing() as ledger:
            ledger.promotion(intent.id).state = "restarting" if self._is_own(intent) else "done"
            items = [ledger.item(it) for it in intent.items]
            if items[0].canary is not None:
                stacking.dissolve(ledger, ledger.canary(items[0].canary))
            for item, digest in zip(items, intent.changes, strict=True):
                commit = ledger.get(digest, Change).commit
                if intent.kind == "promotion":
                    item.commit = commit
                    lifecycle.reach(ledger, item, "promotion")
                    lifecycle.move(ledger, item, "implemented", f"The commit is {commit[:12]}.")
                    ledger.notice("promotion", f"{name_of(item)} is now {commit[:12]}.", item)
                else:
                    said = f"{str(item.rollback).rstrip('.')}. {commit[:12]} reverts it."
                    reverts.rolled_back(ledger, item, said, is_alone=len(items) == 1)
            for warning in warnings:
                ledger.notice("warning", warning, items[0])
                ledger.event(items[0], "git_interrupted", warning)
        self._engine.look()

    def _settle(self, intent: Promotion) -> None:
        """After moving Hiro's own checkout, check its health and roll back a bad promotion."""
        if not self._is_own(intent):
            return
        trouble = self._processes.watch()
        with self._transaction("Settle"), self._engine.writing() as ledger:
            ledger.promotion(intent.id).state = "done"
            for item in map(ledger.item, intent.items):
                ledger.event(item, "unhealthy" if trouble else "restarted", trouble or "")
                if trouble and intent.kind == "promotion":
                    item.rollback = None
                    why = f"Hiro did not come up healthy: {trouble}"
                    intake.roll_back(ledger, item, why, urgent=True)
            if trouble and intent.kind == "promotion":
                lifecycle.failed(ledger, "promotion")
            elif trouble:
                ledger.notice("warning", f"Hiro is not healthy even after a rollback: {trouble}")
            elif intent.kind == "promotion":
                ledger.loop.streaks.pop("promotion", None)

    def _is_obstructed(
        self, intent: Promotion, checkout: Checkout, changes: Sequence[Change], *, resumed: bool
    ) -> bool:
        with self._engine.reading() as ledger:
            urgent = intent.kind == "rollback" and ledger.item(intent.items[0]).urgent
        if (obstacle := checkout.obstacle(changes, urgent=urgent, resumed=resumed)) is None:
            return False
        if resumed and not obstacle.torn:
            self._drop(intent, "It is begun again once it can be.")
        self._say(intent.items, obstacle.waiting_for)
        return True

    def _drop(self, intent: Promotion, why: str) -> None:
        with self._transaction("Promote"), self._engine.writing() as ledger:
            ledger.promotion(intent.id).state = "dropped"
            for item in map(ledger.item, intent.items):
                ledger.event(item, f"{intent.kind}_interrupted", why)

    def _look(self) -> None:
        with self._transaction("Look"):
            self._engine.look()

    def _say(self, item_ids: Sequence[int], waiting_for: str) -> None:
        with self._transaction("Wait"), self._engine.writing() as ledger:
            for item in map(ledger.item, item_ids):
                if item.waiting_for not in (None, waiting_for):
                    ledger.event(item, "waiting", waiting_for)
                    lifecycle.wait(ledger, item, waiting_for, obstructed=True)

    @contextmanager
    def _explaining(self, item_ids: Sequence[int]) -> Iterator[None]:
        try:
            yield
        except HiroError as error:
            if error.code in (Code.DRAINING, Code.STORAGE):
                raise
            self._say(item_ids, f"an error to pass. {error.message}")

    def _holding(self, intent: Promotion) -> AbstractContextManager[object]:
        return self._processes.held() if self._is_own(intent) else nullcontext()

    def _is_own(self, intent: Promotion) -> bool:
        return intent.repo == self._engine.policy.own_path or intent.state == "restarting"

    def _checkout(self, repo: str) -> Checkout:
        with self._engine.reading() as ledger:
            return self._engine.checkout(repository_of(ledger, repo))

    def _changes(self, intent: Promotion) -> list[Change]:
        with self._engine.reading() as ledger:
            return [ledger.get(it, Change) for it in intent.changes]


def _landed(ledger: LedgerTransaction, item: ItemRecord) -> Change:
    """Return the change as it was promoted, since stacking recreates its members' commits."""
    stack = ledger.canary(item.last_canary).changes if item.last_canary else []
    changes = (ledger.get(it, Change) for it in stack)
    stacked = next((it for it in changes if it.commit == item.commit), None)
    return stacked or stacking.change_of(ledger, item)


def _revert_message(item: ItemRecord, is_copied: bool) -> str:
    """Build the revert's message, omitting error details, which could quote the owner."""
    title = " ".join("".join(it if it.isprintable() else " " for it in item.title).split())
    why = str(item.rollback).partition(":")[0].rstrip(".")
    copy = ",\nwhose change this branch has in another commit" * is_copied
    return (
        f'Revert "{title[:90]}"\n\nThis reverts commit {item.commit}{copy}.\n{why}.\n\n'
        f"Hiro-Item: {item.id}\n"
    )
