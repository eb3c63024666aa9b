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
from store.ledger.records import ItemRecord
from store.ledger.transaction import LedgerTransaction

_SHOWN_DIFF_CHARACTERS = 100_000
_ERRORS = "the builder's steps, with errors"


def next_job(ledger: LedgerTransaction) -> Job | None:
    for item in ledger.assigned_to("builder"):
        watch = ledger.watch(item.repo)
        assert watch
        if watch.unreadable or watch.head is None:
            wait(
                ledger,
                item,
                f"its repository to be readable. {watch.unreadable}",
                obstructed=True,
            )
        elif lifecycle.is_due(ledger, item.trouble):
            if item.state == "queued":
                item.base = watch.head
                move(ledger, item, "investigating")
            if item.trouble is None:
                wait(ledger, item, "the builder")
            return Job("build", item.id, item.epoch, _step(ledger, item), ledger.loop.running)
    return None


def _step(ledger: LedgerTransaction, item: ItemRecord) -> Reproduce | Construct | Judge:
    repository, base = repository_of(ledger, item.repo), str(item.base)
    if item.state == "investigating":
        patch = b"" if item.was_reproduced else ledger.patch(item)
        fault = fault_of(ledger, item)
        return Reproduce(repository, base, fault, patch, tuple(item.useless_tests))
    found = ledger.get(item.reproduction, Reproduction)
    if item.state == "candidate":
        patch = ledger.get(item.carried, bytes) if item.carried else ledger.patch(item)
        return Construct(repository, base, found, patch, tuple(map(ledger.attempt, item.round)))
    change = ledger.get(item.candidate, Candidate).change
    assert change
    return Judge(repository, base, found, change)


def fault_of(ledger: LedgerTransaction, item: ItemRecord) -> Fault:
    if item.fault is None:
        return Fault(item.id, item.title, ledger.body(item), item.test)
    return ledger.get(item.fault, Fault)


def is_wanted(ledger: LedgerTransaction, job: Job) -> bool:
    item = ledger.item(job.subject)
    return item.epoch == job.epoch and item.worker == "builder"


def progress(ledger: LedgerTransaction, job: Job, doing: str) -> None:
    item = ledger.item(job.subject)
    if item.trouble is None:  # Retrying after an error is not progress.
        item.progress_at = ledger.loop.running
        wait(ledger, item, doing)


def finish(ledger: LedgerTransaction, policy: Policy, job: Job, result: object) -> None:
    item = ledger.item(job.subject)
    if isinstance(result, HiroError):
        if item.trouble is None or item.trouble.said != result.message:
            ledger.event(item, "error", result.message)
        item.trouble = lifecycle.back_off(ledger, item.trouble, result.message, policy.tick_seconds)
        wait(ledger, item, f"an error to pass. {result.message}", obstructed=True)
        lifecycle.failed(ledger, _ERRORS)
        return
    forget_errors(ledger)
    item.trouble, item.progress_at = None, ledger.loop.running
    item.epoch += 1
    wait(ledger, item, lifecycle.ITS_TURN)
    match result:
        case Reproduction():
            _reproduced(ledger, policy, item, result)
        case Candidate():
            _constructed(ledger, policy, item, result)
        case Verdict():
            _judged(ledger, policy, item, result)


def forget_errors(ledger: LedgerTransaction) -> None:
    ledger.loop.streaks.pop(_ERRORS, None)


def requeue_stalled(ledger: LedgerTransaction, policy: Policy, running_item: int | None) -> None:
    minutes = policy.settings.scheduler.stall_minutes
    for item in (it for it in ledger.items(*AT_WORK) if it.worker == "builder"):
        if running_item not in (None, item.id) and item.trouble is None:
            item.progress_at = ledger.loop.running  # It is only waiting for its turn.
        elif ledger.loop.running - item.progress_at >= minutes * 60:
            item.attempt_count += 1
            spent = item.round
            carry(ledger, item)
            lifecycle.requeue(ledger, item, "stalled", f"No progress for {minutes:g} minutes.")
            item.round = spent


def carry(ledger: LedgerTransaction, item: ItemRecord) -> None:
    """Save the item's fix for reuse, if it has one that has failed no gate."""
    if item.candidate and item.state in ("testing", "canary"):
        item.carried = ledger.put(ledger.get(item.candidate, Candidate).fix)


def _reproduced(
    ledger: LedgerTransaction, policy: Policy, item: ItemRecord, found: Reproduction
) -> None:
    if found.outcome == "absent" and (item.was_reproduced or item.source != "owner"):
        ledger.event(item, "fault_gone", found.detail)
        end(ledger, item, "cancelled", "the fault is gone", f"The fault is gone: {found.detail}")
    elif found.outcome == "reproduced" or item.supplied:
        # A supplied patch continues even if nothing was reproduced; the gates report that.
        item.fault, item.reproduction = ledger.put(found.fault), ledger.put(found)
        if found.outcome == "reproduced":
            item.was_reproduced = True
            lifecycle.passed(ledger, item, "reproduction")
        move(ledger, item, "candidate", found.detail.partition("\n")[0])
    elif found.fault.test:
        lifecycle.failed(ledger, "reproduction")
        end(ledger, item, "rejected", "its test shows no fault", found.detail)
    else:
        _record(ledger, item, "model", "reproduction", found.detail)
        item.useless_tests.append(found.detail)
        if len(item.useless_tests) >= policy.settings.improve.attempts:
            end(ledger, item, "blocked", "the model wrote no test that shows it")


def _constructed(
    ledger: LedgerTransaction, policy: Policy, item: ItemRecord, made: Candidate
) -> None:
    for receipt in made.receipts:
        ledger.tally("strategy", receipt.strategy)
    gate = made.gate
    earlier = ledger.banned(item.repo, made.fingerprint)
    if made.change and earlier and not item.wanted_again:
        then = "is offered again only if you retry it" if item.supplied else "is not offered again"
        said = f"This patch was rolled back in item {earlier}, and {then}."
        gate, item.fix = Gate("construction", False, said), made.fingerprint
    if gate or made.change is None:
        _fell(ledger, policy, item, made, [gate] if gate else [])
        return
    item.candidate, item.commit, item.fix = (
        ledger.put(made),
        made.change.commit,
        made.fingerprint,
    )
    lifecycle.passed(ledger, item, "construction")
    move(ledger, item, "testing")


def _judged(ledger: LedgerTransaction, policy: Policy, item: ItemRecord, verdict: Verdict) -> None:
    made = ledger.get(item.candidate, Candidate)
    assert made.change
    item.sandboxed = verdict.sandboxed
    for gate in (it for it in verdict.gates if it.passed):
        lifecycle.passed(ledger, item, gate.name)
    if not all(it.passed for it in verdict.gates):
        _fell(ledger, policy, item, made, verdict.gates)
        return
    lifecycle.reach(ledger, item, "reproduction")
    _record(ledger, item, _origin(item), None, "It passed every gate.", made, verdict.gates)
    change = made.change
    evidence = (made.receipts, verdict.gates, verdict.sandboxed)
    item.packet = ledger.put(Packet(change.parent, change.commit, change.diff, *evidence))
    item.gates, item.cautions = list(verdict.gates), list(verdict.cautions)
    item.target, item.was_reproduced, item.carried = verdict.target, True, None
    if not (fault := fault_of(ledger, item)).test and not fault.frozen:
        item.fault = ledger.put(replace(fault, known=verdict.target.ids))
    move(ledger, item, "canary" if not wants_branch(ledger, policy, item) else "candidate")
    if item.state == "candidate":
        leave_on_branch(ledger, item)


def wants_branch(ledger: LedgerTransaction, policy: Policy, item: ItemRecord) -> bool:
    return policy.promotion(repository_of(ledger, item.repo), item) == "branch"


def leave_on_branch(ledger: LedgerTransaction, item: ItemRecord) -> None:
    item.worker = "governor"
    wait(ledger, item, "the governor, to put it on a branch")


def _fell(
    ledger: LedgerTransaction,
    policy: Policy,
    item: ItemRecord,
    made: Candidate,
    gates: Sequence[Gate],
) -> None:
    gate, origin = gates[-1], _origin(item)
    attempt = _record(ledger, item, origin, gate.name, gate.detail, made, gates)
    item.gates, item.carried = list(gates), None
    if origin == "model":
        item.round.append(attempt)
    if item.supplied:
        said = f"It failed at {gate.name}: {gate.detail.splitlines()[0].rstrip(':')}"
        end(
            ledger,
            item,
            "rejected",
            f"the patch failed at {gate.name}",
            said,
            stage_of(gate.name),
        )
    elif len(item.round) >= policy.settings.improve.attempts:
        stages = (stage_of(str(ledger.attempt(it).fell_at)) for it in item.round)
        end(ledger, item, "blocked", "every attempt failed", stage=max(stages, key=STAGES.index))
    elif item.state == "testing":
        move(ledger, item, "candidate", f"It failed at {gate.name}.")


def _origin(item: ItemRecord) -> str:
    return "earlier patch" if item.carried else "patch" if item.supplied else "model"


def _record(
    ledger: LedgerTransaction,
    item: ItemRecord,
    origin: str,
    fell_at: str | None,
    detail: str,
    made: Candidate | None = None,
    gates: Sequence[Gate] = (),
) -> int:
    ledger.tally("attempt", fell_at or "passed")
    if fell_at:
        item.attempt_count += 1
        rank(item)
        lifecycle.failed(ledger, stage_of(fell_at))
    change = made.change if made else None
    attempt = Attempt(
        number=sum(it.number for it in ledger.attempts(item, 1)) + 1,
        at=ledger.now,
        origin=origin,
        base=str(item.base),
        fell_at=fell_at,
        detail=detail,
        commit=change.commit if change else None,
        diff=change.diff.decode(errors="replace")[:_SHOWN_DIFF_CHARACTERS] if change else "",
        receipts=made.receipts if made else (),
        gates=tuple(gates),
    )
    return ledger.add_attempt(item, attempt)
