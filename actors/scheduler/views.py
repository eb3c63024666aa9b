"""Builds the owner's views of the ledger. None reads more than one page of it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from actors.scheduler import intake, lifecycle, pipeline, running_clock, stacking
from actors.scheduler.jobs import Policy
from actors.scheduler.ranking import reasons
from protocol.errors import Code, HiroError
from protocol.improve import Canary, CanaryStatus, Funnel, Item, ItemPage, ListItems, Span, Stage
from store.ledger.records import CanaryRecord, ItemRecord
from store.ledger.transaction import UNFINISHED, LedgerTransaction


def summary(ledger: LedgerTransaction, item: ItemRecord) -> Item:
    waiting_for, since = item.waiting_for, item.waiting_since
    paused = bool(ledger.loop.paused_at) and item.state in UNFINISHED and not item.branch
    if paused:
        waiting_for, since = "the loop to go on: `hiro-supervisor resume`", ledger.loop.paused_at
    return Item(
        *(item.id, item.title, item.state, item.repo, item.test),
        source=item.source,
        created_at=item.created_at,
        score=item.score,
        ranking=reasons(item),
        attempt_count=item.attempt_count,
        waiting_for=waiting_for,
        waiting_since=since,
        troubled=item.obstructed,
        awaits_owner=str(item.waiting_for).endswith(stacking.approval_of(item)),
        approved=item.state == "canary" and item.approved == item.fix,
        paused=paused,
        rolling_back=item.rollback is not None,
        outcome=item.outcome,
        actions=intake.actions(item),
        base=item.base,
        commit=item.commit,
        branch=item.branch,
        packet=item.packet,
        sandboxed=item.sandboxed,
        cautions=tuple(item.cautions),
        mark=item.mark,
    )


def detail(ledger: LedgerTransaction, policy: Policy, item: ItemRecord) -> Item:
    attempts = ledger.attempts(item)
    diff = stacking.change_of(ledger, item).diff if item.candidate else ledger.patch(item)
    return replace(
        summary(ledger, item),
        body=pipeline.fault_of(ledger, item).body,
        diff=diff.decode(errors="replace"),
        gates=tuple(item.gates),
        attempts=tuple(attempts),
        canary=_canary(ledger, policy, item),
        events=tuple(ledger.events(item)),
    )


def page(ledger: LedgerTransaction, request: ListItems) -> ItemPage:
    after = None
    if request.after:
        try:
            place, item_id = (int(it[:18]) for it in request.after.split("_"))
        except ValueError:
            raise HiroError(Code.INVALID, "There is no such page. Start from the first.") from None
        after = place, item_id
    items, last = ledger.page_in(request.state, after, request.limit)
    shown = tuple(summary(ledger, it) for it in items)
    return ItemPage(shown, f"{last[0]}_{last[1]}" if last else None, ledger.tallies("state"))


def funnel(ledger: LedgerTransaction) -> Funnel:
    reached = ledger.tallies("reached")
    falls = defaultdict[str, dict[str, int]](dict)
    for fall, count in ledger.tallies("fell").items():
        stage, _, cause = fall.partition("/")
        falls[stage][cause] = count
    stages = tuple(Stage(name, reached.get(name, 0), falls[name]) for name in lifecycle.STAGES)
    warnings = tuple(lifecycle.warnings(ledger.loop))
    return Funnel(stages, ledger.tallies("attempt"), ledger.tallies("strategy"), warnings)


def _canary(ledger: LedgerTransaction, policy: Policy, item: ItemRecord) -> Canary | None:
    chosen = item.canary if item.state == "canary" else item.last_canary
    canary = ledger.canary(chosen) if chosen else None
    if canary is None or not canary.checkpoints:
        if item.state != "canary":
            return None
        planned = tuple(stacking.planned(ledger, policy))
        if canary is None:
            return Canary(None, "waiting", planned, planned[-1].minutes, items=(item.id,))
        members, status = tuple(canary.members), _status(ledger, canary)
        return Canary(
            canary.id, "gating", planned, planned[-1].minutes, items=members, status=status
        )
    checkpoints = tuple(
        replace(
            it,
            due_at=running_clock.time_of_day(
                ledger.loop, canary.zero + 60 * it.minutes, ledger.now
            ),
        )
        if it.status != "passed" and canary.state == "observing"
        else it
        for it in canary.checkpoints
    )
    return Canary(
        canary.id,
        "gating" if canary.state == "stacking" else canary.state,
        checkpoints,
        checkpoints[-1].minutes,
        round(stacking.observed(ledger, canary) / 60, 4),
        canary.started_at,
        tuple(canary.members),
        canary.commit,
        tuple(_timeline(ledger, canary)),
        _status(ledger, canary),
    )


def _status(ledger: LedgerTransaction, canary: CanaryRecord) -> CanaryStatus:
    if canary.split:
        return "failed"
    if canary.has_passed:
        return "passed"
    if canary.state == "ended":
        return "stopped"
    if ledger.loop.halted_at:
        return "paused"
    return "observing" if canary.state == "observing" else "gating"


def _timeline(ledger: LedgerTransaction, canary: CanaryRecord) -> Iterator[Span]:
    assert canary.started_at
    loop, at, end = ledger.loop, canary.started_at, canary.ended_at or ledger.now
    gaps = ledger.gaps(canary.started, loop.running if canary.ended is None else canary.ended)
    if loop.halted_at and canary.ended is None:
        gaps.append(Span("paused", loop.halted_at, max(end, loop.halted_at)))
    for gap in (it for it in gaps if it.end > at and it.start < end):
        if gap.start > at:
            yield Span("observed", at, gap.start)
        yield Span(gap.kind, max(gap.start, at), at := min(gap.end, end))
    if end > at:
        yield Span("observed", at, end)
