"""The state machine of improvement items, and the funnel's counters."""

from actors.scheduler.ranking import rank
from protocol.errors import Code, HiroError
from protocol.improve import ItemState
from store.ledger.records import Loop, Ticket, Trouble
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


def move(ledger: LedgerTransaction, ticket: Ticket, state: ItemState, detail: str = "") -> None:
    if state not in TRANSITIONS[ticket.state]:
        raise HiroError(
            Code.CONFLICT, f"Item {ticket.id} is {ticket.state}, so it cannot be {state}."
        )
    ledger.tally("state", ticket.state, -1)
    ticket.state = state
    enter(ledger, ticket, detail)


def enter(ledger: LedgerTransaction, ticket: Ticket, detail: str = "") -> None:
    ledger.tally("state", ticket.state)
    ledger.event(ticket, ticket.state, detail)
    if ticket.fell:
        ledger.tally("fell", ticket.fell, -1)
    has_work = ticket.state in ("queued", *AT_WORK)
    ticket.duty = ("lesson" if ticket.mark else "builder") if has_work else ""
    ticket.trouble = ticket.fell = ticket.outcome = ticket.waiting_for = None
    ticket.progress_at = ledger.loop.running
    wait(ledger, ticket, ITS_TURN if ticket.state in UNFINISHED else None)
    rank(ticket)


def end(
    ledger: LedgerTransaction,
    ticket: Ticket,
    state: ItemState,
    cause: str,
    detail: str = "",
    stage: str = "",
) -> None:
    """End an item. The funnel counts it under the fixed phrase `cause`, at `stage` or else its
    current stage."""
    stage = stage or _present_stage(ledger, ticket)
    move(ledger, ticket, state, detail or cause)
    ticket.epoch += 1
    ticket.outcome = detail or cause
    ticket.fell = f"{stage}/{cause}"
    ledger.tally("fell", ticket.fell)


def _present_stage(ledger: LedgerTransaction, ticket: Ticket) -> str:
    if ticket.mark:
        return "lesson"  # The funnel shows only code fixes.
    if ticket.fell:
        return ticket.fell.partition("/")[0]
    is_observed = ticket.last_canary is not None and ledger.trial(ticket.last_canary).has_passed
    is_for_a_branch = ticket.state == "candidate" and ticket.packet is not None
    return "promotion" if is_observed or is_for_a_branch else _STAGE_IN[ticket.state]


def name_of(ticket: Ticket) -> str:
    return f"Item {ticket.id} ({' '.join(ticket.title.split())[:100]})"


def stage_of(fell_at: str) -> str:
    """Map the step at which an attempt failed to its funnel stage."""
    return "construction" if fell_at == "applies" else fell_at


def requeue(ledger: LedgerTransaction, ticket: Ticket, event: str, detail: str) -> None:
    """Clear an item's work and queue it again. It must already have left its canary."""
    ledger.event(ticket, event, detail)
    ticket.epoch += 1
    ticket.base = ticket.reproduction = ticket.candidate = ticket.commit = None
    ticket.packet = ticket.target = ticket.sandboxed = ticket.last_canary = ticket.branch = None
    ticket.round, ticket.useless_tests, ticket.gates, ticket.cautions = [], [], [], []
    move(ledger, ticket, "queued")


def wait(
    ledger: LedgerTransaction, ticket: Ticket, reason: str | None, *, obstructed: bool = False
) -> None:
    ticket.obstructed = obstructed
    if reason != ticket.waiting_for or reason is None:
        ticket.waiting_for, ticket.waiting_since = reason, ledger.now if reason else None


def passed(ledger: LedgerTransaction, ticket: Ticket, stage: str) -> None:
    ledger.loop.streaks.pop(stage, None)
    reach(ledger, ticket, stage)


def reach(ledger: LedgerTransaction, ticket: Ticket, stage: str) -> None:
    if stage not in ticket.reached:
        ticket.reached.append(stage)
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
