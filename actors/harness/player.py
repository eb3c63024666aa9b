"""The player process: runs a candidate's assistant, with the model and world behind a pipe."""

import traceback
from collections.abc import Callable, Sequence
from typing import Any, cast
from zoneinfo import ZoneInfo

import msgspec

from actors.harness.pipe_protocol import Pipe, read
from protocol.completion import Embed, Prompt, Reply, embed_in_parts
from protocol.message import R, Request, reply_type


def main() -> None:
    pipe = Pipe()
    try:
        _play(pipe)
    except Exception:
        pipe.send("crash", traceback.format_exc(limit=-6))


def _play(pipe: Pipe) -> None:
    # Import here, so a candidate's import error is reported like any other crash.
    from actors.assistant.turn.loop import take_turn
    from actors.assistant.turn.state import Turn
    from actors.assistant.world import Result

    class Piped:
        context_tokens = 0

        def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
            pipe.send("consult", prompt)
            return cast(Reply, read(pipe.receive(), Reply))

        def embed(self, texts: Sequence[str], *, keep: bool = False) -> Sequence[bytes] | None:
            def send(request: Embed) -> list[bytes] | None:
                pipe.send("embed", request)
                return cast(list[bytes] | None, read(pipe.receive(), list[bytes] | None))

            return embed_in_parts(texts, keep, send)

        def call(self, request: Request[R], key: str) -> Result[R]:
            pipe.send("call", (request, key), type(request).__name__)
            value, replayed = read(pipe.receive(), tuple[Any, bool])
            try:
                return Result(msgspec.convert(value, reply_type(type(request))), replayed)
            except msgspec.ValidationError:
                return Result(value, replayed)  # The world was told to answer with nonsense.

    outside = Piped()
    while True:
        turn, zone, outside.context_tokens = read(pipe.receive(), tuple[Turn, str, int])
        turn = msgspec.structs.replace(turn, now=turn.now.astimezone(ZoneInfo(zone)))
        pipe.send("outcome", take_turn(turn, outside, outside, lambda _: None))


if __name__ == "__main__":
    main()
