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

from actors.assistant.aids.examples import UNABLE, bank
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
_RIDGE = 0.8
_SHARPNESS = 12.0
_SHOWN = 4
#: Low, since a needless "nothing was changed" is harmless, and a missing one is not.
_A_CHANGE = 0.4
_A_READ = 0.9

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
    """A change, a read, or None for talk."""
    effects = {UNABLE: Effect.OUTSIDE, **{name: it.effect for name, it in registry.tools.items()}}
    if sum(score for it, score in hint.scores.items() if effects.get(it)) > _A_CHANGE:
        return Effect.UNDOABLE
    reads = sum(score for it, score in hint.scores.items() if effects.get(it) is Effect.READ)
    return Effect.READ if hint.by_meaning and reads > _A_READ else None


class _Selector:
    def __init__(self, examples: Sequence[Example], vectors: Sequence[bytes] | None) -> None:
        import numpy as np  # Not at the start: it would slow that, and cost an idle Hiro memory.

        self._examples = examples
        self._names = list(dict.fromkeys(it.call.name for it in examples))
        counts = _counts([it.text for it in examples])
        self._rarity = np.log((1 + len(examples)) / (1 + counts.sum(axis=0)))
        self._vectors = _matrix(vectors or ())
        features = self._featured(counts, vectors)
        kernel = features @ features.T
        kernel[np.diag_indices(len(examples))] += _RIDGE
        wanted = [[it.call.name == name for name in self._names] for it in examples]
        self._weights = features.T @ np.linalg.solve(kernel, np.array(wanted, "f4"))

    def hint(self, text: str, vector: Sequence[bytes] | None) -> Hint:
        import numpy as np

        odds = np.exp(_SHARPNESS * (self._featured(_counts([text]), vector)[0] @ self._weights))
        shares = odds / odds.sum()
        scores = {self._names[it]: round(float(shares[it]), 3) for it in np.argsort(-shares)}
        if not vector:
            return Hint(scores)
        likely = [it for it, score in list(scores.items())[:3] if score > 0.1]
        nearest = (self._examples[it] for it in np.argsort(-self._vectors @ _matrix(vector)[0]))
        examples = [it for it in nearest if it.call.name in likely][:_SHOWN]
        return Hint(scores, tuple(examples[::-1]), by_meaning=True)

    def _featured(self, counts: "Matrix", vectors: Sequence[bytes] | None) -> "Matrix":
        import numpy as np

        counts *= self._rarity
        counts /= np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1e-6)
        return np.hstack([counts, _matrix(vectors)]) if vectors else counts


def _matrix(vectors: Sequence[bytes]) -> "Matrix":
    import numpy as np

    return np.array([np.frombuffer(it, "<f4") for it in vectors])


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
