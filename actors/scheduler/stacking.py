"""Groups candidates that passed the gates into stacks that share a canary, and starts each one."""

from collections.abc import Sequence

from actors.scheduler import lifecycle, pipeline, running_clock
from actors.scheduler.jobs import Policy
from actors.scheduler.lifecycle import AT_WORK, wait
from protocol.building import Candidate, Change
from protocol.improve import Checkpoint
from store.ledger.records import Ticket, Trial
from store.ledger.transaction import LedgerTransaction

#: How long a candidate waits for patches that are still at the gates, so as to share a canary.
_GATHER_SECONDS = 3600.0
#: A canary restarts to include new candidates until it has run this share of its length.
_JOINING_SHARE = 1 / 8
_MAX_MEMBERS, _MAX_STACK_BYTES = 64, 8 * 1024 * 1024
FINISHED = ("observed", "ready")


def arrange(ledger: LedgerTransaction, policy: Policy) -> None:
    """Assign candidates to canaries. Those needing approval go apart, so they block no others."""
    for trial in ledger.trials():
        _part_the_approved(ledger, policy, trial)
    groups: dict[tuple[str, bool], list[Ticket]] = {}
    for ticket in sorted(ledger.tickets("canary"), key=lambda it: it.id):
        if ticket.canary is None and pipeline.wants_branch(ledger, policy, ticket):
            lifecycle.move(ledger, ticket, "candidate")
            pipeline.leave_on_branch(ledger, ticket)
        elif ticket.canary is None:
            groups.setdefault((ticket.repo, policy.needs_owner(ledger, ticket)), []).append(ticket)
    for (repo, asks), waiting in groups.items():
        ahead = [
            it
            for it in ledger.trials(repo)
            if bool(unapproved(ledger, policy, it)) == asks and not (asks and it.state in FINISHED)
        ]
        _form(ledger, policy, waiting, ahead[0] if ahead else None)
    for trial in ledger.trials():
        _say_what_for(ledger, policy, trial)


def _form(
    ledger: LedgerTransaction, policy: Policy, waiting: list[Ticket], ahead: Trial | None
) -> None:
    together = [it for it in waiting if not it.apart]
    if together and _more_are_coming(ledger, together):
        reason = "other patches to pass the gates, so that they share a canary"
    elif ahead is None:
        start(ledger, policy, _fitting(ledger, together or waiting[:1]))
        reason = "the canary ahead of it to end"
    else:
        reason = "the canary ahead of it to end"
        members = [ledger.ticket(it) for it in ahead.members]
        joined = _fitting(ledger, members + together)
        age = ahead.age + observed(ledger, ahead)
        is_young = age < _JOINING_SHARE * 60 * policy.checkpoints[-1]
        is_open = ahead.state in ("stacking", "gating", "observing") and not members[0].apart
        if is_young and is_open and len(joined) > len(members):
            dissolve(ledger, ahead, "canary_restarted", "Other candidates have joined it.")
            start(ledger, policy, joined).age = age
    for ticket in (it for it in waiting if it.canary is None):
        wait(ledger, ticket, reason)


def _more_are_coming(ledger: LedgerTransaction, waiting: Sequence[Ticket]) -> bool:
    if ledger.loop.running - min(it.progress_at for it in waiting) >= _GATHER_SECONDS:
        return False
    return len(waiting) < _MAX_MEMBERS and any(
        it.repo == waiting[0].repo and (it.supplied or it.carried or it.state == "testing")
        for it in ledger.tickets("queued", *AT_WORK)
        if it.duty == "builder" and not it.obstructed
    )


def _fitting(ledger: LedgerTransaction, tickets: Sequence[Ticket]) -> list[Ticket]:
    fitting, size = list[Ticket](), 0
    for ticket in tickets[:_MAX_MEMBERS]:
        size += len(change_of(ledger, ticket).diff)
        if size <= _MAX_STACK_BYTES or not fitting:
            fitting.append(ticket)
    return fitting


def change_of(ledger: LedgerTransaction, ticket: Ticket) -> Change:
    change = ledger.get(ticket.candidate, Candidate).change
    assert change
    return change


def start(ledger: LedgerTransaction, policy: Policy, members: Sequence[Ticket]) -> Trial:
    first = members[0]
    trial = ledger.add_trial(Trial(0, first.repo, str(first.base), [it.id for it in members]))
    for ticket in members:
        ticket.canary = ticket.last_canary = trial.id
    if len(members) == 1:
        change = change_of(ledger, first)
        trial.changes, trial.commit = [ledger.put(change)], change.commit
        observe(ledger, policy, trial)
    return trial


def observe(ledger: LedgerTransaction, policy: Policy, trial: Trial) -> None:
    """Start or restart the canary's observation from its first checkpoint."""
    trial.state, trial.trouble, trial.epoch = "observing", None, trial.epoch + 1
    trial.started_at, trial.started, trial.zero = (
        ledger.now,
        ledger.loop.running,
        ledger.loop.running,
    )
    trial.checkpoints = planned(ledger, policy)
    shared = f"It is shared by items {_ids(trial.members)}." * (len(trial.members) > 1)
    tell(ledger, trial, "canary_started", shared)


def planned(ledger: LedgerTransaction, policy: Policy) -> list[Checkpoint]:
    return [
        Checkpoint(
            it, running_clock.time_of_day(ledger.loop, ledger.loop.running + 60 * it, ledger.now)
        )
        for it in policy.checkpoints
    ]


def observed(ledger: LedgerTransaction, trial: Trial) -> float:
    """Return the seconds observed, capped at the first checkpoint that has not passed."""
    if not trial.checkpoints:
        return 0.0
    due = next((it for it in trial.checkpoints if it.status != "passed"), trial.checkpoints[-1])
    running = ledger.loop.running if trial.ended is None else trial.ended
    return max(min(running - trial.zero, 60 * due.minutes), 0.0)


def dissolve(ledger: LedgerTransaction, trial: Trial, event: str = "", detail: str = "") -> None:
    """End a canary. Its members wait for another, unless the caller moves them on."""
    if event:
        tell(ledger, trial, event, detail)
    for ticket in map(ledger.ticket, trial.members):
        ticket.canary = None
    trial.state, trial.epoch = "ended", trial.epoch + 1
    stop_watching(ledger, trial)


def stop_watching(ledger: LedgerTransaction, trial: Trial) -> None:
    if trial.ended is None:
        trial.ended, trial.ended_at = ledger.loop.running, ledger.now


def withdraw(ledger: LedgerTransaction, ticket: Ticket, why: str) -> None:
    """Remove an item from its canary. The rest restart, since they were observed with it."""
    if ticket.canary is not None:
        trial = ledger.trial(ticket.canary)
        dissolve(ledger, trial)
        for other in (it for it in trial.members if it != ticket.id):
            ledger.event(ledger.ticket(other), "canary_restarted", f"Item {ticket.id} {why}.")


def tell(ledger: LedgerTransaction, trial: Trial, event: str, detail: str = "") -> None:
    for item in trial.members:
        ledger.event(ledger.ticket(item), event, detail)


def unapproved(ledger: LedgerTransaction, policy: Policy, trial: Trial) -> list[int]:
    return [it for it in trial.members if policy.needs_owner(ledger, ledger.ticket(it))]


def _part_the_approved(ledger: LedgerTransaction, policy: Policy, trial: Trial) -> None:
    """Dissolve a partly approved stack: the approved subset was never observed on its own."""
    if trial.state in FINISHED and 0 < len(unapproved(ledger, policy, trial)) < len(trial.members):
        since = max(trial.approved_at or 0.0, trial.ended or 0.0)
        longest_wait = max(_JOINING_SHARE * 60 * policy.checkpoints[-1], 10 * policy.tick_seconds)
        if ledger.loop.running - since >= longest_wait and not ledger.promotions(trial.repo):
            dissolve(ledger, trial, "canary_restarted", "Only some of its stack were approved.")


def _say_what_for(ledger: LedgerTransaction, policy: Policy, trial: Trial) -> None:
    others = unapproved(ledger, policy, trial) if trial.state in FINISHED else []
    due = next((it for it in trial.checkpoints if it.status != "passed"), None)
    reason = {
        "stacking": "its stack to be made",
        "gating": "its stack to pass the gates",
        "observing": f"the checkpoint at {due.minutes if due else 0:g} minutes",
        "splitting": "its stack, which failed, to be split",
        "observed": "the last run of the whole suite",
    }.get(trial.state)
    if trial.trouble:
        reason = f"a probe that decides. {trial.trouble.said}"
    for ticket in map(ledger.ticket, trial.members):
        if ticket.id in others:
            why = f", since {ticket.cautions[0]}" if ticket.cautions else ""
            wait(ledger, ticket, f"your approval{why}: {approval_of(ticket)}")
        elif others:
            wait(ledger, ticket, f"your approval of the rest of its stack: {_ids(others)}")
        elif reason:  # The governor says why a canary that is ready still waits.
            wait(ledger, ticket, reason, obstructed=trial.trouble is not None)


def approval_of(ticket: Ticket) -> str:
    return f"`hiro improve approve {ticket.id}`"


def _ids(items: Sequence[int]) -> str:
    return ", ".join(map(str, items))
