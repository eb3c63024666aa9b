"""Renders /metrics in Prometheus's text format, as its library would cost a third of our memory."""

from collections.abc import Iterable
from typing import get_args

from msgspec import Struct

from protocol.codec import Refusal
from protocol.control import Status, SystemState
from protocol.message import SUPERVISOR

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Snapshot(Struct, frozen=True):
    status: Status
    answered: dict[tuple[str, str], int]
    refused: dict[str, int]
    backlog: dict[str, int]


def render(snapshot: Snapshot) -> str:
    status = snapshot.status
    actors = [(f'actor="{name}"', actor) for name, actor in status.actors.items()]
    families: list[tuple[str, str, Iterable[tuple[str, float]]]] = [
        (
            "state",
            "1 for the state that the system is in",
            ((f'state="{it}"', it == status.state) for it in get_args(SystemState)),
        ),
        ("uptime_seconds", "Time awake since the start", [("", status.uptime_seconds)]),
        ("problems", "Reasons that /health gives", [("", len(status.problems))]),
        ("actor_up", "1 while the actor is up", ((at, it.state == "up") for at, it in actors)),
        ("actor_restarts_total", "Times replaced", ((at, it.restarts) for at, it in actors)),
        ("open_transactions", "Open now", ((at, len(it.transactions)) for at, it in actors)),
        (
            "memory_bytes",
            "Resident memory",
            [
                (f'actor="{SUPERVISOR}"', status.memory_bytes),
                *((at, it.memory_bytes) for at, it in actors),
            ],
        ),
        (
            "requests_pending",
            "Accepted and not yet answered",
            ((f'actor="{name}"', count) for name, count in snapshot.backlog.items()),
        ),
        (
            "requests_total",
            "Requests answered",
            (
                (f'actor="{name}",outcome="{outcome}"', count)
                for (name, outcome), count in snapshot.answered.items()
            ),
        ),
        (
            "frames_refused_total",
            "Frames that were not acted on",
            ((f'reason="{it}"', snapshot.refused.get(it, 0)) for it in get_args(Refusal)),
        ),
    ]
    lines = []
    for name, meaning, samples in families:
        kind = "counter" if name.endswith("_total") else "gauge"
        lines += [f"# HELP hiro_{name} {meaning}.", f"# TYPE hiro_{name} {kind}"]
        lines += [f"hiro_{name}{f'{{{at}}}' if at else ''} {+value}" for at, value in samples]
    return "\n".join(lines) + "\n"
