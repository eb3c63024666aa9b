"""Drives an item through reproduction, construction and the gates, one builder step at a time."""

from collections.abc import Sequence

from msgspec.structs import replace

from actors.scheduler import lifecycle
from actors.scheduler.jobs import Job, Policy, repository_of
from actors.scheduler.lifecycle import AT_WORK, STAGES, end, move, stage_of, wait
from actors.scheduler.ranking import rank
from protocol.building import Candidate, Construct, Fault, Judge, Reproduce, Reproduction, Verdict
from protocol.errors import HiroError
from protocol.improve import Attempt, Gate, Packet
from store.ledger.book import Book
from store.ledger.records import Ticket

_SHOWN_DIFF_CHARACTERS = 100_000
_ERRORS = "the builder's steps, with errors"


def next_job(book: Book) -> Job | None:
    for ticket in book.due_to("builder"):
        watch = book.watch(ticket.repo)
        assert watch
        if watch.unreadable or watch.head is None:
            wait(
                book, ticket, f"its repository to be readable. {watch.unreadable}", obstructed=True
            )
        elif lifecycle.is_due(book, ticket.trouble):
            if ticket.state == "queued":
                ticket.base = watch.head
                move(book, ticket, "investigating")
            if ticket.trouble is None:
                wait(book, ticket, "the builder")
            return Job("build", ticket.id, ticket.epoch, _step(book, ticket), book.loop.running)
    return None


def _step(book: Book, ticket: Ticket) -> Reproduce | Construct | Judge:
    repository, base = repository_of(book, ticket.repo), str(ticket.base)
    if ticket.state == "investigating":
        patch = b"" if ticket.was_reproduced else book.patch(ticket)
        fault = fault_of(book, ticket)
        return Reproduce(repository, base, fault, patch, tuple(ticket.useless_tests))
    found = book.get(ticket.reproduction, Reproduction)
    if ticket.state == "candidate":
        patch = book.get(ticket.carried, bytes) if ticket.carried else book.patch(ticket)
        return Construct(repository, base, found, patch, tuple(map(book.attempt, ticket.round)))
    change = book.get(ticket.candidate, Candidate).change
    assert change
    return Judge(repository, base, found, change)


def fault_of(book: Book, ticket: Ticket) -> Fault:
    if ticket.fault is None:
        return Fault(ticket.id, ticket.title, book.body(ticket), ticket.test)
    return book.get(ticket.fault, Fault)


def is_wanted(book: Book, job: Job) -> bool:
    ticket = book.ticket(job.subject)
    return ticket.epoch == job.epoch and ticket.duty == "builder"


def progress(book: Book, job: Job, doing: str) -> None:
    ticket = book.ticket(job.subject)
    if ticket.trouble is None:  # Retrying after an error is not progress.
        ticket.progress_at = book.loop.running
        wait(book, ticket, doing)


def finish(book: Book, policy: Policy, job: Job, result: object) -> None:
    ticket = book.ticket(job.subject)
    if isinstance(result, HiroError):
        if ticket.trouble is None or ticket.trouble.said != result.message:
            book.event(ticket, "error", result.message)
        ticket.trouble = lifecycle.put_off(
            book, ticket.trouble, result.message, policy.tick_seconds
        )
        wait(book, ticket, f"an error to pass. {result.message}", obstructed=True)
        lifecycle.failed(book, _ERRORS)
        return
    book.loop.streaks.pop(_ERRORS, None)
    ticket.trouble, ticket.progress_at = None, book.loop.running
    ticket.epoch += 1
    wait(book, ticket, lifecycle.ITS_TURN)
    match result:
        case Reproduction():
            _reproduced(book, policy, ticket, result)
        case Candidate():
            _constructed(book, policy, ticket, result)
        case Verdict():
            _judged(book, policy, ticket, result)


def forget_errors(book: Book) -> None:
    book.loop.streaks.pop(_ERRORS, None)


def requeue_stalled(book: Book, policy: Policy, running_item: int | None) -> None:
    minutes = policy.settings.scheduler.stall_minutes
    for ticket in (it for it in book.tickets(*AT_WORK) if it.duty == "builder"):
        if running_item not in (None, ticket.id) and ticket.trouble is None:
            ticket.progress_at = book.loop.running  # It is only waiting for its turn.
        elif book.loop.running - ticket.progress_at >= minutes * 60:
            ticket.attempt_count += 1
            spent = ticket.round
            carry(book, ticket)
            lifecycle.requeue(book, ticket, "stalled", f"No progress for {minutes:g} minutes.")
            ticket.round = spent


def carry(book: Book, ticket: Ticket) -> None:
    """Save the item's fix for reuse, if it has one that has failed no gate."""
    if ticket.candidate and ticket.state in ("testing", "canary"):
        ticket.carried = book.put(book.get(ticket.candidate, Candidate).fix)


def _reproduced(book: Book, policy: Policy, ticket: Ticket, found: Reproduction) -> None:
    if found.outcome == "absent" and (ticket.was_reproduced or ticket.source != "owner"):
        book.event(ticket, "fault_gone", found.detail)
        end(book, ticket, "cancelled", "the fault is gone", f"The fault is gone: {found.detail}")
    elif found.outcome == "reproduced" or ticket.supplied:
        # A supplied patch continues even if nothing was reproduced; the gates report that.
        ticket.fault, ticket.reproduction = book.put(found.fault), book.put(found)
        if found.outcome == "reproduced":
            ticket.was_reproduced = True
            lifecycle.passed(book, ticket, "reproduction")
        move(book, ticket, "candidate", found.detail.partition("\n")[0])
    elif found.fault.test:
        lifecycle.failed(book, "reproduction")
        end(book, ticket, "rejected", "its test shows no fault", found.detail)
    else:
        _record(book, ticket, "model", "reproduction", found.detail)
        ticket.useless_tests.append(found.detail)
        if len(ticket.useless_tests) >= policy.settings.improve.attempts:
            end(book, ticket, "blocked", "the model wrote no test that shows it")


def _constructed(book: Book, policy: Policy, ticket: Ticket, made: Candidate) -> None:
    for receipt in made.receipts:
        book.tally("strategy", receipt.strategy)
    gate = made.gate
    earlier = book.banned(ticket.repo, made.fingerprint)
    if made.change and earlier and not ticket.wanted_again:
        then = (
            "is offered again only if you retry it" if ticket.supplied else "is not offered again"
        )
        said = f"This patch was rolled back in item {earlier}, and {then}."
        gate, ticket.fix = Gate("construction", False, said), made.fingerprint
    if gate or made.change is None:
        _fell(book, policy, ticket, made, [gate] if gate else [])
        return
    ticket.candidate, ticket.commit, ticket.fix = (
        book.put(made),
        made.change.commit,
        made.fingerprint,
    )
    lifecycle.passed(book, ticket, "construction")
    move(book, ticket, "testing")


def _judged(book: Book, policy: Policy, ticket: Ticket, verdict: Verdict) -> None:
    made = book.get(ticket.candidate, Candidate)
    assert made.change
    ticket.sandboxed = verdict.sandboxed
    for gate in (it for it in verdict.gates if it.passed):
        lifecycle.passed(book, ticket, gate.name)
    if not all(it.passed for it in verdict.gates):
        _fell(book, policy, ticket, made, verdict.gates)
        return
    lifecycle.reach(book, ticket, "reproduction")
    _record(book, ticket, _origin(ticket), None, "It passed every gate.", made, verdict.gates)
    change = made.change
    evidence = (made.receipts, verdict.gates, verdict.sandboxed)
    ticket.packet = book.put(Packet(change.parent, change.commit, change.diff, *evidence))
    ticket.gates, ticket.cautions = list(verdict.gates), list(verdict.cautions)
    ticket.target, ticket.was_reproduced, ticket.carried = verdict.target, True, None
    if not (fault := fault_of(book, ticket)).test and not fault.frozen:
        ticket.fault = book.put(replace(fault, known=verdict.target.ids))
    move(book, ticket, "canary" if not wants_branch(book, policy, ticket) else "candidate")
    if ticket.state == "candidate":
        leave_on_branch(book, ticket)


def wants_branch(book: Book, policy: Policy, ticket: Ticket) -> bool:
    return policy.promotion(repository_of(book, ticket.repo), ticket) == "branch"


def leave_on_branch(book: Book, ticket: Ticket) -> None:
    ticket.duty = "governor"
    wait(book, ticket, "the governor, to put it on a branch")


def _fell(
    book: Book, policy: Policy, ticket: Ticket, made: Candidate, gates: Sequence[Gate]
) -> None:
    gate, origin = gates[-1], _origin(ticket)
    attempt = _record(book, ticket, origin, gate.name, gate.detail, made, gates)
    ticket.gates, ticket.carried = list(gates), None
    if origin == "model":
        ticket.round.append(attempt)
    if ticket.supplied:
        said = f"It failed at {gate.name}: {gate.detail.splitlines()[0].rstrip(':')}"
        end(book, ticket, "rejected", f"the patch failed at {gate.name}", said, stage_of(gate.name))
    elif len(ticket.round) >= policy.settings.improve.attempts:
        stages = (stage_of(str(book.attempt(it).fell_at)) for it in ticket.round)
        end(book, ticket, "blocked", "every attempt failed", stage=max(stages, key=STAGES.index))
    elif ticket.state == "testing":
        move(book, ticket, "candidate", f"It failed at {gate.name}.")


def _origin(ticket: Ticket) -> str:
    return "earlier patch" if ticket.carried else "patch" if ticket.supplied else "model"


def _record(
    book: Book,
    ticket: Ticket,
    origin: str,
    fell_at: str | None,
    detail: str,
    made: Candidate | None = None,
    gates: Sequence[Gate] = (),
) -> int:
    book.tally("attempt", fell_at or "passed")
    if fell_at:
        ticket.attempt_count += 1
        rank(ticket)
        lifecycle.failed(book, stage_of(fell_at))
    change = made.change if made else None
    attempt = Attempt(
        number=sum(it.number for it in book.attempts(ticket, 1)) + 1,
        at=book.now,
        origin=origin,
        base=str(ticket.base),
        fell_at=fell_at,
        detail=detail,
        commit=change.commit if change else None,
        diff=change.diff.decode(errors="replace")[:_SHOWN_DIFF_CHARACTERS] if change else "",
        receipts=made.receipts if made else (),
        gates=tuple(gates),
    )
    return book.add_attempt(ticket, attempt)
