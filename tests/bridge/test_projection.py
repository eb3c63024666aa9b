import shutil
import threading
from contextlib import suppress

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from actors.gbrain_bridge.evaluation.corpus import note
from actors.gbrain_bridge.session import RefusedError
from actors.text.sanitise import without_secrets
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from protocol.memory import ImportNotes
from store.assistant.notes import StoredNotes
from store.recall import cursor
from tests.support.disk import files_holding
from tests.support.waiting import until


def store(notes, *written):
    with notes.source.write() as session:
        StoredNotes(session).import_notes(ImportNotes("me", written, revive=True))


def letters(notes):
    return [(it.code, it.tries) for it in cursor.dead_letters(notes.recall, 0, 10)]


def subprocess_of(notes):
    folder = str(notes.source.path.parents[1] / "brain")
    (brain,) = [it for it in psutil.Process().children() if it.is_running() and cwd(it) == folder]
    return brain


def cwd(process):
    with suppress(psutil.Error):
        return process.cwd()
    return None


@pytest.mark.parametrize("code", ["internal_error", "brain_crashed"])
def test_a_page_that_fails_has_three_tries_blocks_nothing_and_can_be_retried(
    notes, monkeypatch, code
):
    put, tries = notes.brain.put, []

    def fussy(page):
        if page.title == "Bad":
            tries.append(page)
            if code == "internal_error":
                raise RefusedError(code)
            notes.brain.end()
        put(page)

    monkeypatch.setattr(notes.brain, "put", fussy)
    notes.put([note("a", "A", "pear"), note("bad", "Bad", "pear"), note("c", "C", "pear")])
    assert (len(tries), letters(notes)) == (3, [(code, 3)])
    assert sorted(notes.ids("pear")) == ["a", "c"]

    monkeypatch.undo()
    assert cursor.revive(notes.recall, None) == 1
    assert sorted(notes.ids("pear")) == ["a", "bad", "c"]
    assert letters(notes) == []


def test_an_outage_uses_up_no_tries(notes, monkeypatch):
    def refuse(*_, **__):
        raise RefusedError("internal_error")

    notes.sync()
    store(notes, note("a", "A", "pear"))
    monkeypatch.setattr(notes.brain, "_write", refuse)
    for _ in range(5):
        with pytest.raises(HiroError, match="The brain is down"):
            notes.sync()
    assert notes.recall.rows("SELECT * FROM failures") == []
    monkeypatch.undo()
    assert notes.ids("pear") == ["a"]


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        ("UPDATE outbox SET operation = 'link'", "unsupported_operation"),
        ("UPDATE records SET type = 'task'", "unsupported_type"),
    ],
)
def test_anything_but_a_put_or_delete_of_the_seven_kinds_is_a_dead_letter(notes, spoil, code):
    store(notes, note("a", "A", "pear"))
    with notes.source.write() as session:
        session.connection().exec_driver_sql(spoil)
    assert notes.ids("pear") == []
    assert letters(notes) == [(code, 1)]


def test_a_brain_that_has_lost_its_last_writes_is_rebuilt(notes, tmp_path):
    notes.put([note("a", "A", "pear")])
    notes.brain.stop()
    shutil.copytree(tmp_path / "brain", tmp_path / "earlier")
    notes.put([note("b", "B", "pear")])
    notes.brain.stop()
    shutil.rmtree(tmp_path / "brain")
    (tmp_path / "earlier").rename(tmp_path / "brain")
    assert sorted(notes.ids("pear")) == ["a", "b"]


def test_a_kill_alone_rebuilds_nothing(notes):
    notes.put([note("a", "A", "pear")])
    before = cursor.read(notes.recall)
    notes.restart()
    assert notes.ids("pear") == ["a"]
    assert cursor.read(notes.recall) == before


def test_a_frozen_brain_times_out_and_is_reaped_and_replaced(notes):
    notes.put([note("a", "A", "pear")])
    (frozen := subprocess_of(notes)).suspend()
    with pytest.raises(HiroError, match="search_seconds") as raised:
        notes.ids("pear")
    assert raised.value.code is Code.TIMEOUT
    assert not frozen.is_running()
    assert notes.ids("pear") == ["a"]


def test_a_search_goes_ahead_of_a_write_that_was_waiting_first(notes):
    notes.sync()
    brain, order, call = notes.brain, [], notes.brain._call
    brain._call = lambda tool, *rest: (order.append(tool), call(tool, *rest))[1]
    write = threading.Thread(target=brain.set_bookmark, args=("x",))
    search = threading.Thread(target=brain.search, args=("nobody", "pear", 1, Cancel()))
    with brain._turn():
        write.start()
        search.start()
        until(lambda: brain._searches_waiting)
    write.join()
    search.join()
    assert order == ["search", "put_page"]


@pytest.mark.parametrize(
    "line", ["DB_PASSWORD=x9", "OPENAI_API_KEY = x9", "token: x9", "| Password | x9 |", "pwd:\n x9"]
)
def test_a_secret_is_withheld_however_it_is_written_down(line):
    assert "x9" not in without_secrets(f"Before\n{line}\nAfter")
    assert without_secrets(f"{line}\nAfter").endswith("After")


def test_neither_the_owners_name_nor_a_secret_reaches_the_brain(notes, tmp_path):
    text = "The modem is grey.\nPassword: hunter2hunter\nkey sk-abcdefghij0123456789"
    notes.put([note("a", "Modem", text)], "Wilhelmina")
    (hit,) = notes.hits("modem", "Wilhelmina")
    assert hit.snippet == "The modem is grey.\nPassword: [withheld]\nkey [withheld]"
    for private in ("Wilhelmina", "hunter2hunter", "abcdefghij0123456789"):
        assert files_holding(tmp_path / "brain", private) == []


STEPS = st.lists(
    st.tuples(
        st.sampled_from(["put", "put", "forget", "step", "kill", "rewind"]), st.integers(0, 2)
    ),
    max_size=10,
)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(STEPS)
def test_changes_reach_the_brain_in_order_whatever_is_repeated_or_killed(notes, steps):
    live = {}
    for name in "012":
        notes.forget(name)
    notes.sync()
    for at, (step, number) in enumerate(steps):
        if step == "put":
            live[str(number)] = f"fruit word{at}"
            store(notes, note(str(number), "N", live[str(number)]))
        elif step == "forget":
            live.pop(str(number), None)
            notes.forget(str(number))
        elif step == "kill":
            notes.restart()
        elif step == "rewind":  # As if the bridge had died before it moved its cursor.
            cursor.advance(notes.recall, max(cursor.read(notes.recall).position - 3, 0), [], [])
        else:
            notes.projector.tend(Cancel())
            notes.projector.step()
    notes.sync()
    # Straight from the brain, since a search would hide a stale page.
    held = notes.brain.search(notes.projector.namespace("me"), "fruit", 50, Cancel())
    assert sorted(it.text for it in held) == sorted(live.values())
