"""The embedding model beside sentence-transformers: `python -m ops.benchmarks.embedding`.

Install the peer with `pip install sentence-transformers`. Both embed a sample of Hiro's example
requests, and some awkward texts, in turn.
"""

import random
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

from actors.assistant.aids.examples import bank
from actors.assistant.tools.registry import BUILT_IN
from actors.model_agent.model.catalog import ENCODER
from actors.model_agent.model.encoder import Encoder
from launcher.settings import ModelSettings
from protocol.cancel import Cancel

_Embed = Callable[[Sequence[str]], NDArray[np.float32]]

_SAMPLE, _ROUNDS = 800, 3
_AWKWARD = ("", "🎉 🎂", "明日の予定は?", "Напомни мне позвонить", "very long " * 500)


def _seconds(embed: _Embed, batches: Sequence[Sequence[str]]) -> float:
    started = time.perf_counter()
    for batch in batches:
        embed(batch)
    return time.perf_counter() - started


def _compare_speed(ours: _Embed, theirs: _Embed, requests: Sequence[str]) -> None:
    long_texts = [" ".join(requests[start : start + 25]) for start in range(0, _SAMPLE, 25)]
    workloads: dict[str, Sequence[Sequence[str]]] = {
        "A short text, alone": [[it] for it in requests[:100]],
        "A short text, in a batch": [requests],
        "A text of the full length, in a batch": [long_texts],
    }
    for name, batches in workloads.items():
        rounds = [(_seconds(ours, batches), _seconds(theirs, batches)) for _ in range(_ROUNDS)]
        count = sum(map(len, batches))
        here, peer = (1000 * median(side) / count for side in zip(*rounds, strict=True))
        print(f"{name}: {here:.1f} ms here, {peer:.1f} ms for the peer: {here / peer:.2f}x")


def _server_mib() -> float:
    children = psutil.Process().children()
    (server,) = (it for it in children if it.cmdline()[-1].endswith("llama_server"))
    return server.memory_info().rss / 2**20


def main(encoder: Encoder) -> None:
    def ours(texts: Sequence[str]) -> NDArray[np.float32]:
        if (vectors := encoder.embed(texts, Cancel(), lambda _: None)) is None:
            raise SystemExit("There is no embedding model. Run `hiro model prepare`.")
        return np.array([np.frombuffer(it, "<f4") for it in vectors])

    def theirs(texts: Sequence[str]) -> NDArray[np.float32]:
        return np.asarray(peer.encode(list(texts), normalize_embeddings=True))

    print(f"Loading: {_seconds(ours, [['Hello']]):.1f} s, {_server_mib():.0f} MiB")
    peer = SentenceTransformer(ENCODER.name, revision=ENCODER.revision, device="cpu")
    requests = random.Random(1).sample([it.text for it in bank(BUILT_IN)], _SAMPLE)
    texts = [*requests, *_AWKWARD]
    cosines = (ours(texts) * theirs(texts)).sum(axis=1)
    print(f"Cosine, {len(texts)} texts: least {cosines.min():.4f}, median {median(cosines):.4f}")
    _compare_speed(ours, theirs, requests)
    print(f"After the long texts: {_server_mib():.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="hiro-") as home:
        made = Encoder(ModelSettings(), Path(home), lambda: None, lambda: False)
        with closing(made):
            main(made)
