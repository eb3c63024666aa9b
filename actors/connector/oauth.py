"""Sandboxed worker that exchanges tokens with an OAuth server. It never reads mail."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, TypeVar
from urllib.parse import urlencode, urlsplit

import httpx2
import msgspec
from msgspec import Meta, Struct
from oauthlib.oauth2 import DeviceClient, WebApplicationClient

from actors.connector import servers
from actors.connector.channel import conclude
from actors.connector.fetching import fetch
from launcher.gateway import route
from protocol.errors import Code, HiroError
from protocol.oauth import AwaitDevice, DeviceCode, Exchange, Redeem, Refresh, Token, Tokens

_HEADERS = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
_EARLY_SECONDS = 300.0
_SLOW_DOWN_SECONDS = 5.0
_PASSING = ("temporarily_unavailable", "server_error")
#: In each pair, the second is Microsoft's error code.
_ENDED = ("invalid_grant", "interaction_required")
_DECLINED = ("access_denied", "authorization_declined")
_EXPIRED = "The code was not entered in time. Run this again."

T = TypeVar("T")
_Seconds = Annotated[float, Meta(ge=0, le=1e10)]


class _Granted(Struct):
    access_token: Annotated[Token, Meta(min_length=1)]
    refresh_token: Token | None = None
    expires_in: _Seconds | None = None


class _Device(Struct):
    device_code: str
    user_code: str
    verification_uri: str
    expires_in: _Seconds
    interval: _Seconds = 5.0


class _Refusal(Struct):
    error: Annotated[str, Meta(pattern=r"^[\w .-]{1,60}\Z")]
    error_description: str | None = None


class _Server:
    def __init__(self, exchange: Exchange) -> None:
        assert exchange.account.credential.oauth is not None
        self._client = exchange.account.credential.oauth
        self._exchange, self._secret = exchange, exchange.tokens.client_secret or None
        self._host = urlsplit(self._client.token_url).hostname
        tls = servers.tls(exchange.account)
        self._http = httpx2.Client(verify=tls, timeout=exchange.seconds, trust_env=False)

    def answers(self) -> Iterator[DeviceCode | Tokens]:
        client = WebApplicationClient(self._client.id)
        match self._exchange.step:
            case Redeem(code, verifier, redirect):
                form = client.prepare_request_body(
                    code, redirect, code_verifier=verifier, client_secret=self._secret
                )
            case Refresh():
                form = client.prepare_refresh_body(
                    refresh_token=self._exchange.tokens.refresh,
                    client_id=self._client.id,
                    client_secret=self._secret,
                )
            case AwaitDevice():
                yield from self._by_device()
                return
        yield self._tokens(self._post(self._client.token_url, form, _Granted))

    def _by_device(self) -> Iterator[DeviceCode | Tokens]:
        client = self._client
        fields = {"client_id": client.id, "client_secret": self._secret, "scope": client.scope}
        form = urlencode({name: it for name, it in fields.items() if it})
        if isinstance(device := self._post(client.sign_in_url, form, _Device), _Refusal):
            raise self._error(device)
        yield DeviceCode(device.verification_uri, device.user_code)
        form = DeviceClient(client.id).prepare_request_body(
            device.device_code, include_client_id=True, client_secret=self._secret
        )
        deadline, pause = time.monotonic() + device.expires_in, max(device.interval, 1.0)
        while time.monotonic() + pause < deadline:
            time.sleep(pause)
            try:
                answer = self._post(client.token_url, form, _Granted)
            except HiroError as error:
                if error.code is not Code.UNAVAILABLE:
                    raise
                answer = _Refusal("slow_down")  # The owner may be halfway through.
            if isinstance(answer, _Refusal) and answer.error == "slow_down":
                pause += _SLOW_DOWN_SECONDS
            elif isinstance(answer, _Granted) or answer.error != "authorization_pending":
                yield self._tokens(answer)
                return
        raise HiroError(Code.DENIED, _EXPIRED)

    def _post(self, url: str, form: str, kind: type[T]) -> T | _Refusal:
        reply = fetch(self._http, "POST", url, form, _HEADERS)
        with suppress(msgspec.DecodeError):
            if reply.status == 200:  # Some servers write their numbers as text.
                return msgspec.json.decode(reply.body, type=kind, strict=False)
        with suppress(msgspec.DecodeError):
            refusal = msgspec.json.decode(reply.body, type=_Refusal)
            if reply.status < 500 and reply.status != 429 and refusal.error not in _PASSING:
                return refusal
        raise HiroError(
            Code.UNAVAILABLE,
            f"{self._host} answered {reply.status}, with no token. If that lasts, check {url}.",
        )

    def _tokens(self, answer: _Granted | _Refusal) -> Tokens:
        if isinstance(answer, _Refusal):
            raise self._error(answer)
        had = self._exchange.tokens
        # A server that does not rotate its refresh tokens gives none with a refresh.
        if not (refresh := answer.refresh_token or had.refresh):
            raise HiroError(
                Code.DENIED,
                f"{self._host} gave no refresh token, so Hiro could not stay signed in. Add the "
                "scope for that, usually offline_access, to --oauth-scope.",
            )
        life = answer.expires_in or 3600.0
        renew_at = time.time() + max(life - _EARLY_SECONDS, life / 2)
        return Tokens(had.client_secret, refresh, answer.access_token, renew_at)

    def _error(self, refusal: _Refusal) -> HiroError:
        host, account, why = self._host, self._exchange.account, refusal.error
        if isinstance(self._exchange.step, Refresh):
            # Omit the description: it has a timestamp, so each sync would report a new error.
            said = f"{host} refused Hiro's client ({why}). Check the client, and connect again."
            if why in _ENDED:
                said = (
                    f"The sign-in of {account.user} at {host} has been revoked or has expired. "
                    f"Run `hiro accounts sign-in {account.name}`."
                )
        elif why in _DECLINED:
            said = "The sign-in was declined."
        elif why == "expired_token":
            said = _EXPIRED
        else:
            words = servers.brief(re.split("[\r\n]", refusal.error_description or "")[0])
            said = (
                f"{host} refused the sign-in ({why}{words and f': {words}'}). Check the client's "
                "id and scopes, and whether it needs --client-secret."
            )
        return HiroError(Code.DENIED, said)


def work(exchange: Exchange) -> None:
    client = exchange.account.credential.oauth
    route(exchange.gateway, client.endpoints if client else ())
    for answer in _Server(exchange).answers():
        sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    os.write(1, b"\n")
    conclude(lambda: work(msgspec.json.decode(sys.stdin.buffer.readline(), type=Exchange)))
