"""The interface that each kind of approvable action implements. The shared rules use only this."""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import Any, ClassVar, Generic, Literal, TypeVar

from msgspec import Struct

from actors.assistant.rules.tables import Tables
from protocol.accounts import AccountKind
from protocol.approvals import Approval, Card, Outlet, RequestApproval, Scope
from protocol.errors import HiroError

S = TypeVar("S", bound=Scope)
#: A kind of account, or an MCP server.
Route = AccountKind | Literal["server"]


class Terms(Struct, frozen=True):
    """Exactly what an approval would cover, and the warnings to show with it."""

    scope: Scope
    summary: str
    subject: int = 0
    outlet: Outlet = Outlet()
    warnings: tuple[str, ...] = ()
    #: When it would be too late, if that comes before the usual expiry.
    deadline: datetime | None = None
    #: Open approvals to revoke because they conflict with this one.
    supersedes: tuple[int, ...] = ()


class Kind(ABC, Generic[S]):
    """Base class for an approvable action: wraps a scope, and describes, checks and performs it."""

    action: ClassVar[str]
    #: The kind of account or server that carries it out, if any.
    through: ClassVar[Route | None] = None
    #: What to tell the owner when the recheck has failed.
    remedy: ClassVar[str] = "Look, and ask again."

    def __init__(self, scope: S) -> None:
        self.scope = scope

    @abstractmethod
    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        """Validate the request and return its terms.
        Repeating an open request gives the same scope."""

    @abstractmethod
    def describe(self, tables: Tables, approval: Approval) -> Card:
        """Build the card. It is never stored, so it may show text that can later be forgotten."""

    @abstractmethod
    def recheck(self, tables: Tables, approval: Approval) -> None:
        """Raises CONFLICT if what the owner was shown no longer holds."""

    @abstractmethod
    def carry_out(self, tables: Tables, approval: Approval, key: str) -> Any:
        """Perform the action in the tables, and return the record made or changed."""

    @abstractmethod
    def receipt(self, approval: Approval, record: Any, now: datetime) -> str: ...

    def reconcile(self, tables: Tables, approval: Approval) -> list[Approval]:
        """Update related records after a state change.
        Return the approvals that end as a result."""
        return []

    def lasting_cause(self, conflict: HiroError) -> str:
        """Return the recheck failure to store.
        Approvals are never erased, so it quotes no record."""
        return "What you were shown no longer held."

    def needs_a_connector(self, approval: Approval) -> bool:
        return approval.account is not None
