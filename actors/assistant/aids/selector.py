"""Which tool a request is likely to want, learnt from the bank of examples.

It is ridge regression over a sentence's embedding and its words. The embedding carries meaning
across languages, and the words tell "add it" from "is it added". Without the embedding model, the
words do alone.
"""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from functools import cache
from itertools import islice, pairwise, zip_longest
from typing import TYPE_CHECKING, Any

from actors.assistant.aids.examples import CLAIM, PERSONAL, REPLY, UNABLE, UNKNOWABLE, answers, bank
from actors.assistant.policy.decision import Effect
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Example
from actors.assistant.turn.state import Guess, Hint
from actors.assistant.world import Embedder

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Matrix = NDArray[Any]

_CHARACTERS = 400
_CLAUSES = 4
_CLAUSE_END = re.compile(r"(?:[.!?;]|,? (?:and|und|y|et|e)|,) ")
_BUCKETS = 4096
_RIDGE = 0.8
_SHARPNESS = 12.0
_SHOWN = 4
PERHAPS, LIKELY, _PLAINLY = 0.2, 0.6, 0.9
_ODDS = 2.0

_trained: dict[tuple[Registry, bool], "_Selector"] = {}


def hint(text: str, registry: Registry, embed: Embedder) -> Hint:
    clauses = [it for it in _CLAUSE_END.split(text[:_CHARACTERS]) if len(it.split()) > 1]
    # Of a long message, the request is at one end or the other.
    text = text if len(text) < _CHARACTERS else f"{text[: _CHARACTERS // 2]} {text[-100:]}"
    texts = [text, *(clauses if 1 < len(clauses) <= _CLAUSES else ())]
    vectors = embed(texts)
    if (registry, bool(vectors)) not in _trained:
        known = vectors and embed([it.text for it in bank(registry)], keep=True)
        vectors = known and vectors
        _trained[registry, bool(vectors)] = _Selector(bank(registry), known)
    selector = _trained[registry, bool(vectors)]
    whole, *parts = (selector.guess(*it) for it in zip_longest(texts, vectors or ()))
    return Hint(whole, tuple(parts), by_meaning=bool(vectors))


def calls_for_action(hint: Hint, words: str, registry: Registry) -> bool:
    """Plainly so; or perhaps, and the model's `words` read as if it had acted."""
    changing = {UNABLE, *(name for name, it in registry.tools.items() if it.effect)}
    share = sum(score for it, score in hint.whole.scores.items() if it in changing)
    if not PERHAPS < share < _PLAINLY:
        return share >= _PLAINLY
    return claims_action(words)


def claims_action(words: str) -> bool:
    return any(it >= 0.5 for it in _by_sentence(words, CLAIM))


def is_about_their_life(hint: Hint, words: str, registry: Registry) -> bool:
    """By the question and by the model's answer to it, whose errors differ."""
    shares = _by_sentence(words, PERSONAL) or [0.5]
    asked, answered = look_share(hint, registry), sum(shares) / len(shares)
    asked, answered = (min(max(it, 0.03), 0.97) for it in (asked, answered))
    return asked * answered > _ODDS * (1 - asked) * (1 - answered)


def look_share(hint: Hint, registry: Registry) -> float:
    """The chance that the request is about the owner's records. A sum is not."""
    reading = (name for name, it in registry.tools.items() if it.effect is Effect.READ and it.looks)
    return sum(hint.whole.scores.get(it, 0) for it in reading)


def outside_share(hint: Hint) -> float:
    return hint.whole.scores.get(UNKNOWABLE, 0)


def has_chat(hint: Hint) -> bool:
    """Whether a part of the request wants general knowledge."""
    return any(it.scores.get(REPLY, 0) > _PLAINLY for it in (hint.whole, *hint.clauses))


def _by_sentence(words: str, kind: str) -> list[float]:
    sentences = re.split(r"(?<=[.!?])\s+|\n", f"{words[:1000]}\n{words[1000:][-500:]}")
    return [_of_answers(kind).guess(it, None).scores[kind] for it in sentences if re.search(r"\w", it)]


@cache
def _of_answers(kind: str) -> "_Selector":
    return _Selector(answers(kind), None)


class _Selector:
    def __init__(self, examples: Sequence[Example], vectors: Sequence[bytes] | None) -> None:
        import numpy as np  # Not at the start: it would slow that, and cost an idle Hiro memory.

        self._examples = examples
        self._plans = list(dict.fromkeys(map(_plan, examples)))
        counts = _counts([it.text for it in examples])
        self._rarity = np.log((1 + len(examples)) / (1 + counts.sum(axis=0)))
        self._vectors = _matrix(vectors or ())
        features = self._featured(counts, vectors)
        kernel = features @ features.T
        kernel[np.diag_indices(len(examples))] += _RIDGE
        wanted = [[_plan(it) == plan for plan in self._plans] for it in examples]
        self._weights = features.T @ np.linalg.solve(kernel, np.array(wanted, "f4"))

    def guess(self, text: str, vector: bytes | None) -> Guess:
        import numpy as np

        features = self._featured(_counts([text]), [vector] if vector else None)[0]
        odds = np.exp(_SHARPNESS * (features @ self._weights))
        shares = odds / odds.sum()
        plans = {self._plans[it]: float(shares[it]) for it in np.argsort(-shares)}
        names = {name for plan in plans for name in plan}
        totals = ((name, sum(it for plan, it in plans.items() if name in plan)) for name in names)
        scores = {name: round(it, 3) for name, it in sorted(totals, key=lambda it: (-it[1], it[0]))}
        if vector is None:
            return Guess(text, scores)
        likely = [it for it, share in list(plans.items())[:3] if share > 0.1]
        nearest = (self._examples[it] for it in np.argsort(-self._vectors @ _matrix([vector])[0]))
        examples = (it for it in nearest if _plan(it) in likely)
        return Guess(text, scores, tuple(islice(examples, _SHOWN)))

    def _featured(self, counts: "Matrix", vectors: Sequence[bytes] | None) -> "Matrix":
        import numpy as np

        counts *= self._rarity
        counts /= np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1e-6)
        return np.hstack([counts, _matrix(vectors)]) if vectors else counts


def _plan(example: Example) -> tuple[str, ...]:
    return tuple(it.name for it in example.steps)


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
