"""Schedules a canary's probes, handles their results, and bisects a failing stack of candidates."""

from collections.abc import Sequence

from msgspec.structs import replace

from actors.scheduler import lifecycle, running_clock, stacking
from actors.scheduler.jobs import Job, Policy, repository_of
from protocol.building import Change, Observation, Probe, ProbeKind, Stack
from protocol.errors import HiroError
from protocol.improve import Span
from store.ledger.records import Split, Trial
from store.ledger.transaction import LedgerTransaction

#: The share of a canary's length tolerated as probe lateness and, by default, as downtime.
_TOLERATED_SHARE = 1 / 16
_INCONCLUSIVE = "it failed a probe that the base failed too"
_UNDECIDED = "the canary, with probes that decide nothing"


def next_job(ledger: LedgerTransaction, policy: Policy, may_check: bool) -> Job | None:
    for trial in ledger.trials():
        if lifecycle.is_due(ledger, trial.trouble) and (
            step := _step(ledger, policy, trial, may_check)
        ):
            return Job("probe", trial.id, trial.epoch, step, ledger.loop.running)
    return None


def is_checkpoint(ledger: LedgerTransaction, job: Job) -> bool:
    return ledger.trial(job.subject).state == "observing"


def is_wanted(ledger: LedgerTransaction, job: Job) -> bool:
    return ledger.trial(job.subject).epoch == job.epoch


def _step(
    ledger: LedgerTransaction, policy: Policy, trial: Trial, may_check: bool
) -> Stack | Probe | None:
    repository, members = repository_of(ledger, trial.repo), [*map(ledger.ticket, trial.members)]

    def probe(kind: ProbeKind, count: int | None = None, *, alone: bool = False) -> Probe:
        changes = [ledger.get(it, Change) for it in trial.changes[:count]]
        tickets = members[:count]
        if alone:
            changes, tickets = [stacking.change_of(ledger, tickets[-1])], tickets[-1:]
        targets = tuple(it.target for it in tickets if it.target)
        # Each checkpoint has its own seed, and bisection reuses the one that failed.
        number = sum(it.status == "passed" for it in trial.checkpoints)
        seed = int(trial.started_at.timestamp() if trial.started_at else trial.id) * 1000 + number
        return Probe(repository, trial.base, kind, tuple(changes), targets, seed)

    if trial.state == "stacking":
        return Stack(
            repository, trial.base, tuple(stacking.change_of(ledger, it) for it in members)
        )
    if trial.state == "gating":
        return probe("gates")
    if trial.state == "observing" and may_check and ledger.loop.running >= _due_at(trial):
        return probe("checkpoint")
    if trial.state == "splitting" and (split := trial.split):
        if split.bad - split.good > 1:
            return probe(split.kind, (split.good + split.bad) // 2)
        return probe(split.kind, split.bad, alone=True)
    if trial.state == "observed" and not stacking.unapproved(ledger, policy, trial):
        return probe("suite")
    return None


def _due(trial: Trial) -> int:
    return next(at for at, it in enumerate(trial.checkpoints) if it.status != "passed")


def _due_at(trial: Trial) -> float:
    return trial.zero + 60 * trial.checkpoints[_due(trial)].minutes


def finish(ledger: LedgerTransaction, policy: Policy, job: Job, result: object) -> None:
    trial = ledger.trial(job.subject)
    trial.epoch += 1
    if isinstance(result, list):
        _stacked(ledger, policy, trial, result)
        return
    found = (
        Observation("could-not-run", result.message) if isinstance(result, HiroError) else result
    )
    assert isinstance(found, Observation)
    repeated = trial.trouble is not None and trial.trouble.said[:60] == found.detail[:60]
    if trial.state == "observing":
        _mark(ledger, policy, trial, job, found, repeated)
    if found.outcome in ("inconclusive", "could-not-run"):
        # An inconclusive probe counts neither for nor against the candidate.
        said = found.detail.partition("\n")[0]
        trial.trouble = lifecycle.back_off(ledger, trial.trouble, said, policy.tick_seconds)
        lifecycle.failed(ledger, _UNDECIDED)
        # Flag it, or a candidate that usually fails would be retried until it passed.
        for ticket in map(ledger.ticket, trial.members if found.outcome == "inconclusive" else ()):
            ticket.cautions = list(dict.fromkeys([*ticket.cautions, _INCONCLUSIVE]))
        return
    trial.trouble = None
    ledger.loop.streaks.pop(_UNDECIDED, None)
    assert isinstance(job.request, Probe)
    if trial.state == "splitting":
        _narrow(ledger, trial, found)
    elif found.outcome == "failed":
        _fail(ledger, trial, Split(job.request.kind, 0, len(trial.members), found.detail))
    elif trial.state == "gating":
        stacking.tell(ledger, trial, "stack_gated", found.detail)
        stacking.observe(ledger, policy, trial)
    elif trial.state == "observed":
        stacking.tell(ledger, trial, "suite_passed", found.detail)
        trial.state = "ready"
        for item in trial.members:
            lifecycle.wait(ledger, ledger.ticket(item), "the governor")
    elif trial.has_passed:
        trial.state = "observed"
        stacking.stop_watching(ledger, trial)
        for item in trial.members:
            lifecycle.passed(ledger, ledger.ticket(item), "canary")


def _mark(
    ledger: LedgerTransaction,
    policy: Policy,
    trial: Trial,
    job: Job,
    found: Observation,
    repeated: bool,
) -> None:
    at, due_at = _due(trial), _due_at(trial)
    checkpoint = trial.checkpoints[at]
    trial.checkpoints[at] = replace(
        checkpoint,
        due_at=running_clock.time_of_day(ledger.loop, due_at, ledger.now),
        status=found.outcome,
        detail=found.detail[:4000],
        at=ledger.now,
    )
    if not repeated or checkpoint.status != found.outcome:
        said = f"At {checkpoint.minutes:g} minutes: {found.detail}"
        stacking.tell(ledger, trial, f"checkpoint_{found.outcome.replace('-', '_')}", said)
    # Shift the schedule, so overdue checkpoints run back to back cannot replace hours of watching.
    late = job.at - due_at
    if found.outcome == "passed" and (trial.trouble or late > _tolerated(policy, trial)):
        trial.zero += late


def _tolerated(policy: Policy, trial: Trial) -> float:
    return max(_TOLERATED_SHARE * 60 * trial.checkpoints[-1].minutes, 2 * policy.tick_seconds)


def _stacked(
    ledger: LedgerTransaction, policy: Policy, trial: Trial, changes: Sequence[Change | None]
) -> None:
    trial.trouble = None
    for item, change in zip(list(trial.members), changes, strict=True):
        if change is None:
            trial.members.remove(item)
            _set_apart(ledger, item, "It conflicts with another candidate.")
        else:
            trial.changes.append(ledger.put(change))
            trial.commit = change.commit
    trial.state = "gating"
    if len(trial.members) < 2:
        stacking.dissolve(ledger, trial)


def _set_apart(ledger: LedgerTransaction, item: int, why: str) -> None:
    ticket = ledger.ticket(item)
    ticket.canary, ticket.apart = None, True
    ledger.event(ticket, "set_apart", why)


def _fail(ledger: LedgerTransaction, trial: Trial, split: Split) -> None:
    stacking.stop_watching(ledger, trial)
    trial.state, trial.split = "splitting", split
    if len(trial.members) == 1:
        _blame(ledger, trial, split.detail)
    else:
        stacking.tell(ledger, trial, "stack_failed", split.detail)


def _narrow(ledger: LedgerTransaction, trial: Trial, found: Observation) -> None:
    """Take one bisection step with the probe that failed. The final suspect is tried alone."""
    split = trial.split
    assert split
    if split.bad - split.good == 1 and found.outcome == "passed":
        suspect = trial.members[split.bad - 1]
        stacking.withdraw(ledger, ledger.ticket(suspect), "was set apart")
        _set_apart(ledger, suspect, "Its stack fails with it, but it passes alone.")
    elif split.bad - split.good == 1:
        _blame(ledger, trial, found.detail)
    elif found.outcome == "passed":
        split.good = (split.good + split.bad) // 2
    else:
        split.bad = (split.good + split.bad) // 2
        if split.bad == 1:
            _blame(ledger, trial, found.detail)


def _blame(ledger: LedgerTransaction, trial: Trial, detail: str) -> None:
    assert trial.split
    culprit = ledger.ticket(trial.members[trial.split.bad - 1])
    stacking.withdraw(ledger, culprit, "was the culprit")
    lifecycle.failed(ledger, "canary")
    cause = "the last run of the suite failed" if trial.split.kind == "suite" else "a probe failed"
    lifecycle.end(ledger, culprit, "rejected", cause, f"{cause.capitalize()}. {detail}"[:2000])


def after_gap(ledger: LedgerTransaction, policy: Policy, gap: Span) -> None:
    """Record a gap and apply the downtime policy. The stopped clock already extends each canary."""
    ledger.add_gap(gap)
    away, settings = (gap.end - gap.start).total_seconds(), policy.settings.canary
    for trial in ledger.trials() if gap.kind == "down" else ():
        if trial.state != "observing":
            continue
        minutes = settings.downtime_minutes
        if away <= (_tolerated(policy, trial) if minutes is None else 60 * minutes):
            continue
        said = f"Hiro was down for {away / 60:.1f} minutes, and the policy is to "
        said += f"{settings.downtime_policy}."
        stacking.tell(ledger, trial, f"downtime_{settings.downtime_policy}", said)
        if settings.downtime_policy == "restart":
            stacking.observe(ledger, policy, trial)
        elif settings.downtime_policy == "reject":
            stacking.dissolve(ledger, trial)
            for ticket in map(ledger.ticket, trial.members):
                cause = "too little evidence, after downtime"
                lifecycle.end(ledger, ticket, "rejected", cause, f"It lacks evidence. {said}")
