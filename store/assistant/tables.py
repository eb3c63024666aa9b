"""StoredTables: access to all of the owner's records within one transaction."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import takewhile
from typing import Any, TypeVar, cast

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, exists, func, select, text

from protocol.accounts import AccountKind
from protocol.agenda import CalendarEvent, Draft, Mail, OutgoingMail
from protocol.approvals import (
    Action,
    Approval,
    Change,
    HeldFact,
    OutcomeState,
    Outlet,
    RecentApprovals,
    Undone,
)
from protocol.lists import LAST_COMMAND, PAGE_ROWS, ListTasks, Task
from protocol.mail import LAST_DRAFT_COMMAND
from protocol.message import Request, reply_type
from protocol.people import LAST_CHANGE, Contact
from protocol.records import Record
from protocol.reminders import NextReminders, Reminder
from store.assistant import conversations, erasing, scrubbing, tasks, turn_inputs
from store.assistant.accounts import StoredAccounts
from store.assistant.actions import EventRow, keyed_digest
from store.assistant.attachments import StoredAttachments
from store.assistant.calendar import StoredCalendar
from store.assistant.chats import StoredChats
from store.assistant.claims import StoredClaims
from store.assistant.contact_imports import StoredCards
from store.assistant.contacts import StoredContacts
from store.assistant.files import StoredFiles
from store.assistant.gathering import Gathering
from store.assistant.mail import StoredMail
from store.assistant.marks import StoredMarks
from store.assistant.notes import StoredNotes
from store.assistant.notifications import StoredNotifications
from store.assistant.rows import ROWS, UNSTORED, ApprovalRow, ReminderRow, as_record
from store.assistant.servers import StoredServers
from store.assistant.task_imports import StoredImports
from store.assistant.threads import ThreadIndex
from store.columns import from_json, timestamp, to_json
from store.database import Database

T = TypeVar("T", bound=Record)

_OF_TASKS = ("AddTask", "ChangeTask", "ChangeTasks", "EditTask", "ImportTasks")
_OF_TASKS_AND_REMINDERS = (*_OF_TASKS, "AddReminder", "ChangeReminder", "CancelReminder")
_LATEST_ACTIONS = 200
_OF_DRAFTS = ("AddDraft", "EditDraft", "RemoveDraft")
_UNDOABLE = (
    *_OF_TASKS_AND_REMINDERS,
    *_OF_DRAFTS,
    *("AddReading", "ChangeReading", "AddNote"),
    *("AddRoutine", "MoveRoutine", "CancelRoutine"),
)
_OF_CONTACTS = ("AddContact", "ChangeContact", "RemoveContact", "ImportContacts")
_COMING = (
    select(ReminderRow)
    .where(ReminderRow.status == "active")
    .order_by(func.julianday(ReminderRow.due_at), col(ReminderRow.id))
)


@contextmanager
def transaction(
    database: Database,
    now: datetime,
    *,
    writes: bool,
    is_a_service: Callable[[], bool] = lambda: False,
) -> Iterator["StoredTables"]:
    with database.write() if writes else database.read() as session:
        yield (tables := StoredTables(session, now, is_a_service))
        if writes:
            tables.gathering.catch_up()


class StoredTables:
    def __init__(self, session: Session, now: datetime, is_a_service: Callable[[], bool]) -> None:
        self.now = now
        self.is_a_service = is_a_service
        self.accounts = StoredAccounts(session, now)
        self.calendar = StoredCalendar(session, now.tzinfo)
        self.mail = StoredMail(session)
        self.threads = ThreadIndex(session)
        self.files = StoredFiles(session, now)
        self.attachments = StoredAttachments(session, self.mail, self.files)
        self.notifications = StoredNotifications(session, now)
        self.claims = StoredClaims(session, now)
        self._changes: list[Change] = []
        self.notes = StoredNotes(session, self._changes)
        self.task_imports = StoredImports(session, self._changes)
        self.contacts = StoredContacts(session, self._changes)
        self.cards = StoredCards(session, self._changes)
        self.marks = StoredMarks(session)
        self.servers = StoredServers(session)
        self.chats = StoredChats(session, now)
        self.gathering = Gathering(session)
        self._session = session

    def get(self, kind: type[T], record_id: int) -> T | None:
        if kind is Contact:
            return cast(T | None, self.contacts.get(record_id))
        row = self._session.get(ROWS[kind], record_id)
        return as_record(kind, row) if row else None

    def page(self, kind: type[T], statuses: Sequence[str], after: int = 0) -> list[T]:
        table = ROWS[kind]
        query = select(table).where(col(table.status).in_(statuses), table.id > after)
        rows = self._session.exec(query.order_by(col(table.id)).limit(PAGE_ROWS))
        return [as_record(kind, row) for row in rows]

    def tasks(self, request: ListTasks) -> list[Task]:
        return tasks.page(self._session, request, self.now)

    def save(self, record: T) -> T:
        if isinstance(record, Mail):  # Kept out of the history, which is never erased.
            return replace(record, id=self.mail.add(record))
        kind = type(record)
        before = self.get(kind, record.id)
        columns: dict[str, Any] = {
            name: msgspec.to_builtins(getattr(record, name))
            for name in kind.__struct_fields__
            if name not in UNSTORED
        }
        if before is None:
            columns["id"] = None
            self._session.add(row := ROWS[kind](**columns))
        else:
            # Update only the changed columns, so that the rest stay byte for byte the same.
            differing = (it for it in columns if getattr(record, it) != getattr(before, it))
            row = self._session.get_one(ROWS[kind], record.id)
            row.sqlmodel_update({name: columns[name] for name in differing})
        self._session.flush()
        saved = as_record(kind, row)
        if isinstance(saved, Task):
            tasks.relabel(self._session, saved)
        if isinstance(saved, Approval) and _is_a_spent_mail(saved):
            self.accounts.drop_content(saved.id)
        if isinstance(before, Draft):  # Keep dropped attachments for a while, for undo.
            self.files.renew(it.sha256 for it in before.letter.attachments)
        if not isinstance(record, HeldFact):  # Held facts also stay out of the history.
            self._changes.append(Change(kind.__name__, *msgspec.to_builtins((before, saved))))
        elif record.status == "dropped":
            scrubbing.demand(self._session)
        return saved

    def events_between(self, start: datetime, end: datetime) -> list[CalendarEvent]:
        return self.calendar.between(start, end)

    def has_file(self, sha256: str) -> bool:
        return self.files.size(sha256) is not None

    def outlet(self, kind: AccountKind, account: str | None = None) -> Outlet | None:
        usable = (it.account for it in self.accounts.listed(kind) if it.on and it.account.write)
        for it in (it for it in usable if account in (None, it.name)):
            return it.outlet
        return None

    def unexpired(self, statuses: Sequence[str]) -> list[Approval]:
        lasts = func.julianday(ApprovalRow.expires_at) >= func.julianday(self.now.isoformat())
        query = select(ApprovalRow).where(col(ApprovalRow.status).in_(statuses), lasts)
        # Sorted here, or SQLite might prefer the order of ids to the index of expiries.
        rows = sorted(self._session.exec(query), key=lambda it: it.id)
        return [it for row in rows if (it := as_record(Approval, row)).expires_at > self.now]

    def with_outcome(self, state: OutcomeState) -> list[Approval]:
        query = select(ApprovalRow).where(text("json_extract(outcome, '$.state') = :state"))
        rows = self._session.exec(query.order_by(col(ApprovalRow.id)), params={"state": state})
        return [as_record(Approval, row) for row in rows]

    def recent_approvals(self, request: RecentApprovals) -> list[Approval]:
        query = select(ApprovalRow).order_by(col(ApprovalRow.id).desc()).limit(request.limit)
        query = query if request.before is None else query.where(ApprovalRow.id < request.before)
        return [as_record(Approval, row) for row in self._session.exec(query)]

    def due_reminders(self) -> list[Reminder]:
        due = func.julianday(ReminderRow.due_at) <= func.julianday(self.now.isoformat())
        return [as_record(Reminder, row) for row in self._session.exec(_COMING.where(due))]

    def next_reminder(self) -> datetime | None:
        row = self._session.exec(_COMING.limit(1)).first()
        return datetime.fromisoformat(row.due_at) if row else None

    def next_reminders(self, request: NextReminders) -> list[Reminder]:
        query = _COMING.limit(request.limit)
        if last := self._session.get(ReminderRow, request.after):
            due, since = func.julianday(ReminderRow.due_at), func.julianday(last.due_at)
            query = query.where(due >= since, (due > since) | (ReminderRow.id > last.id))
        return [as_record(Reminder, row) for row in self._session.exec(query)]

    def changes_back_to(self, moment: datetime) -> Iterator[Change]:
        """Yield the changes since `moment`, newest first, from at most PAGE_ROWS events."""
        latest = select(EventRow).order_by(col(EventRow.id).desc()).limit(PAGE_ROWS)
        actions = (it.action() for it in self._session.exec(latest))
        for action in takewhile(lambda it: it.at >= moment, actions):
            yield from reversed(action.changes)

    def erase_traces_of(self, account: str) -> None:
        """After an account's data is deleted, erase whatever quotes it and request a scrub."""
        conversations.erase_quotes(self._session, account)
        self.marks.drop_cases_with(turn_inputs.name(turn_inputs.ACCOUNT, account))
        self.notifications.erase("brief")
        scrubbing.demand(self._session)

    def delete_conversation(self, name: str, running: Collection[str]) -> list[str]:
        """Delete a conversation, and return the request ids that approvals and the history use."""
        turns = erasing.delete_conversation(self._session, name, running)
        self.claims.relink(name, "")
        return turns

    def rename_conversation(self, name: str, new_name: str) -> int:
        """Rename a conversation, and return its number of turns."""
        turns = conversations.rename(self._session, name, new_name)
        if new_name != name:
            self.claims.relink(name, new_name)
        return turns

    def fingerprint(self, request: Request[Any]) -> str:
        return keyed_digest(self._session, type(request).__name__ + to_json(request))

    def earlier(self, key: str, request: Request[Any]) -> tuple[str, object] | None:
        row = self._session.exec(select(EventRow).where(EventRow.key == key)).first()
        if row is None:
            return None
        same_kind = row.type == type(request).__name__
        return row.digest, from_json(row.result, reply_type(type(request))) if same_kind else None

    def remember(self, key: str, request: Request[Any], result: object) -> None:
        turn = key.partition(".")[0] if "." in key else None
        event = EventRow(
            at=timestamp(self.now),
            type=type(request).__name__,
            key=key,
            turn=result.turn if isinstance(result, Undone) else turn,
            digest=self.fingerprint(request),
            result=to_json(result),
            changes=to_json(self._changes),
        )
        self._session.add(event)
        self._changes.clear()

    def undoable(self, turn: str | None) -> list[Action]:
        """Return a turn's actions that can still be undone, by default the latest such turn's."""
        if turn == LAST_COMMAND:
            return self._last_command(_OF_TASKS_AND_REMINDERS)
        if turn == LAST_CHANGE:
            return self._last_command(_OF_CONTACTS)
        if turn == LAST_DRAFT_COMMAND:
            return self._last_command(_OF_DRAFTS)
        if turn and (command := self._last_command(_OF_TASKS, col(EventRow.key) == turn)):
            return command
        undo = aliased(EventRow)
        query = select(EventRow).where(
            col(EventRow.type).in_(_UNDOABLE),
            col(EventRow.turn).is_not(None),
            ~exists().where(col(undo.turn) == EventRow.turn, col(undo.type) == "Undo"),
        )
        if turn is None:
            latest = self._session.exec(query.order_by(col(EventRow.id).desc()).limit(1)).first()
            turn = latest.turn if latest else ""
        rows = self._session.exec(query.where(EventRow.turn == turn).order_by(col(EventRow.id)))
        return [row.action() for row in rows]

    def last_to_tasks(self) -> list[Action]:
        """The last command that changed tasks, if it is among the latest actions."""
        newest = self._session.exec(select(func.max(EventRow.id))).one() or 0
        return self._last_command(_OF_TASKS, col(EventRow.id) > newest - _LATEST_ACTIONS)

    def _last_command(self, types: Sequence[str], *only: ColumnElement[bool]) -> list[Action]:
        """Return the latest command not yet undone. It has no turn, so its key is used as one."""
        undo = aliased(EventRow)
        query = select(EventRow).where(
            *only,
            col(EventRow.type).in_(types),
            col(EventRow.turn).is_(None),
            EventRow.changes != "[]",
            ~exists().where(col(undo.turn) == EventRow.key, col(undo.type) == "Undo"),
        )
        latest = query.order_by(col(EventRow.id).desc()).limit(1)
        row = self._session.exec(latest).first()
        while row:
            action = row.action()
            # Skip no-ops, such as completing a task that was already done.
            if changes := tuple(it for it in action.changes if it.before != it.after):
                return [replace(action, turn=row.key, changes=changes)]
            row = self._session.exec(latest.where(col(EventRow.id) < row.id)).first()
        return []


def _is_a_spent_mail(approval: Approval) -> bool:
    """Whether this is a mail that will never be sent again, so its large copy can be dropped."""
    state = approval.outcome.state if approval.outcome else "queued"
    return isinstance(approval.scope, OutgoingMail) and state not in ("queued", "working")
