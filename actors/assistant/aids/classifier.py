"""A text classifier: kernel ridge regression over word features and sentence embeddings.
Embeddings carry meaning across languages; words tell "add it" from "is it added"."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Matrix = NDArray[Any]

L = TypeVar("L", bound=Hashable)

_RIDGE = 0.5
_FOR_MEANING = 2.0
_FOR_PLENTY = 0.5
_ROUNDS = 40


class Classifier(Generic[L]):
    def __init__(
        self, examples: Sequence[tuple[str, L]], vectors: Sequence[bytes] | None, sharpness: float
    ) -> None:
        import numpy as np  # Imported late, to save start-up time and idle memory.

        self._sharpness = sharpness
        self._labels = list(dict.fromkeys(label for _, label in examples))
        # Down-weight labels that have many examples.
        counts = Counter(label for _, label in examples)
        self._priors = np.array([counts[it] ** -_FOR_PLENTY for it in self._labels])
        texts = [_features(text) for text, _ in examples]
        self._holders, self._size = Counter(it for own in texts for it in own), len(examples)
        self._columns = {it: at for at, it in enumerate(self._holders)}
        cells = [(row, *it) for row, own in enumerate(texts) for it in self._weighed(own)]
        rows, columns, values = (np.array(it) for it in zip(*cells, strict=True))
        weights, by_words = _product(columns, rows, values), _product(rows, columns, values)
        self._vectors = self._centre = alike = None
        if vectors:
            self._centre = (known := _matrix(vectors)).mean(axis=0)
            self._vectors = _unit(known - self._centre)
            alike = self._likeness(vectors)

        def kernel(duals: "Matrix") -> "Matrix":
            by_meaning = 0 if alike is None else alike @ duals
            return np.asarray(by_words(weights(duals)) + _RIDGE * duals + by_meaning)

        wanted = [[label == it for it in self._labels] for _, label in examples]
        duals = _solve(kernel, np.array(wanted, "f4"))
        self._of_words, self._of_meaning = weights(duals), duals

    def shares(self, text: str, vector: bytes | None = None) -> dict[L, float]:
        """Return each label's probability, highest first."""
        import numpy as np

        scores = np.zeros(len(self._labels))
        for column, value in self._weighed(_features(text)):
            scores += value * self._of_words[column]
        if vector:
            scores += self._likeness([vector])[0] @ self._of_meaning
        odds = np.exp(self._sharpness * scores) * self._priors
        return {self._labels[it]: float(odds[it] / odds.sum()) for it in np.argsort(-odds)}

    def nearest(self, vector: bytes) -> list[int]:
        """Return the examples' indices, most similar embedding first."""
        return list((-self._likeness([vector])[0]).argsort().tolist())

    def _likeness(self, vectors: Sequence[bytes]) -> "Matrix":
        """Return the similarity to each example.
        It decays faster than a cosine, to favour near examples."""
        import numpy as np

        assert self._vectors is not None
        found = _unit(_matrix(vectors) - self._centre) @ self._vectors.T
        found += math.log(_FOR_MEANING) - 1
        return np.asarray(np.exp(found, out=found))

    def _weighed(self, features: Sequence[str]) -> list[tuple[int, float]]:
        """Return unit-length IDF weights by column.
        Unseen features still count towards the norm."""
        rarity = {it: math.log((1 + self._size) / (1 + self._holders[it])) for it in features}
        length = math.hypot(*rarity.values()) or 1
        return [(self._columns[it], rarity[it] / length) for it in features if it in self._columns]


def _unit(rows: "Matrix") -> "Matrix":
    import numpy as np

    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-6))


def _matrix(vectors: Sequence[bytes]) -> "Matrix":
    import numpy as np

    return np.array([np.frombuffer(it, "<f4") for it in vectors])


def _product(rows: "Matrix", columns: "Matrix", values: "Matrix") -> Callable[["Matrix"], "Matrix"]:
    """Return a function that multiplies by the given sparse matrix, which may have no empty row."""
    import numpy as np

    order, lengths = np.argsort(rows, kind="stable"), np.bincount(rows)
    starts = lengths.cumsum() - lengths
    # Group rows of equal length into dense blocks: much faster in numpy than segmented sums.
    blocks = []
    for length in set(lengths.tolist()):
        members = np.flatnonzero(lengths == length)
        cells = order[starts[members, None] + np.arange(length)]
        blocks.append((members, columns[cells], values[cells].astype("f4")))

    def times(dense: "Matrix") -> "Matrix":
        found = np.empty((len(lengths), dense.shape[1]), dense.dtype)
        for members, places, factors in blocks:
            found[members] = np.einsum("rc,rck->rk", factors, dense.take(places, axis=0))
        return found

    return times


def _solve(kernel: Callable[["Matrix"], "Matrix"], wanted: "Matrix") -> "Matrix":
    """Solve each column by conjugate gradients. Building the kernel matrix would take seconds."""
    found, left, way = wanted * 0, wanted, wanted
    size = (left * left).sum(axis=0)
    for _ in range(_ROUNDS):
        moved = kernel(way)
        step = size / ((way * moved).sum(axis=0) + 1e-20)
        found, left = found + step * way, left - step * moved
        size, before = (left * left).sum(axis=0), size
        way = left + size / (before + 1e-20) * way
    return found


def _features(text: str) -> list[str]:
    """Return the text's words, bigrams and four-letter prefixes."""
    bare = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z]+|\d|\?", re.sub(r"\d+", "0", bare.replace("'", "")))
    pairs = map(" ".join, pairwise(["^", *words, "$"]))
    return list(dict.fromkeys((*words, *pairs, *(f"{it[:4]}-" for it in words))))
