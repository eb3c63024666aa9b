"""The one place where the harness builds a turn and calls the assistant."""

from collections.abc import Callable

from msgspec.structs import replace

from actors.assistant.turn.loop import take_turn
from actors.assistant.turn.state import Exchange, Outcome, Turn, after_answering
from actors.assistant.world import Models, World
from actors.harness.oracles import Played
from actors.harness.scenario import Stage
from actors.harness.world import SimulationWorld
from protocol.chat import Answer, Origin
from protocol.completion import Style
from protocol.message import Update
from protocol.recall import Snippet

Assistant = Callable[[Turn, Models, World, Callable[[Update], None]], Outcome]
#: Maps the owner's message to the snippets found for it in their notes.
Recall = Callable[[str], tuple[Snippet, ...]]


class Dialogue:
    def __init__(
        self,
        world: SimulationWorld,
        model: Models,
        style: Style,
        assistant: Assistant | None = None,
        recall: Recall | None = None,
        owner: str = "",
    ) -> None:
        self.world = world
        self.played: list[Played] = []
        self._model = model
        self._style = style
        self._assistant = assistant or take_turn
        self._recall = recall
        self._owner = owner
        self._history: list[Exchange] = []

    def say(self, stage: Stage) -> Answer:
        return self._take(stage.text, stage, None)

    def follow(self, approval: int) -> Answer:
        """Run the turn that follows the owner's approval."""
        return self._take(after_answering(approval), None, approval)

    def _take(self, text: str, stage: Stage | None, approved: int | None) -> Answer:
        world, number, history = self.world, len(self._history), tuple(self._history)
        start = len(world.trace)
        turn = Turn(f"t{number}", text, world.now, self._style, history, approved=approved)
        turn = replace(turn, origin=Origin(route="harness"), owner=self._owner)
        if self._recall and approved is None:
            turn = replace(turn, evidence=self._recall(text))
        outcome = self._assistant(turn, self._model, world, lambda _: None)
        self._history.append(Exchange(number, text, outcome.answer, outcome.carryover))
        self.played.append(Played(text, outcome.answer, world.trace[start:], stage))
        return outcome.answer
