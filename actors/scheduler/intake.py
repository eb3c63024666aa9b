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
from store.ledger.records import Ticket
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
    for ticket in ledger.tickets(*UNFINISHED, "blocked", repo=request.repository.path):
        ticket.trouble = None  # This may be what it was waiting for.
        if is_changed and ticket.state != "queued" and not ticket.branch:
            start_again(ledger, ticket, "requeued", "The repository's gates were set anew.")
    return request.repository


def remove_repository(ledger: LedgerTransaction, path: str) -> bool:
    if ledger.watch(path) is None:
        return False
    _require_no_promotion(ledger, path)
    for trial in ledger.trials(path):
        stacking.dissolve(ledger, trial)
    for ticket in ledger.tickets(*UNFINISHED, "blocked", repo=path):
        lifecycle.end(ledger, ticket, "cancelled", "its repository was removed")
    for ticket in [it for it in ledger.due_to("governor") if it.repo == path]:
        ticket.duty, ticket.rollback = "", None
        lifecycle.wait(ledger, ticket, None)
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
) -> Ticket:
    repo = str(request.repo)
    mark = fingerprint(repo, subject, request.patch)
    twin = next((it for it in ledger.twins(mark) if it.state in (*UNFINISHED, "blocked")), None)
    if twin is not None:
        return _merge(ledger, twin, request, source, fault)
    ticket = Ticket(0, repo, request.title, request.test, "queued", source, ledger.now)
    ticket.supplied = bool(request.patch)
    ledger.add_ticket(ticket, request_id, request.body, request.patch, mark)
    ticket.fault = ledger.put(replace(fault, item=ticket.id))
    lifecycle.enter(ledger, ticket)
    lifecycle.reach(ledger, ticket, "queued")
    return ticket


def _merge(
    ledger: LedgerTransaction, ticket: Ticket, request: AddItem, source: Source, fault: Fault
) -> Ticket:
    ticket.reports += 1
    ledger.event(ticket, "merged", request.title)
    known = pipeline.fault_of(ledger, ticket)
    if source == "owner":
        ticket.source = source
        if request.body not in known.body:
            known = replace(known, body=f"{known.body}\n\n{request.body}"[:_MAX_BODY_CHARACTERS])
        if fault.frozen and ticket.state in ("queued", "blocked"):
            known = replace(known, frozen=fault.frozen, frozen_on=fault.frozen_on)
        ticket.fault = ledger.put(known)
        if ticket.state == "blocked":
            lifecycle.requeue(ledger, ticket, "retried", "You reported it again.")
    rank(ticket)
    return ticket


def actions(ticket: Ticket) -> tuple[Action, ...]:
    # A pending change to the lesson bank may already have been applied by the assistant.
    if ticket.duty == "bank" or ticket.orphaned:
        return ()
    allowed: dict[Action, bool] = {
        "approve": ticket.state == "canary" and ticket.approved != ticket.fix,
        "cancel": ticket.state in (*UNFINISHED, "blocked"),
        "retry": ticket.state in _RETRIED
        or ticket.trouble is not None
        or bool(ticket.branch and ticket.state == "candidate"),
        "rollback": ticket.state == "implemented" and ticket.rollback is None,
    }
    return tuple(action for action, is_allowed in allowed.items() if is_allowed)


def approve(ledger: LedgerTransaction, ticket: Ticket, packet: str | None) -> None:
    """Approve the item's current fix. The approval lapses if the fix is replaced."""
    if ticket.state != "canary":
        raise _refused(ticket, "Only a candidate that has passed the gates can be approved")
    if packet not in (None, ticket.packet):
        raise HiroError(Code.CONFLICT, f"Item {ticket.id} has changed. Look at it again first.")
    if ticket.approved != ticket.fix:
        ticket.approved = ticket.fix
        ledger.event(ticket, "approved", f"The packet is {ticket.packet}.")
        if ticket.canary is not None:
            ledger.trial(ticket.canary).approved_at = ledger.loop.running


def cancel(ledger: LedgerTransaction, ticket: Ticket) -> None:
    if ticket.state == "cancelled":
        return
    if "cancel" not in actions(ticket):
        raise _refused(ticket, "There is nothing to cancel")
    if ticket.canary is not None:
        _require_no_promotion(ledger, ticket.repo, ticket)
    stacking.withdraw(ledger, ticket, "was cancelled")
    lifecycle.end(ledger, ticket, "cancelled", "you cancelled it")
    pipeline.forget_errors(ledger)


def retry(
    ledger: LedgerTransaction, ticket: Ticket, hint: str, frozen: dict[str, bytes], base: str
) -> None:
    if ticket.orphaned:
        raise _refused(ticket, "Its mark is gone, so mark the turn again")
    if "retry" not in actions(ticket) and ticket.duty not in ("builder", "lesson"):
        raise _refused(ticket, "There is nothing to retry")
    if ticket.mark:
        if ticket.state != "queued":
            lifecycle.requeue(ledger, ticket, "retried", "")
        return
    _require_repository(ledger, ticket)
    fault = pipeline.fault_of(ledger, ticket)
    if frozen:
        fault = replace(fault, frozen=fault.frozen | frozen, frozen_on=base)
    ticket.fault = ledger.put(replace(fault, hint=hint or fault.hint))
    ticket.trouble = ticket.carried = ticket.approved = None
    ticket.wanted_again = ticket.supplied and ledger.banned(ticket.repo, ticket.fix) is not None
    if ticket.state != "queued":
        lifecycle.requeue(ledger, ticket, "retried", hint)


def roll_back(ledger: LedgerTransaction, ticket: Ticket, why: str, *, urgent: bool = False) -> None:
    if ticket.state == "rolled-back":
        return
    if ticket.state != "implemented":
        raise _refused(ticket, "Only an item that is implemented can be rolled back")
    if ticket.mark:
        lessons.roll_back(ledger, ticket, why)
        return
    _require_repository(ledger, ticket)
    if not ticket.rollback:
        ticket.rollback, ticket.urgent, ticket.duty = why, urgent, "governor"
        ledger.event(ticket, "rollback_requested", why)
    # Reset the reason for waiting: an earlier obstacle may have cleared.
    lifecycle.wait(ledger, ticket, "the governor, to roll it back")


def start_again(ledger: LedgerTransaction, ticket: Ticket, event: str, why: str) -> None:
    """Requeue an item after its base or gates changed. Any fix it has is gated again."""
    if ticket.canary is not None:
        stacking.dissolve(ledger, ledger.trial(ticket.canary))
    pipeline.carry(ledger, ticket)
    ticket.apart = False
    lifecycle.requeue(ledger, ticket, event, why)


def _require_no_promotion(
    ledger: LedgerTransaction, repo: str, ticket: Ticket | None = None
) -> None:
    for promotion in ledger.promotions(repo):
        if ticket is None or ticket.id in promotion.items:
            waiting = ledger.ticket(promotion.items[0]).waiting_for
            raise HiroError(
                Code.CONFLICT,
                f"Item {promotion.items[0]} is in the middle of a {promotion.kind}, and waits for "
                f"{str(waiting or 'the restart').rstrip('.')}. Try again once that has ended.",
            )


def _require_repository(ledger: LedgerTransaction, ticket: Ticket) -> None:
    if ledger.watch(ticket.repo) is None:
        raise HiroError(
            Code.NOT_FOUND, f"The loop is off for {ticket.repo}. Run `hiro improve init` first."
        )


def _refused(ticket: Ticket, rule: str) -> HiroError:
    return HiroError(Code.CONFLICT, f"Item {ticket.id} is {ticket.state}. {rule}.")
