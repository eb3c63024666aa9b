"""Positions a canary's spans and checkpoints on a timeline bar."""

from datetime import datetime
from typing import NamedTuple

from protocol.improve import Canary, Checkpoint, Span


class Timeline(NamedTuple):
    start: datetime
    end: datetime
    #: Each with its place and its width, from 0 to 100.
    spans: list[tuple[Span, float, float]]
    checkpoints: list[tuple[Checkpoint, float]]
    seconds: dict[str, float]


def timeline(canary: Canary) -> Timeline | None:
    marks = [(it, it.at or it.due_at) for it in canary.checkpoints]
    moments = [at for _, at in marks] + [at for it in canary.spans for at in (it.start, it.end)]
    if not moments:
        return None
    start, end = min(moments), max(moments)

    def place(moment: datetime) -> float:
        return round(
            100 * (moment - start).total_seconds() / ((end - start).total_seconds() or 1), 2
        )

    seconds = dict.fromkeys(("observed", "paused", "down"), 0.0)
    for it in canary.spans:
        seconds[it.kind] += max((it.end - it.start).total_seconds(), 0)
    spans = [(it, place(it.start), max(place(it.end) - place(it.start), 0)) for it in canary.spans]
    return Timeline(start, end, spans, [(it, place(at)) for it, at in marks], seconds)
