"""Store conversations, their turns, and the journal from which an unfinished turn resumes."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace
from sqlalchemy.orm import aliased
from sqlmodel import Field, Session, SQLModel, case, col, delete, func, select, update

from protocol.chat import (
    Answer,
    Conversation,
    Earlier,
    ListConversations,
    PastTurn,
    QuickReply,
    ShowConversation,
)
from protocol.errors import Code, HiroError
from protocol.shortening import fitted, shortened
from store.assistant import forgotten, turn_inputs
from store.assistant.redaction import GIVEN, TurnText, read_carryover, redacted, without_lines
from store.columns import from_json, timestamp, to_json
from store.database import Database

OVERTAKEN = (
    "It was stopped, since it had something in view that has just been forgotten. Ask again."
)

_OPENING_CHARACTERS = 100


class DeletedError(Exception):
    """The turn that a new turn follows has been deleted with its conversation."""


class TurnRow(SQLModel, table=True):
    __tablename__ = "turns"
    id: int = Field(default=None, primary_key=True)
    request_id: str
    conversation: str
    at: str
    text: str
    style: str
    approved: int | None = None
    answer: str | None = None
    messages: str | None = None

    def stored(self) -> "StoredTurn":
        return StoredTurn(
            id=self.id,
            request_id=self.request_id,
            conversation=self.conversation,
            at=datetime.fromisoformat(self.at),
            text=self.text,
            style=self.style,
            approved=self.approved,
            # Rows from older releases hold untruncated lists.
            answer=shortened(from_json(self.answer, Answer)) if self.answer else None,
            carryover=self.messages or "[]",
        )


class ConversationRow(SQLModel, table=True):
    """A summary of one conversation, maintained by a trigger."""

    __tablename__ = "conversations"
    name: str = Field(primary_key=True)
    turns: int
    first_turn: int
    last_turn: int


class JournalRow(SQLModel, table=True):
    __tablename__ = "journal"
    turn_id: int = Field(primary_key=True)
    position: int = Field(primary_key=True)
    entry: str


class StoredTurn(msgspec.Struct, frozen=True):
    id: int
    request_id: str
    conversation: str
    at: datetime
    text: str
    style: str
    approved: int | None
    answer: Answer | None
    # JSON of the context that later turns need from this one.
    carryover: str

    def may_be_of(self, text: str) -> bool:
        """Whether `text` is this turn's request, allowing for lines that have since been erased."""
        kept = set(self.text.splitlines())
        return self.text in (text, without_lines(text, lambda it: it not in kept))

    @property
    def replies(self) -> tuple[QuickReply, ...]:
        kept = read_carryover(self.carryover).get("replies", ())
        return msgspec.convert(kept, tuple[QuickReply, ...])

    @property
    def had_notes(self) -> bool:
        kept = read_carryover(self.carryover)
        if GIVEN in kept or self.answer is None:
            return turn_inputs.NOTES in kept.get(GIVEN, ())
        # Rows from older releases have no GIVEN list.
        signs = (self.answer.recalled_from, kept.get("source"))
        return "note" in signs or '"kind":"note"' in to_json(self.answer)


def find_turn(database: Database, request_id: str) -> StoredTurn | None:
    with database.read() as session:
        row = session.exec(select(TurnRow).where(TurnRow.request_id == request_id)).first()
        return row.stored() if row else None


def begin_turn(
    database: Database,
    request_id: str,
    conversation: str,
    at: datetime,
    text: str,
    style: str,
    approved: int | None = None,
    follows: str | None = None,
) -> StoredTurn:
    """Store a new turn. `follows` is the turn that asked for the approval it carries out."""
    row = TurnRow(
        request_id=request_id,
        conversation=conversation,
        at=timestamp(at),
        text=text,
        style=style,
        approved=approved,
    )
    with database.write() as session:
        if follows and not _has_turn(session, follows):
            raise DeletedError
        session.add(row)
    return row.stored()


def add_past_turn(
    database: Database,
    request_id: str,
    conversation: str,
    at: datetime,
    text: str,
    answer: Answer,
    approved: int | None = None,
    follows: str | None = None,
) -> None:
    row = TurnRow(
        request_id=request_id,
        conversation=conversation,
        at=timestamp(at),
        text=text,
        style="",
        approved=approved,
        answer=to_json(answer),
    )
    with database.write() as session:
        if not _has_turn(session, request_id) and (not follows or _has_turn(session, follows)):
            session.add(row)


def _has_turn(session: Session, request_id: str) -> bool:
    return bool(session.exec(select(TurnRow.id).where(TurnRow.request_id == request_id)).first())


def add_clients_past(
    database: Database,
    request_id: str,
    conversation: str,
    at: datetime,
    past: Sequence[Earlier | StoredTurn],
) -> None:
    """Store a client's history as turns, in one transaction so no forgetting can interleave."""
    with database.write() as session:
        if _has_turn(session, f"{request_id}-0"):
            return
        digests = forgotten.Digests(session)
        for number, it in enumerate(past):
            if isinstance(it, Earlier):
                it = digests.taken_from(it)
                said = TurnText(it.text, Answer(it.answer, ()), {})
            elif known := session.get(TurnRow, it.id):
                said = TurnText.read(known.text, known.answer, known.messages)
            else:
                continue  # Its conversation has just been deleted.
            kept = {GIVEN: said.carryover[GIVEN]} if GIVEN in said.carryover else {}
            row = TurnRow(
                request_id=f"{request_id}-{number}",
                conversation=conversation,
                at=timestamp(at),
                text=said.text,
                style="",
                answer=to_json(replace(said.answer, conversation=conversation)),
                messages=to_json(kept),
            )
            session.add(row)


def end_turn(
    database: Database,
    turn_id: int,
    answer: Answer,
    carryover: str,
    history: Sequence[StoredTurn] = (),
) -> None:
    after_notes = any(it.had_notes for it in reversed(history))
    with database.write() as session:
        row, journal = session.get_one(TurnRow, turn_id), journal_of(session, turn_id)
        records = turn_inputs.in_journal(journal).union([turn_inputs.NOTES] * after_notes)
        said = TurnText("", answer, read_carryover(carryover) | {GIVEN: sorted(records)})
        if _is_overtaken(session, turn_id) and not _has_only_acted(row, journal):
            # The forgotten text is gone, so we cannot tell which lines contain it. Erase them all.
            forgotten.keep_digests(session, said.lines())
            said = redacted(said, lambda it: it != OVERTAKEN)
        row.answer, row.messages = to_json(said.answer), to_json(said.carryover)
        session.exec(delete(JournalRow).where(col(JournalRow.turn_id) == turn_id))
        forgotten.clear_running(session, turn_id)


def saw_forgotten_data(database: Database, turn_id: int) -> bool:
    """Whether a running turn's context includes something forgotten since it began."""
    with database.read() as session:
        return _is_overtaken(session, turn_id)


def start_afresh(database: Database, turn_id: int) -> bool:
    """Let an overtaken turn continue if it is safe, and say so. It must then reread its history."""
    with database.write() as session:
        if can := _has_only_acted(session.get_one(TurnRow, turn_id), journal_of(session, turn_id)):
            forgotten.clear_running(session, turn_id)
        return can


def _is_overtaken(session: Session, turn_id: int) -> bool:
    if not (records := forgotten.while_running(session, turn_id)):
        return False
    return any(records.values()) or bool(
        records.keys() & turn_inputs.in_journal(journal_of(session, turn_id))
    )


def _has_only_acted(row: TurnRow, journal: Sequence[str]) -> bool:
    """Whether the turn has only carried out an approval, such as to forget, with no model reply."""
    return bool(row.approved) and not any(it.startswith('{"source":"model"') for it in journal)


def erase_quotes(session: Session, account: str) -> None:
    """Erase all but the owner's request from every turn that read this account."""
    gone = Answer(f"(This was erased with the account {account}.)", ())
    quoting = func.instr(TurnRow.answer, f'"account":{to_json(account)}') > 0
    origin = func.json_object("origin", func.json_extract(TurnRow.answer, "$.origin"))
    left = func.json_patch(to_json(gone), origin)  # Or a program's text would count as the owner's.
    session.exec(update(TurnRow).where(quoting).values(answer=left, messages="[]"))


def unfinished_turns(database: Database) -> list[StoredTurn]:
    with database.read() as session:
        query = select(TurnRow).where(col(TurnRow.answer).is_(None)).order_by(col(TurnRow.id))
        return [row.stored() for row in session.exec(query)]


def last_turns(
    database: Database, conversation: str, limit: int, before: int | None = None
) -> list[StoredTurn]:
    """Return the last `limit` finished turns, oldest first."""
    query = select(TurnRow).where(
        TurnRow.conversation == conversation, col(TurnRow.answer).is_not(None)
    )
    query = query if before is None else query.where(TurnRow.id < before)
    with database.read() as session:
        rows = session.exec(query.order_by(col(TurnRow.id).desc()).limit(limit)).all()
        return [row.stored() for row in reversed(rows)]


def owners_turn(
    database: Database, request_id: str | None, conversation: str | None, before: int | None = None
) -> StoredTurn | None:
    """Return the latest matching turn that Hiro answered, except those started by an approval."""
    query = select(TurnRow).where(
        col(TurnRow.answer).is_not(None), col(TurnRow.approved).is_(None), TurnRow.style != ""
    )
    if request_id is None and conversation is None:  # Skip routines, which run unseen.
        query = query.where(func.json_extract(TurnRow.answer, "$.origin.route").is_not("routine"))
    query = query if request_id is None else query.where(TurnRow.request_id == request_id)
    query = query if conversation is None else query.where(TurnRow.conversation == conversation)
    query = query if before is None else query.where(TurnRow.id < before)
    with database.read() as session:
        row = session.exec(query.order_by(col(TurnRow.id).desc()).limit(1)).first()
        return row.stored() if row else None


def turns_numbered(database: Database, ids: Sequence[int]) -> list[StoredTurn]:
    query = select(TurnRow).where(col(TurnRow.id).in_(ids)).order_by(col(TurnRow.id))
    with database.read() as session:
        return [row.stored() for row in session.exec(query)]


def read_journal(database: Database, turn_id: int) -> list[str]:
    with database.read() as session:
        return journal_of(session, turn_id)


def journal_of(session: Session, turn_id: int) -> list[str]:
    query = select(JournalRow.entry).where(JournalRow.turn_id == turn_id)
    return list(session.exec(query.order_by(col(JournalRow.position))))


def append_journal(database: Database, turn_id: int, position: int, entry: str) -> None:
    with database.write() as session:
        session.add(JournalRow(turn_id=turn_id, position=position, entry=entry))


def list_conversations(database: Database, request: ListConversations) -> list[Conversation]:
    first, last = aliased(TurnRow), aliased(TurnRow)
    # A turn that began with an approval has no request text, so show its answer.
    receipt = case((col(first.approved).is_not(None), func.json_extract(first.answer, "$.answer")))
    start = func.substr(func.coalesce(receipt, first.text), 1, _OPENING_CHARACTERS)
    query = select(ConversationRow, last.at, start).where(
        first.id == ConversationRow.first_turn, last.id == ConversationRow.last_turn
    )
    if request.before is not None:
        query = query.where(ConversationRow.last_turn < request.before)
    query = query.order_by(col(ConversationRow.last_turn).desc()).limit(request.limit)
    with database.read() as session:
        return [
            Conversation(it.name, it.turns, datetime.fromisoformat(at), opening, it.last_turn)
            for it, at, opening in session.exec(query)
        ]


def show_conversation(database: Database, request: ShowConversation) -> list[PastTurn]:
    turns = last_turns(database, request.name, request.limit, request.before)
    if not turns and request.before is None:
        raise no_such_conversation(request.name)
    past = (
        PastTurn(it.at, it.text, it.answer, it.id, it.approved, it.request_id, it.replies)
        for it in turns
        if it.answer
    )
    return fitted(list(past))


def rename(session: Session, name: str, new_name: str) -> int:
    """Rename a conversation, and return its number of turns."""
    if not new_name:
        raise HiroError(Code.INVALID, "The name cannot be blank.")
    if (conversation := session.get(ConversationRow, name)) is None:
        raise no_such_conversation(name)
    if session.get(ConversationRow, new_name) not in (None, conversation):
        raise HiroError(Code.CONFLICT, f'There is a conversation "{new_name}" already.')
    its = col(TurnRow.conversation) == name
    if session.exec(select(TurnRow.id).where(its, col(TurnRow.answer).is_(None))).first():
        raise HiroError(Code.CONFLICT, "A turn of it is under way. Let it end, and try again.")
    answer = func.json_set(TurnRow.answer, "$.conversation", new_name)
    session.exec(update(TurnRow).where(its).values(conversation=new_name, answer=answer))
    conversation.name = new_name
    return conversation.turns


def no_such_conversation(name: str) -> HiroError:
    message = f"There is no conversation {name!r}. See `hiro conversations list`."
    return HiroError(Code.NOT_FOUND, message)
