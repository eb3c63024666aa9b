"""One IMAP sync: fetches each new message once, newest first, across all folders.

If a server shows a message in several folders, a key identifies the copies as one message. Keys
also reveal which messages in All Mail are trash or drafts, which Gmail does not flag.
"""

import hashlib
import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from actors.connector import eml
from actors.connector.channel import DISTINCT_SECRET, HIDDEN
from actors.connector.imap_folders import is_gmail, list_folders, sent_folder
from actors.connector.imap_parts import fetch_messages
from actors.connector.imap_session import Fetched, Session, section
from protocol.connector import Order, Report, Skipped, Synced
from protocol.mail_jobs import (
    Flags,
    Folder,
    Mails,
    Parsed,
    Postponed,
    Reflagged,
    SyncMail,
    Vanished,
)

_BATCH = 50
_DESCRIBED_AT_ONCE = 500
_GMAILS_KEY = ("X-GM-MSGID",)
_ANY_KEY = ("RFC822.SIZE", "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM TO SUBJECT)]")
#: Mail this recent is fetched even when the download allowance is used up.
_RECENT = timedelta(days=2)


@dataclass(eq=False)
class _Listing:
    folder: Folder
    #: UIDs in the local copy, and UIDs to be read on the server.
    had: set[int]
    there: set[int]
    unread: set[int]
    answered: set[int]
    keys: dict[int, str]
    #: Those that this sync has dealt with.
    done: set[int] = field(default_factory=set)

    def some(self, uids: Collection[int]) -> Folder:
        unread, answered = (tuple(it.intersection(uids)) for it in (self.unread, self.answered))
        keys = {it: self.keys[it] for it in uids if it in self.keys}
        return Folder(self.folder.name, self.folder.validity, tuple(uids), unread, answered, keys)

    def waiting(self) -> set[int]:
        return self.there - self.had - self.done


class _New(NamedTuple):
    listing: _Listing
    uid: int
    arrived: datetime
    size: int


class Sync:
    def __init__(self, session: Session, order: Order, job: SyncMail) -> None:
        self._session, self._secret, self._zone = session, order.secret, eml.zone_of(order)
        self._folders, self._sent = list_folders(session.client), sent_folder(session.client)
        self._known = {(it.name, it.validity): it for it in job.known}
        self._is_rationed, self._allowance = is_gmail(session.client), job.allowance
        key_items = _GMAILS_KEY if is_gmail(session.client) else _ANY_KEY
        self._key_items = key_items if self._folders.views else ()
        #: Keys of the messages stored locally, and of those in excluded folders.
        self._held = {key for it in job.known for key in it.keys.values()}
        self._left_out: set[str] = set()
        self._listings: list[_Listing] = []

    def run(self) -> Iterator[Report]:
        for name in self._folders.left_out if self._folders.views else ():
            yield from self._learn_left_out(name)
        for name in self._folders.read:
            yield from self._list(name)
        yield from self._fetch_new({it: it.waiting() for it in self._listings}, rationed=True)
        since = (datetime.now(UTC) - _RECENT).date()
        recent = {
            it: it.waiting() & self._session.search(it.folder, "SINCE", since)
            for it in self._listings
            if it.waiting()
        }
        yield from self._fetch_new(recent, rationed=False)
        if waiting := max((len(it.waiting()) for it in self._listings), default=0):
            yield Postponed(waiting)
        # Last of all, so that a message that was moved or renumbered keeps its id.
        yield from (
            Vanished(it.some(it.had - it.there)) for it in self._listings if it.had - it.there
        )
        yield from (Vanished(replace(it, keys={})) for it in self._known.values() if not waiting)
        yield Synced()

    def _learn_left_out(self, name: str) -> Iterator[Report]:
        if (folder := self._session.open(name)) is None:
            yield Skipped(f"The folder {name} could not be opened.")
            return
        for uids in _chunks(self._session.search(folder, "ALL")):
            self._left_out.update(
                _keys(self._session.fetch(folder, uids, *self._key_items)).values()
            )
            yield Reflagged(folder)  # A heartbeat: a long-silent job is treated as hung.

    def _list(self, name: str) -> Iterator[Report]:
        """List a folder and report flag changes. A new UIDVALIDITY makes all its messages new."""
        search = self._session.search
        if (folder := self._session.open(name)) is None:
            self._known = {key: it for key, it in self._known.items() if it.name != name}
            yield Skipped(f"The folder {name} could not be opened.")
            return
        was = self._known.pop((name, folder.validity), folder)
        no_drafts = ["UNDRAFT"] * (name in self._folders.views and name != self._sent)
        there = search(folder, "UNDELETED", *no_drafts)
        unread, answered = search(folder, "UNSEEN"), search(folder, "ANSWERED")
        it = _Listing(folder, set(was.uids), there, unread, answered, dict(was.keys))
        self._listings.append(it)
        differing = (unread ^ set(was.unread)) | (answered ^ set(was.answered))
        keyless = it.had - it.keys.keys() if self._key_items else set()
        for uids in _chunks((differing | keyless) & it.had & there):
            asked = [uid for uid in uids if uid in keyless]
            it.keys |= _keys(self._session.fetch(folder, asked, *self._key_items))
            yield Reflagged(it.some(uids))
        self._held.update(it.keys.values())
        self._drop_left_out(it, it.had)

    def _fetch_new(self, wanted: dict[_Listing, set[int]], *, rationed: bool) -> Iterator[Report]:
        # Sent goes first, since only there is a message recognized as one that Hiro sent.
        listings = sorted(wanted, key=lambda it: it.folder.name != self._sent)
        each = (self._described(it, wanted[it]) for it in listings)
        newest = heapq.merge(*each, key=lambda it: it.arrived, reverse=True)
        while not (rationed and self._is_rationed and self._allowance <= 0):
            if not (batch := list(islice(newest, _BATCH))):
                return
            for listing in listings:
                if some := [it for it in batch if it.listing is listing]:
                    yield from self._take(listing, some)

    def _described(self, listing: _Listing, wanted: set[int]) -> Iterator[_New]:
        """Yield message metadata in chunks, so a first sync need not list all mail up front."""
        items = dict.fromkeys(("INTERNALDATE", "RFC822.SIZE", *self._key_items))
        for uids in _chunks(wanted):
            fetched = self._session.fetch(listing.folder, uids, *items)
            listing.keys |= _keys(fetched)
            self._drop_left_out(listing, uids)
            found = []
            for uid in (it for it in uids if it in listing.there):
                told = fetched.get(uid, {})
                arrived = told.get(b"INTERNALDATE") or datetime.now(UTC)
                found.append(_New(listing, uid, arrived, told.get(b"RFC822.SIZE", 0)))
            yield from sorted(found, key=lambda it: it.arrived, reverse=True)

    def _take(self, listing: _Listing, some: list[_New]) -> Iterator[Report]:
        sizes = {it.uid: it.size for it in some if listing.keys.get(it.uid) not in self._held}
        fetched = fetch_messages(self._session, listing.folder, sizes)
        read: dict[int, Parsed | None] = {}
        for it in sorted(some, key=lambda it: it.uid):
            if it.uid in fetched or it.uid not in sizes:
                read[it.uid] = self._parse(it, fetched[it.uid]) if it.uid in fetched else None
            if it.uid in sizes and read.get(it.uid) is None:
                yield Skipped(f"Message {it.uid} in {listing.folder.name} could not be read.")
        listing.done.update(it.uid for it in some)
        folder, spent = listing.some(read), sum(map(len, fetched.values())) * self._is_rationed
        self._held.update(folder.keys.values())
        self._allowance -= spent
        yield Mails(tuple(read.values()), folder, folder.name == self._sent, spent)

    def _drop_left_out(self, listing: _Listing, uids: Collection[int]) -> None:
        if listing.folder.name in self._folders.views:
            listing.there -= {it for it in uids if listing.keys.get(it) in self._left_out}

    def _parse(self, new: _New, data: bytes) -> Parsed | None:
        try:
            parsed = eml.parse(data, new.arrived, self._zone)
        except ValueError:
            return None
        flags = Flags(new.uid in new.listing.unread, new.uid in new.listing.answered)
        parsed = replace(parsed, flags=flags, filed="")
        if len(self._secret) < DISTINCT_SECRET:
            return parsed
        # A provider's welcome mail may hold the very password.
        subject, text = (it.replace(self._secret, HIDDEN) for it in (parsed.subject, parsed.text))
        former = parsed.former and replace(
            parsed.former, text=parsed.former.text.replace(self._secret, HIDDEN)
        )
        calendar = parsed.calendar.replace(self._secret, HIDDEN)
        return replace(parsed, subject=subject, text=text, former=former, calendar=calendar)


def _keys(fetched: dict[int, Fetched]) -> dict[int, str]:
    return {uid: key for uid, it in fetched.items() if (key := _key(it))}


def _key(fetched: Fetched) -> str | None:
    if b"X-GM-MSGID" in fetched:
        return f"{int(fetched[b'X-GM-MSGID']):x}"
    if (headers := section(fetched, "HEADER.FIELDS")) is None:
        return None
    return hashlib.sha256(b"%d %s" % (fetched.get(b"RFC822.SIZE", 0), headers)).hexdigest()[:16]


def _chunks(uids: Collection[int]) -> Iterator[list[int]]:
    """Yield UIDs in chunks, highest (most recently added) first."""
    ordered = sorted(uids, reverse=True)
    for start in range(0, len(ordered), _DESCRIBED_AT_ONCE):
        yield ordered[start : start + _DESCRIBED_AT_ONCE]
