"""Two runs, scenario by scenario. Only the very same scenario is paired with itself."""

from protocol.evaluation import CompareRuns, Comparison, Paired
from store.database import Database
from store.ledger.observatory import find_run

_PAIRS = (
    "FROM scenario_results a JOIN scenario_results b USING (name, digest) "
    "WHERE a.run_id = ? AND b.run_id = ?"
)
_GAIN = "b.passed * a.total - a.passed * b.total"


def compare_runs(database: Database, request: CompareRuns) -> Comparison:
    names = request.first, request.second
    with database.read() as session:
        first, second = (find_run(session, it) for it in names)
    counting = f"SELECT count(*), total({_GAIN} < 0), total({_GAIN} > 0) {_PAIRS}"
    shared, worse, better = map(int, database.rows(counting, *names)[0])
    same = shared - worse - better
    pairs, start = list[Paired](), request.after or 0
    # A kind at a time, since sorting them would read every pair for every page.
    skipped = start
    for sign, count in (("<", worse), (">", better), ("=", same)):
        if (wanted := min(request.limit - len(pairs), count - skipped)) > 0:
            listing = (
                f"SELECT name, a.passed, a.total, b.passed, b.total {_PAIRS} AND {_GAIN} {sign} 0 "
                "ORDER BY name LIMIT ? OFFSET ?"
            )
            pairs += (Paired(*it) for it in database.rows(listing, *names, wanted, skipped))
        skipped = max(skipped - count, 0)
    end = start + len(pairs)
    return Comparison(
        first, second, worse, better, same, tuple(pairs), end if end < shared else None
    )
