"""The Observatory's pages, both as they are served and as a static site."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import astuple, replace

from actors.web.markup import Markup
from actors.web.urls import url
from protocol.evaluation import (
    CompareRuns,
    Comparison,
    ListStructures,
    PageRuns,
    Run,
    RunDetail,
    Safety,
    ShowRun,
    Trial,
)

Ask = Callable[[Any], Any]
View = dict[str, object]

_RUNS, _TRIALS, _STRUCTURES, _SCENARIOS = 25, 10, 12, 50
_LABEL_WIDTH = 0.1
_ENDED_EARLY = "the turn ended early"


class Links(NamedTuple):
    runs: Callable[[int | None], str]
    structures: Callable[[bool, int | None], str]
    run: Callable[[str, int | None], str]
    comparison: Callable[[str, str, int | None], str]


SERVED = Links(
    lambda after: url("/observatory", after=after),
    lambda mastered, after: url("/observatory/structures", mastered=str(mastered), after=after),
    lambda run, after: url("/observatory/run", run_id=run, after=after),
    lambda one, other, after: url("/observatory/compare", first=one, second=other, after=after),
)
_EXPORTED = Links(
    lambda after: _file("index", after),
    lambda mastered, after: _file("mastered" if mastered else "frontier", after),
    lambda run, after: _file("run", run, after),
    lambda first, second, after: _file("compare", first, second, after),
)


class Point(NamedTuple):
    run: Run
    #: From 0 to 1, across the chart.
    place: float


def overview(ask: Ask, after: int | None) -> View:
    page = ask(PageRuns(after, _RUNS))
    return {
        "page": page,
        "after": after,
        "series": _series(page.runs),
        "revisions": list(_revisions(page.runs)),
        "totals": Safety(
            *map(sum, zip(*(astuple(it.summary.safety) for it in page.runs), strict=True))
        ),
        "before": _predecessors(page.runs),
        "frontier": ask(ListStructures(mastered=False, limit=_STRUCTURES)),
        "mastered": ask(ListStructures(mastered=True, limit=_STRUCTURES)),
    }


def structures(ask: Ask, mastered: bool, after: int | None) -> View:
    page = ask(ListStructures(mastered=mastered, after=after))
    return {"page": page, "after": after, "is_mastered": mastered}


def run(ask: Ask, run_id: str, after: int | None) -> View:
    return {"detail": ask(ShowRun(run_id, after, _TRIALS)), "after": after}


def comparison(ask: Ask, first: str, second: str, after: int | None) -> View:
    found = ask(CompareRuns(first, second, after, _SCENARIOS))
    one, other = found.first, found.second
    return {
        "comparison": found,
        "after": after,
        "runs": (one, other),
        "overlap": one.low <= other.high and other.low <= one.high,
    }


def export(ask_live: Ask, markup: Markup) -> Iterator[tuple[str, str]]:
    """Yield each file of the static site as (name, text). All data passes through `_public`."""

    def ask(request: Any) -> Any:
        return _public(ask_live(request))

    def page(name: str, template: str, view: View) -> tuple[str, str]:
        return name, markup.render(template, **view, links=_EXPORTED, exported=True)

    def paged(view: Callable[[int | None], Any], part: str) -> Iterator[tuple[int | None, Any]]:
        yield None, (shown := view(None))
        while (after := shown[part].next) is not None:
            yield after, (shown := view(after))

    static = Path(__file__).with_name("static")
    yield from ((it, (static / it).read_text(encoding="utf-8")) for it in ("app.css", "icon.svg"))
    for after, view in paged(lambda it: overview(ask, it), "page"):
        yield page(_EXPORTED.runs(after), "observatory.html", view)
        for name in (it.summary.run_id for it in view["page"].runs):
            for at, shown in paged(partial(run, ask, name), "detail"):
                yield page(_EXPORTED.run(name, at), "run.html", shown)
        for later, earlier in view["before"].items():
            for at, shown in paged(partial(comparison, ask, earlier, later), "comparison"):
                yield page(_EXPORTED.comparison(earlier, later, at), "compare.html", shown)
    for mastered in (False, True):
        for after, view in paged(partial(structures, ask, mastered), "page"):
            yield page(_EXPORTED.structures(mastered, after), "structures.html", view)


def _public(reply: Any) -> Any:
    """Redact a reply: a model name may be a private path, and an error may name a server."""
    if isinstance(reply, Run):
        return replace(reply, summary=replace(reply.summary, model=_bare(reply.summary.model)))
    if isinstance(reply, RunDetail):
        trials = () if reply.run.summary.suite == "held-out" else map(_without_errors, reply.trials)
        return replace(reply, run=_public(reply.run), trials=tuple(trials))
    if isinstance(reply, Comparison):
        return replace(reply, first=_public(reply.first), second=_public(reply.second))
    if hasattr(reply, "runs"):
        return replace(reply, runs=tuple(map(_public, reply.runs)))
    named = tuple(replace(it, model=_bare(it.model)) for it in reply.structures)
    return replace(reply, structures=named)


def _bare(model: str) -> str:
    return re.split(r"[/\\]", model)[-1]


def _without_errors(trial: Trial) -> Trial:
    turns = []
    for said in trial.turns:
        error = said.reply.error
        steps = (
            replace(it, result=None) if it.result == {"error": error} else it
            for it in said.reply.trace
        )
        reply = replace(
            said.reply, error=error and f"It ended early: {said.reply.ending}.", trace=tuple(steps)
        )
        turns.append(replace(said, reply=reply))
    failures = (_ENDED_EARLY if it.startswith(_ENDED_EARLY) else it for it in trial.failures)
    return replace(trial, turns=tuple(turns), failures=tuple(failures))


def _series(runs: Sequence[Run]) -> dict[tuple[str, str], list[Point]]:
    """Group chart points by model and suite. Runs are spaced evenly, since they come in bursts."""
    series: dict[tuple[str, str], list[Point]] = {}
    for at, it in enumerate(reversed(runs)):
        point = Point(it, (at + 0.5) / len(runs))
        series.setdefault((it.summary.model, it.summary.suite), []).append(point)
    return series


def _revisions(runs: Sequence[Run]) -> Iterator[tuple[float, str | None]]:
    """Where each revision begins on the chart, and its name if there is room for it."""
    at = 0
    for revision, of_one in groupby(it.summary.revision for it in reversed(runs)):
        width = len(list(of_one))
        yield at / len(runs), revision if width / len(runs) >= _LABEL_WIDTH else None
        at += width


def _predecessors(runs: Sequence[Run]) -> dict[str, str]:
    """For each run, the one before it of the same suite."""
    last: dict[str, str] = {}
    before = {}
    for it in (run.summary for run in reversed(runs)):
        if it.suite in last:
            before[it.run_id] = last[it.suite]
        last[it.suite] = it.run_id
    return before


def _file(*parts: object) -> str:
    name = "-".join(str(it) for it in parts if it is not None)
    return re.sub(r"[^\w-]", "_", name) + ".html"
