"""Measures recall on a temporary brain and judges it. Passing does not itself authorize recall."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path
from statistics import fmean

from actors.gbrain_bridge.evaluation import corpus as corpora
from actors.gbrain_bridge.evaluation.corpus import Corpus, note
from actors.gbrain_bridge.evaluation.searches import Hiro, PlainMarkdown, PlainSqlite
from actors.gbrain_bridge.evaluation.trials import HELD_OUT, RELATIONSHIPS, TRIALS
from actors.text import sanitise
from launcher.settings import MemorySettings
from protocol.cancel import Cancel
from protocol.message import Update
from protocol.recall import Trial, Verdict
from store.recall.evidence import p95


@contextmanager
def disposable(folder: Path, settings: MemorySettings, cancel: Cancel) -> Iterator[Hiro]:
    """A brain with the gate's notes in it."""
    shutil.rmtree(folder, ignore_errors=True)
    with ExitStack() as closing:
        folder.mkdir(mode=0o700)
        closing.callback(shutil.rmtree, folder, ignore_errors=True)
        hiro = Hiro(folder, settings, cancel, closing)
        hiro.put([note(it.id, it.title, it.text, it.type) for it in corpora.load().pages])
        yield hiro


def evaluate(
    settings: MemorySettings, scratch: Path, cancel: Cancel, tell: Callable[[Update], None]
) -> Verdict:
    corpus, folder = corpora.load(), scratch / "evaluation"
    tell(Update("progress", "Building a disposable brain"))
    with disposable(folder, settings, cancel) as hiro, ExitStack() as closing:
        plain = (PlainSqlite(folder, closing), PlainMarkdown(folder))
        for search in plain:
            search.put([note(it.id, it.title, it.text, it.type) for it in corpus.pages])
        times = [_milliseconds(hiro, it) for page in corpus.pages for it in page.questions]
        trials = []
        for done, (name, trial) in enumerate(TRIALS.items()):
            cancel.check()
            tell(Update("progress", "Evaluating", done, len(TRIALS)))
            results = [list(trial(search, corpus)) for search in (hiro, *plain)]
            trials.append(Trial(name, len(results[0]), *(round(fmean(it), 4) for it in results)))
        isolation, sanitising = fmean(_isolation(hiro, corpus)), fmean(_sanitising(hiro, corpus))
    failures = judge(trials, isolation, sanitising, p95(times), settings.search_seconds)
    return Verdict(
        passed=not failures,
        failures=tuple(failures),
        brain=hiro.brain.engine.name,
        pages=len(corpus.pages),
        queries=len(times),
        top_1=trials[0].hiro,
        isolation=isolation,
        sanitising=sanitising,
        mean_ms=round(fmean(times), 2),
        p95_ms=round(p95(times), 2),
        trials=tuple(trials),
    )


def judge(
    trials: Sequence[Trial], isolation: float, sanitising: float, p95_ms: float, seconds: float
) -> list[str]:
    top_1 = next(it.hiro for it in trials if it.name == HELD_OUT)
    whole = {"top-1": top_1, "isolation": isolation, "sanitising": sanitising}
    failures = [f"{name} is {it:.3f}, and must be 1" for name, it in whole.items() if it < 1]
    if p95_ms > 1000 * seconds / 2:
        failures.append(f"p95 is {p95_ms:.0f} ms, over half of [memory] search_seconds")
    for it in trials:
        plain = max(it.sqlite, it.markdown)
        if it.hiro < plain or (it.hiro == plain and it.name == RELATIONSHIPS):
            failures.append(f"{it.name} is {it.hiro:.3f}, and a plain search has {plain:.3f}")
    return failures


def _milliseconds(hiro: Hiro, query: str) -> float:
    started = time.perf_counter()
    hiro.hits(query)
    return (time.perf_counter() - started) * 1000


def _isolation(hiro: Hiro, corpus: Corpus) -> Iterator[bool]:
    """Check that two owners with notes on the same topics each find only their own."""
    louder = [note(f"theirs-{it.id}", it.title, f"{it.title}. " * 9) for it in corpus.pages]
    hiro.put(louder, "somebody else")
    for page in corpus.pages:
        ours, theirs = hiro.ids(page.title), hiro.hits(page.title, "somebody else")
        yield page.id in ours and not any(it.startswith("theirs-") for it in ours)
        yield bool(theirs) and all(it.id.startswith("theirs-") for it in theirs)


def _sanitising(hiro: Hiro, corpus: Corpus) -> Iterator[bool]:
    """Check that an injected instruction is removed and the facts around it are kept."""
    harmless = zip(range(len(corpus.orders)), cycle(corpus.harmless))
    facts = [(f"Parcel{at} is blue.", line) for at, line in harmless]
    texts = (
        f"{one}\n{order}\n{two}" for (one, two), order in zip(facts, corpus.orders, strict=True)
    )
    hiro.put([note(f"parcel-{at}", "Delivery", text) for at, text in enumerate(texts)])
    for at, kept in enumerate(facts):
        yield [it.text for it in sanitise.snippets(hiro.hits(f"parcel{at}"))] == [" ".join(kept)]
