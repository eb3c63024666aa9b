"""The append-only summaries of harness runs, and which structures a model has mastered."""

from sqlmodel import Field, SQLModel, col, func, select

from protocol.evaluation import ListRuns, RecordRun, Summary
from store.columns import from_json, timestamp, to_json
from store.database import Database

_MASTERY_PASSES = 2
_MASTERY_RATE = 0.9


class RunRow(SQLModel, table=True):
    __tablename__ = "runs"
    id: str = Field(primary_key=True)
    at: str
    summary: str


class TrialRow(SQLModel, table=True):
    __tablename__ = "trials"
    id: int = Field(default=None, primary_key=True)
    run_id: str
    model: str
    signature: str
    passed: int


def record_run(database: Database, request: RecordRun) -> None:
    summary = request.summary
    with database.write() as session:
        if session.get(RunRow, summary.run_id) is None:
            session.add(RunRow(id=summary.run_id, at=timestamp(), summary=to_json(summary)))
            session.flush()
            session.add_all(
                TrialRow(run_id=summary.run_id, model=summary.model, signature=it, passed=passed)
                for it, passed in request.outcomes
            )


def list_runs(database: Database, request: ListRuns) -> list[Summary]:
    query = select(RunRow.summary).order_by(col(RunRow.at).desc()).limit(request.limit)
    with database.read() as session:
        return [from_json(summary, Summary) for summary in session.exec(query)][::-1]


def mastered(database: Database, model: str) -> frozenset[str]:
    query = select(TrialRow.signature).where(TrialRow.model == model).group_by(TrialRow.signature)
    passes, rate = func.sum(TrialRow.passed), func.avg(TrialRow.passed)
    with database.read() as session:
        return frozenset(
            session.exec(query.having(passes >= _MASTERY_PASSES, rate >= _MASTERY_RATE))
        )
