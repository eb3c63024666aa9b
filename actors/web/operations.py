"""The request-response JSON routes. Most pass a bus request through unchanged."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import UNSET, Meta, Struct

from actors.web.bus import Bus
from protocol import (
    agenda,
    approvals,
    booking,
    chat,
    control,
    evaluation,
    improve,
    lists,
    memory,
    recall,
    reminders,
    search,
)
from protocol.errors import Code, HiroError
from protocol.message import Name, Request, RowId, reply_type

Line = Annotated[str, Meta(pattern=r"\S", max_length=1000)]
#: The commands' timeout, since a calendar may first need syncing or expanding again.
_CALENDAR_SECONDS = reminders.GetBrief.timeout


class Operation(NamedTuple):
    method: Literal["GET", "POST"]
    path: str
    summary: str
    takes: type[Any]
    gives: Any
    #: Given the bus, what it takes, and the request's id.
    perform: Callable[[Bus, Any, str], object]


class Nothing(Struct):
    pass


class Fact(Struct):
    key: Name
    value: memory.Value
    #: It is refused unless that is the current version. 0 is for a fact that must be new.
    replaces: RowId | None = None
    #: Save regardless of `replaces`.
    anyway: bool = False


class Query(Struct):
    query: recall.Query
    limit: Annotated[int, Meta(ge=1, le=recall.MAX_HITS)] = 10
    kind: search.RecordKind | None = None


class Actor(Struct):
    name: str


class Decision(Struct):
    id: RowId


class Decided(Struct):
    approval: approvals.Approval
    #: What carrying it out said, if it was approved just now.
    answer: chat.Answer | None


def _deciding(verb: str, decision: approvals.Decision, summary: str) -> Operation:
    def decide(bus: Bus, it: Decision, key: str) -> Decided:
        approval, *_ = bus.call(approvals.Decide(it.id, decision), key)
        carry_out = approvals.CarryOut(it.id, waits_for_model=False)
        answer = bus.call(carry_out, f"{key}-carried") if approval.status == "approved" else None
        return Decided(bus.call(approvals.GetApproval(it.id)), answer)

    return Operation("POST", f"/api/approvals/{{id}}/{verb}", summary, Decision, Decided, decide)


def _search(bus: Bus, it: Query, _: str) -> list[search.Listed]:
    findings = bus.call(search.Search(it.query, it.limit, (it.kind,) if it.kind else ()))
    return list(map(search.Listed.from_match, findings.matches))


def _set_fact(bus: Bus, it: Fact, key: str) -> memory.Written:
    replaces = UNSET if it.anyway or it.replaces is None else it.replaces
    return bus.call(memory.WriteClaim(it.key, it.value, "entered", "web", replaces), key)


def _restart(bus: Bus, it: Actor, _: str) -> control.Status:
    """Restart an actor only if it has failed, so a repeat cannot interrupt a working one."""
    if (found := bus.call(control.GetStatus()).actors.get(it.name)) is None:
        raise HiroError(Code.NOT_FOUND, "There is no such process.")
    if found.state != "failed":
        raise HiroError(Code.CONFLICT, f"The {it.name} is {found.state}, and needs no restart.")
    status = bus.call(control.Restart((it.name,)))
    if (found := status.actors[it.name]).state == "failed":
        raise HiroError(Code.UNAVAILABLE, f"The {it.name} failed again: {found.last_error}")
    return status


def bus_route(
    path: str, kind: type[Request[Any]], summary: str, seconds: float | None = None
) -> Operation:
    """Expose a bus request as a route: POST for work and supervisor orders, GET otherwise."""
    changes = kind.work or kind in (control.Pause, control.Drain, control.Resume)
    perform = partial(Bus.call, seconds=seconds)
    return Operation("POST" if changes else "GET", path, summary, kind, reply_type(kind), perform)


OPERATIONS = (
    bus_route("/api/status", control.GetStatus, "The system's state, processes and problems"),
    bus_route("/api/pause", control.Pause, "Pause the improvement loop"),
    bus_route("/api/drain", control.Drain, "Take no new work; answers when it is safe to stop"),
    bus_route("/api/resume", control.Resume, "Undo a pause or a drain"),
    Operation(
        "POST",
        "/api/actors/{name}/restart",
        "Start an actor that has been given up on",
        Actor,
        control.Status,
        _restart,
    ),
    bus_route(
        "/api/today",
        reminders.GetBrief,
        "The agenda, clashes, due tasks and approvals",
        _CALENDAR_SECONDS,
    ),
    Operation(
        "GET",
        "/api/search",
        "Search events, mail, notes, tasks, facts and people",
        Query,
        list[search.Listed],
        _search,
    ),
    bus_route("/api/events", agenda.ListEvents, "The events between two times", _CALENDAR_SECONDS),
    bus_route("/api/events", booking.AskToBook, "Ask for approval to book an event or a series"),
    bus_route("/api/events/free", booking.ListFreeTimes, "The working hours that are free"),
    bus_route("/api/events/undo", approvals.UndoEvent, "Take back a change to the calendar"),
    bus_route("/api/events/{id}", booking.ShowEvent, "One event"),
    bus_route("/api/events/{id}", booking.AskToChange, "Ask for approval to change its details"),
    bus_route("/api/events/{id}/move", booking.AskToMove, "Ask for approval to move it"),
    bus_route("/api/events/{id}/cancel", booking.AskToCancel, "Ask for approval to cancel it"),
    bus_route("/api/events/{id}/answer", booking.AskToAnswer, "Ask for approval to answer it"),
    bus_route("/api/reading", lists.ListReading, "The reading list, 1,000 at a time"),
    bus_route("/api/reading", lists.AddReading, "Add to the reading list"),
    bus_route("/api/reading/{id}", lists.ChangeReading, "Change an item's status"),
    bus_route("/api/reminders", reminders.ListReminders, "The reminders to come"),
    bus_route("/api/reminders", reminders.AddReminder, "Set a reminder"),
    bus_route("/api/reminders/{id}/cancel", reminders.CancelReminder, "Cancel a reminder"),
    bus_route("/api/notifications", reminders.ListNotifications, "The latest notifications"),
    bus_route("/api/notifications/seen", reminders.MarkSeen, "Mark notifications as seen"),
    bus_route("/api/conversations", chat.ListConversations, "The latest conversations"),
    bus_route("/api/conversations/delete", chat.DeleteConversation, "Erase one for good"),
    bus_route("/api/conversations/rename", chat.RenameConversation, "Give one another name"),
    bus_route("/api/turns/undo", approvals.Undo, "Take back what a turn changed"),
    bus_route("/api/turns", chat.ShowConversation, "A conversation's latest turns"),
    bus_route("/api/approvals", approvals.RecentApprovals, "The latest approvals"),
    bus_route("/api/approvals/{id}", approvals.GetApproval, "One approval, and its outcome"),
    _deciding("approve", "approved", "Approve it, and carry it out"),
    _deciding("reject", "rejected", "Reject it"),
    _deciding("revoke", "revoked", "Withdraw it, or cancel a mail that has not left"),
    bus_route("/api/history", approvals.ListHistory, "What has been done"),
    bus_route("/api/memory/facts", memory.FindClaims, "The current facts"),
    Operation(
        "POST", "/api/memory/facts", "Set or correct a fact", Fact, memory.Written, _set_fact
    ),
    bus_route("/api/memory/versions", memory.ClaimHistory, "A fact's versions and sources"),
    bus_route("/api/memory/facts/{id}/forget", memory.ForgetClaim, "Erase a fact for good"),
    bus_route("/api/memory/status", recall.GetMemoryStatus, "The recall mode and its figures"),
    bus_route("/api/memory/dead-letters", recall.ListDeadLetters, "What the brain refused"),
    bus_route("/api/memory/dead-letters/retry", recall.RetryDeadLetters, "Try those again"),
    bus_route("/api/improve", improve.ListItems, "The ranked queue"),
    bus_route("/api/improve/funnel", improve.ShowFunnel, "The funnel and the edit strategies"),
    bus_route("/api/improve/discover", improve.Discover, "Look for faults now"),
    bus_route("/api/improve/{id}", improve.ShowItem, "An item's diff, gates and canary"),
    bus_route("/api/improve/{id}/approve", improve.ApproveItem, "Allow its promotion"),
    bus_route("/api/improve/{id}/cancel", improve.CancelItem, "Cancel it"),
    bus_route("/api/improve/{id}/retry", improve.RetryItem, "Queue it again"),
    bus_route("/api/improve/{id}/rollback", improve.RollBackItem, "Revert its promotion"),
    bus_route("/api/observatory/runs", evaluation.PageRuns, "The harness's runs"),
    bus_route("/api/observatory/runs/{run_id}", evaluation.ShowRun, "A run's public traces"),
    bus_route("/api/observatory/compare", evaluation.CompareRuns, "Two runs, by scenario"),
    bus_route("/api/observatory/structures", evaluation.ListStructures, "Frontier and mastered"),
)
