"""The state machine of improvement items, and the funnel's counters."""

from actors.scheduler.ranking import rank
from protocol.errors import Code, HiroError
from protocol.improve import ItemState
from store.ledger.records import ItemRecord, Loop, Trouble
from store.ledger.transaction import UNFINISHED, LedgerTransaction

#: Entering a state appends an event of its name.
TRANSITIONS: dict[ItemState, tuple[ItemState, ...]] = {
    "queued": ("investigating", "cancelled"),
    "investigating": ("candidate", "queued", "blocked", "rejected", "cancelled"),
    "candidate": ("testing", "implemented", "queued", "blocked", "rejected", "cancelled"),
    "testing": ("canary", "implemented", "candidate", "queued", "blocked", "rejected", "cancelled"),
    "canary": ("implemented", "candidate", "queued", "rejected", "cancelled"),
    "implemented": ("rolled-back",),
    "blocked": ("queued", "cancelled"),
    "rejected": ("queued",),
    "cancelled": ("queued",),
    "rolled-back": ("queued", "implemented"),
}
AT_WORK: tuple[ItemState, ...] = ("investigating", "candidate", "testing")
GATES = (
    *("scope", "syntax", "targeted-test", "production-guards"),
    *("baseline-contrast", "comparative", "adversarial"),
)
#: An item has reached a stage once it has passed it, on any attempt.
STAGES = ("queued", "reproduction", "construction", *GATES, "canary", "promotion")
_STAGE_IN: dict[ItemState, str] = {
    "queued": "queued",
    "investigating": "reproduction",
    "candidate": "construction",
    "testing": GATES[0],
    "canary": "canary",
    "implemented": "promotion",
}
WARNING_STREAK = 10
ITS_TURN = "its turn in the queue"
_LONGEST_BACK_OFF_TICKS = 8


def move(ledger: LedgerTransaction, item: ItemRecord, state: ItemState, detail: str = "") -> None:
    if state not in TRANSITIONS[item.state]:
        raise HiroError(Code.CONFLICT, f"Item {item.id} is {item.state}, so it cannot be {state}.")
    ledger.tally("state", item.state, -1)
    item.state = state
    enter(ledger, item, detail)


def enter(ledger: LedgerTransaction, item: ItemRecord, detail: str = "") -> None:
    ledger.tally("state", item.state)
    ledger.event(item, item.state, detail)
    if item.dropout:
        ledger.tally("fell", item.dropout, -1)
    has_work = item.state in ("queued", *AT_WORK)
    item.worker = ("lesson" if item.mark else "builder") if has_work else ""
    item.trouble = item.dropout = item.outcome = item.waiting_for = None
    item.progress_at = ledger.loop.running
    wait(ledger, item, ITS_TURN if item.state in UNFINISHED else None)
    rank(item)


def end(
    ledger: LedgerTransaction,
    item: ItemRecord,
    state: ItemState,
    cause: str,
    detail: str = "",
    stage: str = "",
) -> None:
    """End an item. The funnel counts it under the fixed phrase `cause`, at `stage` or else its
    current stage."""
    stage = stage or _present_stage(ledger, item)
    move(ledger, item, state, detail or cause)
    item.epoch += 1
    item.outcome = detail or cause
    item.dropout = f"{stage}/{cause}"
    ledger.tally("fell", item.dropout)


def _present_stage(ledger: LedgerTransaction, item: ItemRecord) -> str:
    if item.mark:
        return "lesson"  # The funnel shows only code fixes.
    if item.dropout:
        return item.dropout.partition("/")[0]
    is_observed = item.last_canary is not None and ledger.canary(item.last_canary).has_passed
    is_for_a_branch = item.state == "candidate" and item.packet is not None
    return "promotion" if is_observed or is_for_a_branch else _STAGE_IN[item.state]


def name_of(item: ItemRecord) -> str:
    return f"Item {item.id} ({' '.join(item.title.split())[:100]})"


def stage_of(fell_at: str) -> str:
    """Map the step at which an attempt failed to its funnel stage."""
    return "construction" if fell_at == "applies" else fell_at


def requeue(ledger: LedgerTransaction, item: ItemRecord, event: str, detail: str) -> None:
    """Clear an item's work and queue it again. It must already have left its canary."""
    ledger.event(item, event, detail)
    item.epoch += 1
    item.base = item.reproduction = item.candidate = item.commit = None
    item.packet = item.target = item.sandboxed = item.last_canary = item.branch = None
    item.round, item.useless_tests, item.gates, item.cautions = [], [], [], []
    move(ledger, item, "queued")


def wait(
    ledger: LedgerTransaction, item: ItemRecord, reason: str | None, *, obstructed: bool = False
) -> None:
    item.obstructed = obstructed
    if reason != item.waiting_for or reason is None:
        item.waiting_for, item.waiting_since = reason, ledger.now if reason else None


def passed(ledger: LedgerTransaction, item: ItemRecord, stage: str) -> None:
    ledger.loop.streaks.pop(stage, None)
    reach(ledger, item, stage)


def reach(ledger: LedgerTransaction, item: ItemRecord, stage: str) -> None:
    if stage not in item.reached:
        item.reached.append(stage)
        ledger.tally("reached", stage)


def failed(ledger: LedgerTransaction, stage: str) -> None:
    streaks = ledger.loop.streaks
    streaks[stage] = streaks.get(stage, 0) + 1
    if streaks[stage] == WARNING_STREAK:
        ledger.notice("warning", _warning(stage, WARNING_STREAK))


def warnings(loop: Loop) -> list[str]:
    return [_warning(it, count) for it, count in loop.streaks.items() if count >= WARNING_STREAK]


def back_off(
    ledger: LedgerTransaction, earlier: Trouble | None, said: str, tick_seconds: float
) -> Trouble:
    count = earlier.count + 1 if earlier else 1
    ticks = min(2 ** min(count - 1, 10), _LONGEST_BACK_OFF_TICKS)
    return Trouble(said, count, ledger.loop.running + (ticks - 0.5) * tick_seconds)


def is_due(ledger: LedgerTransaction, trouble: Trouble | None) -> bool:
    return trouble is None or ledger.loop.running >= trouble.retry_at


def _warning(stage: str, count: int) -> str:
    return f"The improvement loop has failed {count} times in a row at {stage}. See its funnel."
