"""A turn's two interfaces to the outside, Model and World. Each may be live or simulated."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol

from msgspec import Struct

from protocol.completion import Prompt, Reply
from protocol.message import R, Request


class Model(Protocol):
    context_tokens: int

    def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        """Raises HiroError, with the code CONTEXT if the prompt does not fit."""


class Embedder(Protocol):
    def __call__(self, texts: Sequence[str], *, keep: bool = False) -> Sequence[bytes] | None:
        """Return float32 unit vectors, or None with no model.
        `keep` caches; never use it for owner's text."""


class Models(Model, Protocol):
    """The chat model and the embedding model."""

    def embed(self, texts: Sequence[str], *, keep: bool = False) -> Sequence[bytes] | None: ...


class Result(Struct, Generic[R], frozen=True):
    value: R
    #: The key had been used, so this is the stored result and nothing was done.
    replayed: bool = False


class World(Protocol):
    def call(self, request: Request[R], key: str) -> Result[R]:
        """Raises HiroError, with the code NO_REPLY if nobody can say whether it took effect."""
