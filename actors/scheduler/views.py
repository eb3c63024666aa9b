"""Builds the owner's views of the ledger. None reads more than one page of it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from actors.scheduler import intake, lifecycle, pipeline, running_clock, stacking
from actors.scheduler.jobs import Policy
from actors.scheduler.ranking import reasons
from protocol.errors import Code, HiroError
from protocol.improve import Canary, CanaryStatus, Funnel, Item, ItemPage, ListItems, Span, Stage
from store.ledger.book import UNFINISHED, Book
from store.ledger.records import Ticket, Trial


def summary(book: Book, ticket: Ticket) -> Item:
    waiting_for, since = ticket.waiting_for, ticket.waiting_since
    paused = bool(book.loop.paused_at) and ticket.state in UNFINISHED and not ticket.branch
    if paused:
        waiting_for, since = "the loop to go on: `hiro-supervisor resume`", book.loop.paused_at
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


def detail(book: Book, policy: Policy, ticket: Ticket) -> Item:
    attempts = book.attempts(ticket)
    diff = stacking.change_of(book, ticket).diff if ticket.candidate else book.patch(ticket)
    return replace(
        summary(book, ticket),
        body=pipeline.fault_of(book, ticket).body,
        diff=diff.decode(errors="replace"),
        gates=tuple(ticket.gates),
        attempts=tuple(attempts),
        canary=_canary(book, policy, ticket),
        events=tuple(book.events(ticket)),
    )


def page(book: Book, request: ListItems) -> ItemPage:
    after = None
    if request.after:
        try:
            place, item = (int(it[:18]) for it in request.after.split("_"))
        except ValueError:
            raise HiroError(Code.INVALID, "There is no such page. Start from the first.") from None
        after = place, item
    tickets, last = book.page_in(request.state, after, request.limit)
    items = tuple(summary(book, it) for it in tickets)
    return ItemPage(items, f"{last[0]}_{last[1]}" if last else None, book.tallies("state"))


def funnel(book: Book) -> Funnel:
    reached = book.tallies("reached")
    falls = defaultdict[str, dict[str, int]](dict)
    for fall, count in book.tallies("fell").items():
        stage, _, cause = fall.partition("/")
        falls[stage][cause] = count
    stages = tuple(Stage(name, reached.get(name, 0), falls[name]) for name in lifecycle.STAGES)
    warnings = tuple(lifecycle.warnings(book.loop))
    return Funnel(stages, book.tallies("attempt"), book.tallies("strategy"), warnings)


def _canary(book: Book, policy: Policy, ticket: Ticket) -> Canary | None:
    chosen = ticket.canary if ticket.state == "canary" else ticket.last_canary
    trial = book.trial(chosen) if chosen else None
    if trial is None or not trial.checkpoints:
        if ticket.state != "canary":
            return None
        planned = tuple(stacking.planned(book, policy))
        if trial is None:
            return Canary(None, "waiting", planned, planned[-1].minutes, items=(ticket.id,))
        members, status = tuple(trial.members), _status(book, trial)
        return Canary(
            trial.id, "gating", planned, planned[-1].minutes, items=members, status=status
        )
    checkpoints = tuple(
        replace(
            it, due_at=running_clock.time_of_day(book.loop, trial.zero + 60 * it.minutes, book.now)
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
        round(stacking.observed(book, trial) / 60, 4),
        trial.started_at,
        tuple(trial.members),
        trial.commit,
        tuple(_timeline(book, trial)),
        _status(book, trial),
    )


def _status(book: Book, trial: Trial) -> CanaryStatus:
    if trial.split:
        return "failed"
    if trial.has_passed:
        return "passed"
    if trial.state == "ended":
        return "stopped"
    if book.loop.halted_at:
        return "paused"
    return "observing" if trial.state == "observing" else "gating"


def _timeline(book: Book, trial: Trial) -> Iterator[Span]:
    assert trial.started_at
    loop, at, end = book.loop, trial.started_at, trial.ended_at or book.now
    gaps = book.gaps(trial.started, loop.running if trial.ended is None else trial.ended)
    if loop.halted_at and trial.ended is None:
        gaps.append(Span("paused", loop.halted_at, max(end, loop.halted_at)))
    for gap in (it for it in gaps if it.end > at and it.start < end):
        if gap.start > at:
            yield Span("observed", at, gap.start)
        yield Span(gap.kind, max(gap.start, at), at := min(gap.end, end))
    if end > at:
        yield Span("observed", at, end)
