"""Entry point of the candidate-builder process. It has no database and only returns results."""

from functools import cache
from typing import TYPE_CHECKING, Any

from actors.candidate_builder.build_context import discard_leftovers
from actors.runtime.loop import Actor, Call, serve
from actors.runtime.workers import Lane
from protocol import building
from protocol.message import Update

if TYPE_CHECKING:
    from actors.candidate_builder.steps import Builder


def setup(actor: Actor) -> None:
    discard_leftovers(actor.home)

    @cache
    def builder() -> "Builder":
        # Import lazily: most owners leave the improvement loop off.
        from actors.candidate_builder.model import ModelClient
        from actors.candidate_builder.steps import Builder

        return Builder(
            actor.home,
            actor.settings.improve,
            lambda cancel, own: ModelClient(actor.address, cancel, for_building=own),
        )

    def take(step: Any, call: Call) -> object:
        return builder().take(step, call.cancel, lambda it: call.update(Update("progress", it)))

    lanes = {
        (building.Reproduce, building.Construct, building.Judge): Lane(threads=1, capacity=4),
        # A separate lane, so a checkpoint never waits for the model to write a fix.
        (building.Stack, building.Probe): Lane(threads=1, capacity=4),
        (building.Survey,): Lane(threads=2, capacity=4),
    }
    for kinds, lane in lanes.items():
        for kind in kinds:
            actor.handle(kind, take, lane=lane, grace=building.GRACE_SECONDS)


if __name__ == "__main__":
    serve(setup)
