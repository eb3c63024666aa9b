import importlib
import pkgutil
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC
from pathlib import Path

import pytest
from sqlalchemy.exc import IntegrityError
from sqlmodel import SQLModel

import store
from actors.model_agent.world import LiveWorld
from protocol.errors import Code, HiroError
from protocol.lists import AddTask, ChangeTask, ListTasks
from store.database import Database
from store.schema import ASSISTANT, SCHEMAS, Schema, opened


def apply(database, request, key):
    return LiveWorld(database, UTC).call(request, key).value


def sql(database, statement):
    with database.write() as session:
        result = session.connection().exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def test_the_migrations_make_exactly_the_tables_that_the_code_uses(folder):
    for module in pkgutil.walk_packages(store.__path__, "store."):
        importlib.import_module(module.name)
    made = {}
    for schema in SCHEMAS:
        schema.migrate(folder)
        with opened(schema.path(folder)) as connection:
            rows = connection.execute(
                "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
                "WHERE t.name NOT LIKE 'sqlite_%' AND t.name NOT LIKE '%_words%'"
            )
            for table, column in rows:
                made.setdefault(table, set()).add(column)
    assert made == {name: set(it.columns.keys()) for name, it in SQLModel.metadata.tables.items()}


def test_every_key_without_a_rowid_leads_its_table(folder):
    """Or SQLite 3.40 calls a sound file damaged, as soon as the table has a row."""
    query = """SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c
        WHERE t.wr AND c.pk AND c.pk <> c.cid + 1"""
    for schema in SCHEMAS:
        schema.migrate(folder)
        with opened(schema.path(folder)) as connection:
            assert connection.execute(query).fetchall() == []


def test_a_task_with_labels_is_not_taken_for_damage_in_any_format(tmp_path, folder):
    for file in sorted((Path(store.__file__).parent / "assistant/migrations").iterdir())[:10]:
        shutil.copy(file, tmp_path)
    Schema("assistant", tmp_path).migrate(folder)
    with opened(ASSISTANT.path(folder), writes=True) as connection:
        connection.executescript("""INSERT INTO tasks (title, status) VALUES ('Bins', 'open');
            INSERT INTO task_labels SELECT 'home', status, urgency, id FROM tasks""")
    assert ASSISTANT.inspect(folder, thorough=True) == 10
    with Database(ASSISTANT, folder) as database:
        assert sql(database, "SELECT id, label, status FROM task_labels") == [(1, "home", "open")]
        apply(database, AddTask("Tea", project="Home", tags=("x",)), "k")
        assert sql(database, "PRAGMA integrity_check") == [("ok",)]


def test_commits_are_durable(database):
    assert sql(database, "PRAGMA synchronous") == [(2,)]
    assert sql(database, "PRAGMA journal_mode") == [("wal",)]


def test_a_key_takes_effect_once(database):
    with ThreadPoolExecutor(8) as pool:
        results = set(pool.map(lambda _: apply(database, AddTask("a"), "k"), range(40)))
    assert list(results) == apply(database, ListTasks(), "")
    assert sql(database, "SELECT type, key FROM events") == [("AddTask", "k")]


def test_a_key_cannot_be_used_for_another_change(database):
    apply(database, AddTask("a"), "k")
    with pytest.raises(HiroError) as refused:
        apply(database, AddTask("b"), "k")
    assert refused.value.code is Code.CONFLICT


def test_a_change_that_fails_leaves_no_event(database):
    with pytest.raises(HiroError, match="no task 7"):
        apply(database, ChangeTask(7, "done"), "k")
    assert sql(database, "SELECT * FROM events") == []


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET type = 'x'",
        "DELETE FROM events",
        "REPLACE INTO events SELECT * FROM events",
    ],
)
def test_events_are_append_only(database, statement):
    apply(database, AddTask("a"), "k")
    with pytest.raises(IntegrityError, match="append-only"):
        sql(database, statement)


def test_a_migration_keeps_the_data_and_a_failed_one_changes_nothing(tmp_path, folder):
    (tmp_path / "001.sql").write_text("CREATE TABLE t (a); INSERT INTO t VALUES (1);")
    Schema("trial", tmp_path).migrate(folder)
    (tmp_path / "002.sql").write_text("ALTER TABLE t ADD b DEFAULT 2; NONSENSE;")
    with pytest.raises(sqlite3.OperationalError):
        Schema("trial", tmp_path).migrate(folder)
    assert Schema("trial", tmp_path).inspect(folder) == 1
    (tmp_path / "002.sql").write_text("ALTER TABLE t ADD b DEFAULT 2;")
    Schema("trial", tmp_path).migrate(folder)
    with opened(folder / "trial.db") as connection:
        assert connection.execute("SELECT * FROM t").fetchall() == [(1, 2)]


def from_the_future(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


def overwrite(offset):
    def damage(path):
        data = path.read_bytes()
        path.write_bytes(data[:offset] + b"\xff" * 200 + data[offset + 200 :])

    return damage


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (from_the_future, "newer Hiro"),
        (overwrite(0), "damaged"),
        (overwrite(4096), "damaged"),
        (lambda path: path.write_bytes(b""), "missing or empty"),
        (lambda path: path.unlink(), "missing or empty"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_untouched(folder, spoil, message):
    ASSISTANT.migrate(folder)
    path = ASSISTANT.path(folder)
    spoil(path)
    before = path.read_bytes() if path.exists() else None
    with pytest.raises(HiroError, match=message):
        Database(ASSISTANT, folder)
    assert (path.read_bytes() if path.exists() else None) == before


def test_a_write_to_a_deleted_file_is_not_acknowledged(database):
    database.path.unlink()
    with pytest.raises(HiroError, match="removed or replaced"):
        apply(database, AddTask("a"), "k")
    assert database.problems()[0].fatal
