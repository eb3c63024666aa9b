"""The model-agent's handlers for importing and exporting tasks."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime

from msgspec.structs import replace

from actors.assistant.rules.tables import once
from actors.assistant.time import task_repeats
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.task_files.entries import entries
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Lane
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from protocol.lists import ListTasks
from protocol.records import every_page
from protocol.task_files import MAX_TASKS, Exported, ExportTasks, Imported, ImportTasks
from store.assistant.tables import StoredTables

_WARNINGS = 20


def serve_task_files(actor: Actor, connectors: Connectors) -> None:
    def importing(request: ImportTasks, call: Call) -> Imported:
        imported = import_tasks(request, call.id, connectors.now(), connectors.writing, call.cancel)
        connectors.wake_chores()
        return imported

    def exporting(request: ExportTasks, _: Call) -> Exported:
        with connectors.reading() as tables:
            return export_tasks(request, tables)

    lane = Lane(threads=1, capacity=8)
    actor.handle(ImportTasks, importing, lane=lane)
    actor.handle(ExportTasks, exporting, lane=lane)


def import_tasks(
    request: ImportTasks,
    key: str,
    now: datetime,
    writing: Callable[[], AbstractContextManager[StoredTables]],
    cancel: Cancel,
) -> Imported:
    """The file is read before the transaction opens, so that other writes do not wait for it."""
    from actors.model_agent.task_files import formats  # Imported late: it loads icalendar.

    try:
        found, given = formats.read(request.text, request.name, now)
    except HiroError as error:
        message = f"Nothing was imported from {request.name or 'the file'}. {error.message}"
        raise HiroError(error.code, message) from None
    if len(given) > MAX_TASKS:
        raise HiroError(Code.TOO_LARGE, f"The limit is {MAX_TASKS:,} tasks in a file. Split it.")
    for it in given if request.project else ():
        it.project = request.project
    read = []
    for entry in entries(given, now):
        cancel.check()
        read.append(entry)
    warnings = [f"{it.place}: {warning}." for it in given for warning in it.warnings]
    with writing() as tables:

        def store() -> Imported:
            added, doubts = tables.task_imports.add(read, request.name)
            return Imported(found, added, len(read) - added, _first_few(doubts + warnings))

        return once(tables, key, request, store).value


def _first_few(warnings: list[str]) -> tuple[str, ...]:
    if (more := len(warnings) - _WARNINGS) <= 0:
        return tuple(warnings)
    return (*warnings[:_WARNINGS], f"There are {more:,} more such warnings.")


def export_tasks(request: ExportTasks, tables: StoredTables) -> Exported:
    from actors.model_agent.task_files import formats

    tasks = every_page(
        lambda after: tables.tasks(ListTasks(("open", "done"), after, request.project, request.tag))
    )
    # The words that were stored with a yearly rule may lack its month.
    tasks = [replace(it, repeat=task_repeats.in_words(it.rule)) if it.rule else it for it in tasks]
    return Exported(len(tasks), formats.WRITERS[request.format](tasks, tables.now))
