"""Store the owner's right/wrong marks on turns, with their test cases, lessons and replays."""

from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime
from typing import Any, cast

from msgspec.structs import replace
from sqlalchemy.orm import defer
from sqlmodel import Field, Session, SQLModel, col, delete, exists, func, select, update

from protocol.completion import Call
from protocol.errors import Code, HiroError
from protocol.feedback import MAX_MARKS, Lesson, ListMarks, Mark, Replay, Verdict, Week
from store.assistant import scrubbing
from store.assistant.conversations import TurnRow
from store.assistant.redaction import texts_in
from store.columns import from_json, timestamp, to_json

_SHOWN = 12
_NO_CASE = {"own_case": None, "expected": None, "holds": "[]", "passed": None}


class FeedbackRow(SQLModel, table=True):
    __tablename__ = "feedback"
    id: int = Field(default=None, primary_key=True)
    request_id: str
    turn_id: int | None
    at: str
    verdict: str
    meant: str | None = None
    item: int | None = None
    learnt: bool = False
    passed: bool | None = None
    shared_with: str | None = None
    expected: str | None = None
    holds: str = "[]"
    own_case: str | None = None


class ReplayRow(SQLModel, table=True):
    __tablename__ = "replays"
    id: int = Field(default=None, primary_key=True)
    record: str


class StoredMarks:
    def __init__(self, session: Session) -> None:
        self._session = session

    def made_by(self, request_id: str) -> int | None:
        query = select(FeedbackRow.id).where(FeedbackRow.request_id == request_id)
        return self._session.exec(query).first()

    def add(
        self, request_id: str, turn_id: int, now: datetime, verdict: Verdict, meant: str | None
    ) -> int:
        self.forget_turns([turn_id])
        if self.count() >= MAX_MARKS:
            raise HiroError(
                Code.TOO_LARGE,
                f"Hiro keeps {MAX_MARKS:,} marked turns. Drop one with `hiro feedback --forget N`.",
            )
        row = FeedbackRow(
            request_id=request_id, turn_id=turn_id, at=timestamp(now), verdict=verdict, meant=meant
        )
        self._session.add(row)
        self._session.flush()
        return row.id

    def get(self, number: int) -> Mark:
        for it in self._marks(FeedbackRow.id == number):
            return it
        raise HiroError(Code.NOT_FOUND, f"There is no mark {number}. It may have been forgotten.")

    def page(self, request: ListMarks) -> list[Mark]:
        tests: list[Any] = [] if request.before is None else [FeedbackRow.id < request.before]
        tests += [] if request.turns is None else [col(TurnRow.request_id).in_(request.turns)]
        return self._marks(*tests, limit=request.limit)

    def count(self, *, only_learnt: bool = False) -> int:
        test = (
            col(FeedbackRow.learnt) == 1 if only_learnt else col(FeedbackRow.turn_id).is_not(None)
        )
        return self._session.exec(select(func.count()).where(test)).one()

    def lessons(self) -> tuple[Lesson, ...]:
        query = select(TurnRow.text, FeedbackRow.meant).where(TurnRow.id == FeedbackRow.turn_id)
        found = self._session.exec(
            query.where(col(FeedbackRow.learnt) == 1).order_by(col(FeedbackRow.id))
        )
        return tuple(Lesson(said, str(meant)) for said, meant in found)

    def case_of(self, number: int) -> str | None:
        return self._session.exec(
            select(FeedbackRow.own_case).where(FeedbackRow.id == number)
        ).first()

    def has_cases(self, numbers: Collection[int]) -> bool:
        kept = col(FeedbackRow.id).in_(numbers), col(FeedbackRow.own_case).is_not(None)
        return self._session.exec(select(func.count()).where(*kept)).one() == len(numbers)

    def held_by(self, number: int) -> set[str]:
        holds = self._session.exec(
            select(FeedbackRow.holds).where(FeedbackRow.id == number)
        ).first()
        return set(from_json(holds or "[]", list[str]))

    def keep_case(self, number: int, case: str, holds: Collection[str]) -> None:
        self._change(FeedbackRow.id == number, own_case=case, holds=to_json(sorted(holds)))

    def expect(self, number: int, calls: Sequence[Call]) -> None:
        has_case = col(FeedbackRow.own_case).is_not(None)
        self._change(FeedbackRow.id == number, has_case, expected=to_json(calls))

    def share(self, number: int, place: str) -> None:
        self._change(FeedbackRow.id == number, shared_with=place)

    def is_shared(self, number: int, place: str) -> bool:
        return any(self._marks(FeedbackRow.id == number, FeedbackRow.shared_with == place))

    def queued_as(self, number: int, item: int) -> None:
        self._change(FeedbackRow.id == number, item=item)

    def set_learnt(self, number: int, *, learnt: bool) -> None:
        self._change(FeedbackRow.id == number, col(FeedbackRow.turn_id).is_not(None), learnt=learnt)

    def add_replay(self, replay: Replay, played: Collection[int]) -> None:
        self._session.add(ReplayRow(record=to_json(replay)))
        for number in () if replay.on_trial else played:
            self._change(FeedbackRow.id == number, passed=number not in replay.failed)

    def replays(self) -> tuple[Replay, ...]:
        rows = self._session.exec(
            select(ReplayRow).order_by(col(ReplayRow.id).desc()).limit(_SHOWN)
        )
        return tuple(replace(from_json(it.record, Replay), id=it.id) for it in rows)

    def weeks(self) -> tuple[Week, ...]:
        # Group by the owner's local date, which is how the timestamp is stored.
        monday = func.date(func.substr(FeedbackRow.at, 1, 10), "-6 days", "weekday 1")
        right = func.count().filter(col(FeedbackRow.verdict) == "right")
        query = select(monday, right, func.count()).where(col(FeedbackRow.turn_id).is_not(None))
        found = self._session.exec(query.group_by(monday).order_by(monday.desc()).limit(_SHOWN))
        return tuple(
            Week(date.fromisoformat(day), good, total - good) for day, good, total in found
        )

    def forget(self, number: int) -> None:
        self._forget(FeedbackRow.id == self.get(number).number)

    def forget_turns(self, turns: Any) -> None:
        """Forget the marks on `turns`, which is a list of turn ids or a query for them."""
        self._forget(col(FeedbackRow.turn_id).in_(turns))

    def forget_words(self, turn: TurnRow) -> None:
        """Forget this turn's mark, and any mark that has its request as the rephrasing."""
        meant = " ".join(turn.text.split())
        self._forget((FeedbackRow.turn_id == turn.id) | (FeedbackRow.meant == meant))

    def drop_cases_with(self, *names: str) -> None:
        """Drop the cases that use these records. Lessons stay: they hold only the owner's words."""
        held = func.json_each(FeedbackRow.holds).table_valued("value")
        gone = func.json_each(to_json(names)).table_valued("value")
        if self._change(exists().where(held.c.value.in_(select(gone.c.value))), **_NO_CASE):
            scrubbing.demand(self._session)

    def erase_quotes(self, quotes: Callable[[str, str], bool]) -> None:
        """Erase lessons and cases with a line for which `quotes(conversation, line)` is true."""
        query = select(FeedbackRow, TurnRow.conversation).where(TurnRow.id == FeedbackRow.turn_id)
        for row, name in self._session.exec(query).all():
            kept = [from_json(it or "null", Any) for it in (row.own_case, row.expected)]
            if quotes(name, row.meant or ""):
                self._forget(FeedbackRow.id == row.id)
            elif any(quotes(name, line) for it in texts_in(kept) for line in it.splitlines()):
                self._change(FeedbackRow.id == row.id, **_NO_CASE)

    def unqueued(self) -> list[int]:
        """Return the marks whose lessons the scheduler may not have queued yet."""
        waits = col(FeedbackRow.meant).is_not(None), col(FeedbackRow.item).is_(None)
        return list(self._session.exec(select(FeedbackRow.id).where(*waits)))

    def forgotten(self) -> list[int]:
        return list(
            self._session.exec(select(FeedbackRow.id).where(col(FeedbackRow.turn_id).is_(None)))
        )

    def remove(self, number: int) -> None:
        self._session.exec(delete(FeedbackRow).where(col(FeedbackRow.id) == number))

    def _forget(self, test: Any) -> None:
        if self._change(test, turn_id=None, meant=None, learnt=False, **_NO_CASE):
            scrubbing.demand(self._session)

    def _change(self, *tests: Any, **values: object) -> int:
        return self._session.exec(update(FeedbackRow).where(*tests).values(**values)).rowcount

    def _marks(self, *tests: Any, limit: int = 1) -> list[Mark]:
        has_case = col(FeedbackRow.own_case).is_not(None)
        query = select(FeedbackRow, TurnRow, has_case).where(
            TurnRow.id == FeedbackRow.turn_id, *tests
        )
        large: list[Any] = [FeedbackRow.own_case, TurnRow.answer, TurnRow.messages]
        query = query.options(*map(defer, large)).order_by(col(FeedbackRow.id).desc()).limit(limit)
        return [
            Mark(
                *(row.id, datetime.fromisoformat(row.at), cast(Verdict, row.verdict)),
                *(turn.request_id, turn.conversation, turn.text[:1000]),
                meant=row.meant,
                item=row.item,
                learnt=row.learnt,
                expected=from_json(row.expected or "null", tuple[Call, ...] | None),
                passed=row.passed,
                has_case=bool(kept),
            )
            for row, turn, kept in self._session.exec(query)
        ]
