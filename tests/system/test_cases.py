"""`hiro harness run --cases` and the benchmark of turns, on real processes."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ops.benchmarks.turns import WRITES
from tests.support.model_server import calls, says

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
LIFE = """
now = 2026-12-29T08:00:00
zone = "Europe/London"

[[case.flight]]
say = "Search my mail for the booking reference"
has = "X7K2QP"

[[case.flight]]
say = "Add a task to pack by Friday"
changes = [{ task = "pack", due = 2027-01-01 }]

[[case.stopcock]]
say = "Where is the stopcock?"
has = "stairs"
"""


def test_cases_are_played_cached_and_recorded(running, model_server, tmp_path):
    life = shutil.copytree(ROOT / "cases/week", tmp_path / "lives" / "mine")
    (life / "life.toml").write_text(LIFE)
    run = ("harness", "run", "--cases", life.parent)
    model_server.will(calls("search_mail", query="booking reference"), says("It is X7K2QP."))
    add = calls("add_task", title="Pack", due="Friday")
    model_server.will(add, add, says("Fine."), says("No idea."))  # Again, with no mail in view.
    first = running.json(*run, code=1)
    figures = ("passed", "total", "turns_right", "turns_played", "cached_replies")
    assert [first[it] for it in figures] == [1, 2, 2, 3, 0]
    assert "Seat 12A" in str(model_server.requests[1])
    assert "under the stairs" in str(model_server.requests[-1])
    (verdict,) = json.loads(Path(first["report"]).read_bytes())["workflows"][1]["verdicts"]
    assert verdict["failures"] == ["the answer lacks 'stairs'"] and verdict["seconds"] > 0

    again = running.run(*run, "--jobs", 2, code=1)
    assert "2 of 3 turns were right" in again.stdout and "6 of 6 replies came" in again.stdout
    assert "lacks 'stairs'" in again.stderr and len(model_server.requests) == 6

    model_server.reply_to = lambda _: says("Under the stairs.")
    for options in (["--no-cache"], ["--trials", 2], ["--style", "planned"]):
        result = running.json(*run, "--only", "STOPCOCK", *options)
        assert (result["total"], result["cached_replies"]) == (1, 0)
    assert result["mode"] == "server/planned" and "tools" not in model_server.requests[-1]
    history = running.json("harness", "history")
    assert (len(history), history[0]["suite"], history[0]["turns_right"]) == (5, "cases lives", 2)
    assert running.titles() == []


def test_other_runs_use_the_cache_only_on_request(running, model_server):
    model_server.reply_to = lambda _: says("No.")
    runs = [running.json("harness", "run", *it, code=1) for it in (["--cache"], ["--cache"], [])]
    assert (runs[1]["cached_replies"], runs[2]["cached_replies"]) == (runs[1]["replies"], 0)


def test_a_mistake_is_reported_before_anything_starts(hiro):
    everyday = ("--cases", ROOT / "cases/everyday")
    for options, message in (
        (("--cases", "nowhere"), "is not a folder"),
        ((*everyday, "--only", "zebra"), "No case"),
        ((*everyday, "--cache", "--trials", 2), "Leave one out"),
        (("--only", "x"), "Add --cases"),
    ):
        assert message in hiro.run("harness", "run", *options, code=2).stderr
    assert hiro.processes() == []


def writing(request):
    """It makes each of the benchmark's writes but the last."""
    last = request["messages"][-1]
    write = next((it for it in WRITES[:-1] if it.say in last["content"]), None)
    if last["role"] != "user" or write is None:
        return says("Fine.")
    if write.listed_by == "reminders":
        return calls("set_reminder", text=write.word, when="every day at 8am")
    if write.status == "done":
        return calls("complete_task", task=write.word)
    return calls("add_task", title=write.word)


def test_the_benchmark_compares_only_writes_that_happened(hiro, model_server):
    model_server.reply_to = writing
    command = [sys.executable, "-m", "ops.benchmarks.turns", "--peer", hiro.programs / "hiro"]
    done = subprocess.run(command, env=hiro.env, cwd=ROOT, capture_output=True, text=True)
    assert "on every install: 9 of 10" in done.stdout, done.stdout + done.stderr
    assert (done.returncode, done.stdout.count("NOT DONE")) == (1, 2)
    assert "Ratio of here to the peer" in done.stdout
