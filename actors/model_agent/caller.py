"""A turn's link to its caller: the time limit, and progress updates while the model is silent."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from actors.model_agent.model.chat_model import ChatModel
from actors.model_agent.model.failures import OutageError
from actors.runtime.loop import Actor, Call
from protocol.approvals import CarryOut
from protocol.cancel import Cancel
from protocol.chat import Answer, Ask, Origin
from protocol.completion import Prompt, Reply
from protocol.errors import Code, HiroError
from protocol.message import Update

RAISE_THE_LIMIT = "To allow more, raise [assistant] turn_seconds."
_SILENT_SECONDS = 5.0
_TURNS = (Ask.__name__, CarryOut.__name__)
_POLL_SECONDS = 0.1
#: The time limit for preparing a turn. A process's first turn also trains the selector then.
_GATHERING_SECONDS = 60.0


class Caller:
    def __init__(
        self,
        call: Call,
        model: ChatModel,
        seconds: float,
        asking: Callable[[], AbstractContextManager[Cancel]] | None = None,
        *,
        waits: bool = True,
    ) -> None:
        """`asking` is entered around each model call. If the model is silent, a caller that `waits`
        gets progress updates; any other gets the receipts so far as its answer."""
        self.call = call
        self._model = model
        self._seconds = seconds
        self._asking = asking or (lambda: nullcontext(call.cancel))
        self._waits = waits
        self._conversation = ""
        self._receipts: list[str] = []

    def gathering(self, conversation: str) -> None:
        self._conversation = conversation
        self.call.limit(max(self._seconds, _GATHERING_SECONDS), RAISE_THE_LIMIT)

    def started(self) -> None:
        self.call.limit(self._seconds, RAISE_THE_LIMIT)

    def show(self, text: Update, *, is_new: bool) -> None:
        """Send text to the caller, unless it is being replayed after a crash."""
        if text.is_receipt:
            self._receipts.append(text.text.removesuffix("\n"))
        if is_new:
            self.call.update(text)

    def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        def hear(text: str) -> None:
            self.call.set_alarm(_SILENT_SECONDS, self._on_silence)
            on_text(text)

        self.call.set_alarm(_SILENT_SECONDS, self._on_silence)
        try:
            with self._asking() as cancel:
                return self._model.complete(prompt, hear, cancel, self.call.update)
        finally:
            self.call.clear_alarm()

    def _on_silence(self) -> None:
        if self._waits:
            self.call.update(Update("progress", "Waiting for the model"))
            return
        name, receipts = self._conversation, tuple(self._receipts)
        later = f'The model has not answered yet. What it adds goes to the conversation "{name}".'
        self.call.update(Update("notice", later))
        origin = Origin(route="approval")
        self.call.reply_early(
            Answer("\n".join(receipts), (), conversation=name, receipts=receipts, origin=origin)
        )


class PutOffError(Exception):
    """Postpones a turn. As it is no HiroError,
    the turn stays unfinished and resumes when resent."""


class BackgroundCaller(Caller):
    """The caller for a background turn, which yields to chat turns.
    Waiting does not use its time."""

    def __init__(self, call: Call, model: ChatModel, actor: Actor, *, may_put_off: bool) -> None:
        super().__init__(call, model, actor.settings.assistant.turn_seconds)
        self._actor, self._may_put_off = actor, may_put_off

    def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        try:
            return between_turns(self._actor, self._model, prompt, self.call, self.started)
        except OutageError:
            if self._may_put_off:
                raise PutOffError from None
            raise


def between_turns(
    actor: Actor,
    model: ChatModel,
    prompt: Prompt,
    call: Call,
    on_wait: Callable[[], object] = lambda: None,
) -> Reply:
    """Call the model while no turn is open. If one opens, cancel the call and retry later."""
    transactions, attempt = actor.transactions, Cancel()

    def give_way(name: str) -> None:
        if name in _TURNS:
            attempt.set(HiroError(Code.BUSY, "A turn has come."))

    def give_up() -> None:
        attempt.set(call.cancel.reason or HiroError(Code.CANCELLED, "Cancelled."))

    transactions.on_open.append(give_way)
    try:
        while True:
            attempt = Cancel()
            if any(it.name in _TURNS for it in transactions.listed()):
                on_wait()
                call.cancel.sleep(_POLL_SECONDS)
                continue
            try:
                with call.cancel.interrupting(give_up):
                    reply = model.complete(prompt, lambda _: None, attempt, call.update)
                attempt.check()  # A cancelled stream's partial text is not a reply.
                return reply
            except HiroError:
                if attempt.reason is None or attempt.reason.code is not Code.BUSY:
                    raise
    finally:
        transactions.on_open.remove(give_way)
