"""Schedules a canary's probes, handles their results, and bisects a failing stack of candidates."""

from collections.abc import Sequence

from msgspec.structs import replace

from actors.scheduler import lifecycle, running_clock, stacking
from actors.scheduler.jobs import Job, Policy, repository_of
from protocol.building import Change, Observation, Probe, ProbeKind, Stack
from protocol.errors import HiroError
from protocol.improve import Span
from store.ledger.book import Book
from store.ledger.records import Split, Trial

#: The share of a canary's length tolerated as probe lateness and, by default, as downtime.
_TOLERATED_SHARE = 1 / 16
_INCONCLUSIVE = "it failed a probe that the base failed too"
_UNDECIDED = "the canary, with probes that decide nothing"


def next_job(book: Book, policy: Policy, may_check: bool) -> Job | None:
    for trial in book.trials():
        if lifecycle.is_due(book, trial.trouble) and (
            step := _step(book, policy, trial, may_check)
        ):
            return Job("probe", trial.id, trial.epoch, step, book.loop.running)
    return None


def is_checkpoint(book: Book, job: Job) -> bool:
    return book.trial(job.subject).state == "observing"


def is_wanted(book: Book, job: Job) -> bool:
    return book.trial(job.subject).epoch == job.epoch


def _step(book: Book, policy: Policy, trial: Trial, may_check: bool) -> Stack | Probe | None:
    repository, members = repository_of(book, trial.repo), [*map(book.ticket, trial.members)]

    def probe(kind: ProbeKind, count: int | None = None, *, alone: bool = False) -> Probe:
        changes = [book.get(it, Change) for it in trial.changes[:count]]
        tickets = members[:count]
        if alone:
            changes, tickets = [stacking.change_of(book, tickets[-1])], tickets[-1:]
        targets = tuple(it.target for it in tickets if it.target)
        # Each checkpoint has its own seed, and bisection reuses the one that failed.
        number = sum(it.status == "passed" for it in trial.checkpoints)
        seed = int(trial.started_at.timestamp() if trial.started_at else trial.id) * 1000 + number
        return Probe(repository, trial.base, kind, tuple(changes), targets, seed)

    if trial.state == "stacking":
        return Stack(repository, trial.base, tuple(stacking.change_of(book, it) for it in members))
    if trial.state == "gating":
        return probe("gates")
    if trial.state == "observing" and may_check and book.loop.running >= _due_at(trial):
        return probe("checkpoint")
    if trial.state == "splitting" and (split := trial.split):
        if split.bad - split.good > 1:
            return probe(split.kind, (split.good + split.bad) // 2)
        return probe(split.kind, split.bad, alone=True)
    if trial.state == "observed" and not stacking.unapproved(book, policy, trial):
        return probe("suite")
    return None


def _due(trial: Trial) -> int:
    return next(at for at, it in enumerate(trial.checkpoints) if it.status != "passed")


def _due_at(trial: Trial) -> float:
    return trial.zero + 60 * trial.checkpoints[_due(trial)].minutes


def finish(book: Book, policy: Policy, job: Job, result: object) -> None:
    trial = book.trial(job.subject)
    trial.epoch += 1
    if isinstance(result, list):
        _stacked(book, policy, trial, result)
        return
    found = (
        Observation("could-not-run", result.message) if isinstance(result, HiroError) else result
    )
    assert isinstance(found, Observation)
    repeated = trial.trouble is not None and trial.trouble.said[:60] == found.detail[:60]
    if trial.state == "observing":
        _mark(book, policy, trial, job, found, repeated)
    if found.outcome in ("inconclusive", "could-not-run"):
        # An inconclusive probe counts neither for nor against the candidate.
        said = found.detail.partition("\n")[0]
        trial.trouble = lifecycle.put_off(book, trial.trouble, said, policy.tick_seconds)
        lifecycle.failed(book, _UNDECIDED)
        # Flag it, or a candidate that usually fails would be retried until it passed.
        for ticket in map(book.ticket, trial.members if found.outcome == "inconclusive" else ()):
            ticket.cautions = list(dict.fromkeys([*ticket.cautions, _INCONCLUSIVE]))
        return
    trial.trouble = None
    book.loop.streaks.pop(_UNDECIDED, None)
    assert isinstance(job.request, Probe)
    if trial.state == "splitting":
        _narrow(book, trial, found)
    elif found.outcome == "failed":
        _fail(book, trial, Split(job.request.kind, 0, len(trial.members), found.detail))
    elif trial.state == "gating":
        stacking.tell(book, trial, "stack_gated", found.detail)
        stacking.observe(book, policy, trial)
    elif trial.state == "observed":
        stacking.tell(book, trial, "suite_passed", found.detail)
        trial.state = "ready"
        for item in trial.members:
            lifecycle.wait(book, book.ticket(item), "the governor")
    elif trial.has_passed:
        trial.state = "observed"
        stacking.stop_watching(book, trial)
        for item in trial.members:
            lifecycle.passed(book, book.ticket(item), "canary")


def _mark(
    book: Book, policy: Policy, trial: Trial, job: Job, found: Observation, repeated: bool
) -> None:
    at, due_at = _due(trial), _due_at(trial)
    checkpoint = trial.checkpoints[at]
    trial.checkpoints[at] = replace(
        checkpoint,
        due_at=running_clock.time_of_day(book.loop, due_at, book.now),
        status=found.outcome,
        detail=found.detail[:4000],
        at=book.now,
    )
    if not repeated or checkpoint.status != found.outcome:
        said = f"At {checkpoint.minutes:g} minutes: {found.detail}"
        stacking.tell(book, trial, f"checkpoint_{found.outcome.replace('-', '_')}", said)
    # Shift the schedule, so overdue checkpoints run back to back cannot replace hours of watching.
    late = job.at - due_at
    if found.outcome == "passed" and (trial.trouble or late > _tolerated(policy, trial)):
        trial.zero += late


def _tolerated(policy: Policy, trial: Trial) -> float:
    return max(_TOLERATED_SHARE * 60 * trial.checkpoints[-1].minutes, 2 * policy.tick_seconds)


def _stacked(book: Book, policy: Policy, trial: Trial, changes: Sequence[Change | None]) -> None:
    trial.trouble = None
    for item, change in zip(list(trial.members), changes, strict=True):
        if change is None:
            trial.members.remove(item)
            _set_apart(book, item, "It conflicts with another candidate.")
        else:
            trial.changes.append(book.put(change))
            trial.commit = change.commit
    trial.state = "gating"
    if len(trial.members) < 2:
        stacking.dissolve(book, trial)


def _set_apart(book: Book, item: int, why: str) -> None:
    ticket = book.ticket(item)
    ticket.canary, ticket.apart = None, True
    book.event(ticket, "set_apart", why)


def _fail(book: Book, trial: Trial, split: Split) -> None:
    stacking.stop_watching(book, trial)
    trial.state, trial.split = "splitting", split
    if len(trial.members) == 1:
        _blame(book, trial, split.detail)
    else:
        stacking.tell(book, trial, "stack_failed", split.detail)


def _narrow(book: Book, trial: Trial, found: Observation) -> None:
    """Take one bisection step with the probe that failed. The final suspect is tried alone."""
    split = trial.split
    assert split
    if split.bad - split.good == 1 and found.outcome == "passed":
        suspect = trial.members[split.bad - 1]
        stacking.withdraw(book, book.ticket(suspect), "was set apart")
        _set_apart(book, suspect, "Its stack fails with it, but it passes alone.")
    elif split.bad - split.good == 1:
        _blame(book, trial, found.detail)
    elif found.outcome == "passed":
        split.good = (split.good + split.bad) // 2
    else:
        split.bad = (split.good + split.bad) // 2
        if split.bad == 1:
            _blame(book, trial, found.detail)


def _blame(book: Book, trial: Trial, detail: str) -> None:
    assert trial.split
    culprit = book.ticket(trial.members[trial.split.bad - 1])
    stacking.withdraw(book, culprit, "was the culprit")
    lifecycle.failed(book, "canary")
    cause = "the last run of the suite failed" if trial.split.kind == "suite" else "a probe failed"
    lifecycle.end(book, culprit, "rejected", cause, f"{cause.capitalize()}. {detail}"[:2000])


def after_gap(book: Book, policy: Policy, gap: Span) -> None:
    """Record a gap and apply the downtime policy. The stopped clock already extends each canary."""
    book.add_gap(gap)
    away, settings = (gap.end - gap.start).total_seconds(), policy.settings.canary
    for trial in book.trials() if gap.kind == "down" else ():
        if trial.state != "observing":
            continue
        minutes = settings.downtime_minutes
        if away <= (_tolerated(policy, trial) if minutes is None else 60 * minutes):
            continue
        said = f"Hiro was down for {away / 60:.1f} minutes, and the policy is to "
        said += f"{settings.downtime_policy}."
        stacking.tell(book, trial, f"downtime_{settings.downtime_policy}", said)
        if settings.downtime_policy == "restart":
            stacking.observe(book, policy, trial)
        elif settings.downtime_policy == "reject":
            stacking.dissolve(book, trial)
            for ticket in map(book.ticket, trial.members):
                cause = "too little evidence, after downtime"
                lifecycle.end(book, ticket, "rejected", cause, f"It lacks evidence. {said}")
