"""Moves lessons through the queue. A lesson is data, so it needs no repository, sandbox or canary.

The model-agent stores its text, tests it and keeps the bank. The ledger has only the mark's id.
"""

from actors.scheduler import lifecycle
from actors.scheduler.jobs import Job, Lane, Policy
from actors.scheduler.lifecycle import end, move, wait
from protocol.errors import Code, HiroError
from protocol.feedback import SetLesson, TryLesson
from protocol.improve import Gate
from store.ledger.records import Ticket
from store.ledger.transaction import UNFINISHED, LedgerTransaction


def add(ledger: LedgerTransaction, mark: int) -> Ticket:
    if ticket := _of(ledger, mark):
        return ticket
    ticket = Ticket(0, "", f"Lesson from mark {mark}", "", "queued", "owner", ledger.now, mark=mark)
    ledger.add_ticket(ticket, _name(mark), "", b"", _name(mark))
    lifecycle.enter(ledger, ticket)
    return ticket


def drop(ledger: LedgerTransaction, mark: int) -> None:
    why = "Its mark was forgotten or replaced."
    if (ticket := _of(ledger, mark)) is None:
        return
    ticket.orphaned = True
    if ticket.state in UNFINISHED:
        end(ledger, ticket, "cancelled", "its mark is gone", why)
    elif ticket.state == "implemented":
        _taken_out(ledger, ticket, why)


def roll_back(ledger: LedgerTransaction, ticket: Ticket, why: str) -> None:
    if not ticket.rollback:
        ledger.event(ticket, "rollback_requested", why)
    ticket.rollback, ticket.duty, ticket.trouble = why, "bank", None
    wait(ledger, ticket, "the assistant, to take it out of the bank")


def next_job(ledger: LedgerTransaction, lane: Lane) -> Job | None:
    """Return the next job. Trials use the other lessons, so they wait for bank updates."""
    if lane == "lesson" and next(ledger.due_to("bank"), None):
        return None
    ticket = next((it for it in ledger.due_to(lane) if lifecycle.is_due(ledger, it.trouble)), None)
    if ticket is None:
        return None
    assert ticket.mark
    if ticket.state == "queued":
        move(ledger, ticket, "investigating")
    is_in_use = ticket.state == "implemented"
    step = TryLesson(ticket.mark) if lane == "lesson" else SetLesson(ticket.mark, not is_in_use)
    return Job(lane, ticket.id, ticket.epoch, step, ledger.loop.running)


def progress(ledger: LedgerTransaction, job: Job, doing: str) -> None:
    ticket = ledger.ticket(job.subject)
    if ticket.trouble is None:
        wait(ledger, ticket, doing)


def is_wanted(ledger: LedgerTransaction, job: Job) -> bool:
    ticket = ledger.ticket(job.subject)
    return ticket.epoch == job.epoch and ticket.duty == job.lane


def finish(ledger: LedgerTransaction, policy: Policy, job: Job, result: object) -> None:
    ticket = ledger.ticket(job.subject)
    assert ticket.mark
    ticket.epoch += 1
    if isinstance(result, HiroError) and result.code is Code.NOT_FOUND:
        drop(ledger, ticket.mark)
    elif isinstance(result, HiroError) and result.code is Code.CANCELLED:
        return  # By a pause or a drain. It is tried again afterwards.
    elif isinstance(result, HiroError):
        # The model server's error text may quote the prompt.
        said = "The model is not answering." if result.code is Code.MODEL else result.message
        ticket.trouble = lifecycle.back_off(ledger, ticket.trouble, said, policy.tick_seconds)
        wait(ledger, ticket, f"an error to pass. {said}", obstructed=True)
    elif isinstance(result, list):
        _judged(ledger, ticket, result)
    elif ticket.state == "implemented":
        _taken_out(ledger, ticket, "Hiro no longer uses this lesson.")
    else:
        move(ledger, ticket, "implemented", "Hiro uses this lesson from now on.")


def _judged(ledger: LedgerTransaction, ticket: Ticket, gates: list[Gate]) -> None:
    ticket.gates = gates
    if not (last := gates[-1]).passed:
        ticket.attempt_count += 1
        end(ledger, ticket, "rejected", f"it failed at {last.name}", last.detail)
        return
    move(ledger, ticket, "candidate")
    move(ledger, ticket, "testing", "It passed every gate.")
    ticket.duty = "bank"
    wait(ledger, ticket, "the assistant, to add it to the bank")


def _taken_out(ledger: LedgerTransaction, ticket: Ticket, why: str) -> None:
    ticket.rollback = None
    end(ledger, ticket, "rolled-back", "it was rolled back", why)


def _of(ledger: LedgerTransaction, mark: int) -> Ticket | None:
    return next(iter(ledger.twins(_name(mark))), None)


def _name(mark: int) -> str:
    return f"lesson-{mark}"
