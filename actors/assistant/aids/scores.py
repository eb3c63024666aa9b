"""Thresholds and helpers for reading the selector's tool scores for a request and its clauses."""

from actors.assistant.aids.examples import IN_WORDS, REPLY
from actors.assistant.policy.decision import Effect
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Tool
from actors.assistant.turn.state import Guess, Hint

#: Score thresholds, from ruling a tool out to being sure of it.
RULED_OUT, DOUBTED, LIKELY, SURE = 0.04, 0.15, 0.45, 0.75
PLAUSIBLE, CERTAIN = 0.3, 0.9
#: Relative to the best tool: too low to be offered, and low enough to trigger a second plan.
FAR_BEHIND, BEHIND = 0.01, 0.2


def score_of(name: str, guess: Guess) -> float:
    return sum(guess.scores.get(it, 0) for it in (IN_WORDS if name == REPLY else [name]))


def relative_score(name: str, hint: Hint) -> float:
    """Return the tool's score relative to the best.
    Clauses may be fragments, so they count for less."""

    def beside_the_best(guess: Guess) -> float:
        return score_of(name, guess) / max(score_of(REPLY, guess), *guess.scores.values(), 0.001)

    of_clauses = (beside_the_best(it) * score_of(name, it) ** 0.5 for it in hint.clauses)
    return max(beside_the_best(hint.whole), *of_clauses, 0)


def is_whole(clause: Guess) -> bool:
    """Whether a clause is long enough to trust.
    A fragment like "with the address" seems a question."""
    return len(clause.text.split()) > 3


def writes(name: str, registry: Registry) -> bool:
    return name in registry.tools and registry.tools[name].effect is not Effect.READ


def composes(name: str, registry: Registry) -> bool:
    return bool(registry.tools.get(name, Tool).composed)
