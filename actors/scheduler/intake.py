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
from store.ledger.book import UNFINISHED, Book
from store.ledger.records import Ticket

_RETRIED = ("blocked", "rejected", "cancelled", "rolled-back")
_MAX_BODY_CHARACTERS = 100_000


def add_repository(book: Book, request: AddRepository) -> Repository:
    earlier = book.watch(request.repository.path)
    is_changed = earlier is not None and earlier.repository != request.repository
    if is_changed:
        _require_no_promotion(book, request.repository.path)
    watch = book.put_repository(request.repository)
    watch.failing, watch.trouble = list(request.failing), None
    watch.surveyed_at = book.loop.running
    for ticket in book.tickets(*UNFINISHED, "blocked", repo=request.repository.path):
        ticket.trouble = None  # This may be what it was waiting for.
        if is_changed and ticket.state != "queued" and not ticket.branch:
            start_again(book, ticket, "requeued", "The repository's gates were set anew.")
    return request.repository


def remove_repository(book: Book, path: str) -> bool:
    if book.watch(path) is None:
        return False
    _require_no_promotion(book, path)
    for trial in book.trials(path):
        stacking.dissolve(book, trial)
    for ticket in book.tickets(*UNFINISHED, "blocked", repo=path):
        lifecycle.end(book, ticket, "cancelled", "its repository was removed")
    for ticket in [it for it in book.due_to("governor") if it.repo == path]:
        ticket.duty, ticket.rollback = "", None
        lifecycle.wait(book, ticket, None)
    book.drop_repository(path)
    book.loop.streaks.clear()
    return True


def choose_repository(book: Book, request: AddItem) -> Repository:
    known = [it.repository for it in book.watches() if it.repository]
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
    book: Book, request: AddItem, request_id: str, source: Source, fault: Fault, subject: str
) -> Ticket:
    repo = str(request.repo)
    mark = fingerprint(repo, subject, request.patch)
    twin = next((it for it in book.twins(mark) if it.state in (*UNFINISHED, "blocked")), None)
    if twin is not None:
        return _merge(book, twin, request, source, fault)
    ticket = Ticket(0, repo, request.title, request.test, "queued", source, book.now)
    ticket.supplied = bool(request.patch)
    book.add_ticket(ticket, request_id, request.body, request.patch, mark)
    ticket.fault = book.put(replace(fault, item=ticket.id))
    lifecycle.enter(book, ticket)
    lifecycle.reach(book, ticket, "queued")
    return ticket


def _merge(book: Book, ticket: Ticket, request: AddItem, source: Source, fault: Fault) -> Ticket:
    ticket.reports += 1
    book.event(ticket, "merged", request.title)
    known = pipeline.fault_of(book, ticket)
    if source == "owner":
        ticket.source = source
        if request.body not in known.body:
            known = replace(known, body=f"{known.body}\n\n{request.body}"[:_MAX_BODY_CHARACTERS])
        if fault.frozen and ticket.state in ("queued", "blocked"):
            known = replace(known, frozen=fault.frozen, frozen_on=fault.frozen_on)
        ticket.fault = book.put(known)
        if ticket.state == "blocked":
            lifecycle.requeue(book, ticket, "retried", "You reported it again.")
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


def approve(book: Book, ticket: Ticket, packet: str | None) -> None:
    """Approve the item's current fix. The approval lapses if the fix is replaced."""
    if ticket.state != "canary":
        raise _refused(ticket, "Only a candidate that has passed the gates can be approved")
    if packet not in (None, ticket.packet):
        raise HiroError(Code.CONFLICT, f"Item {ticket.id} has changed. Look at it again first.")
    if ticket.approved != ticket.fix:
        ticket.approved = ticket.fix
        book.event(ticket, "approved", f"The packet is {ticket.packet}.")
        if ticket.canary is not None:
            book.trial(ticket.canary).approved_at = book.loop.running


def cancel(book: Book, ticket: Ticket) -> None:
    if ticket.state == "cancelled":
        return
    if "cancel" not in actions(ticket):
        raise _refused(ticket, "There is nothing to cancel")
    if ticket.canary is not None:
        _require_no_promotion(book, ticket.repo, ticket)
    stacking.withdraw(book, ticket, "was cancelled")
    lifecycle.end(book, ticket, "cancelled", "you cancelled it")
    pipeline.forget_errors(book)


def retry(book: Book, ticket: Ticket, hint: str, frozen: dict[str, bytes], base: str) -> None:
    if ticket.orphaned:
        raise _refused(ticket, "Its mark is gone, so mark the turn again")
    if "retry" not in actions(ticket) and ticket.duty not in ("builder", "lesson"):
        raise _refused(ticket, "There is nothing to retry")
    if ticket.mark:
        if ticket.state != "queued":
            lifecycle.requeue(book, ticket, "retried", "")
        return
    _require_repository(book, ticket)
    fault = pipeline.fault_of(book, ticket)
    if frozen:
        fault = replace(fault, frozen=fault.frozen | frozen, frozen_on=base)
    ticket.fault = book.put(replace(fault, hint=hint or fault.hint))
    ticket.trouble = ticket.carried = ticket.approved = None
    ticket.wanted_again = ticket.supplied and book.banned(ticket.repo, ticket.fix) is not None
    if ticket.state != "queued":
        lifecycle.requeue(book, ticket, "retried", hint)


def roll_back(book: Book, ticket: Ticket, why: str, *, urgent: bool = False) -> None:
    if ticket.state == "rolled-back":
        return
    if ticket.state != "implemented":
        raise _refused(ticket, "Only an item that is implemented can be rolled back")
    if ticket.mark:
        lessons.roll_back(book, ticket, why)
        return
    _require_repository(book, ticket)
    if not ticket.rollback:
        ticket.rollback, ticket.urgent, ticket.duty = why, urgent, "governor"
        book.event(ticket, "rollback_requested", why)
    # Reset the reason for waiting: an earlier obstacle may have cleared.
    lifecycle.wait(book, ticket, "the governor, to roll it back")


def start_again(book: Book, ticket: Ticket, event: str, why: str) -> None:
    """Requeue an item after its base or gates changed. Any fix it has is gated again."""
    if ticket.canary is not None:
        stacking.dissolve(book, book.trial(ticket.canary))
    pipeline.carry(book, ticket)
    ticket.apart = False
    lifecycle.requeue(book, ticket, event, why)


def _require_no_promotion(book: Book, repo: str, ticket: Ticket | None = None) -> None:
    for promotion in book.promotions(repo):
        if ticket is None or ticket.id in promotion.items:
            waiting = book.ticket(promotion.items[0]).waiting_for
            raise HiroError(
                Code.CONFLICT,
                f"Item {promotion.items[0]} is in the middle of a {promotion.kind}, and waits for "
                f"{str(waiting or 'the restart').rstrip('.')}. Try again once that has ended.",
            )


def _require_repository(book: Book, ticket: Ticket) -> None:
    if book.watch(ticket.repo) is None:
        raise HiroError(
            Code.NOT_FOUND, f"The loop is off for {ticket.repo}. Run `hiro improve init` first."
        )


def _refused(ticket: Ticket, rule: str) -> HiroError:
    return HiroError(Code.CONFLICT, f"Item {ticket.id} is {ticket.state}. {rule}.")
