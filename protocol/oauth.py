"""Internal: messages to and from the process that talks to an OAuth server.

They hold tokens, so they are never sent as job reports or over the bus.
"""

from typing import Annotated

from msgspec import Meta, Struct

from protocol.accounts import Account
from protocol.message import Tagged

# Sent by a worker to its broker, which replies with a new access token or an error.
RENEW = b"renew\n"
# Printable ASCII only, since it goes unescaped into a header and a SASL line.
Token = Annotated[str, Meta(pattern=r"^[ -~]*\Z", max_length=16384)]


class Tokens(Tagged, frozen=True):
    """What the keyring holds for an account."""

    client_secret: str = ""
    refresh: Token = ""
    access: Token = ""
    #: In seconds since 1970: a little before `access` expires.
    renew_at: float = 0.0

    @property
    def secrets(self) -> list[str]:
        return list(filter(None, (self.client_secret, self.refresh, self.access)))


class Redeem(Tagged, frozen=True):
    """Exchange the authorization code from a browser redirect for tokens."""

    code: str
    verifier: str
    redirect: str


class AwaitDevice(Tagged, frozen=True):
    """Report a DeviceCode, and wait until the owner has entered it."""


class Refresh(Tagged, frozen=True):
    pass


Step = Redeem | AwaitDevice | Refresh


class Exchange(Struct, frozen=True):
    step: Step
    account: Account
    tokens: Tokens
    #: These are as in a job's Order.
    confined: bool
    seconds: float
    gateway: str = ""


class DeviceCode(Tagged, frozen=True):
    url: str
    code: str


def xoauth2(user: str, token: str) -> str:
    return f"user={user}\1auth=Bearer {token}\1\1"
