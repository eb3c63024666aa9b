"""`hiro improve list`, `show` and `funnel`."""

import textwrap
from collections.abc import Iterator

from ops import terminal
from ops.cli import Arguments, report
from ops.commands.status import local_time
from ops.connection import connect
from protocol import improve
from protocol.errors import Code, HiroError
from protocol.improve import Attempt, Canary, Gate, Item

_PAGE = 500


def list_items(arguments: Arguments) -> None:
    if arguments.limit < 1:
        raise HiroError(Code.INVALID, "--limit takes a number from 1 up.")
    hiro, items, after = connect(), list[Item](), None
    while len(items) < arguments.limit:
        size = min(arguments.limit - len(items), _PAGE)
        page = hiro.call(improve.ListItems(after, size, arguments.state))
        items += page.items
        if (after := page.next) is None:
            break
    several = len({it.repo for it in items if it.repo}) > 1
    rows = [
        (
            *(it.id, it.state, it.score if it.waiting_for else None, it.title[:60]),
            it.repo if several else None,
            local_time(it.waiting_since) if it.waiting_since else None,
            it.waiting_for,
        )
        for it in items
    ]
    heading = ("ID", "STATE", "SCORE", "TITLE", "REPOSITORY", "SINCE", "WAITING FOR")
    report(arguments, items, terminal.table([heading, *rows]) or "There are no items.")
    if after:
        terminal.note("There are more. Raise --limit, or choose a --state.")


def show(arguments: Arguments) -> None:
    item = connect().call(improve.ShowItem(arguments.id))
    report(arguments, item, describe(item))


def funnel(arguments: Arguments) -> None:
    found = connect().call(improve.ShowFunnel())
    rows = [(it.name, it.reached, _counts(it.fell, "")) for it in found.stages]
    lines = [
        terminal.table([("STAGE", "PASSED", "ENDED HERE"), *rows]),
        f"Attempts, by where they fell: {_counts(found.attempts, 'none')}",
        f"Edit strategies: {_counts(found.strategies, 'none')}",
        *found.warnings,
    ]
    report(arguments, found, "\n".join(lines))


def describe(item: Item) -> str:
    return "\n".join(_lines(item))


def _lines(item: Item) -> Iterator[str]:
    yield f"Item {item.id}: {item.title}"
    yield f"State: {item.state}" + (f". {item.outcome}" if item.outcome else "")
    yield from ["You have approved it."] * item.approved
    yield from ["A rollback of it waits."] * item.rolling_back
    if item.waiting_for:
        since = f" since {local_time(item.waiting_since)}" if item.waiting_since else ""
        yield f"Waiting{since} for {item.waiting_for}"
        yield f"Rank: {item.score} ({', '.join(f'{it.points:+} {it.why}' for it in item.ranking)})"
    if item.mark:
        yield "`hiro feedback --list` has its words."
    else:
        yield f"Repository: {item.repo}" + (f", at {item.base[:12]}" if item.base else "")
    yield from [f"Test: {item.test}"] * bool(item.test)
    yield from [f"Commit: {item.commit}", f"Packet: {item.packet}"] * bool(item.packet)
    yield from ["Its evidence is from runs with no sandbox."] * (item.sandboxed is False)
    yield from (f"Caution: {it}." for it in item.cautions)
    for attempt in item.attempts:
        yield from _attempt(attempt, is_last=attempt is item.attempts[-1])
    if not item.attempts:
        yield from map(_gate, item.gates)
    if item.diff and not (item.attempts and item.attempts[-1].diff == item.diff):
        yield f"\nDiff\n{_indented(item.diff, 2)}"
    if item.canary:
        yield from _canary(item.canary)
    yield "\nEvents"
    for event in item.events:
        said = event.detail.partition("\n")[0][:160]
        yield f"  {local_time(event.at)}  {event.type}" + f": {said}" * bool(said)


def _attempt(attempt: Attempt, *, is_last: bool) -> Iterator[str]:
    how = f"failed at {attempt.fell_at}" if attempt.fell_at else "passed"
    yield f"\nAttempt {attempt.number} ({attempt.origin}, on {attempt.base[:12]}): {how}"
    yield from (
        f"  {it.path}:{it.line} edited, by strategy {it.strategy}" for it in attempt.receipts
    )
    yield from [_indented(attempt.diff, 2)] * bool(attempt.diff)
    gates = attempt.gates if is_last else [it for it in attempt.gates if not it.passed]
    yield from map(_gate, gates) if attempt.gates else [_indented(attempt.detail, 2)]


def _gate(gate: Gate) -> str:
    verdict = "skipped" if gate.skipped else "passed " if gate.passed else "FAILED "
    return f"  {verdict} {gate.name}\n{_indented(gate.detail, 10)}"


def _canary(canary: Canary) -> Iterator[str]:
    shared = f", shared by items {', '.join(map(str, canary.items))}" * (len(canary.items) > 1)
    observed = f"{canary.observed_minutes:.4g} of {canary.required_minutes:g} minutes observed"
    yield f"\nCanary ({canary.status}{shared}): {observed}"
    for it in canary.checkpoints:
        said = it.detail.partition("\n")[0]
        yield f"  {it.minutes:>5g} min  {local_time(it.due_at)}  {it.status}  {said}".rstrip()
    for span in (it for it in canary.spans if it.kind != "observed"):
        yield f"  {span.kind} from {local_time(span.start)} to {local_time(span.end)}"


def _indented(text: str, width: int) -> str:
    return textwrap.indent(text.replace("\r\n", "\n").rstrip(), " " * width)


def _counts(counts: dict[str, int], otherwise: str) -> str:
    ranked = sorted(counts.items(), key=lambda it: -it[1])
    return ", ".join(f"{name}: {count}" for name, count in ranked) or otherwise
