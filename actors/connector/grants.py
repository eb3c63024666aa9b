"""Obtains, stores and renews an account's OAuth tokens, outside the sandbox.

A job that reads mail or events receives only the access token.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from actors.connector import leaks, sandboxed
from launcher import credentials
from launcher.home import Home
from protocol.accounts import Account, Credential
from protocol.connector import Ended, Order
from protocol.errors import Code, HiroError
from protocol.oauth import DeviceCode, Exchange, Refresh, Tokens

_MAX_ANSWER_BYTES = 1 << 17
_LOCK_SECONDS = 30.0


def obtain(exchange: Exchange, show: Callable[[DeviceCode], object] = lambda _: None) -> Tokens:
    client = exchange.account.credential.oauth
    assert client is not None
    with sandboxed.started("oauth", exchange, client.endpoints) as worker:
        while (line := worker.output.readline(_MAX_ANSWER_BYTES)).endswith(b"\n"):
            match answer := msgspec.json.decode(line, type=DeviceCode | Tokens | Ended):
                case Tokens():
                    return answer
                case DeviceCode():
                    show(answer)
                case Ended(Code() as code, message):
                    hidden = leaks.redact(message.encode(), exchange.tokens.secrets)
                    raise HiroError(code, hidden.decode())
    raise HiroError(Code.UNAVAILABLE, "The request for a token was cut off.")


def as_secret(tokens: Tokens) -> str:
    return msgspec.json.encode(tokens).decode()


def stored(credential: Credential) -> Tokens:
    try:
        return msgspec.json.decode(credentials.fetch(credential), type=Tokens)
    except msgspec.DecodeError:
        raise HiroError(Code.DENIED, "Its keyring entry is damaged. Connect it again.") from None


def access_token(order: Order, account: Account, refused: str = "") -> str:
    with holding(account):
        tokens = stored(account.credential)
        if tokens.access == refused or time.time() >= tokens.renew_at:
            tokens = obtain(Exchange(Refresh(), account, tokens, order.confined, order.seconds))
            credentials.change(account.credential, as_secret(tokens))
    return tokens.access


@contextmanager
def holding(account: Account) -> Iterator[None]:
    """Lock the account's tokens: reusing a rotated refresh token gets the grant revoked."""
    with ExitStack() as stack:
        if account.credential.oauth is not None:
            from launcher import runtime  # Slow to import, and most jobs need no lock.

            lock = Home(Path.cwd()).run / f"tokens-{account.name}.lock"  # A job runs in the home.
            try:
                stack.enter_context(runtime.holding(lock, _LOCK_SECONDS))
            except HiroError:
                message = "Another job is still waiting for the account's token. Try again."
                raise HiroError(Code.UNAVAILABLE, message) from None
        yield
