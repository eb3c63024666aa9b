"""Let a harness in a command's process use the running Hiro's model, over the bus."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from ops.connection import Running
from protocol.completion import Abilities, ChatMessage, Complete, Prompt, Reply, embed_in_parts
from protocol.errors import Code, HiroError
from protocol.message import R, Request

# These codes mean that the prompt was too large, not that the model is unavailable.
_OF_THE_PROMPT = (Code.CONTEXT, Code.TOO_LARGE)
_GREETING = (ChatMessage("user", "Hello"),)


class _AbandonedError(Exception):
    """Hiro or its model is unavailable. The scenario is not at fault, so no turn may catch it."""


class BusModel:
    def __init__(self, hiro: Running, abilities: Abilities) -> None:
        self._hiro = hiro
        self.context_tokens = abilities.context_tokens

    def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        """Retry once: a failure counts against a scenario only if it recurs with the model up."""
        try:
            return self._attempt(prompt)
        except HiroError as error:
            if error.code in _OF_THE_PROMPT:
                raise
        return self._attempt(prompt)

    def embed(self, texts: Sequence[str], *, keep: bool = False) -> Sequence[bytes] | None:
        return embed_in_parts(texts, keep, self._call)

    def _attempt(self, prompt: Prompt) -> Reply:
        try:
            return self._call(Complete(prompt))
        except HiroError as error:
            if error.code not in _OF_THE_PROMPT:
                self._require_model(prompt)
            raise

    def _require_model(self, failed: Prompt) -> None:
        try:
            self._call(Complete(replace(failed, messages=_GREETING)))
        except HiroError as error:
            raise _AbandonedError(error) from None

    def _call(self, request: Request[R]) -> R:
        try:
            return self._hiro.call(request, on_update=lambda _: None)
        except HiroError as error:
            if error.code in (Code.DRAINING, Code.NOT_RUNNING, Code.UNAVAILABLE):
                raise _AbandonedError(error) from None
            raise


@contextmanager
def abandoning() -> Iterator[None]:
    """Wrap a harness run, turning a lost model into a HiroError for the user."""
    try:
        yield
    except _AbandonedError as abandoned:
        error: HiroError = abandoned.args[0]
        raise HiroError(error.code, f"{error.message} Nothing of this run is kept.") from None
