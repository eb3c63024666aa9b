"""Truncate the long lists in a turn's results, so that it can be stored and sent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from protocol.chat import Answer, PastTurn, Step
from protocol.codec import MAX_FRAME_BYTES
from protocol.search import Source

#: As many as a tool lists in its text.
_RECORDS = 50
_STEP_BYTES = 64 * 1024
#: The results of a page of turns share this much, so that it fits in a message.
_PAGE_BYTES = MAX_FRAME_BYTES // 4


def shortened(answer: Answer, step_bytes: int = _STEP_BYTES) -> Answer:
    """Truncate an answer's lists, keeping one record of each account so that the turn can be found
    when that account is erased."""
    trace = tuple(_step(it, step_bytes) for it in answer.trace)
    return replace(answer, trace=trace, sources=tuple(_sources(answer.sources)))


def sendable(answer: Answer) -> Answer:
    """Return the answer with its results in full if they fit in a message, or else truncated."""
    short = shortened(answer)
    fits = len(msgspec.json.encode(answer.trace)) <= MAX_FRAME_BYTES - _PAGE_BYTES
    return replace(short, trace=answer.trace) if fits else short


def fitted(turns: Sequence[PastTurn]) -> list[PastTurn]:
    lists = sum(isinstance(step.result, list | tuple) for it in turns for step in it.reply.trace)
    room = min(_PAGE_BYTES // (lists or 1), _STEP_BYTES)
    return [replace(it, reply=shortened(it.reply, room)) for it in turns]


def _step(step: Step, room: int) -> Step:
    if not isinstance(step.result, list | tuple):
        return step
    kept: list[Any] = []
    accounts = set()
    for place, record in enumerate(step.result):
        room -= len(msgspec.json.encode(record)) if place < _RECORDS else 0
        account = record.get("account") if isinstance(record, dict) else None
        if (place < _RECORDS and room >= 0) or account not in accounts:
            kept.append(record)
            accounts.add(account)
    omitted = len(step.result) - len(kept)
    return replace(step, result=kept, omitted=step.omitted + omitted) if omitted else step


def _sources(sources: Sequence[Source]) -> Iterator[Source]:
    counts: Counter[tuple[str, str | None]] = Counter()
    for source in sources:
        counts[source.kind, source.account] += 1
        if counts[source.kind, source.account] <= _RECORDS:
            yield source
