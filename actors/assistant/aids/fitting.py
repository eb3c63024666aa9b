"""Which of the servers' tools fit a request. They have no examples, so their own words must do."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from actors.assistant.aids.examples import IN_WORDS
from actors.assistant.aids.scores import PLAIN
from actors.assistant.tools.search import LookUp
from actors.assistant.turn.state import Fitting, Hint, Turn
from actors.assistant.words import key_words
from actors.assistant.world import Embedder
from protocol.mcp import ServerTool

_FEW = 4
_CHARACTERS = 300
#: The least that a tool must score; and where the request is plainly for one of Hiro's own.
_FITS, _FITS_PLAINLY = 0.3, 0.7
_FOR_WORDS, _FOR_A_FOLLOW_UP = 0.4, 0.3


def ranked(turn: Turn, hint: Hint, embed: Embedder) -> Fitting:
    texts = [_text_of(it) for it in turn.server_tools]
    meanings, words = _by_meaning(turn.text, texts, embed), _by_words(turn.text, texts)
    used = {it.tool for past in turn.history[-1:] for it in past.answer.trace}
    scores = {
        tool.alias: meaning
        + share * (_FOR_WORDS if any(meanings) else 1)
        + _FOR_A_FOLLOW_UP * (tool.alias in used)
        for tool, meaning, share in zip(turn.server_tools, meanings, words, strict=True)
    }
    own = (it for name, it in hint.whole.scores.items() if name not in (*IN_WORDS, LookUp.name))
    least = _FITS_PLAINLY if hint.by_meaning and max(own, default=0) > PLAIN else _FITS
    best = tuple(sorted(scores, key=lambda it: -scores[it]))
    return Fitting(best, tuple(it for it in best[:_FEW] if scores[it] >= least))


def _text_of(tool: ServerTool) -> str:
    name = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", f"{tool.server} {tool.name}")
    return f"{name}: {tool.description}"[:_CHARACTERS]


def _by_meaning(request: str, texts: Sequence[str], embed: Embedder) -> list[float]:
    asked = embed([request[:_CHARACTERS]])
    if not (asked and (known := embed(texts, keep=True))):
        return [0.0] * len(texts)
    own = memoryview(asked[0]).cast("f")
    return [sum(map(float.__mul__, own, memoryview(it).cast("f"))) for it in known]


def _by_words(request: str, texts: Sequence[str]) -> list[float]:
    """From 0 to 1, which two words that no other tool has will give."""
    asked = set(key_words(request[:_CHARACTERS]))
    shared = [asked & set(key_words(it)) for it in texts]
    spread, rarest = Counter(word for it in shared for word in it), math.log(1 + len(texts))
    weights = (sum(math.log(1 + len(texts) / spread[word]) for word in it) for it in shared)
    return [min(it / (2 * rarest), 1) for it in weights]
