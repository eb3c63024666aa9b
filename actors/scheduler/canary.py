"""Schedules a canary's probes, handles their results, and bisects a failing stack of candidates."""

from collections.abc import Sequence

from msgspec.structs import replace

from actors.scheduler import lifecycle, running_clock, stacking
from actors.scheduler.jobs import Job, Policy, repository_of
from protocol.building import Change, Observation, Probe, ProbeKind, Stack
from protocol.errors import HiroError
from protocol.improve import Span
from store.ledger.records import CanaryRecord, Split
from store.ledger.transaction import LedgerTransaction

#: The share of a canary's length tolerated as probe lateness and, by default, as downtime.
_TOLERATED_SHARE = 1 / 16
_INCONCLUSIVE = "it failed a probe that the base failed too"
_UNDECIDED = "the canary, with probes that decide nothing"


def next_job(ledger: LedgerTransaction, policy: Policy, may_check: bool) -> Job | None:
    for canary in ledger.canaries():
        if lifecycle.is_due(ledger, canary.trouble) and (
            step := _step(ledger, policy, canary, may_check)
        ):
            return Job("probe", canary.id, canary.epoch, step, ledger.loop.running)
    return None


def is_checkpoint(ledger: LedgerTransaction, job: Job) -> bool:
    return ledger.canary(job.subject).state == "observing"


def is_wanted(ledger: LedgerTransaction, job: Job) -> bool:
    return ledger.canary(job.subject).epoch == job.epoch


def _step(
    ledger: LedgerTransaction, policy: Policy, canary: CanaryRecord, may_check: bool
) -> Stack | Probe | None:
    repository, members = repository_of(ledger, canary.repo), [*map(ledger.item, canary.members)]

    def probe(kind: ProbeKind, count: int | None = None, *, alone: bool = False) -> Probe:
        changes = [ledger.get(it, Change) for it in canary.changes[:count]]
        items = members[:count]
        if alone:
            changes, items = [stacking.change_of(ledger, items[-1])], items[-1:]
        targets = tuple(it.target for it in items if it.target)
        # Each checkpoint has its own seed, and bisection reuses the one that failed.
        number = sum(it.status == "passed" for it in canary.checkpoints)
        seed = (
            int(canary.started_at.timestamp() if canary.started_at else canary.id) * 1000 + number
        )
        return Probe(repository, canary.base, kind, tuple(changes), targets, seed)

    if canary.state == "stacking":
        return Stack(
            repository, canary.base, tuple(stacking.change_of(ledger, it) for it in members)
        )
    if canary.state == "gating":
        return probe("gates")
    if canary.state == "observing" and may_check and ledger.loop.running >= _due_at(canary):
        return probe("checkpoint")
    if canary.state == "splitting" and (split := canary.split):
        if split.bad - split.good > 1:
            return probe(split.kind, (split.good + split.bad) // 2)
        return probe(split.kind, split.bad, alone=True)
    if canary.state == "observed" and not stacking.unapproved(ledger, policy, canary):
        return probe("suite")
    return None


def _due(canary: CanaryRecord) -> int:
    return next(at for at, it in enumerate(canary.checkpoints) if it.status != "passed")


def _due_at(canary: CanaryRecord) -> float:
    return canary.zero + 60 * canary.checkpoints[_due(canary)].minutes


def finish(ledger: LedgerTransaction, policy: Policy, job: Job, result: object) -> None:
    canary = ledger.canary(job.subject)
    canary.epoch += 1
    if isinstance(result, list):
        _stacked(ledger, policy, canary, result)
        return
    found = (
        Observation("could-not-run", result.message) if isinstance(result, HiroError) else result
    )
    assert isinstance(found, Observation)
    repeated = canary.trouble is not None and canary.trouble.said[:60] == found.detail[:60]
    if canary.state == "observing":
        _mark(ledger, policy, canary, job, found, repeated)
    if found.outcome in ("inconclusive", "could-not-run"):
        # An inconclusive probe counts neither for nor against the candidate.
        said = found.detail.partition("\n")[0]
        canary.trouble = lifecycle.back_off(ledger, canary.trouble, said, policy.tick_seconds)
        lifecycle.failed(ledger, _UNDECIDED)
        # Flag it, or a candidate that usually fails would be retried until it passed.
        for item in map(ledger.item, canary.members if found.outcome == "inconclusive" else ()):
            item.cautions = list(dict.fromkeys([*item.cautions, _INCONCLUSIVE]))
        return
    canary.trouble = None
    ledger.loop.streaks.pop(_UNDECIDED, None)
    assert isinstance(job.request, Probe)
    if canary.state == "splitting":
        _narrow(ledger, canary, found)
    elif found.outcome == "failed":
        _fail(ledger, canary, Split(job.request.kind, 0, len(canary.members), found.detail))
    elif canary.state == "gating":
        stacking.tell(ledger, canary, "stack_gated", found.detail)
        stacking.observe(ledger, policy, canary)
    elif canary.state == "observed":
        stacking.tell(ledger, canary, "suite_passed", found.detail)
        canary.state = "ready"
        for item_id in canary.members:
            lifecycle.wait(ledger, ledger.item(item_id), "the governor")
    elif canary.has_passed:
        canary.state = "observed"
        stacking.stop_watching(ledger, canary)
        for item_id in canary.members:
            lifecycle.passed(ledger, ledger.item(item_id), "canary")


def _mark(
    ledger: LedgerTransaction,
    policy: Policy,
    canary: CanaryRecord,
    job: Job,
    found: Observation,
    repeated: bool,
) -> None:
    at, due_at = _due(canary), _due_at(canary)
    checkpoint = canary.checkpoints[at]
    canary.checkpoints[at] = replace(
        checkpoint,
        due_at=running_clock.time_of_day(ledger.loop, due_at, ledger.now),
        status=found.outcome,
        detail=found.detail[:4000],
        at=ledger.now,
    )
    if not repeated or checkpoint.status != found.outcome:
        said = f"At {checkpoint.minutes:g} minutes: {found.detail}"
        stacking.tell(ledger, canary, f"checkpoint_{found.outcome.replace('-', '_')}", said)
    # Shift the schedule, so overdue checkpoints run back to back cannot replace hours of watching.
    late = job.at - due_at
    if found.outcome == "passed" and (canary.trouble or late > _tolerated(policy, canary)):
        canary.zero += late


def _tolerated(policy: Policy, canary: CanaryRecord) -> float:
    return max(_TOLERATED_SHARE * 60 * canary.checkpoints[-1].minutes, 2 * policy.tick_seconds)


def _stacked(
    ledger: LedgerTransaction,
    policy: Policy,
    canary: CanaryRecord,
    changes: Sequence[Change | None],
) -> None:
    canary.trouble = None
    for item_id, change in zip(list(canary.members), changes, strict=True):
        if change is None:
            canary.members.remove(item_id)
            _set_apart(ledger, item_id, "It conflicts with another candidate.")
        else:
            canary.changes.append(ledger.put(change))
            canary.commit = change.commit
    canary.state = "gating"
    if len(canary.members) < 2:
        stacking.dissolve(ledger, canary)


def _set_apart(ledger: LedgerTransaction, item_id: int, why: str) -> None:
    item = ledger.item(item_id)
    item.canary, item.apart = None, True
    ledger.event(item, "set_apart", why)


def _fail(ledger: LedgerTransaction, canary: CanaryRecord, split: Split) -> None:
    stacking.stop_watching(ledger, canary)
    canary.state, canary.split = "splitting", split
    if len(canary.members) == 1:
        _blame(ledger, canary, split.detail)
    else:
        stacking.tell(ledger, canary, "stack_failed", split.detail)


def _narrow(ledger: LedgerTransaction, canary: CanaryRecord, found: Observation) -> None:
    """Take one bisection step with the probe that failed. The final suspect is tried alone."""
    split = canary.split
    assert split
    if split.bad - split.good == 1 and found.outcome == "passed":
        suspect = canary.members[split.bad - 1]
        stacking.withdraw(ledger, ledger.item(suspect), "was set apart")
        _set_apart(ledger, suspect, "Its stack fails with it, but it passes alone.")
    elif split.bad - split.good == 1:
        _blame(ledger, canary, found.detail)
    elif found.outcome == "passed":
        split.good = (split.good + split.bad) // 2
    else:
        split.bad = (split.good + split.bad) // 2
        if split.bad == 1:
            _blame(ledger, canary, found.detail)


def _blame(ledger: LedgerTransaction, canary: CanaryRecord, detail: str) -> None:
    assert canary.split
    culprit = ledger.item(canary.members[canary.split.bad - 1])
    stacking.withdraw(ledger, culprit, "was the culprit")
    lifecycle.failed(ledger, "canary")
    cause = "the last run of the suite failed" if canary.split.kind == "suite" else "a probe failed"
    lifecycle.end(ledger, culprit, "rejected", cause, f"{cause.capitalize()}. {detail}"[:2000])


def after_gap(ledger: LedgerTransaction, policy: Policy, gap: Span) -> None:
    """Record a gap and apply the downtime policy. The stopped clock already extends each canary."""
    ledger.add_gap(gap)
    away, settings = (gap.end - gap.start).total_seconds(), policy.settings.canary
    for canary in ledger.canaries() if gap.kind == "down" else ():
        if canary.state != "observing":
            continue
        minutes = settings.downtime_minutes
        if away <= (_tolerated(policy, canary) if minutes is None else 60 * minutes):
            continue
        said = f"Hiro was down for {away / 60:.1f} minutes, and the policy is to "
        said += f"{settings.downtime_policy}."
        stacking.tell(ledger, canary, f"downtime_{settings.downtime_policy}", said)
        if settings.downtime_policy == "restart":
            stacking.observe(ledger, policy, canary)
        elif settings.downtime_policy == "reject":
            stacking.dissolve(ledger, canary)
            for item in map(ledger.item, canary.members):
                cause = "too little evidence, after downtime"
                lifecycle.end(ledger, item, "rejected", cause, f"It lacks evidence. {said}")
