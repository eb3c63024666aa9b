"""A filtered list costs the same among ten times the tasks. SQLite counts the cost."""

from datetime import timedelta

from protocol.lists import ListTasks, Task
from protocol.task_files import Entry
from store import database as databases
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT, connect
from tests.support.turns import NOW

TODAY = NOW.date()
FILTERS = (
    {"project": "rare"},
    {"tag": "rare"},
    {"project": "common", "tag": "rare"},
    {"overdue": True},
    {"project": "common", "overdue": True},
    {"due_from": TODAY - timedelta(7), "due_to": TODAY},
)


def tasks(total):
    yield Task(0, "Tea", "open", TODAY - timedelta(1), project="common", tags=("rare",))
    yield Task(0, "Tea", "open", project="rare")
    for number in range(total):
        yield Task(0, "Jam", "open", TODAY + timedelta(5 + number), project="common")


def test_no_filtered_list_grows_with_the_other_tasks(tmp_path, monkeypatch):
    steps = []

    def counting(path, *, writes):
        connection = connect(path, writes=writes)
        connection.set_progress_handler(None if writes else lambda: steps.append(1), 1)
        return connection

    monkeypatch.setattr(databases, "connect", counting)
    costs = {ListTasks(order=order, **it): [] for it in FILTERS for order in ("id", "due")}
    for total in (1000, 10_000):
        (folder := tmp_path / str(total)).mkdir()
        with Database(ASSISTANT, folder) as database:
            with transaction(database, NOW, writes=True) as tables:
                entries = [Entry(it, (str(at),)) for at, it in enumerate(tasks(total))]
                tables.task_imports.add(entries, "")
            for request, own in costs.items():
                with transaction(database, NOW, writes=False) as tables:
                    tables.tasks(request)  # A new connection reads the schema first.
                    steps.clear()
                    assert len(tables.tasks(request)) == 1
                    own.append(len(steps))
    assert {name: it for name, it in costs.items() if not 0 < it[1] <= 1.2 * it[0]} == {}
