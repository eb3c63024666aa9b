"""What a turn needs of everything that is not the model."""

from typing import Protocol

from protocol.message import R, Request


class World(Protocol):
    def call(self, request: Request[R], key: str) -> R:
        """A change under a `key` that has been used returns its first result, and does nothing.

        Raises HiroError.
        """
