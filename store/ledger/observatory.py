"""The append-only results of harness runs, and which structures a model has mastered."""

import math
from collections import Counter
from typing import Any

from msgspec.structs import asdict
from sqlmodel import Field, Session, SQLModel, col, literal_column, select

from protocol import evaluation
from protocol.errors import Code, HiroError
from protocol.evaluation import RecordRun, Run, StructureResult, Summary, Trial
from store.columns import from_json, timestamp, to_json
from store.database import Database

_MASTERY_PASSES = 2
_MASTERY_RATE = 0.9
_Z = 1.96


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


class StructureRow(SQLModel, table=True):
    __tablename__ = "structures"
    id: int = Field(default=None, primary_key=True)
    model: str
    signature: str
    label: str = ""
    passed: int = 0
    total: int = 0
    mastered: int = 0


class EpisodeRow(SQLModel, table=True):
    __tablename__ = "episodes"
    id: int = Field(default=None, primary_key=True)
    run_id: str
    record: str


class ScenarioRow(SQLModel, table=True):
    __tablename__ = "scenario_results"
    run_id: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    digest: str
    passed: int
    total: int


def record_run(database: Database, request: RecordRun) -> None:
    run_id, model = request.summary.run_id, request.summary.model
    with database.write() as session:
        if session.get(RunRow, run_id) is not None:
            return
        session.add(RunRow(id=run_id, at=timestamp(), summary=to_json(request.summary)))
        session.flush()
        if request.summary.suite == "held-out":
            return
        session.add_all(EpisodeRow(run_id=run_id, record=to_json(it)) for it in request.trials)
        session.add_all(ScenarioRow(run_id=run_id, **asdict(it)) for it in request.scenarios)
        session.add_all(
            TrialRow(run_id=run_id, model=model, signature=it, passed=passed)
            for it, passed in request.outcomes
        )
        passes = Counter(it for it, passed in request.outcomes if passed)
        for signature, total in Counter(it for it, _ in request.outcomes).items():
            same = (StructureRow.model == model, StructureRow.signature == signature)
            row = session.exec(select(StructureRow).where(*same)).first()
            session.add(row := row or StructureRow(model=model, signature=signature))
            row.label = request.labels.get(signature, row.label or signature)
            row.passed, row.total = row.passed + passes[signature], row.total + total
            row.mastered = row.passed >= max(_MASTERY_PASSES, _MASTERY_RATE * row.total)


def list_runs(database: Database, request: evaluation.ListRuns) -> list[Summary]:
    page = page_runs(database, evaluation.PageRuns(None, request.limit))
    return [it.summary for it in reversed(page.runs)]


def page_runs(database: Database, request: evaluation.PageRuns) -> evaluation.RunPage:
    order: Any = literal_column("rowid")
    query = select(order, RunRow.summary).order_by(order.desc())
    query = query if request.after is None else query.where(order < request.after)
    with database.read() as session:
        found, more = _page(session, query, request.limit)
        runs = tuple(_run(summary) for _, summary in found)
        return evaluation.RunPage(runs, found[-1][0] if more else None)


def show_run(database: Database, request: evaluation.ShowRun) -> evaluation.RunDetail:
    own = (EpisodeRow.run_id == request.run_id, EpisodeRow.id > (request.after or 0))
    with database.read() as session:
        run = find_run(session, request.run_id)
        query = select(EpisodeRow).where(*own).order_by(col(EpisodeRow.id))
        found, more = _page(session, query, request.limit)
        trials = tuple(from_json(it.record, Trial) for it in found)
        return evaluation.RunDetail(run, trials, found[-1].id if more else None)


def find_run(session: Session, run_id: str) -> Run:
    if (row := session.get(RunRow, run_id)) is None:
        raise HiroError(Code.NOT_FOUND, "There is no such run. The Observatory lists them.")
    return _run(row.summary)


def list_structures(
    database: Database, request: evaluation.ListStructures
) -> evaluation.StructurePage:
    query = select(StructureRow).order_by(col(StructureRow.id).desc())
    if request.model is not None:
        query = query.where(StructureRow.model == request.model)
    if request.mastered is not None:
        query = query.where(StructureRow.mastered == int(request.mastered))
    if request.after is not None:
        query = query.where(StructureRow.id < request.after)
    with database.read() as session:
        found, more = _page(session, query, request.limit)
        results = tuple(
            StructureResult(
                it.model, it.signature, it.label, it.passed, it.total, bool(it.mastered)
            )
            for it in found
        )
        return evaluation.StructurePage(results, found[-1].id if more else None)


def mastered(database: Database, model: str) -> frozenset[str]:
    own = (StructureRow.model == model, StructureRow.mastered == 1)
    with database.read() as session:
        return frozenset(session.exec(select(StructureRow.signature).where(*own)))


def _page(session: Session, query: Any, limit: int) -> tuple[list[Any], bool]:
    found = list(session.exec(query.limit(limit + 1)))
    return found[:limit], len(found) > limit


def _run(text: str) -> Run:
    summary: Summary = from_json(text, Summary)
    total, share = max(summary.total, 1), summary.passed / max(summary.total, 1)
    centre = share + _Z**2 / (2 * total)
    spread = _Z * math.sqrt(share * (1 - share) / total + _Z**2 / (4 * total**2))
    low, high = ((centre + sign * spread) / (1 + _Z**2 / total) for sign in (-1, 1))
    return Run(summary, round(max(low, 0.0), 4), round(min(high, 1.0), 4))
