"""Store deduplicated notifications, and each delivery channel's position in them."""

from datetime import datetime

from msgspec.structs import replace
from sqlmodel import Field, Session, SQLModel, col, delete, func, select, text, update

from protocol.reminders import (
    MAX_UNSEEN,
    ListNotifications,
    Notification,
    NotificationKind,
    Notifications,
)
from store.assistant.conversations import TurnRow
from store.assistant.rows import MarkRow
from store.columns import from_json, timestamp

_OF_A_TURN = "turn:"
_DELETED = "Its answer was deleted with its conversation."


class NotificationRow(SQLModel, table=True):
    __tablename__ = "notifications"
    id: int = Field(default=None, primary_key=True)
    key: str
    at: str
    kind: str
    title: str
    text: str
    late: bool = False
    seen: bool = False
    subject: int | None = None


class StoredNotifications:
    def __init__(self, session: Session, now: datetime) -> None:
        self._session = session
        self._now = now

    def has(self, key: str) -> bool:
        query = select(NotificationRow.id).where(NotificationRow.key == key)
        return self._session.exec(query).first() is not None

    def add(
        self,
        key: str,
        kind: NotificationKind,
        title: str,
        body: str,
        subject: int | None = None,
        *,
        late: bool = False,
    ) -> None:
        if not self.has(key):
            at = timestamp(self._now)
            self._session.add(
                NotificationRow(
                    key=key, at=at, kind=kind, title=title, text=body, late=late, subject=subject
                )
            )

    def add_answer(
        self, turn: str, title: str, remark: str, routine: int, *, late: bool = False
    ) -> None:
        """Add a routine's answer by reference, so that erasures from its turn apply here too."""
        self.add(_OF_A_TURN + turn, "routine", title, remark, routine, late=late)

    def page(self, request: ListNotifications) -> Notifications:
        query = select(NotificationRow).where(NotificationRow.id > request.after)
        if request.before is not None:
            query = query.where(NotificationRow.id < request.before)
        if request.only_unseen:
            query = query.where(text("NOT seen"))
        if request.without is not None:
            query = query.where(NotificationRow.kind != request.without)
        query = query.order_by(col(NotificationRow.id).desc()).limit(request.limit)
        return Notifications(
            tuple(map(self._whole, self._session.exec(query).all())), self.unseen()
        )

    def get(self, notification: int) -> Notification | None:
        row = self._session.get(NotificationRow, notification)
        return self._whole(row) if row else None

    def after(self, notification: int) -> list[tuple[int, str, int | None]]:
        """Return the id, kind and subject of each later notification, oldest first."""
        query = select(NotificationRow.id, NotificationRow.kind, NotificationRow.subject)
        later = query.where(NotificationRow.id > notification)
        return list(self._session.exec(later.order_by(col(NotificationRow.id))))

    def _whole(self, row: NotificationRow) -> Notification:
        notification: Notification = from_json(row.model_dump_json(), Notification)
        if not row.key.startswith(_OF_A_TURN):
            return notification
        turn = TurnRow.request_id == row.key.removeprefix(_OF_A_TURN)
        parts = (func.json_extract(TurnRow.answer, it) for it in ("$.answer", "$.error"))
        said = self._session.exec(select(*parts).where(turn)).first() or [_DELETED]
        return replace(notification, text="\n".join(filter(None, (row.text, *said))))

    def unseen(self) -> int:
        some = select(NotificationRow.id).where(text("NOT seen")).limit(MAX_UNSEEN)
        return self._session.exec(select(func.count()).select_from(some.subquery())).one()

    def see(self, up_to: int, first: int = 0) -> None:
        chosen = update(NotificationRow).where(col(NotificationRow.id).between(first, up_to))
        self._session.exec(chosen.where(text("NOT seen")).values(seen=True))

    def last_id(self) -> int:
        return self._session.exec(select(func.max(NotificationRow.id))).one() or 0

    def erase(self, kind: NotificationKind) -> None:
        self._session.exec(delete(NotificationRow).where(col(NotificationRow.kind) == kind))

    def mark(self, name: str) -> int:
        row = self._session.get(MarkRow, name)
        return row.value if row else 0

    def set_mark(self, name: str, value: int) -> None:
        self._session.merge(MarkRow(name=name, value=value))
