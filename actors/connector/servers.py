"""Helpers shared by all protocols: verified TLS, and error messages for the owner."""

import ssl

from launcher.gateway import is_loopback
from protocol.accounts import Account
from protocol.connector import Order
from protocol.errors import Code, HiroError

_BRIEF_CHARACTERS = 300


class RefusedError(HiroError):
    """The server did not take the password or the token."""


def account_of(order: Order) -> Account:
    assert order.account is not None
    return order.account


def tls(account: Account) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cadata=account.authority or None)
    except (ssl.SSLError, TypeError):
        raise HiroError(Code.DENIED, "The file given as --ca-file holds no certificate.") from None


def require_loopback(host: str) -> None:
    """Raise unless `host` is loopback. Call this before sending a secret without TLS."""
    if not is_loopback(host):
        raise HiroError(
            Code.DENIED, f"{host} was not offered over TLS, so nothing was sent. Use its TLS port."
        )


def refused_sign_in(account: Account, host: str) -> RefusedError:
    what = "token" if account.credential.is_token else "password"
    remedy = "Many providers need an app password or --client-id. Connect again with the right one."
    if account.credential.oauth is not None:
        remedy = (
            "Check that the provider lets mail and calendar programs in. Then sign in again as "
            "that user, and allow all that is asked."
        )
    return RefusedError(Code.DENIED, f"{host} refused the {what} of {account.user}. {remedy}")


def brief(said: str) -> str:
    """Shorten a message between words, since a partial token would escape redaction."""
    words = " ".join(said.split())
    if len(words) > _BRIEF_CHARACTERS:
        words = words[: _BRIEF_CHARACTERS + 1].rpartition(" ")[0]
    return words.rstrip(".")


def unreachable(host: str, error: BaseException) -> HiroError:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return HiroError(
                Code.DENIED,
                f"The certificate of {host} cannot be trusted ({cause.verify_message}). For a "
                "server of your own, connect with --ca-file.",
            )
        cause = cause.__cause__ or cause.__context__
    reason = brief(str(error)) or type(error).__name__
    return HiroError(Code.UNAVAILABLE, f"Cannot reach {host}: {reason}.")
