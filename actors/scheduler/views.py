"""Builds the owner's views of the ledger. None reads more than one page of it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from actors.scheduler import intake, lifecycle, pipeline, running_clock, stacking
from actors.scheduler.jobs import Policy
from actors.scheduler.ranking import reasons
from protocol.errors import Code, HiroError
from protocol.improve import Canary, CanaryStatus, Funnel, Item, ItemPage, ListItems, Span, Stage
from store.ledger.records import Ticket, Trial
from store.ledger.transaction import UNFINISHED, LedgerTransaction


def summary(ledger: LedgerTransaction, ticket: Ticket) -> Item:
    waiting_for, since = ticket.waiting_for, ticket.waiting_since
    paused = bool(ledger.loop.paused_at) and ticket.state in UNFINISHED and not ticket.branch
    if paused:
        waiting_for, since = "the loop to go on: `hiro-supervisor resume`", ledger.loop.paused_at
    return Item(
        *(ticket.id, ticket.title, ticket.state, ticket.repo, ticket.test),
        source=ticket.source,
        created_at=ticket.created_at,
        score=ticket.score,
        ranking=reasons(ticket),
        attempt_count=ticket.attempt_count,
        waiting_for=waiting_for,
        waiting_since=since,
        troubled=ticket.obstructed,
        awaits_owner=str(ticket.waiting_for).endswith(stacking.approval_of(ticket)),
        approved=ticket.state == "canary" and ticket.approved == ticket.fix,
        paused=paused,
        rolling_back=ticket.rollback is not None,
        outcome=ticket.outcome,
        actions=intake.actions(ticket),
        base=ticket.base,
        commit=ticket.commit,
        branch=ticket.branch,
        packet=ticket.packet,
        sandboxed=ticket.sandboxed,
        cautions=tuple(ticket.cautions),
        mark=ticket.mark,
    )


def detail(ledger: LedgerTransaction, policy: Policy, ticket: Ticket) -> Item:
    attempts = ledger.attempts(ticket)
    diff = stacking.change_of(ledger, ticket).diff if ticket.candidate else ledger.patch(ticket)
    return replace(
        summary(ledger, ticket),
        body=pipeline.fault_of(ledger, ticket).body,
        diff=diff.decode(errors="replace"),
        gates=tuple(ticket.gates),
        attempts=tuple(attempts),
        canary=_canary(ledger, policy, ticket),
        events=tuple(ledger.events(ticket)),
    )


def page(ledger: LedgerTransaction, request: ListItems) -> ItemPage:
    after = None
    if request.after:
        try:
            place, item = (int(it[:18]) for it in request.after.split("_"))
        except ValueError:
            raise HiroError(Code.INVALID, "There is no such page. Start from the first.") from None
        after = place, item
    tickets, last = ledger.page_in(request.state, after, request.limit)
    items = tuple(summary(ledger, it) for it in tickets)
    return ItemPage(items, f"{last[0]}_{last[1]}" if last else None, ledger.tallies("state"))


def funnel(ledger: LedgerTransaction) -> Funnel:
    reached = ledger.tallies("reached")
    falls = defaultdict[str, dict[str, int]](dict)
    for fall, count in ledger.tallies("fell").items():
        stage, _, cause = fall.partition("/")
        falls[stage][cause] = count
    stages = tuple(Stage(name, reached.get(name, 0), falls[name]) for name in lifecycle.STAGES)
    warnings = tuple(lifecycle.warnings(ledger.loop))
    return Funnel(stages, ledger.tallies("attempt"), ledger.tallies("strategy"), warnings)


def _canary(ledger: LedgerTransaction, policy: Policy, ticket: Ticket) -> Canary | None:
    chosen = ticket.canary if ticket.state == "canary" else ticket.last_canary
    trial = ledger.trial(chosen) if chosen else None
    if trial is None or not trial.checkpoints:
        if ticket.state != "canary":
            return None
        planned = tuple(stacking.planned(ledger, policy))
        if trial is None:
            return Canary(None, "waiting", planned, planned[-1].minutes, items=(ticket.id,))
        members, status = tuple(trial.members), _status(ledger, trial)
        return Canary(
            trial.id, "gating", planned, planned[-1].minutes, items=members, status=status
        )
    checkpoints = tuple(
        replace(
            it,
            due_at=running_clock.time_of_day(ledger.loop, trial.zero + 60 * it.minutes, ledger.now),
        )
        if it.status != "passed" and trial.state == "observing"
        else it
        for it in trial.checkpoints
    )
    return Canary(
        trial.id,
        "gating" if trial.state == "stacking" else trial.state,
        checkpoints,
        checkpoints[-1].minutes,
        round(stacking.observed(ledger, trial) / 60, 4),
        trial.started_at,
        tuple(trial.members),
        trial.commit,
        tuple(_timeline(ledger, trial)),
        _status(ledger, trial),
    )


def _status(ledger: LedgerTransaction, trial: Trial) -> CanaryStatus:
    if trial.split:
        return "failed"
    if trial.has_passed:
        return "passed"
    if trial.state == "ended":
        return "stopped"
    if ledger.loop.halted_at:
        return "paused"
    return "observing" if trial.state == "observing" else "gating"


def _timeline(ledger: LedgerTransaction, trial: Trial) -> Iterator[Span]:
    assert trial.started_at
    loop, at, end = ledger.loop, trial.started_at, trial.ended_at or ledger.now
    gaps = ledger.gaps(trial.started, loop.running if trial.ended is None else trial.ended)
    if loop.halted_at and trial.ended is None:
        gaps.append(Span("paused", loop.halted_at, max(end, loop.halted_at)))
    for gap in (it for it in gaps if it.end > at and it.start < end):
        if gap.start > at:
            yield Span("observed", at, gap.start)
        yield Span(gap.kind, max(gap.start, at), at := min(gap.end, end))
    if end > at:
        yield Span("observed", at, end)
