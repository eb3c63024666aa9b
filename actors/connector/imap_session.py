"""A connection to an IMAP server. Folders are opened read-only, so nothing is marked read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from imapclient import IMAPClient, exceptions

from actors.connector import renewal, servers
from protocol.connector import Order
from protocol.errors import Code, HiroError
from protocol.mail_jobs import Folder

#: One message's FETCH response, by item name.
Fetched = dict[bytes, Any]

#: Python refuses a reply's line that is longer than a million bytes.
_LISTED_AT_ONCE = 50_000
#: More disconnects mean a server fault, and providers lock out clients that keep signing in.
_MAX_HANG_UPS = 20


class Session:
    def __init__(self, order: Order) -> None:
        self._order, self._hang_ups = order, 0
        self.client = _sign_in(order)
        self._open: Folder | None = None
        self._count = 0

    def open(self, name: str) -> Folder | None:
        """Select a folder read-only. Returns None if the server refuses."""
        self._open = None
        try:
            state = self.client.select_folder(name, readonly=True)
        except exceptions.IMAPClientAbortError:
            raise
        except exceptions.IMAPClientError:
            return None
        self._open, self._count = Folder(name, state[b"UIDVALIDITY"], ()), state[b"EXISTS"]
        return self._open

    def search(self, folder: Folder, *criteria: object) -> set[int]:
        self._return_to(folder)
        count = self._count
        ranges = (
            f"{first}:{first + _LISTED_AT_ONCE if first + _LISTED_AT_ONCE < count else '*'}"
            for first in range(1, count + 1, _LISTED_AT_ONCE)
        )
        return {uid for numbers in ranges for uid in self.client.search([numbers, *criteria])}

    def fetch(self, folder: Folder, uids: Sequence[int], *items: str) -> dict[int, Fetched]:
        """Fetch items by UID. A refused message is omitted, so the next sync asks for it again.

        One bad message fails its batch (some servers answer NO, Dovecot hangs up), so a failed
        batch is retried one message at a time.
        """
        if not uids:
            return {}
        self._return_to(folder)
        try:
            return dict(self.client.fetch(uids, items))
        except exceptions.IMAPClientAbortError:
            self._hang_ups += 1
            if self._hang_ups > _MAX_HANG_UPS:
                raise
            self.client, self._open = _sign_in(self._order), None
        except exceptions.IMAPClientError:
            pass
        singly = (self.fetch(folder, [uid], *items) for uid in uids if len(uids) > 1)
        return {uid: it for one in singly for uid, it in one.items()}

    def _return_to(self, folder: Folder) -> None:
        if self._open != folder and self.open(folder.name) != folder:
            raise exceptions.IMAPClientError(f"the folder {folder.name} changed during the sync")


def section(fetched: Fetched, name: str) -> bytes | None:
    """Find a body section by prefix, since servers may alter its name, as by adding an offset."""
    start = f"BODY[{name}".encode()
    found = next((it for key, it in fetched.items() if key.startswith(start)), None)
    return found if isinstance(found, bytes) else None


@contextmanager
def signed_in(order: Order) -> Iterator[Session]:
    host = urlsplit(servers.account_of(order).url).hostname or ""
    try:
        yield (session := Session(order))
        with suppress(OSError, exceptions.IMAPClientError):
            session.client.logout()
    except (OSError, exceptions.IMAPClientError) as error:
        raise servers.unreachable(host, error) from None
    except (KeyError, ValueError) as error:
        raise HiroError(Code.UNAVAILABLE, f"{host} gave an answer that is not IMAP.") from error


def _sign_in(order: Order) -> Any:
    return renewal.with_secret(order, lambda secret: _connect(order, secret))


def _connect(order: Order, secret: str) -> Any:
    account = servers.account_of(order)
    url, tls = urlsplit(account.url), servers.tls(account)
    host, secure = url.hostname or "", url.scheme == "imaps"
    client = IMAPClient(host, url.port, ssl=secure, ssl_context=tls, timeout=order.seconds)
    client.normalise_times = False
    if not secure and client.has_capability("STARTTLS"):
        client.starttls(tls)
    elif not secure:
        servers.require_loopback(host)
    try:
        if account.credential.is_token:
            client.oauth2_login(account.user, secret)
        elif client.has_capability("AUTH=PLAIN"):  # imaplib's LOGIN is unquoted and ASCII-only.
            client.plain_login(account.user, secret)
        else:
            client.login(account.user, secret)
    except exceptions.LoginError as error:
        with suppress(OSError):
            client.shutdown()
        hung_up = isinstance(error.__context__, exceptions.IMAPClientAbortError)
        if hung_up or "[UNAVAILABLE]" in str(error):  # It could not check the password.
            raise
        raise servers.refused_sign_in(account, host) from None
    return client
