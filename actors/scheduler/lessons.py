"""Moves lessons through the queue. A lesson is data, so it needs no repository, sandbox or canary.

The model-agent stores its text, tests it and keeps the bank. The ledger has only the mark's id.
"""

from actors.scheduler import lifecycle
from actors.scheduler.jobs import Job, Lane, Policy
from actors.scheduler.lifecycle import end, move, wait
from protocol.errors import Code, HiroError
from protocol.feedback import SetLesson, TryLesson
from protocol.improve import Gate
from store.ledger.book import UNFINISHED, Book
from store.ledger.records import Ticket


def add(book: Book, mark: int) -> Ticket:
    if ticket := _of(book, mark):
        return ticket
    ticket = Ticket(0, "", f"Lesson from mark {mark}", "", "queued", "owner", book.now, mark=mark)
    book.add_ticket(ticket, _name(mark), "", b"", _name(mark))
    lifecycle.enter(book, ticket)
    return ticket


def drop(book: Book, mark: int) -> None:
    why = "Its mark was forgotten or replaced."
    if (ticket := _of(book, mark)) is None:
        return
    ticket.orphaned = True
    if ticket.state in UNFINISHED:
        end(book, ticket, "cancelled", "its mark is gone", why)
    elif ticket.state == "implemented":
        _taken_out(book, ticket, why)


def roll_back(book: Book, ticket: Ticket, why: str) -> None:
    if not ticket.rollback:
        book.event(ticket, "rollback_requested", why)
    ticket.rollback, ticket.duty, ticket.trouble = why, "bank", None
    wait(book, ticket, "the assistant, to take it out of the bank")


def next_job(book: Book, lane: Lane) -> Job | None:
    """Return the next job. Trials use the other lessons, so they wait for bank updates."""
    if lane == "lesson" and next(book.due_to("bank"), None):
        return None
    ticket = next((it for it in book.due_to(lane) if lifecycle.is_due(book, it.trouble)), None)
    if ticket is None:
        return None
    assert ticket.mark
    if ticket.state == "queued":
        move(book, ticket, "investigating")
    is_in_use = ticket.state == "implemented"
    step = TryLesson(ticket.mark) if lane == "lesson" else SetLesson(ticket.mark, not is_in_use)
    return Job(lane, ticket.id, ticket.epoch, step, book.loop.running)


def progress(book: Book, job: Job, doing: str) -> None:
    ticket = book.ticket(job.subject)
    if ticket.trouble is None:
        wait(book, ticket, doing)


def is_wanted(book: Book, job: Job) -> bool:
    ticket = book.ticket(job.subject)
    return ticket.epoch == job.epoch and ticket.duty == job.lane


def finish(book: Book, policy: Policy, job: Job, result: object) -> None:
    ticket = book.ticket(job.subject)
    assert ticket.mark
    ticket.epoch += 1
    if isinstance(result, HiroError) and result.code is Code.NOT_FOUND:
        drop(book, ticket.mark)
    elif isinstance(result, HiroError) and result.code is Code.CANCELLED:
        return  # By a pause or a drain. It is tried again afterwards.
    elif isinstance(result, HiroError):
        # The model server's error text may quote the prompt.
        said = "The model is not answering." if result.code is Code.MODEL else result.message
        ticket.trouble = lifecycle.put_off(book, ticket.trouble, said, policy.tick_seconds)
        wait(book, ticket, f"an error to pass. {said}", obstructed=True)
    elif isinstance(result, list):
        _judged(book, ticket, result)
    elif ticket.state == "implemented":
        _taken_out(book, ticket, "Hiro no longer uses this lesson.")
    else:
        move(book, ticket, "implemented", "Hiro uses this lesson from now on.")


def _judged(book: Book, ticket: Ticket, gates: list[Gate]) -> None:
    ticket.gates = gates
    if not (last := gates[-1]).passed:
        ticket.attempt_count += 1
        end(book, ticket, "rejected", f"it failed at {last.name}", last.detail)
        return
    move(book, ticket, "candidate")
    move(book, ticket, "testing", "It passed every gate.")
    ticket.duty = "bank"
    wait(book, ticket, "the assistant, to add it to the bank")


def _taken_out(book: Book, ticket: Ticket, why: str) -> None:
    ticket.rollback = None
    end(book, ticket, "rolled-back", "it was rolled back", why)


def _of(book: Book, mark: int) -> Ticket | None:
    return next(iter(book.twins(_name(mark))), None)


def _name(mark: int) -> str:
    return f"lesson-{mark}"
