"""The storage interface that the rules use: SQLite when live, dictionaries when simulated."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any, Protocol, TypeVar, cast

from actors.assistant.rules.claims import Claims
from actors.assistant.rules.inbox import MailSearch
from actors.assistant.rules.notes import Notes
from actors.assistant.world import Result
from protocol.accounts import AccountKind
from protocol.agenda import CalendarEvent
from protocol.approvals import Approval, OutcomeState, Outlet
from protocol.errors import Code, HiroError
from protocol.lists import ListTasks, Task
from protocol.message import R, Request
from protocol.people import Contact, ListContacts
from protocol.records import Record

T = TypeVar("T", bound=Record)


class Contacts(Protocol):
    """Storage for the listed contacts. Pass addresses in lower case."""

    def get(self, number: int) -> Contact | None: ...

    def page(self, request: ListContacts) -> list[Contact]: ...

    def called(self, words: Sequence[str], most: int, *, or_described: bool) -> list[Contact]:
        """Return up to `most` contacts whose names have all the words, dropping strangers first."""

    def with_emails(self, emails: Collection[str]) -> list[Contact]: ...

    def last_written_to(self, emails: Collection[str]) -> str | None: ...

    def save(self, contact: Contact) -> Contact: ...


class Tables(Protocol):
    """Storage within one transaction, which is rolled back if an exception escapes."""

    now: datetime

    @property
    def claims(self) -> Claims: ...

    @property
    def notes(self) -> Notes: ...

    @property
    def contacts(self) -> Contacts: ...

    def get(self, kind: type[T], record_id: int) -> T | None: ...

    def page(self, kind: type[T], statuses: Sequence[str], after: int = 0) -> list[T]: ...

    def tasks(self, request: ListTasks) -> list[Task]:
        """Return one page of tasks. Any day given in words must already be resolved."""

    def save(self, record: T) -> T:
        """A record whose id is 0 is new, and is given one."""

    def events_between(self, start: datetime, end: datetime) -> list[CalendarEvent]:
        """Return the events in that period, including unreadable ones but not cancelled ones."""

    @property
    def mail(self) -> MailSearch: ...

    def has_file(self, sha256: str) -> bool:
        """Whether the bytes of a draft's attachment are still kept."""

    def outlet(self, kind: AccountKind, account: str | None = None) -> Outlet | None:
        """Return the named account, or else the first, if it is writable."""

    def unexpired(self, statuses: Sequence[str]) -> list[Approval]: ...

    def with_outcome(self, state: OutcomeState) -> list[Approval]: ...

    def is_a_service(self) -> bool:
        """Whether Hiro is installed as a system service."""

    def fingerprint(self, request: Request[Any]) -> str: ...

    def earlier(self, key: str, request: Request[Any]) -> tuple[str, object] | None:
        """Return the fingerprint stored under `key`, with the result if it matches this request."""

    def remember(self, key: str, request: Request[Any], result: object) -> None:
        """Append the event of this transaction."""


def once(tables: Tables, key: str, request: Request[R], change: Callable[[], R]) -> Result[R]:
    if (earlier := tables.earlier(key, request)) is None:
        result = change()
        tables.remember(key, request, result)
        return Result(result)
    if earlier[0] != tables.fingerprint(request):
        raise HiroError(Code.CONFLICT, f"The key {key} belongs to a different change.")
    return Result(cast(R, earlier[1]), replayed=True)


def require(tables: Tables, kind: type[T], record_id: int, noun: str, command: str) -> T:
    if (record := tables.get(kind, record_id)) is None:
        raise HiroError(Code.NOT_FOUND, f"There is no {noun} {record_id}. See `hiro {command}`.")
    return record
