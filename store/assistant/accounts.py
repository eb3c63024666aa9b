"""Store accounts, their audit log, and the intents recorded before each write to a server."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy.exc import IntegrityError
from sqlmodel import Field, Session, SQLModel, col, delete, func, select, text, update

from protocol.accounts import Account, AccountKind, AccountStatus, AuditEntry, Gate
from protocol.errors import Code, HiroError
from protocol.lists import PAGE_ROWS
from store.columns import from_json, timestamp, to_json


class AccountRow(SQLModel, table=True):
    __tablename__ = "accounts"
    id: int = Field(default=None, primary_key=True)
    name: str
    account: str
    on: bool
    gates: str
    checked_at: str
    synced_at: str | None = None
    trouble: str | None = None
    tokens: str = "{}"

    def status(self) -> AccountStatus:
        return AccountStatus(
            from_json(self.account, Account),
            self.on,
            from_json(self.gates, tuple[Gate, ...]),
            datetime.fromisoformat(self.checked_at),
            datetime.fromisoformat(self.synced_at) if self.synced_at else None,
            self.trouble,
        )


class AuditRow(SQLModel, table=True):
    __tablename__ = "audit"
    id: int = Field(default=None, primary_key=True)
    at: str
    account: str
    action: str
    outcome: str
    approval: int | None
    detail: str


class Intent(SQLModel, table=True):
    __tablename__ = "intents"
    approval: int = Field(primary_key=True)
    account: str
    name: str
    at: str
    content: bytes
    after_ics: str | None = None
    after_etag: str | None = None


class StoredAccounts:
    def __init__(self, session: Session, now: datetime) -> None:
        self._session = session
        self._now = now

    def listed(self, kind: AccountKind | None = None) -> list[AccountStatus]:
        rows = self._session.exec(select(AccountRow).order_by(col(AccountRow.id)))
        return [it for row in rows if kind in (None, (it := row.status()).account.kind)]

    def get(self, name: str) -> AccountStatus:
        return self._row(name).status()

    def usable(self, name: str) -> Account:
        if not (status := self.get(name)).on:
            raise HiroError(
                Code.DENIED,
                f"The account {name} is off until its gates pass. Run `hiro accounts check`.",
            )
        return status.account

    def save(self, status: AccountStatus) -> None:
        name = status.account.name
        columns: dict[str, Any] = {
            "account": to_json(status.account),
            "on": status.on,
            "gates": to_json(status.gates),
            "checked_at": timestamp(status.checked_at),
            "trouble": status.trouble,
        }
        row = self._session.exec(select(AccountRow).where(AccountRow.name == name)).first()
        self._session.add(row.sqlmodel_update(columns) if row else AccountRow(name=name, **columns))

    def remove(self, name: str) -> None:
        self._session.delete(self._row(name))
        self._session.exec(delete(Intent).where(col(Intent.account) == name))

    def tokens(self, name: str) -> dict[str, str]:
        return dict(from_json(self._row(name).tokens, dict[str, str]))

    def synced(self, name: str, at: datetime, tokens: dict[str, str]) -> None:
        row = self._row(name)
        row.synced_at, row.tokens, row.trouble = timestamp(at), to_json(tokens), None

    def outdate(self, name: str) -> None:
        self._row(name).synced_at = None

    def troubled(self, name: str, trouble: str | None) -> bool:
        """Set or clear the account's error, and return whether it changed."""
        row = self._row(name)
        was, row.trouble = row.trouble, trouble
        return was != trouble

    def audit(
        self, account: str, action: str, outcome: str, approval: int | None = None, detail: str = ""
    ) -> None:
        at = timestamp(self._now)
        self._session.add(
            AuditRow(
                at=at,
                account=account,
                action=action,
                outcome=outcome,
                approval=approval,
                detail=detail,
            )
        )

    def audit_page(self, after: int) -> list[AuditEntry]:
        query = select(AuditRow).where(AuditRow.id > after).order_by(col(AuditRow.id))
        return [
            from_json(row.model_dump_json(), AuditEntry)
            for row in self._session.exec(query.limit(PAGE_ROWS))
        ]

    def audit_guards(self) -> set[str]:
        query = text("SELECT sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = 'audit'")
        return set(self._session.connection().execute(query).scalars())

    def audit_gives_way(self) -> bool:
        """Return whether the audit log can be altered. Use only on a scratch database."""
        self._session.flush()
        for attempt in (update(AuditRow).values(outcome=""), delete(AuditRow)):
            try:
                self._session.connection().execute(attempt)
            except IntegrityError:
                continue
            return True
        return False

    def require_room(self, account: str, limit: int, setting: str = "writes_per_hour") -> None:
        since = (self._now - timedelta(hours=1)).isoformat()
        query = select(func.count()).where(
            AuditRow.account == account,
            text("outcome = 'started'"),
            func.julianday(AuditRow.at) > func.julianday(since),
        )
        if self._session.exec(query).one() >= limit:
            raise HiroError(
                Code.BUSY,
                f"The account {account} has had its {limit} writes for this hour. Try again later, "
                f"or raise [accounts] {setting}.",
            )

    def intend(self, approval: int, account: str, name: str, content: bytes) -> None:
        at = timestamp(self._now)
        self._session.add(
            Intent(approval=approval, account=account, name=name, at=at, content=content)
        )

    def intent(self, approval: int) -> Intent | None:
        row = self._session.get(Intent, approval)
        return row and Intent(**row.model_dump())

    def drop_content(self, approval: int) -> None:
        chosen = update(Intent).where(col(Intent.approval) == approval)
        self._session.exec(chosen.values(content=b""))

    def left(self, approval: int, ics: str | None, etag: str | None) -> None:
        row = self._session.get_one(Intent, approval)
        row.after_ics, row.after_etag = ics, etag

    def restored(self, name: str, old_etag: str, ics: str | None, etag: str) -> None:
        """After an undo, update the previous change's intent so that it can be undone next."""
        earlier = update(Intent).where(col(Intent.name) == name, col(Intent.after_etag) == old_etag)
        self._session.exec(earlier.values(after_ics=ics, after_etag=etag))

    def _row(self, name: str) -> AccountRow:
        row = self._session.exec(select(AccountRow).where(AccountRow.name == name)).first()
        if row is None:
            raise HiroError(
                Code.NOT_FOUND, f"There is no account {name}. See `hiro accounts list`."
            )
        return row
