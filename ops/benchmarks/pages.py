"""Each page's time with 100,000 events and with 1,000: `python -m ops.benchmarks.pages`.

Each home has that many of everything that piles up: actions, turns, done tasks, finished books,
notes, rejected and expired approvals, seen and unseen notifications, past and future calendar
events with their entries, ended queue items with their events, runs, traces, structures and log
lines. Two of its runs have that many scenarios, or the most that a run can. The two take turns.
Arguments choose the pages.
"""

import os
import sqlite3
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from statistics import median

import httpx2

from launcher import web_token
from ops.benchmarks.rig import Rig, rig
from protocol import agenda, approvals, evaluation, improve, lists, memory
from protocol.chat import Answer
from protocol.control import GetStatus, Pause
from store.columns import timestamp, to_json
from store.schema import ASSISTANT, LEDGER, opened

_SIZES = (1000, 100_000)
_ROUNDS = 40
_MOST_SCENARIOS = 10_000
_EVENT = (
    "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:tea\nSUMMARY:Tea\nDTSTART:20200101T160000Z\n"
    "DURATION:PT1H\nEND:VEVENT\nEND:VCALENDAR\n"
)
_PAGES = (
    *("/", "/chat", "/chat?name=long", "/approvals", "/history", "/notifications", "/memory"),
    *("/improve", "/improve/500", "/observatory", "/observatory/run?run_id=run-500", "/system"),
    *("/live", "/approvals?before=500", "/history?before=500", "/improve?state=cancelled"),
    *("/observatory/structures", "/observatory/run?run_id=run-1", "/system?before=50000"),
    *(f"/observatory/compare?first=run-1&second=run-2&after={it}" for it in (0, 900)),
)


def _repeat(database: sqlite3.Connection, table: str, count: int, **columns: str) -> None:
    """Copy its first row. A column that is named is given that expression of `n` instead."""
    names = [f'"{row[1]}"' for row in database.execute(f"PRAGMA table_info({table})")]
    values = (columns.get(it.strip('"'), "NULL" if it == '"id"' else it) for it in names)
    database.execute(
        f"WITH series (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM series LIMIT {count - 1}) "
        f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(values)} "
        f"FROM (SELECT * FROM {table} LIMIT 1), series"
    )


def _fill(hiro: Rig, count: int) -> None:
    now = datetime.now(UTC)
    hiro.command("hiro-supervisor", "start")
    (file := hiro.home.path / "tea.ics").write_text(_EVENT, encoding="utf-8")
    hiro.command("hiro", "calendar", "import", str(file))
    with hiro.client() as client:
        client.call(lists.ChangeReading(client.call(lists.AddReading("A book")).id, "finished"))
        client.call(memory.ImportNotes("me", (memory.Note("1", "A note", "Tea"),)))
        client.call(lists.ChangeTask(client.call(lists.AddTask("A task")).id, "done"))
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
        _repeat(database, "entries", count, name="n", uid="n")
        # Four a day, so that today is as full in either home.
        at = f"strftime('%Y-%m-%dT%H:%M:%SZ', 'now', (6 * (n - {count // 2})) || ' hours')"
        _repeat(database, "calendar", count, start=at, end=at, entry="n")
        _repeat(database, "turns", count, request_id="n", conversation="iif(n % 2, 'long', n)")
        _repeat(database, "events", count, key="n")
        _repeat(database, "notifications", count, key="n", seen="n % 2")
        _repeat(database, "tasks", count)
        _repeat(database, "reading", count)
        _repeat(database, "records", count, identity="n")
        _repeat(database, "approvals", count, expires_at="'2020-01-01T00:00:00Z'")
        database.execute("UPDATE approvals SET status = 'rejected' WHERE id % 2 = 0")
        database.execute("COMMIT")
    with opened(LEDGER.path(hiro.home.data), writes=True) as database:
        database.execute("BEGIN")
        _repeat(
            database,
            "runs",
            count,
            id="'run-' || n",
            summary="json_set(summary, '$.run_id', 'run-' || n)",
        )
        _repeat(database, "items", count, request_id="n", place="place - n", fingerprint="n")
        _repeat(database, "item_events", count, item_id="n")
        _repeat(database, "episodes", count)
        _repeat(database, "structures", count, signature="n")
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
    hiro.command("hiro-supervisor", "start")


def _seconds(browser: httpx2.Client, page: str) -> float:
    started = time.perf_counter()
    browser.get(page).raise_for_status()
    return time.perf_counter() - started


def main() -> None:
    with ExitStack() as stack:
        browsers = []
        for count in _SIZES:
            _fill(hiro := stack.enter_context(rig()), count)
            with hiro.client() as client:
                address = str(client.call(GetStatus()).web_url)
            headers = {"Authorization": f"Bearer {web_token.token(hiro.home)}"}
            browser = httpx2.Client(base_url=address, headers=headers, trust_env=False)
            browsers.append(stack.enter_context(browser))
        for page in sys.argv[1:] or _PAGES:
            rounds = [[_seconds(it, page) for it in browsers] for _ in range(_ROUNDS)]
            few, many = (1000 * median(times) for times in zip(*rounds, strict=True))
            print(f"{page}: {few:.1f} ms and {many:.1f} ms, {many / few:.2f}x")
        print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
