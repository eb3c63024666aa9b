"""The turn journal, which lets a turn resume transparently after a crash. A turn's input, and each
reply from the model or the world, is stored before it is acted on. A rerun replays them in order,
so it makes the same calls under the same keys, then continues live."""

from collections.abc import Callable
from typing import Any, cast

import msgspec

from actors.assistant.turn.state import Hint, Turn
from actors.assistant.world import Result, World
from protocol.cancel import Cancel
from protocol.completion import Prompt, Reply
from protocol.errors import Code, HiroError
from protocol.message import Failure, R, Request, reply_type
from store.assistant import actions, conversations
from store.columns import from_json, to_json
from store.database import Database

Complete = Callable[[Prompt, Callable[[str], None]], Reply]

_INTERRUPTED = "Hiro was stopped in the middle of this turn."


class _Entry(msgspec.Struct, frozen=True):
    source: str
    value: Any = None
    failure: Failure | None = None


class Start(msgspec.Struct, frozen=True):
    #: Without its history, which is long and stored already.
    turn: Turn
    #: The earlier turns that had ended when it began. One that ends later was not in its view.
    history: tuple[int, ...]
    context_tokens: int


class Journal:
    """Both the Model and the World of one turn. With no model, it only plays back."""

    def __init__(
        self,
        database: Database,
        turn_id: int,
        world: World,
        cancel: Cancel,
        complete: Complete | None,
    ) -> None:
        self.context_tokens = 0
        self._database = database
        self._turn_id = turn_id
        self._world = world
        self._cancel = cancel
        self._complete = complete
        self._past = conversations.read_journal(database, turn_id)
        self._position = 0

    @property
    def caught_up(self) -> bool:
        return self._position > len(self._past) or not self._past

    def start(self, gather: Callable[[], Start]) -> Start:
        if self._past and from_json(self._past[0], _Entry).source != "start":
            start = gather()  # An earlier release began it. Its first step will not be resumed.
            self._past = [to_json(_Entry("an earlier release"))]
        else:
            start = cast(Start, self._once("start", Start, gather))
        self.context_tokens = start.context_tokens
        return start

    def hint(self, find: Callable[[], Hint]) -> Hint:
        return cast(Hint, self._once("hint", Hint, find))

    def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        def ask() -> Reply:
            if self._complete is None:
                raise HiroError(Code.NOT_RUNNING, _INTERRUPTED)
            return self._complete(prompt, on_text)

        return cast(Reply, self._once("model", Reply, ask))

    def call(self, request: Request[R], key: str) -> Result[R]:
        def act() -> Result[R]:
            # A change that committed just before a crash is not in the journal, but did happen.
            if not (request.work and self._past and actions.has_happened(self._database, key)):
                if self._complete is None:
                    raise HiroError(Code.NOT_RUNNING, _INTERRUPTED)
                self._cancel.check()
            return self._world.call(request, key)

        expected = Result[reply_type(type(request))]  # type: ignore[misc,valid-type]
        return cast(Result[R], self._once(type(request).__name__, expected, act))

    def _once(self, source: str, expected: Any, hear: Callable[[], object]) -> object:
        if self._position < len(self._past):
            entry: _Entry = from_json(self._past[self._position], _Entry)
            if entry.source != source:
                raise HiroError(Code.NOT_RUNNING, f"{_INTERRUPTED} It could not be resumed.")
            entry = _Entry(
                source, entry.value and msgspec.convert(entry.value, expected), entry.failure
            )
        else:
            try:
                entry = _Entry(source, hear())
            except HiroError as error:
                entry = _Entry(source, failure=Failure(error.code, error.message))
            conversations.append_journal(
                self._database, self._turn_id, self._position, to_json(entry)
            )
        self._position += 1
        if entry.failure is not None:
            raise HiroError(entry.failure.code, entry.failure.message)
        return entry.value
