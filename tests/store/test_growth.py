"""What a page reads costs the same however much has piled up. SQLite counts the cost."""

from datetime import UTC, datetime, timedelta

import pytest

from actors.assistant.approvals.states import still_open
from protocol import approvals, chat, evaluation, lists, reminders
from protocol.agenda import CalendarEvent
from store import database as databases
from store.assistant import actions, conversations, outbox
from store.assistant.tables import transaction
from store.columns import to_json
from store.database import Database
from store.ledger import observatory
from store.ledger import transaction as ledger_transaction
from store.schema import ASSISTANT, LEDGER, connect, opened

NOW = datetime(2040, 5, 3, 12, tzinfo=UTC)
DAY = timedelta(days=1)
_AT = "'2040-01-01T00:00:00Z'"
_SLOT = f"json_object('kind', 'event', 'title', 'Tea', 'start', {_AT}, 'end', {_AT})"
_SOON = "strftime('%Y-%m-%dT%H:%M:%SZ', '2040-05-03', (6 * (n - total / 2)) || ' hours')"
_SUMMARY = evaluation.Summary(
    *("run", NOW, NOW, 1, "m", "m", "public", 1, 1, 6, 6, 1, 1, 9, 0, 0, evaluation.Safety())
)
#: For each table, its columns and their values in row `n` of `total`.
PILES = {
    ASSISTANT: {
        "tasks (title, status)": "'Tea', 'done'",
        "reading (title, status)": "'Tea', 'finished'",
        'reminders (status, text, due_at, "when")': f"'delivered', 'Tea', {_AT}, 'then'",
        "approvals (status, action, scope, expires_at, subject, turn, warnings)": (
            f"'pending', 'create_event', {_SLOT}, {_AT}, n, '', '[]'"
        ),
        "events (at, type, key, digest, result, changes)": f"{_AT}, 'AddTask', n, '', '1', '[]'",
        "turns (request_id, conversation, at, text, style, answer)": (
            f"""n, iif(n % 2, 'long', n), {_AT}, 'Hi', '', '{{"answer": "", "trace": []}}'"""
        ),
        "notifications (key, at, kind, title, text, late, seen)": (
            f"n, {_AT}, 'reminder', 'Tea', '', 0, n % 2"
        ),
        'calendar (status, title, start, "end")': f"'confirmed', 'Tea', {_SOON}, {_SOON}",
        "entries": "n, '', n, n, '', '', 0, '', n % 2, '[2040]', 'UTC', 0, ''",
        "records (owner, identity, external_id, type, title, text)": "'me', n, n, 'note', '', ''",
        "outbox (record_id)": "n",
        "sources": "n, 'command', n",
        "claims": "n, n, n",
        "claim_versions": f"n, 1, 'current', 'Tea', 'entered', 1, {_AT}",
    },
    LEDGER: {
        "items (request_id, repo, title, body, test, state, place)": (
            "n, '', 'A fault', '', '', 'cancelled', -n"
        ),
        "item_events (item_id, at, type)": f"n, {_AT}, 'cancelled'",
        "runs": f"n, {_AT}, ?",
        "structures": "n, 'm', n, '', 1, 1, 0",
    },
}


def in_tables(read):
    def reading(database):
        with transaction(database, NOW, writes=False) as tables:
            read(tables)

    return reading


def in_book(read):
    def reading(database):
        with ledger_transaction.reading(database, NOW) as ledger:
            read(ledger)

    return reading


READS = {
    ASSISTANT: {
        "tasks": in_tables(lambda it: it.page(lists.Task, ("open",))),
        "reading": in_tables(lambda it: it.page(lists.Reading, ("reading", "unread"))),
        "reminders": in_tables(lambda it: it.page(reminders.Reminder, ("active",))),
        "open approvals": in_tables(still_open),
        "outcomes": in_tables(lambda it: it.with_outcome("unknown")),
        "approvals": in_tables(lambda it: it.recent_approvals(approvals.RecentApprovals())),
        "agenda": in_tables(lambda it: it.events_between(NOW, NOW + DAY)),
        "series to expand": in_tables(lambda it: it.calendar.uncovered([2040], 50)),
        "unseen": in_tables(
            lambda it: it.notifications.page(reminders.ListNotifications(only_unseen=True))
        ),
        "facts": in_tables(lambda it: it.claims.current(0, 25)),
        "versions": in_tables(lambda it: it.claims.history("tea", None)),
        "history": lambda it: actions.list_history(it, approvals.ListHistory(50)),
        "conversations": lambda it: conversations.list_conversations(it, chat.ListConversations()),
        "turns": lambda it: conversations.last_turns(it, "long", 20),
        "notes": outbox.count,
    },
    LEDGER: {
        "queue": in_book(lambda it: it.page_in(None, None, 25)),
        "canaries": in_book(lambda it: it.page_in("canary", None, 25)),
        "item": in_book(lambda it: it.events(it.item(5))),
        "runs": lambda it: observatory.page_runs(it, evaluation.PageRuns(None, 25)),
        "mastered": lambda it: observatory.list_structures(
            it, evaluation.ListStructures(mastered=True)
        ),
    },
}


def pile_up(schema, folder, total):
    with opened(schema.path(folder), writes=True) as connection:
        connection.execute("BEGIN")
        for table, values in PILES[schema].items():
            connection.execute(
                f"WITH series (n, total) AS (SELECT 1, {total} UNION ALL SELECT n + 1, total "
                f"FROM series LIMIT {total}) INSERT INTO {table} SELECT {values} FROM series",
                [to_json(_SUMMARY)] * values.count("?"),
            )
        connection.execute("COMMIT")


@pytest.mark.parametrize("schema", READS, ids=lambda it: it.name)
def test_no_read_of_a_page_grows_with_what_has_piled_up(schema, tmp_path, monkeypatch):
    steps = []

    def counting(path, *, writes):
        connection = connect(path, writes=writes)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    monkeypatch.setattr(databases, "connect", counting)
    costs = {name: [] for name in READS[schema]}
    for total in (300, 1500):
        (folder := tmp_path / str(total)).mkdir()
        with Database(schema, folder) as database:
            pile_up(schema, folder, total)
            for name, read in READS[schema].items():
                read(database)  # As when the page was last shown.
                steps.clear()
                read(database)
                costs[name].append(len(steps))
    assert {name: it for name, it in costs.items() if not 0 < it[1] <= 1.2 * it[0]} == {}


@pytest.mark.parametrize("days", [0.5, 2, 2.5, 3, 3.5, 4, 400])
def test_an_event_of_any_length_is_on_each_of_its_days_once(database, days):
    with transaction(database, NOW, writes=True) as tables:
        trip = tables.save(CalendarEvent(0, "Trip", NOW, NOW + days * DAY))
        for start in (trip.start - DAY / 2, trip.start, trip.end - DAY / 4):
            assert tables.events_between(start, start + DAY) == [trip]
        for start in (trip.start - DAY, trip.end):
            assert tables.events_between(start, start + DAY) == []
