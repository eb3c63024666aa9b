"""The callable type through which this package sends requests to a running Hiro."""

from typing import Protocol

from protocol.message import R, Request


class Call(Protocol):
    """Sends a request over a command's connection or the web app's."""

    def __call__(self, request: Request[R], /) -> R: ...
