"""Adds repositories and items to the improvement queue, and handles the owner's actions on them."""

import hashlib
import re
from pathlib import Path

from msgspec.structs import replace

from actors.scheduler import lessons, lifecycle, pipeline, stacking
from actors.scheduler.ranking import rank
from protocol.building import Fault
from protocol.errors import Code, HiroError
from protocol.improve import SCENARIO, Action, AddItem, AddRepository, Repository, Source
from store.ledger.records import ItemRecord
from store.ledger.transaction import UNFINISHED, LedgerTransaction

_RETRIED = ("blocked", "rejected", "cancelled", "rolled-back")
_MAX_BODY_CHARACTERS = 100_000


def add_repository(ledger: LedgerTransaction, request: AddRepository) -> Repository:
    earlier = ledger.watch(request.repository.path)
    is_changed = earlier is not None and earlier.repository != request.repository
    if is_changed:
        _require_no_promotion(ledger, request.repository.path)
    watch = ledger.put_repository(request.repository)
    watch.failing, watch.trouble = list(request.failing), None
    watch.surveyed_at = ledger.loop.running
    for item in ledger.items(*UNFINISHED, "blocked", repo=request.repository.path):
        item.trouble = None  # This may be what it was waiting for.
        if is_changed and item.state != "queued" and not item.branch:
            start_again(ledger, item, "requeued", "The repository's gates were set anew.")
    return request.repository


def remove_repository(ledger: LedgerTransaction, path: str) -> bool:
    if ledger.watch(path) is None:
        return False
    _require_no_promotion(ledger, path)
    for canary in ledger.canaries(path):
        stacking.dissolve(ledger, canary)
    for item in ledger.items(*UNFINISHED, "blocked", repo=path):
        lifecycle.end(ledger, item, "cancelled", "its repository was removed")
    for item in [it for it in ledger.assigned_to("governor") if it.repo == path]:
        item.worker, item.rollback = "", None
        lifecycle.wait(ledger, item, None)
    ledger.drop_repository(path)
    ledger.loop.streaks.clear()
    return True


def choose_repository(ledger: LedgerTransaction, request: AddItem) -> Repository:
    known = [it.repository for it in ledger.watches() if it.repository]
    fitting = [it for it in known if request.repo is None or Path(request.repo) == Path(it.path)]
    if not fitting:
        raise HiroError(
            Code.NOT_FOUND,
            f"The improvement loop is off{f' for {request.repo}' if request.repo else ''}. Turn it "
            "on with `hiro improve init REPO --test CMD --allow GLOB`.",
        )
    if len(fitting) > 1:
        paths = ", ".join(it.path for it in fitting)
        raise HiroError(Code.AMBIGUOUS, f"Choose one with --repo: {paths}.")
    if request.test.startswith(SCENARIO) and not fitting[0].is_hiro:
        raise HiroError(Code.INVALID, "Only a checkout of Hiro has scenarios. Name a test.")
    if re.match(rf"{SCENARIO}(?:held-out|safety)-", request.test):
        raise HiroError(Code.INVALID, "That scenario is held out, so no fix may be built on it.")
    return fitting[0]


def fingerprint(repo: str, subject: str, patch: bytes = b"") -> str:
    return hashlib.sha256(f"{repo}\0{subject}\0".encode() + patch).hexdigest()


def subject_of(request: AddItem) -> str:
    """Return the key that identifies duplicate reports: the test, or else the title."""
    return request.test or " ".join(request.title.casefold().split())


def add(
    ledger: LedgerTransaction,
    request: AddItem,
    request_id: str,
    source: Source,
    fault: Fault,
    subject: str,
) -> ItemRecord:
    repo = str(request.repo)
    mark = fingerprint(repo, subject, request.patch)
    twin = next((it for it in ledger.twins(mark) if it.state in (*UNFINISHED, "blocked")), None)
    if twin is not None:
        return _merge(ledger, twin, request, source, fault)
    item = ItemRecord(0, repo, request.title, request.test, "queued", source, ledger.now)
    item.supplied = bool(request.patch)
    ledger.add_item(item, request_id, request.body, request.patch, mark)
    item.fault = ledger.put(replace(fault, item=item.id))
    lifecycle.enter(ledger, item)
    lifecycle.reach(ledger, item, "queued")
    return item


def _merge(
    ledger: LedgerTransaction, item: ItemRecord, request: AddItem, source: Source, fault: Fault
) -> ItemRecord:
    item.reports += 1
    ledger.event(item, "merged", request.title)
    known = pipeline.fault_of(ledger, item)
    if source == "owner":
        item.source = source
        if request.body not in known.body:
            known = replace(known, body=f"{known.body}\n\n{request.body}"[:_MAX_BODY_CHARACTERS])
        if fault.frozen and item.state in ("queued", "blocked"):
            known = replace(known, frozen=fault.frozen, frozen_on=fault.frozen_on)
        item.fault = ledger.put(known)
        if item.state == "blocked":
            lifecycle.requeue(ledger, item, "retried", "You reported it again.")
    rank(item)
    return item


def actions(item: ItemRecord) -> tuple[Action, ...]:
    # A pending change to the lesson bank may already have been applied by the assistant.
    if item.worker == "bank" or item.orphaned:
        return ()
    allowed: dict[Action, bool] = {
        "approve": item.state == "canary" and item.approved != item.fix,
        "cancel": item.state in (*UNFINISHED, "blocked"),
        "retry": item.state in _RETRIED
        or item.trouble is not None
        or bool(item.branch and item.state == "candidate"),
        "rollback": item.state == "implemented" and item.rollback is None,
    }
    return tuple(action for action, is_allowed in allowed.items() if is_allowed)


def approve(ledger: LedgerTransaction, item: ItemRecord, packet: str | None) -> None:
    """Approve the item's current fix. The approval lapses if the fix is replaced."""
    if item.state != "canary":
        raise _refused(item, "Only a candidate that has passed the gates can be approved")
    if packet not in (None, item.packet):
        raise HiroError(Code.CONFLICT, f"Item {item.id} has changed. Look at it again first.")
    if item.approved != item.fix:
        item.approved = item.fix
        ledger.event(item, "approved", f"The packet is {item.packet}.")
        if item.canary is not None:
            ledger.canary(item.canary).approved_at = ledger.loop.running


def cancel(ledger: LedgerTransaction, item: ItemRecord) -> None:
    if item.state == "cancelled":
        return
    if "cancel" not in actions(item):
        raise _refused(item, "There is nothing to cancel")
    if item.canary is not None:
        _require_no_promotion(ledger, item.repo, item)
    stacking.withdraw(ledger, item, "was cancelled")
    lifecycle.end(ledger, item, "cancelled", "you cancelled it")
    pipeline.forget_errors(ledger)


def retry(
    ledger: LedgerTransaction, item: ItemRecord, hint: str, frozen: dict[str, bytes], base: str
) -> None:
    if item.orphaned:
        raise _refused(item, "Its mark is gone, so mark the turn again")
    if "retry" not in actions(item) and item.worker not in ("builder", "lesson"):
        raise _refused(item, "There is nothing to retry")
    if item.mark:
        if item.state != "queued":
            lifecycle.requeue(ledger, item, "retried", "")
        return
    _require_repository(ledger, item)
    fault = pipeline.fault_of(ledger, item)
    if frozen:
        fault = replace(fault, frozen=fault.frozen | frozen, frozen_on=base)
    item.fault = ledger.put(replace(fault, hint=hint or fault.hint))
    item.trouble = item.carried = item.approved = None
    item.wanted_again = item.supplied and ledger.banned(item.repo, item.fix) is not None
    if item.state != "queued":
        lifecycle.requeue(ledger, item, "retried", hint)


def roll_back(
    ledger: LedgerTransaction, item: ItemRecord, why: str, *, urgent: bool = False
) -> None:
    if item.state == "rolled-back":
        return
    if item.state != "implemented":
        raise _refused(item, "Only an item that is implemented can be rolled back")
    if item.mark:
        lessons.roll_back(ledger, item, why)
        return
    _require_repository(ledger, item)
    if not item.rollback:
        item.rollback, item.urgent, item.worker = why, urgent, "governor"
        ledger.event(item, "rollback_requested", why)
    # Reset the reason for waiting: an earlier obstacle may have cleared.
    lifecycle.wait(ledger, item, "the governor, to roll it back")


def start_again(ledger: LedgerTransaction, item: ItemRecord, event: str, why: str) -> None:
    """Requeue an item after its base or gates changed. Any fix it has is gated again."""
    if item.canary is not None:
        stacking.dissolve(ledger, ledger.canary(item.canary))
    pipeline.carry(ledger, item)
    item.apart = False
    lifecycle.requeue(ledger, item, event, why)


def _require_no_promotion(
    ledger: LedgerTransaction, repo: str, item: ItemRecord | None = None
) -> None:
    for promotion in ledger.promotions(repo):
        if item is None or item.id in promotion.items:
            waiting = ledger.item(promotion.items[0]).waiting_for
            raise HiroError(
                Code.CONFLICT,
                f"Item {promotion.items[0]} is in the middle of a {promotion.kind}, and waits for "
                f"{str(waiting or 'the restart').rstrip('.')}. Try again once that has ended.",
            )


def _require_repository(ledger: LedgerTransaction, item: ItemRecord) -> None:
    if ledger.watch(item.repo) is None:
        raise HiroError(
            Code.NOT_FOUND, f"The loop is off for {item.repo}. Run `hiro improve init` first."
        )


def _refused(item: ItemRecord, rule: str) -> HiroError:
    return HiroError(Code.CONFLICT, f"Item {item.id} is {item.state}. {rule}.")
