"""The repositories that the owner has named, and the items queued against them."""

from pathlib import Path
from typing import cast

import msgspec
from sqlmodel import Field, Session, SQLModel, col, select

from protocol.errors import Code, HiroError
from protocol.improve import AddItem, Item, ItemState, Repository, TryPatch, Verdict
from protocol.message import Event
from store.columns import from_json, timestamp, to_json
from store.database import Database

#: Where each state can lead. Entering a state appends an event of its name.
TRANSITIONS: dict[str, tuple[ItemState, ...]] = {
    "queued": ("testing", "cancelled"),
    "testing": ("candidate", "rejected", "cancelled"),
    "candidate": ("cancelled",),
    "rejected": (),
    "cancelled": (),
}
_UNTRIED = ("queued", "testing")
_LISTED = 200


class RepositoryRow(SQLModel, table=True):
    __tablename__ = "repositories"
    path: str = Field(primary_key=True)
    settings: str


class ItemRow(SQLModel, table=True):
    __tablename__ = "items"
    id: int = Field(default=None, primary_key=True)
    request_id: str
    repo: str
    title: str
    body: str
    test: str
    state: str
    obstacle: str | None = None
    verdict: str | None = None

    def summary(self) -> Item:
        state = cast(ItemState, self.state)
        return Item(self.id, self.title, state, self.repo, self.test, waiting_for=self.obstacle)


class PatchRow(SQLModel, table=True):
    __tablename__ = "patches"
    item_id: int = Field(primary_key=True)
    diff: bytes


class ItemEventRow(SQLModel, table=True):
    __tablename__ = "item_events"
    id: int = Field(default=None, primary_key=True)
    item_id: int
    at: str
    type: str


def add_repository(database: Database, repository: Repository) -> Repository:
    with database.write() as session:
        session.merge(RepositoryRow(path=repository.path, settings=to_json(repository)))
    return repository


def remove_repository(database: Database, path: str) -> bool:
    """Whether it was there. Its untried items are cancelled."""
    with database.write() as session:
        if (row := session.get(RepositoryRow, path)) is None:
            return False
        session.delete(row)
        query = select(ItemRow).where(ItemRow.repo == path, col(ItemRow.state).in_(_UNTRIED))
        for item in session.exec(query).all():
            _move(session, item, "cancelled")
        return True


def add_item(database: Database, request: AddItem, request_id: str) -> Item:
    with database.write() as session:
        row = session.exec(select(ItemRow).where(ItemRow.request_id == request_id)).first()
        if row is None:
            row = ItemRow(
                request_id=request_id,
                repo=_choose_repository(session, request.repo),
                title=request.title,
                body=request.body,
                test=request.test,
                state="queued",
            )
            session.add(row)
            session.flush()
            session.add(PatchRow(item_id=row.id, diff=request.patch))
            session.add(ItemEventRow(item_id=row.id, at=timestamp(), type="queued"))
        return row.summary()


def untried(database: Database) -> list[tuple[int, str]]:
    """Their ids and the requests that added them, the oldest first."""
    query = select(ItemRow.id, ItemRow.request_id).where(col(ItemRow.state).in_(_UNTRIED))
    with database.read() as session:
        return list(session.exec(query.order_by(col(ItemRow.id))))


def begin_try(database: Database, item_id: int) -> TryPatch | None:
    """None if the item no longer needs one."""
    with database.write() as session:
        row = _item(session, item_id)
        if row.state not in _UNTRIED:
            return None
        if row.state == "queued":
            _move(session, row, "testing")
        row.obstacle = None
        repository = from_json(session.get_one(RepositoryRow, row.repo).settings, Repository)
        return TryPatch(repository, session.get_one(PatchRow, item_id).diff, row.test)


def end_try(database: Database, item_id: int, outcome: Verdict | HiroError) -> None:
    with database.write() as session:
        row = _item(session, item_id)
        if row.state != "testing":
            return  # It was cancelled meanwhile.
        if isinstance(outcome, HiroError):
            row.obstacle = outcome.message
        else:
            row.verdict = to_json(outcome)
            _move(
                session, row, "candidate" if all(it.passed for it in outcome.gates) else "rejected"
            )


def cancel_item(database: Database, item_id: int) -> Item:
    with database.write() as session:
        row = _item(session, item_id)
        if row.state != "cancelled":
            _move(session, row, "cancelled")
        return row.summary()


def show_item(database: Database, item_id: int) -> Item:
    with database.read() as session:
        row = _item(session, item_id)
        query = select(ItemEventRow).where(ItemEventRow.item_id == item_id)
        rows = session.exec(query.order_by(col(ItemEventRow.id)))
        events = tuple(Event(event.type, event.at) for event in rows)
        verdict = msgspec.structs.asdict(from_json(row.verdict, Verdict)) if row.verdict else {}
        return msgspec.structs.replace(row.summary(), body=row.body, events=events, **verdict)


def list_items(database: Database) -> list[Item]:
    with database.read() as session:
        rows = session.exec(select(ItemRow).order_by(col(ItemRow.id).desc()).limit(_LISTED))
        return [row.summary() for row in rows][::-1]


def _item(session: Session, item_id: int) -> ItemRow:
    if (row := session.get(ItemRow, item_id)) is None:
        raise HiroError(Code.NOT_FOUND, f"There is no item {item_id}. See `hiro improve list`.")
    return row


def _move(session: Session, row: ItemRow, state: ItemState) -> None:
    if state not in TRANSITIONS[row.state]:
        raise HiroError(Code.CONFLICT, f"Item {row.id} is {row.state}, so it cannot be {state}.")
    row.state, row.obstacle = state, None
    session.add(ItemEventRow(item_id=row.id, at=timestamp(), type=state))


def _choose_repository(session: Session, wanted: str | None) -> str:
    paths = session.exec(select(RepositoryRow.path)).all()
    fitting = [path for path in paths if wanted is None or Path(wanted) == Path(path)]
    if not fitting:
        raise HiroError(
            Code.NOT_FOUND,
            f"The improvement loop is off{f' for {wanted}' if wanted else ''}. Turn it on with "
            "`hiro improve init REPO --test CMD --allow GLOB`.",
        )
    if len(fitting) > 1:
        raise HiroError(Code.AMBIGUOUS, f"Choose one with --repo: {', '.join(fitting)}.")
    return fitting[0]
