"""Loads harness lives (test data sets) from folders, using Hiro's normal file importers."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from email.utils import parseaddr
from pathlib import Path
from typing import Literal

from msgspec import structs

from actors.harness.life import Life
from actors.harness.life_format import life_of
from actors.note_files.reading import read_notes
from launcher.documents import text_of
from launcher.files import read_text
from protocol.accounts import Account, Credential
from protocol.agenda import CalendarEvent, Document, Mail
from protocol.calendar_jobs import Entry, ReadCalendars
from protocol.connector import Order, Report, Skipped
from protocol.errors import Code, HiroError
from protocol.mail_jobs import Flags, Mails, Parsed, ReadMail
from protocol.memory import Note

_FILE = "life.toml"
_MAX_BYTES = 4 * 1024 * 1024
#: Every turn is judged on all the records, which are in memory.
_MAX_RECORDS = 20_000
#: Runs a connector's job on a file.
Read = Callable[[Order], Iterator[Report]]


def folders_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise HiroError(Code.INVALID, f"{folder} is not a folder. Give one that has a {_FILE}.")
    if (folder / _FILE).exists():
        return [folder]
    inside = sorted(it for it in folder.iterdir() if it.is_dir() and not it.name.startswith("."))
    # Silently skipping a life would inflate the score.
    lacking = [it for it in inside if not (it / _FILE).exists()]
    if lacking or not inside:
        raise HiroError(
            Code.INVALID,
            f"There is no {_FILE} in {folder if lacking == inside else lacking[0]}. Give a life's "
            "folder, or a folder that holds only lives. See docs/cases.md.",
        )
    return inside


def outline(folder: Path) -> Life:
    """Load only life.toml, without the calendar, mail and notes."""
    text = read_text(file := folder / _FILE, _MAX_BYTES)
    try:
        return life_of(folder.resolve().name, tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise HiroError(Code.INVALID, f"{file} is not valid TOML: {error}. Correct it.") from None
    except HiroError as error:
        raise HiroError(Code.INVALID, f"{file}: {error.message}") from None


def read_life(folder: Path, read: Read) -> Life:
    life = outline(folder)
    owner = parseaddr(life.owner)[1].lower()
    events = _events(folder / "calendar.ics", life.now, owner, read)
    records = (*life.records, *events, *_mails(folder / "mail.mbox", life.now, owner, read))
    if len(records) > _MAX_RECORDS:
        message = f"{folder} has over {_MAX_RECORDS:,} records. Cut its calendar or its mail down."
        raise HiroError(Code.TOO_LARGE, message)
    return structs.replace(life, records=records, notes=tuple(_notes(folder / "notes")))


def _events(file: Path, now: datetime, owner: str, read: Read) -> Iterator[CalendarEvent]:
    job, zone = ReadCalendars(str(file)), now.tzinfo
    # The reader needs an account to recognize the events that the owner declined.
    account = Account("life", "calendar", Credential("keyring", "unused"), user=owner)
    order = Order(job, account, zone=str(zone), years=tuple(range(now.year - 1, now.year + 3)))
    for found in read(order) if file.exists() else ():
        if isinstance(found, Skipped) and found.is_fault:
            raise _unreadable(file, found.reason)
        if not isinstance(found, Entry):
            continue
        if found.problem:
            raise _unreadable(file, found.problem)
        for it in found.occurrences:
            yield CalendarEvent(
                *(0, it.title, it.start.astimezone(zone), it.end.astimezone(zone), "confirmed"),
                *(it.all_day, it.busy, it.location, it.attendees, bool(it.key)),
                description=it.description,
                attendee_names=it.attendee_names,
            )


def _mails(file: Path, now: datetime, owner: str, read: Read) -> Iterator[Mail]:
    job = ReadMail(str(file))
    for found in read(Order(job, zone=str(now.tzinfo))) if file.exists() else ():
        if isinstance(found, Skipped):
            raise _unreadable(file, found.reason)
        assert isinstance(found, Mails)
        for it in filter(None, found.messages):
            shared = {k: v for k, v in structs.asdict(it).items() if k in Mail.__struct_fields__}
            is_own = it.filed == "sent" or (owner and parseaddr(it.sender)[1].lower() == owner)
            flags = Flags() if is_own else it.flags or Flags()
            status: Literal["sent", "received"] = "sent" if is_own else "received"
            documents = tuple(_documents(it))
            yield Mail(id=0, status=status, documents=documents, **shared, **structs.asdict(flags))


def _documents(mail: Parsed) -> Iterator[Document]:
    for name, part in zip(mail.attachments, mail.parts, strict=False):
        if part.content and part.content.startswith(b"%PDF-"):
            with suppress(HiroError):  # As with real mail, an unreadable PDF keeps only its name.
                yield Document(name, text_of(part.content))


def _notes(folder: Path) -> Iterator[Note]:
    for it in read_notes(folder) if folder.exists() else ():
        if isinstance(it, HiroError):
            raise HiroError(Code.INVALID, it.message)
        yield it


def _unreadable(file: Path, reason: str) -> HiroError:
    return HiroError(Code.INVALID, f"{file}: {reason} Correct that, or take it out of the file.")
