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
from store.ledger.records import Ticket
from store.ledger.transaction import LedgerTransaction

_SHOWN_DIFF_CHARACTERS = 100_000
_ERRORS = "the builder's steps, with errors"


def next_job(ledger: LedgerTransaction) -> Job | None:
    for ticket in ledger.due_to("builder"):
        watch = ledger.watch(ticket.repo)
        assert watch
        if watch.unreadable or watch.head is None:
            wait(
                ledger,
                ticket,
                f"its repository to be readable. {watch.unreadable}",
                obstructed=True,
            )
        elif lifecycle.is_due(ledger, ticket.trouble):
            if ticket.state == "queued":
                ticket.base = watch.head
                move(ledger, ticket, "investigating")
            if ticket.trouble is None:
                wait(ledger, ticket, "the builder")
            return Job("build", ticket.id, ticket.epoch, _step(ledger, ticket), ledger.loop.running)
    return None


def _step(ledger: LedgerTransaction, ticket: Ticket) -> Reproduce | Construct | Judge:
    repository, base = repository_of(ledger, ticket.repo), str(ticket.base)
    if ticket.state == "investigating":
        patch = b"" if ticket.was_reproduced else ledger.patch(ticket)
        fault = fault_of(ledger, ticket)
        return Reproduce(repository, base, fault, patch, tuple(ticket.useless_tests))
    found = ledger.get(ticket.reproduction, Reproduction)
    if ticket.state == "candidate":
        patch = ledger.get(ticket.carried, bytes) if ticket.carried else ledger.patch(ticket)
        return Construct(repository, base, found, patch, tuple(map(ledger.attempt, ticket.round)))
    change = ledger.get(ticket.candidate, Candidate).change
    assert change
    return Judge(repository, base, found, change)


def fault_of(ledger: LedgerTransaction, ticket: Ticket) -> Fault:
    if ticket.fault is None:
        return Fault(ticket.id, ticket.title, ledger.body(ticket), ticket.test)
    return ledger.get(ticket.fault, Fault)


def is_wanted(ledger: LedgerTransaction, job: Job) -> bool:
    ticket = ledger.ticket(job.subject)
    return ticket.epoch == job.epoch and ticket.duty == "builder"


def progress(ledger: LedgerTransaction, job: Job, doing: str) -> None:
    ticket = ledger.ticket(job.subject)
    if ticket.trouble is None:  # Retrying after an error is not progress.
        ticket.progress_at = ledger.loop.running
        wait(ledger, ticket, doing)


def finish(ledger: LedgerTransaction, policy: Policy, job: Job, result: object) -> None:
    ticket = ledger.ticket(job.subject)
    if isinstance(result, HiroError):
        if ticket.trouble is None or ticket.trouble.said != result.message:
            ledger.event(ticket, "error", result.message)
        ticket.trouble = lifecycle.back_off(
            ledger, ticket.trouble, result.message, policy.tick_seconds
        )
        wait(ledger, ticket, f"an error to pass. {result.message}", obstructed=True)
        lifecycle.failed(ledger, _ERRORS)
        return
    forget_errors(ledger)
    ticket.trouble, ticket.progress_at = None, ledger.loop.running
    ticket.epoch += 1
    wait(ledger, ticket, lifecycle.ITS_TURN)
    match result:
        case Reproduction():
            _reproduced(ledger, policy, ticket, result)
        case Candidate():
            _constructed(ledger, policy, ticket, result)
        case Verdict():
            _judged(ledger, policy, ticket, result)


def forget_errors(ledger: LedgerTransaction) -> None:
    ledger.loop.streaks.pop(_ERRORS, None)


def requeue_stalled(ledger: LedgerTransaction, policy: Policy, running_item: int | None) -> None:
    minutes = policy.settings.scheduler.stall_minutes
    for ticket in (it for it in ledger.tickets(*AT_WORK) if it.duty == "builder"):
        if running_item not in (None, ticket.id) and ticket.trouble is None:
            ticket.progress_at = ledger.loop.running  # It is only waiting for its turn.
        elif ledger.loop.running - ticket.progress_at >= minutes * 60:
            ticket.attempt_count += 1
            spent = ticket.round
            carry(ledger, ticket)
            lifecycle.requeue(ledger, ticket, "stalled", f"No progress for {minutes:g} minutes.")
            ticket.round = spent


def carry(ledger: LedgerTransaction, ticket: Ticket) -> None:
    """Save the item's fix for reuse, if it has one that has failed no gate."""
    if ticket.candidate and ticket.state in ("testing", "canary"):
        ticket.carried = ledger.put(ledger.get(ticket.candidate, Candidate).fix)


def _reproduced(
    ledger: LedgerTransaction, policy: Policy, ticket: Ticket, found: Reproduction
) -> None:
    if found.outcome == "absent" and (ticket.was_reproduced or ticket.source != "owner"):
        ledger.event(ticket, "fault_gone", found.detail)
        end(ledger, ticket, "cancelled", "the fault is gone", f"The fault is gone: {found.detail}")
    elif found.outcome == "reproduced" or ticket.supplied:
        # A supplied patch continues even if nothing was reproduced; the gates report that.
        ticket.fault, ticket.reproduction = ledger.put(found.fault), ledger.put(found)
        if found.outcome == "reproduced":
            ticket.was_reproduced = True
            lifecycle.passed(ledger, ticket, "reproduction")
        move(ledger, ticket, "candidate", found.detail.partition("\n")[0])
    elif found.fault.test:
        lifecycle.failed(ledger, "reproduction")
        end(ledger, ticket, "rejected", "its test shows no fault", found.detail)
    else:
        _record(ledger, ticket, "model", "reproduction", found.detail)
        ticket.useless_tests.append(found.detail)
        if len(ticket.useless_tests) >= policy.settings.improve.attempts:
            end(ledger, ticket, "blocked", "the model wrote no test that shows it")


def _constructed(
    ledger: LedgerTransaction, policy: Policy, ticket: Ticket, made: Candidate
) -> None:
    for receipt in made.receipts:
        ledger.tally("strategy", receipt.strategy)
    gate = made.gate
    earlier = ledger.banned(ticket.repo, made.fingerprint)
    if made.change and earlier and not ticket.wanted_again:
        then = (
            "is offered again only if you retry it" if ticket.supplied else "is not offered again"
        )
        said = f"This patch was rolled back in item {earlier}, and {then}."
        gate, ticket.fix = Gate("construction", False, said), made.fingerprint
    if gate or made.change is None:
        _fell(ledger, policy, ticket, made, [gate] if gate else [])
        return
    ticket.candidate, ticket.commit, ticket.fix = (
        ledger.put(made),
        made.change.commit,
        made.fingerprint,
    )
    lifecycle.passed(ledger, ticket, "construction")
    move(ledger, ticket, "testing")


def _judged(ledger: LedgerTransaction, policy: Policy, ticket: Ticket, verdict: Verdict) -> None:
    made = ledger.get(ticket.candidate, Candidate)
    assert made.change
    ticket.sandboxed = verdict.sandboxed
    for gate in (it for it in verdict.gates if it.passed):
        lifecycle.passed(ledger, ticket, gate.name)
    if not all(it.passed for it in verdict.gates):
        _fell(ledger, policy, ticket, made, verdict.gates)
        return
    lifecycle.reach(ledger, ticket, "reproduction")
    _record(ledger, ticket, _origin(ticket), None, "It passed every gate.", made, verdict.gates)
    change = made.change
    evidence = (made.receipts, verdict.gates, verdict.sandboxed)
    ticket.packet = ledger.put(Packet(change.parent, change.commit, change.diff, *evidence))
    ticket.gates, ticket.cautions = list(verdict.gates), list(verdict.cautions)
    ticket.target, ticket.was_reproduced, ticket.carried = verdict.target, True, None
    if not (fault := fault_of(ledger, ticket)).test and not fault.frozen:
        ticket.fault = ledger.put(replace(fault, known=verdict.target.ids))
    move(ledger, ticket, "canary" if not wants_branch(ledger, policy, ticket) else "candidate")
    if ticket.state == "candidate":
        leave_on_branch(ledger, ticket)


def wants_branch(ledger: LedgerTransaction, policy: Policy, ticket: Ticket) -> bool:
    return policy.promotion(repository_of(ledger, ticket.repo), ticket) == "branch"


def leave_on_branch(ledger: LedgerTransaction, ticket: Ticket) -> None:
    ticket.duty = "governor"
    wait(ledger, ticket, "the governor, to put it on a branch")


def _fell(
    ledger: LedgerTransaction,
    policy: Policy,
    ticket: Ticket,
    made: Candidate,
    gates: Sequence[Gate],
) -> None:
    gate, origin = gates[-1], _origin(ticket)
    attempt = _record(ledger, ticket, origin, gate.name, gate.detail, made, gates)
    ticket.gates, ticket.carried = list(gates), None
    if origin == "model":
        ticket.round.append(attempt)
    if ticket.supplied:
        said = f"It failed at {gate.name}: {gate.detail.splitlines()[0].rstrip(':')}"
        end(
            ledger,
            ticket,
            "rejected",
            f"the patch failed at {gate.name}",
            said,
            stage_of(gate.name),
        )
    elif len(ticket.round) >= policy.settings.improve.attempts:
        stages = (stage_of(str(ledger.attempt(it).fell_at)) for it in ticket.round)
        end(ledger, ticket, "blocked", "every attempt failed", stage=max(stages, key=STAGES.index))
    elif ticket.state == "testing":
        move(ledger, ticket, "candidate", f"It failed at {gate.name}.")


def _origin(ticket: Ticket) -> str:
    return "earlier patch" if ticket.carried else "patch" if ticket.supplied else "model"


def _record(
    ledger: LedgerTransaction,
    ticket: Ticket,
    origin: str,
    fell_at: str | None,
    detail: str,
    made: Candidate | None = None,
    gates: Sequence[Gate] = (),
) -> int:
    ledger.tally("attempt", fell_at or "passed")
    if fell_at:
        ticket.attempt_count += 1
        rank(ticket)
        lifecycle.failed(ledger, stage_of(fell_at))
    change = made.change if made else None
    attempt = Attempt(
        number=sum(it.number for it in ledger.attempts(ticket, 1)) + 1,
        at=ledger.now,
        origin=origin,
        base=str(ticket.base),
        fell_at=fell_at,
        detail=detail,
        commit=change.commit if change else None,
        diff=change.diff.decode(errors="replace")[:_SHOWN_DIFF_CHARACTERS] if change else "",
        receipts=made.receipts if made else (),
        gates=tuple(gates),
    )
    return ledger.add_attempt(ticket, attempt)
