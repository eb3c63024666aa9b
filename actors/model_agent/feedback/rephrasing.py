"""Detects, from their outcomes, that a request rephrases the one before it."""

from collections.abc import Callable
from datetime import timedelta

from actors.assistant.tools.registry import BUILT_IN
from actors.assistant.words import key_words
from protocol.chat import Answer
from protocol.feedback import MAX_LESSON_CHARACTERS
from store.assistant.conversations import StoredTurn

_SOON = timedelta(minutes=10)


def is_a_rephrasing(
    before: StoredTurn, turn: StoredTurn, answer: Answer, was_undone: Callable[[], bool]
) -> bool:
    """Whether the first turn failed or was undone, and the second, on the same subject, worked."""
    if before.answer is None or before.answer.error or turn.at - before.at > _SOON:
        return False
    are_own = all(
        it.approved is None and len(it.text) <= MAX_LESSON_CHARACTERS for it in (before, turn)
    )
    words, earlier = (set(key_words(it.text)) for it in (turn, before))
    # After a question about a part of it, the next turn is only the answer.
    is_whole = not before.replies and len(words - earlier) > 0 and bool(words & earlier)
    is_the_owners = before.answer.origin.sender == answer.origin.sender == "owner"
    if not (are_own and is_the_owners and is_whole and _has_worked(answer)):
        return False
    return not (_has_worked(before.answer) or before.answer.sources) or was_undone()


def _has_worked(answer: Answer) -> bool:
    done = (BUILT_IN.tools.get(it.tool) for it in answer.trace if it.status in ("ok", "held"))
    return any(it and not it.searches for it in done)
