"""Which tool a request is likely to want, learnt from the bank of examples.

It is ridge regression over a sentence's embedding and its words. The embedding carries meaning
across languages, and the words tell "add it" from "is it added". Without the embedding model, the
words do alone.
"""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from actors.assistant.aids.examples import REPLY, bank
from actors.assistant.policy.decision import Effect
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Example
from actors.assistant.turn.state import Hint
from actors.assistant.world import Embedder

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Matrix = NDArray[Any]

_CHARACTERS = 400
_BUCKETS = 4096
_RIDGE = 0.3
_SHARPNESS = 8.0
_SHOWN = 4
#: Below this, a request is taken to want a change: a needless "nothing was changed" is harmless.
_HARMLESS = 0.5

_trained: dict[tuple[Registry, bool], "_Selector"] = {}


def hint(text: str, registry: Registry, embed: Embedder) -> Hint:
    # Of a long message, the request is at one end or the other.
    text = text if len(text) < _CHARACTERS else f"{text[: _CHARACTERS // 2]} {text[-100:]}"
    vector = embed([text])
    if (registry, bool(vector)) not in _trained:
        vectors = vector and embed([it.text for it in bank(registry)], keep=True)
        vector = vectors and vector
        _trained[registry, bool(vector)] = _Selector(bank(registry), vectors)
    return _trained[registry, bool(vector)].hint(text, vector)


def effect_wanted(hint: Hint, registry: Registry) -> Effect | None:
    """A read or a change; or None for chat."""
    tools = registry.tools
    reading = sum(
        score for it, score in hint.scores.items() if it in tools and tools[it].effect is Effect.READ
    )
    if hint.scores and reading + hint.scores.get(REPLY, 0) < _HARMLESS:
        return Effect.UNDOABLE
    return Effect.READ if hint.by_meaning and reading > 0.8 else None


class _Selector:
    def __init__(self, examples: Sequence[Example], vectors: Sequence[bytes] | None) -> None:
        import numpy as np  # Not at the start: it would slow that, and cost an idle Hiro memory.

        self._examples = examples
        self._names = list(dict.fromkeys(it.call.name for it in examples))
        counts = _counts([it.text for it in examples])
        self._rarity = np.log((1 + len(examples)) / (1 + counts.sum(axis=0))).astype("f4")
        self._features = self._featured(counts, vectors)
        wanted = np.array([[it.call.name == name for name in self._names] for it in examples], "f4")
        kernel = self._features @ self._features.T + _RIDGE * np.eye(len(examples), dtype="f4")
        self._weights = np.linalg.solve(kernel, wanted)

    def hint(self, text: str, vector: Sequence[bytes] | None) -> Hint:
        import numpy as np

        likeness = self._features @ self._featured(_counts([text]), vector)[0]
        odds = np.exp(_SHARPNESS * (likeness @ self._weights))
        shares = odds / odds.sum()
        scores = {self._names[it]: round(float(shares[it]), 3) for it in np.argsort(-shares)}
        likely = [it for it, score in list(scores.items())[:3] if score > 0.05]
        nearest = (self._examples[it] for it in np.argsort(-likeness))
        examples = [it for it in nearest if it.call.name in likely][:_SHOWN]
        return Hint(scores, tuple(examples[::-1]), by_meaning=bool(vector))

    def _featured(self, counts: "Matrix", vectors: Sequence[bytes] | None) -> "Matrix":
        import numpy as np

        words = counts * self._rarity
        words /= np.maximum(np.linalg.norm(words, axis=1, keepdims=True), 1e-6)
        if not vectors:
            return words
        return np.hstack([words, np.frombuffer(b"".join(vectors), "<f4").reshape(len(words), -1)])


def _counts(texts: Sequence[str]) -> "Matrix":
    """Which words, pairs of words and starts of words each text has."""
    import numpy as np

    counts = np.zeros((len(texts), _BUCKETS), "f4")
    for row, text in enumerate(texts):
        bare = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
        words = re.findall(r"[a-z]+|\d|\?", re.sub(r"\d+", "0", bare.replace("'", "")))
        pairs = map(" ".join, pairwise(["^", *words]))
        for feature in (*words, *pairs, *(f"{it[:4]}-" for it in words)):
            counts[row, zlib.crc32(feature.encode()) % _BUCKETS] = 1
    return counts
