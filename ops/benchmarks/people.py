"""Lists and names among 5,000 and among 50,000 people: `python -m ops.benchmarks.people`.

Half are imported, and half gathered from mail. Both systems run at once, and take turns at each
request over the bus. Then mail is read and stored in this process, with and without gathering.
Exits 1 if one costs more than twice as much among the many.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from actors.connector import mail_files
from ops.benchmarks.rig import Rig, rig
from protocol.client import Client
from protocol.connector import Order
from protocol.mail_jobs import Mails, ReadMail
from protocol.message import Request
from protocol.people import ListContacts, ResolveName
from protocol.search import Search
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT

_SIZES = (5_000, 50_000)
_MAILS = 10_000
_WANTED, _ROUNDS, _LIMIT = 50, 101, 2.0
#: Those of a list are the same at both sizes. One in a hundred has each first name.
_REQUESTS: dict[str, Request[Any]] = {
    "list by a surname": ListContacts("wanted"),
    "list by the start of one": ListContacts("want"),
    "list by a full name": ListContacts("First7 Last107"),
    "list with a word that all have": ListContacts("example wanted"),
    "list by an address": ListContacts("p107@firm10.example"),
    "list by a number": ListContacts("07700000106"),
    "a page of everyone": ListContacts(after=1),
    "resolve a full name": ResolveName("First7 Last107"),
    "resolve a first name that many have": ResolveName("First7"),
    "search for a number": Search("First6 Last106's number", kinds=("contact",)),
}


def main() -> int:
    with ExitStack() as stack:
        clients = []
        for size in _SIZES:
            _fill(system := stack.enter_context(rig()), size)
            clients.append(stack.enter_context(system.client()))
        costs = {name: _milliseconds(clients, it) for name, it in _REQUESTS.items()}
    for name, (few, many) in costs.items():
        print(f"{name}: {few:.1f} ms and {many:.1f} ms, {many / few:.2f}x")
    for senders in (_MAILS // 20, _MAILS):
        without, gathering = _import_seconds(senders)
        print(
            f"{_MAILS:,} one-line mails from {senders:,} people: {without:.2f} s of CPU, and "
            f"{gathering:.2f} s with gathering, {gathering / without:.2f}x"
        )
    return int(any(many > _LIMIT * few for few, many in costs.values()))


def _fill(system: Rig, size: int) -> None:
    system.environment["HIRO_MODEL_EMBEDDING"] = "none"
    system.command("hiro-supervisor", "start")
    with tempfile.TemporaryDirectory() as folder:
        for kind, texts in (("contacts", _cards(size)), ("mail", _mails(size))):
            (file := Path(folder, kind)).write_text("".join(texts), encoding="utf-8")
            seconds = system.command("hiro", kind, "import", str(file))
            print(f"{size // 2:,} from {kind}: {seconds:.1f} s")


def _person(number: int, size: int) -> tuple[str, str]:
    is_wanted = number % (2 * size // _WANTED) < 2
    last = "Wanted" if is_wanted else f"Last{number}"
    return f"First{number % 100} {last}", f"p{number}@firm{number % 97}.example"


def _cards(size: int) -> Iterator[str]:
    for number in range(0, size, 2):
        name, email = _person(number, size)
        yield f"BEGIN:VCARD\nFN:{name}\nEMAIL:{email}\nTEL:07700 {number:06}\nEND:VCARD\n"


def _mails(size: int, senders: int = sys.maxsize) -> Iterator[str]:
    for number in range(1, size, 2):
        name, email = _person(number // 2 % senders * 2 + 1, size)
        yield (
            f"From {email} Thu Jan  1 00:00:00 2026\nFrom: {name} <{email}>\nTo: me@example.com\n"
            f"Subject: Hello\nDate: Thu, 1 Jan 2026 09:00:00 +0000\n\nNumber {number}.\n\n"
        )


def _import_seconds(senders: int) -> list[float]:
    """Each batch is read once, and stored in both."""
    with ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        for folder in folders:
            (folder / "data").mkdir()
        databases = [stack.enter_context(Database(ASSISTANT, it / "data")) for it in folders]
        with databases[0].write() as session:
            session.connection().exec_driver_sql("DROP TRIGGER people_come_with_a_mail")
        (box := folders[0] / "box").write_text("".join(_mails(2 * _MAILS, senders)), "utf-8")
        job, storing, began = ReadMail(str(box)), [0.0, 0.0], time.process_time()
        for batch in (it for it in mail_files.read(Order(job), job) if isinstance(it, Mails)):
            for at, database in enumerate(databases):
                started = time.process_time()
                with transaction(database, datetime.now(UTC), writes=True) as tables:
                    for it in filter(None, batch.messages):
                        tables.mail.take_in(it, None, sent=False)
                storing[at] += time.process_time() - started
        reading = time.process_time() - began - sum(storing)
    return [reading + it for it in storing]


def _milliseconds(clients: list[Client], request: Request[Any]) -> list[float]:
    times: list[list[float]] = [[] for _ in clients]
    for _ in range(_ROUNDS):
        for client, own in zip(clients, times, strict=True):
            started = time.perf_counter()
            found = client.call(request)
            own.append(time.perf_counter() - started)
            if not getattr(found, "matches", found):
                raise RuntimeError(f"{request} found nothing")
    return [statistics.median(it) * 1000 for it in times]


if __name__ == "__main__":
    sys.exit(main())
