"""Groups candidates that passed the gates into stacks that share a canary, and starts each one."""

from collections.abc import Sequence

from actors.scheduler import lifecycle, pipeline, running_clock
from actors.scheduler.jobs import Policy
from actors.scheduler.lifecycle import AT_WORK, wait
from protocol.building import Candidate, Change
from protocol.improve import Checkpoint
from store.ledger.records import CanaryRecord, ItemRecord
from store.ledger.transaction import LedgerTransaction

#: How long a candidate waits for patches that are still at the gates, so as to share a canary.
_GATHER_SECONDS = 3600.0
#: A canary restarts to include new candidates until it has run this share of its length.
_JOINING_SHARE = 1 / 8
_MAX_MEMBERS, _MAX_STACK_BYTES = 64, 8 * 1024 * 1024
FINISHED = ("observed", "ready")


def arrange(ledger: LedgerTransaction, policy: Policy) -> None:
    """Assign candidates to canaries. Those needing approval go apart, so they block no others."""
    for canary in ledger.canaries():
        _part_the_approved(ledger, policy, canary)
    groups: dict[tuple[str, bool], list[ItemRecord]] = {}
    for item in sorted(ledger.items("canary"), key=lambda it: it.id):
        if item.canary is None and pipeline.wants_branch(ledger, policy, item):
            lifecycle.move(ledger, item, "candidate")
            pipeline.leave_on_branch(ledger, item)
        elif item.canary is None:
            groups.setdefault((item.repo, policy.needs_owner(ledger, item)), []).append(item)
    for (repo, asks), waiting in groups.items():
        ahead = [
            it
            for it in ledger.canaries(repo)
            if bool(unapproved(ledger, policy, it)) == asks and not (asks and it.state in FINISHED)
        ]
        _form(ledger, policy, waiting, ahead[0] if ahead else None)
    for canary in ledger.canaries():
        _say_what_for(ledger, policy, canary)


def _form(
    ledger: LedgerTransaction, policy: Policy, waiting: list[ItemRecord], ahead: CanaryRecord | None
) -> None:
    together = [it for it in waiting if not it.apart]
    if together and _more_are_coming(ledger, together):
        reason = "other patches to pass the gates, so that they share a canary"
    elif ahead is None:
        start(ledger, policy, _fitting(ledger, together or waiting[:1]))
        reason = "the canary ahead of it to end"
    else:
        reason = "the canary ahead of it to end"
        members = [ledger.item(it) for it in ahead.members]
        joined = _fitting(ledger, members + together)
        age = ahead.age + observed(ledger, ahead)
        is_young = age < _JOINING_SHARE * 60 * policy.checkpoints[-1]
        is_open = ahead.state in ("stacking", "gating", "observing") and not members[0].apart
        if is_young and is_open and len(joined) > len(members):
            dissolve(ledger, ahead, "canary_restarted", "Other candidates have joined it.")
            start(ledger, policy, joined).age = age
    for item in (it for it in waiting if it.canary is None):
        wait(ledger, item, reason)


def _more_are_coming(ledger: LedgerTransaction, waiting: Sequence[ItemRecord]) -> bool:
    if ledger.loop.running - min(it.progress_at for it in waiting) >= _GATHER_SECONDS:
        return False
    return len(waiting) < _MAX_MEMBERS and any(
        it.repo == waiting[0].repo and (it.supplied or it.carried or it.state == "testing")
        for it in ledger.items("queued", *AT_WORK)
        if it.worker == "builder" and not it.obstructed
    )


def _fitting(ledger: LedgerTransaction, items: Sequence[ItemRecord]) -> list[ItemRecord]:
    fitting, size = list[ItemRecord](), 0
    for item in items[:_MAX_MEMBERS]:
        size += len(change_of(ledger, item).diff)
        if size <= _MAX_STACK_BYTES or not fitting:
            fitting.append(item)
    return fitting


def change_of(ledger: LedgerTransaction, item: ItemRecord) -> Change:
    change = ledger.get(item.candidate, Candidate).change
    assert change
    return change


def start(ledger: LedgerTransaction, policy: Policy, members: Sequence[ItemRecord]) -> CanaryRecord:
    first = members[0]
    canary = ledger.add_canary(
        CanaryRecord(0, first.repo, str(first.base), [it.id for it in members])
    )
    for item in members:
        item.canary = item.last_canary = canary.id
    if len(members) == 1:
        change = change_of(ledger, first)
        canary.changes, canary.commit = [ledger.put(change)], change.commit
        observe(ledger, policy, canary)
    return canary


def observe(ledger: LedgerTransaction, policy: Policy, canary: CanaryRecord) -> None:
    """Start or restart the canary's observation from its first checkpoint."""
    canary.state, canary.trouble, canary.epoch = "observing", None, canary.epoch + 1
    canary.started_at, canary.started, canary.zero = (
        ledger.now,
        ledger.loop.running,
        ledger.loop.running,
    )
    canary.checkpoints = planned(ledger, policy)
    shared = f"It is shared by items {_ids(canary.members)}." * (len(canary.members) > 1)
    tell(ledger, canary, "canary_started", shared)


def planned(ledger: LedgerTransaction, policy: Policy) -> list[Checkpoint]:
    return [
        Checkpoint(
            it, running_clock.time_of_day(ledger.loop, ledger.loop.running + 60 * it, ledger.now)
        )
        for it in policy.checkpoints
    ]


def observed(ledger: LedgerTransaction, canary: CanaryRecord) -> float:
    """Return the seconds observed, capped at the first checkpoint that has not passed."""
    if not canary.checkpoints:
        return 0.0
    due = next((it for it in canary.checkpoints if it.status != "passed"), canary.checkpoints[-1])
    running = ledger.loop.running if canary.ended is None else canary.ended
    return max(min(running - canary.zero, 60 * due.minutes), 0.0)


def dissolve(
    ledger: LedgerTransaction, canary: CanaryRecord, event: str = "", detail: str = ""
) -> None:
    """End a canary. Its members wait for another, unless the caller moves them on."""
    if event:
        tell(ledger, canary, event, detail)
    for item in map(ledger.item, canary.members):
        item.canary = None
    canary.state, canary.epoch = "ended", canary.epoch + 1
    stop_watching(ledger, canary)


def stop_watching(ledger: LedgerTransaction, canary: CanaryRecord) -> None:
    if canary.ended is None:
        canary.ended, canary.ended_at = ledger.loop.running, ledger.now


def withdraw(ledger: LedgerTransaction, item: ItemRecord, why: str) -> None:
    """Remove an item from its canary. The rest restart, since they were observed with it."""
    if item.canary is not None:
        canary = ledger.canary(item.canary)
        dissolve(ledger, canary)
        for other in (it for it in canary.members if it != item.id):
            ledger.event(ledger.item(other), "canary_restarted", f"Item {item.id} {why}.")


def tell(ledger: LedgerTransaction, canary: CanaryRecord, event: str, detail: str = "") -> None:
    for item_id in canary.members:
        ledger.event(ledger.item(item_id), event, detail)


def unapproved(ledger: LedgerTransaction, policy: Policy, canary: CanaryRecord) -> list[int]:
    return [it for it in canary.members if policy.needs_owner(ledger, ledger.item(it))]


def _part_the_approved(ledger: LedgerTransaction, policy: Policy, canary: CanaryRecord) -> None:
    """Dissolve a partly approved stack: the approved subset was never observed on its own."""
    if canary.state in FINISHED and 0 < len(unapproved(ledger, policy, canary)) < len(
        canary.members
    ):
        since = max(canary.approved_at or 0.0, canary.ended or 0.0)
        longest_wait = max(_JOINING_SHARE * 60 * policy.checkpoints[-1], 10 * policy.tick_seconds)
        if ledger.loop.running - since >= longest_wait and not ledger.promotions(canary.repo):
            dissolve(ledger, canary, "canary_restarted", "Only some of its stack were approved.")


def _say_what_for(ledger: LedgerTransaction, policy: Policy, canary: CanaryRecord) -> None:
    others = unapproved(ledger, policy, canary) if canary.state in FINISHED else []
    due = next((it for it in canary.checkpoints if it.status != "passed"), None)
    reason = {
        "stacking": "its stack to be made",
        "gating": "its stack to pass the gates",
        "observing": f"the checkpoint at {due.minutes if due else 0:g} minutes",
        "splitting": "its stack, which failed, to be split",
        "observed": "the last run of the whole suite",
    }.get(canary.state)
    if canary.trouble:
        reason = f"a probe that decides. {canary.trouble.said}"
    for item in map(ledger.item, canary.members):
        if item.id in others:
            why = f", since {item.cautions[0]}" if item.cautions else ""
            wait(ledger, item, f"your approval{why}: {approval_of(item)}")
        elif others:
            wait(ledger, item, f"your approval of the rest of its stack: {_ids(others)}")
        elif reason:  # The governor says why a canary that is ready still waits.
            wait(ledger, item, reason, obstructed=canary.trouble is not None)


def approval_of(item: ItemRecord) -> str:
    return f"`hiro improve approve {item.id}`"


def _ids(item_ids: Sequence[int]) -> str:
    return ", ".join(map(str, item_ids))
