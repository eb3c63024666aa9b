"""The running system's model, for a harness that runs in a command's own process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ops.connection import Running
from protocol.completion import Abilities, Complete, Prompt, Reply, embed_in_parts
from protocol.errors import Code, HiroError
from protocol.message import R, Request


class _AbandonedError(Exception):
    """Hiro is stopping, which says nothing about the scenario, so no turn may catch it."""


class BorrowedModel:
    def __init__(self, hiro: Running, abilities: Abilities) -> None:
        self._hiro = hiro
        self.context_tokens = abilities.context_tokens

    def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        return self._call(Complete(prompt))

    def embed(self, texts: Sequence[str], *, keep: bool = False) -> Sequence[bytes] | None:
        return embed_in_parts(texts, keep, self._call)

    def _call(self, request: Request[R]) -> R:
        try:
            return self._hiro.call(request, on_update=lambda _: None)
        except HiroError as error:
            if error.code in (Code.DRAINING, Code.NOT_RUNNING, Code.UNAVAILABLE):
                raise _AbandonedError(error) from None
            raise


@contextmanager
def abandoning() -> Iterator[None]:
    """Around the episodes: out here, losing the model is an error for the owner."""
    try:
        yield
    except _AbandonedError as abandoned:
        raise abandoned.args[0] from None
