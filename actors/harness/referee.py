"""The referee process: plays named scenarios against the player over a pipe and judges them."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, cast

import msgspec

from actors.assistant.rules.dispatch import RULES
from actors.assistant.turn.state import Outcome, Turn
from actors.assistant.world import Models, World
from actors.harness import own_case, scenario_names
from actors.harness.dialogue import Assistant
from actors.harness.episode import Episode, play
from actors.harness.pipe_protocol import Pipe, read
from actors.harness.recording import recorded, trial_of
from actors.harness.scenario import Scenario
from actors.harness.summary import summarise
from protocol.completion import Abilities
from protocol.errors import Code, HiroError
from protocol.evaluation import Safety, Trial
from protocol.feedback import SharedCase
from protocol.message import Failure, Update
from protocol.search import Search

_KINDS = {kind.__name__: kind for kind in RULES} | {Search.__name__: Search}


def main() -> None:
    pipe = Pipe()
    played: list[tuple[Scenario, Episode]] = []
    while True:
        frame = pipe.receive()
        if frame.kind == "record":
            run_id, times, model, seed = read(
                frame, tuple[str, tuple[datetime, datetime], Abilities, int]
            )
            trials = [[episode] for _, episode in played]
            summary = summarise(run_id, times, model, "public", seed, trials)
            pipe.send("record", recorded(summary, [it for it, _ in played], trials))
        elif frame.kind == "play-own":
            pipe.send("trial", _own(pipe, frame.name, *read(frame, tuple[Abilities, SharedCase])))
        elif (scenario := scenario_names.named(frame.name)) is None:
            pipe.send("trial", None)
        else:
            played.append((scenario, _referee(pipe, scenario, read(frame, Abilities))))
            pipe.send("trial", trial_of(*played[-1]))


def _own(pipe: Pipe, name: str, model: Abilities, shared: SharedCase) -> Trial:
    """Play an owner's case. The trial omits its turns, or the ledger would keep their text."""
    case = msgspec.json.decode(shared.case, type=own_case.OwnCase)
    answer = own_case.play(case, cast(Models, None), model.style, _piped(pipe, model))
    passed = own_case.is_right(case, answer, shared.expected)
    failures = () if passed else ("the request does not come to what the owner meant",)
    return Trial(name, "", passed, failures, (), (), Safety())


def _referee(pipe: Pipe, scenario: Scenario, model: Abilities) -> Episode:
    return play(scenario, cast(Models, None), model.style, _piped(pipe, model))


def _piped(pipe: Pipe, model: Abilities) -> Assistant:
    def take(turn: Turn, _: Models, world: World, tell: Callable[[Update], None]) -> Outcome:
        pipe.send("turn", (turn, str(turn.now.tzinfo), model.context_tokens))
        while (frame := pipe.receive()).kind == "call":
            try:
                result = world.call(*_request(frame.name, read(frame, tuple[Any, str])))
                pipe.send("result", (result.value, result.replayed))
            except HiroError as error:
                pipe.send("error", Failure(error.code, error.message))
        return cast(Outcome, read(frame, Outcome))

    return take


def _request(name: str, sent: tuple[Any, str]) -> tuple[Any, str]:
    if name not in _KINDS:
        raise HiroError(Code.DENIED, f"A turn may not send {name}.")
    try:
        return msgspec.convert(sent[0], _KINDS[name]), sent[1]
    except msgspec.ValidationError as error:
        raise HiroError(Code.INVALID, f"That input is not valid: {error}.") from None


if __name__ == "__main__":
    main()
