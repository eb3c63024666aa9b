"""Summarizes the result of an import or a sync as text for the owner."""

from typing import NamedTuple

from protocol import task_files
from protocol.accounts import Tally
from protocol.people import ImportedContacts


class ImportReport(NamedTuple):
    summary: str
    #: What was skipped, lost or taken in a way that the owner should know of.
    remarks: tuple[str, ...]


def of_a_sync(tally: Tally, kind: str) -> ImportReport:
    counts = {"updated": tally.updated, "already there": tally.unchanged, "removed": tally.removed}
    counts["not read"] = tally.unreadable
    counts["left out as spam, trash or drafts"] = tally.left_out
    counts["older ones to come, within the provider's daily limit"] = tally.waiting
    return ImportReport(
        _counted(_noun(kind), tally.added, counts), (*tally.problems, *tally.remarks)
    )


def of_an_import(tally: Tally, kind: str, name: str) -> ImportReport:
    summary, remarks = of_a_sync(tally, kind)
    if tally.own:
        remarks += (
            f"Mail from {', '.join(tally.own)} counts as sent by you. If that is wrong, set "
            "[assistant] owner_name, and import again.",
        )
    if not (has_read_any(tally) or tally.unreadable or tally.remarks):
        remarks += (f"There are no {_noun(kind)} in {name}.",)
    return ImportReport(summary, remarks)


def has_read_any(tally: Tally) -> bool:
    return bool(tally.added or tally.updated or tally.unchanged or tally.left_out)


def of_tasks(done: task_files.Imported, name: str) -> ImportReport:
    text = f"Imported {done.added:,} task{'s' * (done.added != 1)} from {name}."
    text += f" Already here, and left as they are: {done.known:,}." if done.known else ""
    return ImportReport(text, done.warnings)


def of_contacts(done: ImportedContacts) -> ImportReport:
    counts = {"updated": done.updated, "already there": done.unchanged, "not read": done.unreadable}
    return ImportReport(_counted("contacts", done.added, counts), done.warnings)


def _noun(kind: str) -> str:
    return "events" if kind == "calendar" else "messages"


def _counted(noun: str, added: int, counts: dict[str, int]) -> str:
    others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    return f"{noun.capitalize()}: {added:,} added{others}."
