"""Importing a file that is sent as a request's body. It is on disk only while it is read."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from actors.note_files.folders import SUFFIXES
from actors.note_files.reading import is_json_lines
from actors.setup import notes, reports
from actors.setup.reports import ImportReport
from actors.web import wire, wording
from actors.web.bus import Bus
from actors.web.markup import visible
from actors.web.remarks import Remarked
from actors.web.settings.allowed import FileKind, Upload
from actors.web.settings.form_messages import plainly
from launcher import documents
from launcher.files import read_text
from launcher.home import Home
from protocol import task_files
from protocol.accounts import Import
from protocol.errors import Code, HiroError
from protocol.memory import MAX_NOTE_BYTES
from protocol.people import ImportContacts

UPLOADS = "/api/import/"
_MEGABYTE = 1_000_000


class Kind(NamedTuple):
    label: str
    formats: str
    megabytes: int


KINDS: dict[FileKind, Kind] = {
    "calendar": Kind("Calendar", "An .ics file, or a zip of them", 250),
    "mail": Kind("Mail", "An .mbox file, or .eml files", 2000),
    "tasks": Kind(
        "Tasks",
        "From Todoist, Taskwarrior, todo.txt or an .ics file",
        task_files.MAX_FILE_BYTES // _MEGABYTE,
    ),
    "notes": Kind(
        "Notes",
        f"Markdown, text, PDF or Word, with at most {MAX_NOTE_BYTES >> 20} MB of text",
        documents.LIMITS.file_bytes >> 20,
    ),
    "contacts": Kind("Contacts", "A .vcf file", 50),
}


class Report(msgspec.Struct):
    summary: str
    remarks: list[str]
    #: What the command prints with --json.
    result: object


class Uploads:
    def __init__(self, bus: Bus, home: Home) -> None:
        self._bus = bus
        self._folder = home.run / "uploads"
        shutil.rmtree(self._folder, ignore_errors=True)  # Left by a crash.

    async def take(self, request: Request) -> Response:
        it, key = _described(request), wire.request_id(request)
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as folder:
                await _receive(request, file := Path(folder, it.name), KINDS[it.kind].megabytes)
                report = await run_in_threadpool(self._report, it.kind, file, key)
        except OSError as error:
            raise HiroError(Code.STORAGE, f"Cannot take {it.name}: {error.strerror}.") from None
        except ClientDisconnect:
            raise HiroError(Code.CANCELLED, "The upload was cut short.") from None
        if wire.is_from_a_page(request):
            said = wording.receipt("\n".join([report.summary, *report.remarks]))
            return wire.json(Remarked(report, visible(said), bool(report.remarks)))
        return wire.json(report)

    def _report(self, kind: FileKind, file: Path, key: str) -> Report:
        def shown(text: str) -> str:
            return plainly(text.replace(f"{file.parent}{os.sep}", ""))

        try:
            told, result = self._read(kind, file, key)
        except HiroError as error:
            raise HiroError(error.code, shown(error.message)) from None
        fields = msgspec.to_builtins(result)
        for name, value in fields.items():
            if isinstance(value, list | tuple):
                fields[name] = [*map(shown, value)]
        return Report(shown(told.summary), [*map(shown, told.remarks)], fields)

    def _read(self, kind: FileKind, file: Path, key: str) -> tuple[ImportReport, object]:
        call = self._bus.call
        match kind:
            case "calendar" | "mail":
                tally = call(Import(kind, str(file)), key)
                return reports.of_an_import(tally, kind, file.name), tally
            case "tasks":
                text = read_text(file, task_files.MAX_FILE_BYTES)
                tasks = call(task_files.ImportTasks(text, file.name), key)
                return reports.of_tasks(tasks, file.name), tasks
            case "contacts":
                from actors.contact_files import reading  # vobject is slow to import.

                found = reading.read_bytes(file.read_bytes(), file.name)
                people = found.told(call(ImportContacts(found.cards, file.name), key))
                return reports.of_contacts(people), people
            case "notes":
                if not (file.suffix.lower() in SUFFIXES or is_json_lines(file)):
                    kinds = ", ".join(SUFFIXES)
                    raise HiroError(Code.INVALID, f"{file.name} is no note. Hiro reads {kinds}.")
                totals = notes.import_upload(call, file)
                return ImportReport(
                    notes.summary(totals, pruned=False), tuple(totals.skipped)
                ), totals


def _described(request: Request) -> Upload:
    try:
        it = msgspec.convert({**request.query_params, **request.path_params}, Upload)
    except msgspec.ValidationError as error:
        raise HiroError(Code.INVALID, f"That request is not valid: {error}.") from None
    # Windows would take what is before a colon for a drive.
    name = it.name.replace(":", "_")
    if not name.strip(". ") or {"/", "\\"} & {*name} or len(name.encode()) > 255:
        raise HiroError(Code.INVALID, "Give the file's name, of up to 255 bytes, with no folder.")
    return Upload(it.kind, name)


async def _receive(request: Request, file: Path, megabytes: int) -> None:
    most, declared = megabytes * _MEGABYTE, request.headers.get("content-length", "")
    too_large = HiroError(Code.TOO_LARGE, f"{file.name} is over {megabytes:,} MB. Split it.")
    if declared.isdecimal() and int(declared) > most:
        raise too_large
    with file.open("wb") as written:
        async for chunk in request.stream():
            if written.tell() + len(chunk) > most:
                raise too_large
            await run_in_threadpool(written.write, chunk)
