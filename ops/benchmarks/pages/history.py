"""What piles up: actions, turns, finished books, approvals, notifications, ended queue items with
their events, runs, traces, structures and log lines.

Two of its runs have that many scenarios, or the most that a run can.
"""

from datetime import UTC, datetime

from ops.benchmarks.pages.copying import repeat
from ops.benchmarks.rig import Rig
from protocol import agenda, approvals, evaluation, improve, lists
from protocol.chat import Answer
from protocol.control import Pause
from store.columns import timestamp, to_json
from store.schema import ASSISTANT, LEDGER, opened

_MOST_SCENARIOS = 10_000
PAGES = (
    *("/", "/chat", "/chat?name=long", "/approvals", "/history", "/notifications", "/memory"),
    *("/improve", "/improve/500", "/observatory", "/observatory/run?run_id=run-500", "/system"),
    *("/live", "/approvals?before=500", "/history?before=500", "/improve?state=cancelled"),
    *("/observatory/structures", "/observatory/run?run_id=run-1", "/system?before=50000"),
    *(f"/observatory/compare?first=run-1&second=run-2&after={it}" for it in (0, 900)),
)


def fill(hiro: Rig, count: int) -> None:
    now = datetime.now(UTC)
    hiro.command("hiro-supervisor", "start")
    with hiro.client() as client:
        client.call(lists.ChangeReading(client.call(lists.AddReading("A book")).id, "finished"))
        start, end = (now.replace(year=2040, hour=it) for it in (12, 13))
        slot = agenda.Slot("Lunch", start, end)
        client.call(approvals.RequestApproval(slot))
        client.call(Pause())
        client.call(improve.AddRepository(improve.Repository("/nowhere", ("pytest",), ("*",))))
        client.call(improve.CancelItem(client.call(improve.AddItem("A fault")).id))
        figures = (6, 6, 1, 1, 9, 0, 0, evaluation.Safety())
        summary = evaluation.Summary("run-1", now, now, 1, "m", "m", "public", 1, 1, *figures)
        trial = evaluation.Trial("tea", "", True, (), (), (), evaluation.Safety())
        client.call(evaluation.RecordRun(summary, (("tea", True),), {}, (trial,)))
    hiro.command("hiro-supervisor", "stop")
    with opened(ASSISTANT.path(hiro.home.data), writes=True) as database:
        database.execute("BEGIN")
        database.execute(
            "INSERT INTO turns (request_id, conversation, at, text, style, answer) "
            "VALUES ('1', 'long', ?, 'Hello', 'native', ?)",
            (timestamp(), to_json(Answer("Hello.", ()))),
        )
        database.execute(
            "INSERT INTO notifications (key, at, kind, title, text, late, seen) "
            "VALUES ('1', ?, 'reminder', 'Reminder', 'Tea', 0, 1)",
            (timestamp(),),
        )
        repeat(database, "turns", count, request_id="n", conversation="iif(n % 2, 'long', n)")
        repeat(database, "events", count, key="n")
        repeat(database, "notifications", count, key="n", seen="n % 2")
        repeat(database, "reading", count)
        repeat(database, "approvals", count, expires_at="'2020-01-01T00:00:00Z'")
        database.execute("UPDATE approvals SET status = 'rejected' WHERE id % 2 = 0")
        database.execute("COMMIT")
    with opened(LEDGER.path(hiro.home.data), writes=True) as database:
        database.execute("BEGIN")
        repeat(
            database,
            "runs",
            count,
            id="'run-' || n",
            summary="json_set(summary, '$.run_id', 'run-' || n)",
        )
        repeat(database, "items", count, request_id="n", place="place - n", fingerprint="n")
        repeat(database, "item_events", count, item_id="n")
        repeat(database, "episodes", count)
        repeat(database, "structures", count, signature="n")
        # A few change each way, so that listing those has to read them all.
        database.executemany(
            "INSERT INTO scenario_results VALUES (?, ?, ?, ?, 1)",
            (
                (f"run-{run}", f"public-1-{n}", f"{n:016x}", int(n % 500 != run))
                for run in (1, 2)
                for n in range(min(count, _MOST_SCENARIOS))
            ),
        )
        database.execute("COMMIT")
    line = hiro.home.log.read_text(encoding="utf-8").splitlines(keepends=True)[0]
    hiro.home.log.write_text(line * count, encoding="utf-8")
