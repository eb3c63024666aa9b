"""What a kind of action must say for itself. The rules that all kinds share call nothing else."""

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
    """Exactly what a yes would cover, and what the owner should know before it."""

    scope: Scope
    summary: str
    subject: int = 0
    outlet: Outlet = Outlet()
    warnings: tuple[str, ...] = ()
    #: When it would be too late, if that comes before the usual expiry.
    deadline: datetime | None = None
    #: Open approvals that cannot stand beside it.
    supersedes: tuple[int, ...] = ()


class Kind(ABC, Generic[S]):
    """One action: a scope, and what can be done with it."""

    action: ClassVar[str]
    #: What it may act through.
    through: ClassVar[Route | None] = None
    #: What to tell the owner when the recheck has failed.
    remedy: ClassVar[str] = "Look, and ask again."

    def __init__(self, scope: S) -> None:
        self.scope = scope

    @abstractmethod
    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        """Raises if it cannot be asked for. While one is open, asking again gives its scope."""

    @abstractmethod
    def describe(self, tables: Tables, approval: Approval) -> Card:
        """Made at each read and never stored, so it may show text that can be forgotten."""

    @abstractmethod
    def recheck(self, tables: Tables, approval: Approval) -> None:
        """Raises CONFLICT if what the owner was shown no longer holds."""

    @abstractmethod
    def carry_out(self, tables: Tables, approval: Approval, key: str) -> Any:
        """Do it in the tables, and give what it made or changed."""

    @abstractmethod
    def receipt(self, approval: Approval, record: Any, now: datetime) -> str: ...

    def reconcile(self, tables: Tables, approval: Approval) -> list[Approval]:
        """Bring its records in line with its new state. Gives the approvals that end with it."""
        return []

    def lasting_cause(self, conflict: HiroError) -> str:
        """Why the recheck failed. An approval is never erased, so it quotes no other record."""
        return "What you were shown no longer held."

    def needs_a_connector(self, approval: Approval) -> bool:
        return approval.account is not None
