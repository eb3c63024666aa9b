"""Sends mail by SMTP. Before DATA a failure is safe; after it, only the reply tells the outcome."""

import base64
import smtplib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from actors.connector import renewal, servers
from actors.connector.channel import HIDDEN, await_go
from protocol.accounts import Account
from protocol.connector import Discover, Discovered, Order, Report
from protocol.errors import Code, HiroError
from protocol.mail_jobs import Submit, Submitted
from protocol.oauth import xoauth2

#: Not this machine's name, which the recipient would see.
_GREETING = "[127.0.0.1]"
#: More would not fit in a command's 512 bytes, and must go on a line of its own (RFC 4954).
_INLINE_CHARACTERS = 370


def discover(order: Order, job: Discover) -> Iterator[Report]:
    account = servers.account_of(order)
    if account.write:
        with _signed_in(order):
            pass
        yield Discovered(account, f"{urlsplit(account.smtp_url).netloc} is ready to take mail.")


def submit(order: Order, job: Submit) -> Iterator[Report]:
    account = servers.account_of(order)
    with _signed_in(order) as client:
        _require(*client.mail(account.address or ""))
        answers = {address: client.rcpt(address) for address in job.to}
        refused = {
            address: _words(code, text).replace(order.secret, HIDDEN)
            for address, (code, text) in answers.items()
            if code not in (250, 251)
        }
        if len(refused) == len(answers):
            if all(code < 500 for code, _ in answers.values()):
                _require(*answers[job.to[0]])
            yield Submitted(False, refused)
            return
        await_go()
        try:
            code, text = client.data(job.message)
        except smtplib.SMTPDataError as error:  # It refused DATA itself, and has had no bytes.
            code, text = error.smtp_code, bytes(error.smtp_error)  # type: ignore[arg-type]
        except OSError:
            code, text = 0, b""
        if code != 250 and not 400 <= code < 600:
            raise HiroError(Code.NO_REPLY, "The server had the mail, and did not answer.")
        _require(code, text)
        yield Submitted(True, refused)


@contextmanager
def _signed_in(order: Order) -> Iterator[smtplib.SMTP]:
    try:
        yield (client := renewal.with_secret(order, lambda secret: _connect(order, secret)))
        with suppress(OSError):
            client.quit()
    except OSError as error:
        host = urlsplit(servers.account_of(order).smtp_url).hostname or ""
        raise servers.unreachable(host, error) from None


def _connect(order: Order, secret: str) -> smtplib.SMTP:
    account = servers.account_of(order)
    url, tls = urlsplit(account.smtp_url), servers.tls(account)
    host, port = url.hostname or "", url.port or 0
    client: smtplib.SMTP
    if url.scheme == "smtps":
        client = smtplib.SMTP_SSL(host, port, _GREETING, timeout=order.seconds, context=tls)
    else:
        client = smtplib.SMTP(host, port, _GREETING, order.seconds)
        client.ehlo()
        if client.has_extn("starttls"):
            client.starttls(context=tls)
        else:
            servers.require_loopback(host)
    client.ehlo_or_helo_if_needed()
    try:
        if client.has_extn("auth"):
            _sign_in(client, account, secret)
    except smtplib.SMTPAuthenticationError as error:
        client.close()
        if error.smtp_code < 500:
            raise
        raise servers.refused_sign_in(account, host) from None
    return client


def _sign_in(client: smtplib.SMTP, account: Account, secret: str) -> None:
    user = account.smtp_user or account.user
    if account.credential.is_token:
        answer = xoauth2(user, secret)
        fits = len(answer) <= _INLINE_CHARACTERS
        # A non-empty challenge carries error details, and must be answered with an empty line.
        client.auth("XOAUTH2", lambda said=None: "" if said else answer, initial_response_ok=fits)
    elif f"{user}{secret}".isascii():
        client.login(user, secret)
    else:  # smtplib's own takes ASCII alone.
        plain = base64.b64encode(f"\0{user}\0{secret}".encode()).decode()
        if (reply := client.docmd("AUTH", f"PLAIN {plain}"))[0] != 235:
            raise smtplib.SMTPAuthenticationError(*reply)


def _require(code: int, text: bytes) -> None:
    if code != 250:
        failure = Code.DENIED if code >= 500 else Code.UNAVAILABLE
        raise HiroError(failure, f"The server answered {_words(code, text)}.")


def _words(code: int, text: bytes) -> str:
    return f"{code} {servers.brief(text.decode(errors='replace'))}"
