import json
import os
import sys
import threading

import psutil
import pytest

from launcher import process
from launcher.log import EVENT_LINE, event_line, fault, fields_of
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from tests.support.waiting import until

SLEEP = "import time; time.sleep(150)"
#: Descendants that leave the group, that drop the environment, and that do both.
FAMILY = f"""
import subprocess, sys, time
apart, bare = dict(start_new_session=True), dict(env=dict())
for options in (apart, bare, apart | bare):
    print(subprocess.Popen([sys.executable, "-c", {SLEEP!r}], **options).pid, flush=True)
time.sleep(150)
"""


def python(code):
    return [sys.executable, "-c", code]


def test_a_child_sees_only_allowed_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("HIRO_MODEL_API_KEY", "secret")
    code = "import json, os; print(json.dumps(dict(os.environ)))"
    seen = json.loads(process.run(python(code), tmp_path, {"GIVEN": "1"}).output)
    assert "HIRO_MODEL_API_KEY" not in seen
    assert (seen["GIVEN"], seen["PATH"]) == ("1", os.environ["PATH"])


def test_ending_a_child_ends_all_its_descendants_and_no_other(tmp_path):
    with process.Child(python(SLEEP), tmp_path) as other:
        with process.Child(python(FAMILY), tmp_path) as child:
            family = [int(child.output.readline()) for _ in range(3)]
        assert all(process.await_exit_of(pid, 5) for pid in family)
        assert other.alive()


def test_a_run_ends_at_its_limit(tmp_path):
    assert process.run(python(SLEEP), tmp_path, seconds=0.2).code is None


def test_a_run_can_be_cancelled(tmp_path):
    cancel = Cancel()
    threading.Timer(0.2, cancel.set, [HiroError(Code.CANCELLED, "enough")]).start()
    with pytest.raises(HiroError, match="enough"):
        process.run(python(SLEEP), tmp_path, cancel=cancel)


def test_only_the_end_of_a_flood_is_kept(tmp_path):
    output = process.run(python("print('x' * 5_000_000, end='END')"), tmp_path).output
    assert len(output) == 2**20
    assert output.endswith("END")


def test_a_pid_is_not_killed_unless_it_holds_the_lock(tmp_path):
    with process.Child(python(SLEEP), tmp_path) as stranger:
        assert not process.kill_holder(stranger.pid, tmp_path / "supervisor.lock")
        assert psutil.Process(stranger.pid).status() != psutil.STATUS_ZOMBIE


def test_a_log_value_cannot_break_its_line():
    hostile = 'a "b" c=d\nERROR forged \x1b[2J'
    line = event_line("INFO", "thing.done", text=hostile, absent=None)
    assert line.isprintable()
    assert fields_of(EVENT_LINE.fullmatch(line)[3]) == {"text": hostile}


def test_a_fault_is_logged_without_its_message():
    with pytest.raises(KeyError) as raised:
        {}["private words"]
    assert fault(raised.value).startswith("KeyError at launcher/test_process.py:")
    assert "private" not in fault(raised.value)


def test_a_sweep_finds_a_process_that_started_after_its_first_look(tmp_path, monkeypatch):
    before, pids = [psutil.pids()], psutil.pids
    with process.Child(python(SLEEP), tmp_path, mark="late") as child:
        until(lambda: process.marked("late"))
        monkeypatch.setattr(psutil, "pids", lambda: before.pop() if before else pids())
        process.sweep("late")
        assert not child.alive()
