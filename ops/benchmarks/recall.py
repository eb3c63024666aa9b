"""Search and import speed, beside their peers: `python -m ops.benchmarks.recall gbrain|scale`.

`gbrain` needs HIRO_GBRAIN_PATH and HIRO_BUN_PATH. Pages have 60 words, drawn by Zipf's law from
20,000, and a query is three words of one page. Peers take turns, query by query.
"""

import argparse
import json
import os
import random
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from itertools import accumulate
from statistics import fmean
from typing import Any, Self

import psutil

from actors.gbrain_bridge.engines import GBrain
from actors.gbrain_bridge.session import Session
from launcher import process, runtime
from launcher.settings import ENVIRONMENT
from launcher.settings_file import load_settings
from ops.benchmarks.rig import Rig, rig
from protocol.cancel import Cancel
from protocol.client import Client
from protocol.recall import GetMemoryStatus, SearchMemory
from store.assistant import outbox
from store.database import Database
from store.schema import ASSISTANT

_QUERIES, _WARM_UP = 300, 30
_BY_WORDS = '[model]\nembedding = "none"\n'
_Search = Callable[[str], object]


class Peak:
    """The most memory that a rig's processes and commands use together."""

    def __init__(self, hiro: Rig, *, with_this_process: bool = False) -> None:
        self.mib = 0.0
        self._hiro = hiro
        self._own = {os.getpid()} if with_this_process else set()
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._watcher.join()

    def _watch(self) -> None:
        while not self._done.wait(0.5):
            pids = self._own | {it.pid for it in psutil.Process().children()}
            if found := runtime.published(self._hiro.home):
                pids |= {it.pid for it in process.marked(found.mark)}
            self.mib = max(self.mib, sum(map(process.memory_bytes, pids)) / 2**20)


def texts(count: int) -> Iterator[str]:
    chance = random.Random(1)
    syllables = [one + two for one in "bdfgklmnprstvz" for two in "aiou"]
    words = ["".join(chance.choices(syllables, k=3)) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(20, 20 + len(words))))
    return (" ".join(chance.choices(words, cum_weights=weights, k=60)) for _ in range(count))


def _load(hiro: Rig, count: int) -> tuple[float, float]:
    """The seconds from import to the end of sync, and the most memory that all of it used."""
    with (file := hiro.home.path / "pages.jsonl").open("w") as lines:
        for number, text in enumerate(texts(count)):
            print(json.dumps({"id": number, "title": f"Page {number}", "text": text}), file=lines)
    hiro.command("hiro", "memory", "sync")
    with Peak(hiro) as peak:
        seconds = hiro.command("hiro", "memory", "import", str(file))
        seconds += hiro.command("hiro", "memory", "sync")
    return seconds, peak.mib


def race(count: int, searches: dict[str, _Search]) -> dict[str, tuple[float, float]]:
    """The mean and the p95 of each, in milliseconds."""
    chance, some = random.Random(2), list(texts(min(count, 1000)))
    times: dict[str, list[float]] = {name: [] for name in searches}
    for _ in range(_WARM_UP + _QUERIES):
        query = " ".join(chance.sample(chance.choice(some).split(), 3))
        for name, search in chance.sample(list(searches.items()), len(searches)):
            started = time.perf_counter()
            if not search(query):
                raise RuntimeError(f"{name} found nothing for {query}")
            times[name].append((time.perf_counter() - started) * 1000)
    kept = {name: sorted(it[_WARM_UP:]) for name, it in times.items()}
    figures = {name: (fmean(it), it[len(it) * 95 // 100]) for name, it in kept.items()}
    for name, (mean, p95) in figures.items():
        print(f"{name}, {count:,} records: mean {mean:.2f} ms, p95 {p95:.2f} ms")
    return figures


def _bridged(client: Client) -> _Search:
    return lambda query: client.call(SearchMemory(query)).hits


def _bare(hiro: Rig, stack: ExitStack) -> _Search:
    """The stopped home's GBrain, asked what the bridge would ask it."""
    engine = GBrain(load_settings(hiro.home).memory)
    with Database(ASSISTANT, hiro.home.data, read_only=True) as source:
        namespace = outbox.digest_of(source)("owner:me")
    session = Session(engine.start(hiro.home.brain, 120, Cancel()), 120)
    stack.callback(session.close)
    return lambda query: session.call("search", engine.question(namespace, query, 10), Any, 60)


def beside_gbrain() -> None:
    if not os.environ.get("HIRO_GBRAIN_PATH"):
        raise SystemExit("Set HIRO_GBRAIN_PATH and HIRO_BUN_PATH.")
    with ExitStack() as stack:
        embedded, bridged, bare = (stack.enter_context(rig(_BY_WORDS)) for _ in range(3))
        embedded.environment = {
            k: v for k, v in embedded.environment.items() if k not in ENVIRONMENT
        }
        for hiro in (embedded, bridged, bare):
            _load(hiro, 500)
        bare.command("hiro-supervisor", "stop")
        searches = {
            "embedded": _bridged(stack.enter_context(embedded.client())),
            "GBrain": _bridged(stack.enter_context(bridged.client())),
            "GBrain alone": _bare(bare, stack),
        }
        it = race(500, searches)
        for name, hiro in (("embedded", embedded), ("GBrain", bridged)):
            inside = stack.enter_context(hiro.client()).call(GetMemoryStatus()).recall
            print(f"{name}, without the bus: mean {inside.mean_ms} ms, p95 {inside.p95_ms} ms")
    print(f"embedded / GBrain, p95: {it['embedded'][1] / it['GBrain'][1]:.3f}")
    print(f"GBrain / GBrain alone, mean: {it['GBrain'][0] / it['GBrain alone'][0]:.3f}")


def at_scale() -> None:
    os.environ.pop("HIRO_GBRAIN_PATH", None)
    with rig(_BY_WORDS) as small:
        few = _load(small, 10_000)
    with rig(_BY_WORDS) as hiro, ExitStack() as stack:
        many = _load(hiro, 100_000)
        raw = stack.enter_context(closing(sqlite3.connect(hiro.home.path / "raw.db")))
        raw.execute("CREATE VIRTUAL TABLE t USING fts5(title, text, tokenize = porter)")
        with raw:
            pages = ((f"Page {at}", text) for at, text in enumerate(texts(100_000)))
            raw.executemany("INSERT INTO t VALUES (?, ?)", pages)
        ranked = "SELECT rowid, title FROM t(?) ORDER BY rank LIMIT 10"
        searches: dict[str, _Search] = {
            "embedded": _bridged(stack.enter_context(hiro.client())),
            "raw FTS5": lambda it: raw.execute(ranked, (it.replace(" ", " OR "),)).fetchall(),
        }
        it = race(100_000, searches)
    print(f"embedded / raw FTS5, p95: {it['embedded'][1] / it['raw FTS5'][1]:.2f}")
    for count, (seconds, mib) in ((10_000, few), (100_000, many)):
        print(f"import and sync, {count:,} pages: {seconds:.1f} s, at most {mib:.0f} MiB")
    print(f"100,000 / 10,000: {many[0] / few[0]:.2f}")


if __name__ == "__main__":
    parts = {"gbrain": beside_gbrain, "scale": at_scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
