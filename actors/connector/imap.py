"""The IMAP jobs: check an account, sync, fetch whole messages and file sent mail."""

from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import urlsplit

from actors.connector import eml, servers
from actors.connector.imap_folders import list_folders, sent_folder
from actors.connector.imap_session import Session, section, signed_in
from actors.connector.imap_sync import Sync
from protocol.connector import Discover, Discovered, Order, Report, Skipped
from protocol.mail_jobs import (
    MAX_MESSAGE_BYTES,
    Fetched,
    FetchMail,
    FileSent,
    Folder,
    Place,
    SyncMail,
)


def discover(order: Order, job: Discover) -> Iterator[Report]:
    account = servers.account_of(order)
    if account.read:
        with signed_in(order) as session:
            count = len(list_folders(session.client).read)
        host = urlsplit(account.url).netloc
        yield Discovered(account, f"Signed in to {host}, which has {count} folders to read.")


def sync(order: Order, job: SyncMail) -> Iterator[Report]:
    with signed_in(order) as session:
        yield from Sync(session, order, job).run()


def fetch(order: Order, job: FetchMail) -> Iterator[Report]:
    with signed_in(order) as session:
        spent = 0
        for place in job.places:
            yield (fetched := _whole(session, order, place))
            if (spent := spent + fetched.spent) >= job.enough:
                return


def _whole(session: Session, order: Order, place: Place) -> Fetched:
    folder, uid = Folder(place.folder, place.validity, ()), place.uid
    is_there = session.open(place.folder) == folder
    size = session.fetch(folder, [uid] * is_there, "RFC822.SIZE").get(uid, {}).get(b"RFC822.SIZE")
    if size is None:
        moved = "The mail has moved on the server. Run `hiro accounts sync`."
        return Fetched(None, 0, moved, is_passing=True)
    if size >= MAX_MESSAGE_BYTES:
        limit = f"The mail is over the limit of {MAX_MESSAGE_BYTES >> 20} MiB."
        return Fetched(None, 0, f"{limit} Open it in your mail program.")
    asked = f"BODY.PEEK[]<0.{MAX_MESSAGE_BYTES}>"
    data = section(session.fetch(folder, [uid], asked).get(uid, {}), "]") or b""
    try:
        is_whole = len(data) < MAX_MESSAGE_BYTES
        parsed = eml.parse(data, datetime.now(UTC), eml.zone_of(order), whole=is_whole)
    except ValueError:
        withheld = "The server did not give the mail. Open it in your mail program."
        return Fetched(None, len(data), withheld, is_passing=not data)
    return Fetched(parsed, len(data))


def file_sent(order: Order, job: FileSent) -> Iterator[Report]:
    with signed_in(order) as session:
        if (sent := sent_folder(client := session.client)) is None:
            yield Skipped("There is no Sent folder.")
            return
        client.select_folder(sent, readonly=True)
        if not client.search(["HEADER", "Message-ID", job.message_id]):
            client.append(sent, job.message, [rb"\Seen"])
