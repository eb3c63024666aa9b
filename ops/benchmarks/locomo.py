"""Evidence recall on LoCoMo, through the commands: `python -m ops.benchmarks.locomo FILE`.

FILE is data/locomo10.json of snap-research/LoCoMo (Maharana et al., CC BY-NC 4.0). Each
conversation is an owner, and each turn a page. Ranking was tuned on the first three alone.
"""

import argparse
import json
import re
import sqlite3
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

from ops.benchmarks.rig import Rig
from ops.benchmarks.vector_rig import vector_rig
from protocol.recall import SearchMemory
from protocol.search import SearchNotes

_TUNED_ON = 3
_ADVERSARIAL = 5


def _pages(conversation: dict[str, Any], *, dated: bool) -> Iterator[dict[str, str]]:
    for session in count(1):
        if f"session_{session}" not in conversation:
            return
        for turn in conversation[f"session_{session}"]:
            text = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip()
            title = conversation[f"session_{session}_date_time"] if dated else turn["dia_id"]
            yield {"id": turn["dia_id"], "type": "document", "title": title, "text": text}


def _recalls(hiro: Rig, sample: dict[str, Any], *, dated: bool) -> Iterator[tuple[float, ...]]:
    """For each question: Hiro's recall at 5 and at 10; by words alone, and plain FTS5's, at 10."""
    owner, pages = sample["sample_id"], list(_pages(sample["conversation"], dated=dated))
    (file := hiro.home.path / f"{owner}.jsonl").write_text("\n".join(map(json.dumps, pages)))
    hiro.command("hiro", "memory", "import", str(file), "--owner", owner)
    hiro.command("hiro", "memory", "sync")
    plain = sqlite3.connect(":memory:")
    plain.execute("CREATE VIRTUAL TABLE t USING fts5(id UNINDEXED, text, tokenize = porter)")
    plain.executemany("INSERT INTO t VALUES (:id, :text)", pages)
    with hiro.client() as client:
        for it in sample["qa"]:
            gold = set(re.findall(r"D\d+:\d+", " ".join(it["evidence"]))) & {p["id"] for p in pages}
            if it["category"] == _ADVERSARIAL or not gold:
                continue
            ours, by_words = (
                [hit.id for hit in client.call(kind(it["question"], owner)).hits]
                for kind in (SearchNotes, SearchMemory)
            )
            either = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", it["question"]))
            rows = plain.execute("SELECT id FROM t(?) ORDER BY rank LIMIT 10", (either,))
            lists = (ours[:5], ours, by_words, [row[0] for row in rows])
            yield tuple(len(gold.intersection(found)) / len(gold) for found in lists)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--tuning", action="store_true", help="the first three alone")
    parser.add_argument("--undated", action="store_true", help="give the pages no date")
    arguments = parser.parse_args()
    samples = json.loads(arguments.file.read_bytes())[: _TUNED_ON if arguments.tuning else None]
    with vector_rig() as hiro:
        results = [list(_recalls(hiro, it, dated=not arguments.undated)) for it in samples]
    parts = {"all": results, "tuned on": results[:_TUNED_ON], "held out": results[_TUNED_ON:]}
    for name, part in parts.items():
        if rows := [row for conversation in part for row in conversation]:
            at_5, at_10, by_words, plain = (fmean(column) for column in zip(*rows, strict=True))
            print(
                f"{name}: {len(rows)} questions, R@5 {at_5:.1%}, R@10 {at_10:.1%}; "
                f"by words alone R@10 {by_words:.1%}; plain FTS5 R@10 {plain:.1%}"
            )


if __name__ == "__main__":
    main()
