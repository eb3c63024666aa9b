"""Compare two harness runs, pairing the scenarios that have the same name and digest."""

import json

from protocol.evaluation import CompareRuns, Comparison, Paired
from store.database import Database
from store.ledger.observatory import find_run

_PAIRS = (
    "FROM scenario_results a JOIN scenario_results b USING (name, digest) "
    "WHERE a.run_id = ? AND b.run_id = ?"
)
_GAIN = "b.passed * a.total - a.passed * b.total"
_SORTING = (
    f"SELECT count(*), json_group_array(name) FILTER (WHERE {_GAIN} < 0), "
    f"json_group_array(name) FILTER (WHERE {_GAIN} > 0) {_PAIRS}"
)
_LISTING = f"SELECT name, a.passed, a.total, b.passed, b.total {_PAIRS}"


def compare_runs(database: Database, request: CompareRuns) -> Comparison:
    """Return a page of the comparison. Scanning all pairs is the main cost, so it is done once."""
    runs, start = (request.first, request.second), request.after or 0
    with database.read() as session:
        first, second = (find_run(session, it) for it in runs)
    shared, *changes = database.rows(_SORTING, *runs)[0]
    worse, better = (sorted(json.loads(it)) for it in changes)
    changed = worse + better
    names = changed[start : start + request.limit]
    named = f"{_LISTING} AND name IN (SELECT value FROM json_each(?))"
    found = {it[0]: it for it in database.rows(named, *runs, json.dumps(names))}
    rows = [found[it] for it in names]
    if (wanted := min(request.limit, shared - start) - len(rows)) > 0:
        unchanged = f"{_LISTING} AND {_GAIN} = 0 ORDER BY name LIMIT ? OFFSET ?"
        rows += database.rows(unchanged, *runs, wanted, max(start - len(changed), 0))
    end, counts = start + len(rows), (len(worse), len(better), shared - len(changed))
    pairs = tuple(Paired(*it) for it in rows)
    return Comparison(first, second, *counts, pairs, end if end < shared else None)
