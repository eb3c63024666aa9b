"""IMAP. Folders are opened read-only and bodies are peeked at, so nothing is ever marked read."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from imapclient import IMAPClient, exceptions
from msgspec.structs import replace

from actors.connector import eml, servers
from actors.connector.channel import DISTINCT_SECRET, HIDDEN
from protocol.connector import (
    Discover,
    Discovered,
    FileSent,
    Flags,
    Folder,
    Mails,
    Order,
    Parsed,
    Reflagged,
    Report,
    Skipped,
    Synced,
    SyncMail,
    Vanished,
)
from protocol.errors import Code, HiroError

#: A message's text comes first, and its attachments are not needed.
_PEEK = "BODY.PEEK[]<0.1048576>"
_BATCH = 50
_REFLAGGED_AT_ONCE = 2000
#: Python refuses a reply's line that is longer than a million bytes.
_LISTED_AT_ONCE = 50_000
#: Past this the fault is the server's, and providers lock out a client that keeps signing in.
_MAX_HANG_UPS = 20
_NOT_READ = {rb"\noselect", rb"\nonexistent", rb"\junk", rb"\drafts", rb"\flagged"}
#: For servers that flag no folder.
_NOT_READ_NAMES = {"junk", "junk email", "junk e-mail", "spam", "drafts"}
_TRASH_NAMES = {"trash", "deleted items", "deleted messages"}


def discover(order: Order, job: Discover) -> Iterator[Report]:
    account = servers.account_of(order)
    if account.read:
        with _signed_in(order) as session:
            count = len(_folders(session.client))
        host = urlsplit(account.url).netloc
        yield Discovered(account, f"Signed in to {host}, which has {count} folders to read.")


def sync(order: Order, job: SyncMail) -> Iterator[Report]:
    """Only what is new is fetched, the latest first. After a new UIDVALIDITY, all of it is."""
    known = {(it.name, it.validity): it for it in job.known}
    with _signed_in(order) as session:
        sent = _sent_folder(session.client)
        for name in _folders(session.client):
            try:
                state = session.client.select_folder(name, readonly=True)
            except exceptions.IMAPClientAbortError:
                raise
            except exceptions.IMAPClientError:
                known = {key: it for key, it in known.items() if it.name != name}
                yield Skipped(f"The folder {name} could not be opened.")
                continue
            folder = Folder(name, state[b"UIDVALIDITY"], ())
            was = known.pop((name, folder.validity), folder)
            had, there = set(was.uids), _uids(session.client, state[b"EXISTS"], "UNDELETED")
            unread, answered = (
                _uids(session.client, state[b"EXISTS"], it) for it in ("UNSEEN", "ANSWERED")
            )
            differing = (unread ^ set(was.unread)) | (answered ^ set(was.answered))
            changed = sorted(differing & had & there)
            for start in range(0, len(changed), _REFLAGGED_AT_ONCE):
                some = set(changed[start : start + _REFLAGGED_AT_ONCE])
                lists = (some, some & unread, some & answered)
                yield Reflagged(Folder(name, folder.validity, *map(tuple, lists)))
            new = sorted(there - had, reverse=True)
            for start in range(0, len(new), _BATCH):
                fetched = session.fetch(folder, wanted := new[start : start + _BATCH])
                read = {
                    uid: _parse(it, Flags(uid in unread, uid in answered), order.secret)
                    for uid, it in fetched.items()
                }
                for uid in (uid for uid in wanted if read.get(uid) is None):
                    yield Skipped(f"Message {uid} in {name} could not be read.")
                yield Mails(tuple(read.values()), replace(folder, uids=tuple(read)), name == sent)
            if had - there:
                known[name, folder.validity] = replace(folder, uids=tuple(had - there))
    # Last of all, so that a message that was moved or renumbered keeps its id.
    yield from map(Vanished, known.values())
    yield Synced()


def file_sent(order: Order, job: FileSent) -> Iterator[Report]:
    with _signed_in(order) as session:
        if (sent := _sent_folder(client := session.client)) is None:
            yield Skipped("There is no Sent folder.")
            return
        client.select_folder(sent, readonly=True)
        if not client.search(["HEADER", "Message-ID", job.message_id]):
            client.append(sent, job.message, [rb"\Seen"])


class _Session:
    def __init__(self, order: Order) -> None:
        self._order, self._hang_ups = order, 0
        self.client = _sign_in(order)

    def fetch(self, folder: Folder, uids: list[int]) -> dict[int, dict[bytes, Any]]:
        """A message that the server will not give is left out, and so asked for at the next sync.

        One such spoils its batch: some servers answer NO, and Dovecot hangs up.
        """
        try:
            fetched = self.client.fetch(uids, [_PEEK, "INTERNALDATE"])
            return {uid: it for uid, it in fetched.items() if _body(it) is not None}
        except exceptions.IMAPClientAbortError:
            self._hang_ups += 1
            if self._hang_ups > _MAX_HANG_UPS:
                raise
            self.client = _sign_in(self._order)
            state = self.client.select_folder(folder.name, readonly=True)
            if state[b"UIDVALIDITY"] != folder.validity:
                raise
        except exceptions.IMAPClientError:
            pass
        singly = (self.fetch(folder, [uid]) for uid in uids if len(uids) > 1)
        return {uid: it for one in singly for uid, it in one.items()}


def _sign_in(order: Order) -> Any:
    account = servers.account_of(order)
    url, tls = urlsplit(account.url), servers.tls(account)
    host, secure = url.hostname or "", url.scheme == "imaps"
    client = IMAPClient(host, url.port, ssl=secure, ssl_context=tls, timeout=order.seconds)
    client.normalise_times = False
    if not secure and client.has_capability("STARTTLS"):
        client.starttls(tls)
    elif not secure:
        servers.require_loopback(host)
    if account.credential.source == "token-command":
        client.oauth2_login(account.user, order.secret)
    elif client.has_capability("AUTH=PLAIN"):  # Python's LOGIN quotes no name, and is ASCII.
        client.plain_login(account.user, order.secret)
    else:
        client.login(account.user, order.secret)
    return client


@contextmanager
def _signed_in(order: Order) -> Iterator[_Session]:
    account = servers.account_of(order)
    host = urlsplit(account.url).hostname or ""
    try:
        yield (session := _Session(order))
        with suppress(OSError, exceptions.IMAPClientError):
            session.client.logout()
    except exceptions.LoginError as error:
        hung_up = isinstance(error.__context__, exceptions.IMAPClientAbortError)
        if hung_up or "[UNAVAILABLE]" in str(error):  # It could not check the password.
            raise servers.unreachable(host, error) from None
        raise servers.refused_sign_in(account, host) from None
    except (OSError, exceptions.IMAPClientError) as error:
        raise servers.unreachable(host, error) from None
    except (KeyError, ValueError) as error:
        raise HiroError(Code.UNAVAILABLE, f"{host} gave an answer that is not IMAP.") from error


def _folders(client: Any) -> list[str]:
    """A folder that was deleted is often kept inside the trash."""
    names, bins = [], list[str]()
    for flags, separator, name in client.list_folders():
        marks, separator = {it.lower() for it in flags}, (separator or b"/").decode()
        last = name.lower().split(separator)[-1]
        if rb"\trash" in marks or last in _TRASH_NAMES:
            bins.append(name + separator)
        elif not _NOT_READ & marks and last not in _NOT_READ_NAMES:
            names.append(name)
    kept = (it for it in names if not it.startswith(tuple(bins)))
    return sorted(kept, key=lambda name: name.upper() != "INBOX")


def _sent_folder(client: Any) -> str | None:
    found = client.find_special_folder(rb"\Sent")
    return None if found is None else str(found)


def _uids(client: Any, count: int, criterion: str) -> set[int]:
    ranges = (
        f"{first}:{first + _LISTED_AT_ONCE if first + _LISTED_AT_ONCE < count else '*'}"
        for first in range(1, count + 1, _LISTED_AT_ONCE)
    )
    return {uid for numbers in ranges for uid in client.search([numbers, criterion])}


def _body(fetched: dict[bytes, Any]) -> Any:
    return next((it for name, it in fetched.items() if name.startswith(b"BODY[")), None)


def _parse(fetched: dict[bytes, Any], flags: Flags, secret: str) -> Parsed | None:
    try:
        parsed = eml.parse(_body(fetched), fetched.get(b"INTERNALDATE") or datetime.now(UTC))
    except ValueError:
        return None
    parsed = replace(parsed, flags=flags, filed="")
    if len(secret) < DISTINCT_SECRET:
        return parsed
    # A provider's welcome mail may hold the very password.
    subject, text = (it.replace(secret, HIDDEN) for it in (parsed.subject, parsed.text))
    return replace(parsed, subject=subject, text=text)
