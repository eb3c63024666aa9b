"""Counts what went wrong in the owner's conversations, reporting only counts and built-in names."""

from collections import Counter
from collections.abc import Iterator

from actors.assistant.tools.registry import BUILT_IN
from actors.assistant.turn.loop import NOTHING_CHANGED
from protocol.building import Audit, Symptom
from protocol.chat import Answer
from store.assistant import audit as stored
from store.assistant.actions import was_undone
from store.assistant.conversations import StoredTurn
from store.database import Database

_TURNS_A_TIME = 2000
#: An outage of the model, a stop or the owner's Ctrl-C is no fault of the code.
_BAD_ENDINGS = ("out-of-steps", "out-of-context")


def audit(database: Database, after: int) -> Audit:
    turns = stored.turns_after(database, after, _TURNS_A_TIME)
    counts = Counter(it for turn in turns for it in dict.fromkeys(_symptoms(database, turn)))
    symptoms = (Symptom(it.kind, it.subject, count) for it, count in counts.items())
    return Audit(tuple(symptoms), turns[-1].id if turns else after)


def _symptoms(database: Database, turn: StoredTurn) -> Iterator[Symptom]:
    answer = turn.answer
    assert answer
    if answer.ending in _BAD_ENDINGS:
        yield Symptom("error", answer.ending, 1)
    mended = {step.tool for step in answer.trace if step.status == "ok"}
    for step in answer.trace:
        if step.status in ("invalid", "failed") and step.tool in BUILT_IN.tools.keys() - mended:
            yield Symptom("error", step.tool, 1)
    if NOTHING_CHANGED in answer.receipts:  # A command had no effect.
        yield Symptom("false-claim", _tool_of(answer), 1)
    if stored.is_marked_wrong(database, turn) or was_undone(database, turn.request_id):
        yield Symptom("correction", _tool_of(answer), 1)
    if answer.rephrases:
        earlier = stored.turn_before(database, turn)
        if earlier and earlier.answer:
            yield Symptom("correction", _tool_of(earlier.answer), 1)


def _tool_of(answer: Answer) -> str:
    """Return the last built-in tool used. An invented name could leak the owner's words."""
    return next((step.tool for step in reversed(answer.trace) if step.tool in BUILT_IN.tools), "")
