"""Moves lessons through the queue. A lesson is data, so it needs no repository, sandbox or canary.

The model-agent stores its text, tests it and keeps the bank. The ledger has only the mark's id.
"""

from actors.scheduler import lifecycle
from actors.scheduler.jobs import Job, Lane, Policy
from actors.scheduler.lifecycle import end, move, wait
from protocol.errors import Code, HiroError
from protocol.feedback import SetLesson, TryLesson
from protocol.improve import Gate
from store.ledger.records import ItemRecord
from store.ledger.transaction import UNFINISHED, LedgerTransaction


def add(ledger: LedgerTransaction, mark: int) -> ItemRecord:
    if item := _of(ledger, mark):
        return item
    item = ItemRecord(
        0, "", f"Lesson from mark {mark}", "", "queued", "owner", ledger.now, mark=mark
    )
    ledger.add_item(item, _name(mark), "", b"", _name(mark))
    lifecycle.enter(ledger, item)
    return item


def drop(ledger: LedgerTransaction, mark: int) -> None:
    why = "Its mark was forgotten or replaced."
    if (item := _of(ledger, mark)) is None:
        return
    item.orphaned = True
    if item.state in UNFINISHED:
        end(ledger, item, "cancelled", "its mark is gone", why)
    elif item.state == "implemented":
        _taken_out(ledger, item, why)


def roll_back(ledger: LedgerTransaction, item: ItemRecord, why: str) -> None:
    if not item.rollback:
        ledger.event(item, "rollback_requested", why)
    item.rollback, item.worker, item.trouble = why, "bank", None
    wait(ledger, item, "the assistant, to take it out of the bank")


def next_job(ledger: LedgerTransaction, lane: Lane) -> Job | None:
    """Return the next job. Trials use the other lessons, so they wait for bank updates."""
    if lane == "lesson" and next(ledger.assigned_to("bank"), None):
        return None
    item = next(
        (it for it in ledger.assigned_to(lane) if lifecycle.is_due(ledger, it.trouble)), None
    )
    if item is None:
        return None
    assert item.mark
    if item.state == "queued":
        move(ledger, item, "investigating")
    is_in_use = item.state == "implemented"
    step = TryLesson(item.mark) if lane == "lesson" else SetLesson(item.mark, not is_in_use)
    return Job(lane, item.id, item.epoch, step, ledger.loop.running)


def progress(ledger: LedgerTransaction, job: Job, doing: str) -> None:
    item = ledger.item(job.subject)
    if item.trouble is None:
        wait(ledger, item, doing)


def is_wanted(ledger: LedgerTransaction, job: Job) -> bool:
    item = ledger.item(job.subject)
    return item.epoch == job.epoch and item.worker == job.lane


def finish(ledger: LedgerTransaction, policy: Policy, job: Job, result: object) -> None:
    item = ledger.item(job.subject)
    assert item.mark
    item.epoch += 1
    if isinstance(result, HiroError) and result.code is Code.NOT_FOUND:
        drop(ledger, item.mark)
    elif isinstance(result, HiroError) and result.code is Code.CANCELLED:
        return  # By a pause or a drain. It is tried again afterwards.
    elif isinstance(result, HiroError):
        # The model server's error text may quote the prompt.
        said = "The model is not answering." if result.code is Code.MODEL else result.message
        item.trouble = lifecycle.back_off(ledger, item.trouble, said, policy.tick_seconds)
        wait(ledger, item, f"an error to pass. {said}", obstructed=True)
    elif isinstance(result, list):
        _judged(ledger, item, result)
    elif item.state == "implemented":
        _taken_out(ledger, item, "Hiro no longer uses this lesson.")
    else:
        move(ledger, item, "implemented", "Hiro uses this lesson from now on.")


def _judged(ledger: LedgerTransaction, item: ItemRecord, gates: list[Gate]) -> None:
    item.gates = gates
    if not (last := gates[-1]).passed:
        item.attempt_count += 1
        end(ledger, item, "rejected", f"it failed at {last.name}", last.detail)
        return
    move(ledger, item, "candidate")
    move(ledger, item, "testing", "It passed every gate.")
    item.worker = "bank"
    wait(ledger, item, "the assistant, to add it to the bank")


def _taken_out(ledger: LedgerTransaction, item: ItemRecord, why: str) -> None:
    item.rollback = None
    end(ledger, item, "rolled-back", "it was rolled back", why)


def _of(ledger: LedgerTransaction, mark: int) -> ItemRecord | None:
    return next(iter(ledger.twins(_name(mark))), None)


def _name(mark: int) -> str:
    return f"lesson-{mark}"
