"""Erase a forgotten fact or note from the stored turns, or delete a whole conversation."""

from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace
from sqlmodel import Session, col, delete, func, select

from protocol.errors import Code, HiroError
from store.assistant import forgotten, scrubbing, turn_inputs
from store.assistant.actions import EventRow
from store.assistant.conversations import (
    ConversationRow,
    JournalRow,
    TurnRow,
    journal_of,
    no_such_conversation,
)
from store.assistant.marks import StoredMarks
from store.assistant.redaction import GIVEN, TurnText, redacted, wordless
from store.assistant.rows import ApprovalRow
from store.assistant.text_similarity import Likeness
from store.columns import to_json

# By kind: the request that writes such a record, and its name in a carryover's `shown`.
_KINDS = {turn_inputs.FACT: ("WriteClaim", "Claim"), turn_inputs.NOTE: ("AddNote", "Passage")}
_TURNS_A_TIME = 200


class Forgotten(Struct, frozen=True):
    kind: str
    number: int
    # Its id in an answer's sources: a fact's key, or a note's id.
    name: str
    likeness: Likeness


def erase_from_turns(session: Session, record: Forgotten) -> None:
    """Erase a record from all turns. The full scan costs no more than the VACUUM that follows."""
    eraser = _Eraser(session, record)
    told: set[str] = set()
    spoke: set[str] = set()
    for row in _turns(session):
        said = eraser.read(row)
        if eraser.was_given(said):
            told.add(row.conversation)
        if row.conversation not in spoke and eraser.spoke_of_it(row, said):
            spoke.add(row.conversation)
        if row.answer is None:
            forgotten.tell_running(session, row.id, eraser.name, has_it=False)
    lines, marks = set[str](), StoredMarks(session)
    for row in (it for name in told | spoke for it in _turns(session, name)):
        said, is_near = eraser.read(row), row.conversation in spoke
        left = eraser.erased(row, said, is_near=is_near)
        # A model server's echo fields are opaque, and may contain anything from the prompt.
        if '"echo":' in (row.messages or ""):
            left = replace(left, carryover=wordless(left.carryover))
        lines |= said.lines() - left.lines()
        if row.text != left.text:
            marks.forget_words(row)
        row.text = left.text
        if row.answer is None:
            forgotten.tell_running(session, row.id, eraser.name, has_it=True)
        elif left != said:
            row.answer, row.messages = to_json(left.answer), to_json(left.carryover)
            marks.drop_cases_with(turn_inputs.name(turn_inputs.TURN, row.id))
    marks.drop_cases_with(eraser.name)
    likeness = record.likeness
    marks.erase_quotes(
        lambda name, it: likeness.is_quoted(it) or (name in spoke and likeness.is_hinted(it))
    )
    forgotten.keep_digests(session, lines, likeness.phrases)
    scrubbing.demand(session)


def delete_conversation(session: Session, name: str, running: Collection[str]) -> list[str]:
    """Delete a conversation, and return its turns' request ids. Refuse if one is in `running`."""
    query = select(TurnRow.id, TurnRow.request_id, col(TurnRow.answer).is_(None))
    if not (turns := session.exec(query.where(TurnRow.conversation == name)).all()):
        raise no_such_conversation(name)
    for number, request_id, _ in (it for it in turns if it[2]):
        if request_id in running:
            raise HiroError(
                Code.CONFLICT,
                f"A turn of {name!r} is under way, so nothing was deleted. Let it end or cancel "
                "it, and try again.",
            )
        session.exec(delete(JournalRow).where(col(JournalRow.turn_id) == number))
        forgotten.clear_running(session, number)
    StoredMarks(session).forget_turns(select(TurnRow.id).where(TurnRow.conversation == name))
    session.exec(delete(ConversationRow).where(col(ConversationRow.name) == name))
    session.exec(delete(TurnRow).where(col(TurnRow.conversation) == name))
    scrubbing.demand(session)
    return [request_id for _, request_id, _ in turns]


class _Eraser:
    def __init__(self, session: Session, record: Forgotten) -> None:
        self.name = turn_inputs.name(record.kind, record.number)
        self._session = session
        self._record = record
        request, shown_as = _KINDS[record.kind]
        self._reference = [shown_as, record.number]
        self._source = to_json({"kind": record.kind, "id": record.name})[:-1] + ","
        self._snippet = turn_inputs.name(turn_inputs.SNIPPET, record.number) * (
            record.kind == turn_inputs.NOTE
        )
        wrote = select(EventRow.turn).where(
            EventRow.type == request, func.json_extract(EventRow.result, "$.id") == record.number
        )
        asked = select(ApprovalRow.turn).where(
            ApprovalRow.id == TurnRow.approved, col(TurnRow.request_id).in_(wrote)
        )
        self._writers = {*session.exec(wrote), *session.exec(asked)}

    def read(self, row: TurnRow) -> TurnText:
        said = TurnText.read(row.text, row.answer, row.messages)
        if row.answer is not None:
            return said
        return replace(
            said, carryover={GIVEN: turn_inputs.in_journal(journal_of(self._session, row.id))}
        )

    def was_given(self, said: TurnText) -> bool:
        return self.name in said.carryover.get(GIVEN, ())

    def spoke_of_it(self, row: TurnRow, said: TurnText) -> bool:
        if self._rests_on_it(row, said):
            return True
        return self.erased(row, said, is_near=self.was_given(said)) != said

    def erased(self, row: TurnRow, said: TurnText, *, is_near: bool) -> TurnText:
        likeness, rests_on_it = self._record.likeness, self._rests_on_it(row, said)
        if not (rests_on_it or likeness.may_be_in("\n".join(said.every_text()))):
            return said
        # These lines may paraphrase it, or quote an earlier version of the note.
        lines = said.models_lines() if rests_on_it else set()
        lines |= {*said.text.splitlines()} if row.request_id in self._writers else set()
        titles = [f'"{it.title}"' for it in said.answer.sources if self._source in to_json(it)]

        def goes(line: str) -> bool:
            is_known = line in lines or any(it in line for it in titles)
            return is_known or likeness.is_quoted(line) or (is_near and likeness.is_hinted(line))

        left = redacted(said, goes, [self._source])
        return replace(left, carryover=wordless(said.carryover)) if rests_on_it else left

    def _rests_on_it(self, row: TurnRow, said: TurnText) -> bool:
        return (
            row.request_id in self._writers
            or self._source in (row.answer or "")
            or self._snippet in said.carryover.get(GIVEN, ())
            or any(self._reference in group for group in said.carryover.get("shown", ()))
        )


def _turns(session: Session, conversation: str | None = None) -> Iterator[TurnRow]:
    query = select(TurnRow).order_by(col(TurnRow.id)).limit(_TURNS_A_TIME)
    query = query if conversation is None else query.where(TurnRow.conversation == conversation)
    after = 0
    while rows := session.exec(query.where(TurnRow.id > after)).all():
        yield from rows
        after = rows[-1].id
