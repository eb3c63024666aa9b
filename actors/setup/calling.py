"""How this package reaches a running Hiro."""

from typing import Protocol

from protocol.message import R, Request


class Call(Protocol):
    """A command's connection, or the web app's."""

    def __call__(self, request: Request[R], /) -> R: ...
