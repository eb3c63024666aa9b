"""Lets a worker ask its broker for a new access token.

A token can be revoked early, and a first sync can outlast one.
"""

import sys
from collections.abc import Callable
from typing import TypeVar

import msgspec

from actors.connector.servers import RefusedError, account_of
from protocol.connector import Ended, Order
from protocol.errors import Code, HiroError
from protocol.oauth import RENEW

T = TypeVar("T")
_renewed = ""


def with_secret(order: Order, attempt: Callable[[str], T]) -> T:
    """Call `attempt` with the secret, retrying once with a new token if it is refused."""
    global _renewed
    secret = _renewed or order.secret
    try:
        return attempt(secret)
    except RefusedError:
        if not account_of(order).credential.is_token:
            raise
        _renewed = _ask()
        if _renewed == secret:
            raise
    return attempt(_renewed)


def _ask() -> str:
    sys.stdout.buffer.write(RENEW)
    sys.stdout.buffer.flush()
    answer: str | Ended = msgspec.json.decode(sys.stdin.buffer.readline(), type=str | Ended)
    if isinstance(answer, Ended):
        raise HiroError(answer.code or Code.UNAVAILABLE, answer.message)
    return answer
