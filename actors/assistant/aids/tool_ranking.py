"""Ranks MCP tools for a request by their names and descriptions, as they have no examples."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from actors.assistant.aids.examples import IN_WORDS
from actors.assistant.turn.state import Hint, McpToolRanking, Turn
from actors.assistant.words import key_words
from actors.assistant.world import Embedder
from protocol.mcp import ServerTool

_FEW = 4
_CHARACTERS, _SCANNED = 300, 2000
#: The minimum score, and how much it rises when the request is surely for a built-in tool.
_FITS, _AGAINST_OWN = 0.15, 0.75
_FOR_WORDS, _FOR_A_FOLLOW_UP, _FOR_A_VALUE = 0.3, 0.3, 0.65
#: Values that no built-in tool can use, keyed by a word that marks the tools that accept them.
_VALUES = {
    "url": re.compile(r"\bhttps?://\S+"),
    "file": re.compile(r"(?<![\w/:])(?:~|\.{1,2}|[A-Z]:)?[/\\][^\s/\\]\S*"),
}


def ranked(turn: Turn, hint: Hint, embed: Embedder) -> McpToolRanking:
    request, given = _without_values(turn.text)
    texts = [_text_of(it) for it in turn.server_tools]
    meanings, words = _by_meaning(request, texts, embed), _by_words(request, texts)
    used = {it.tool for past in turn.history[-1:] for it in past.answer.trace}
    scores = {
        tool.alias: meaning
        + share * (_FOR_WORDS if any(meanings) else 1)
        + _FOR_A_FOLLOW_UP * (tool.alias in used)
        + _FOR_A_VALUE * _takes(tool, given)
        for tool, meaning, share in zip(turn.server_tools, meanings, words, strict=True)
    }
    own = (it for name, it in hint.whole.scores.items() if name not in IN_WORDS)
    least = _FITS + _AGAINST_OWN * (max(own, default=0) if hint.by_meaning else 0.25)
    best = tuple(sorted(scores, key=lambda it: -scores[it]))
    return McpToolRanking(best, tuple(it for it in best[:_FEW] if scores[it] >= least))


def _without_values(request: str) -> tuple[str, set[str]]:
    """Replace URLs and paths with placeholders, since their text would swamp the request."""
    given = set()
    for name, form in _VALUES.items():
        request, count = form.subn(partial(_stand_in, name), request[:_SCANNED])
        given |= {name} if count else set()
    return request, given


def _stand_in(name: str, value: re.Match[str]) -> str:
    if name == "url":
        return "the URL"
    return "the file" if "." in value[0].rstrip(".,;!?")[-6:] else "the directory"


def _takes(tool: ServerTool, given: set[str]) -> bool:
    said = f"{tool.name} {tool.description} {tool.schema.get('required')}".lower()
    return any(it in said for it in given) or ("file" in given and "path" in said)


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
    """Score word overlap from 0 to 1. Two words that no other tool has give 1."""
    asked = set(key_words(request[:_CHARACTERS]))
    shared = [asked & set(key_words(it)) for it in texts]
    spread, rarest = Counter(word for it in shared for word in it), math.log(1 + len(texts))
    weights = (sum(math.log(1 + len(texts) / spread[word]) for word in it) for it in shared)
    return [min(it / (2 * rarest), 1) for it in weights]
