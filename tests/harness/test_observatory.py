"""What the Observatory keeps of runs, and how it compares them."""

import json
import shutil
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

from actors.harness.episode import play
from actors.harness.generator import generate, workflows
from actors.harness.oracles import judge
from actors.harness.recording import recorded
from actors.harness.summary import summarise
from actors.harness.world import SimulationWorld
from protocol.completion import Abilities
from protocol.evaluation import CompareRuns, Paired
from protocol.lists import AddTask
from store.columns import to_json
from store.database import Database
from store.ledger.comparison import compare_runs
from store.ledger.observatory import record_run
from store.schema import LEDGER, Schema, opened
from tests.harness.policies import Reference

NOW = datetime.now(UTC)


@cache
def an_episode():
    return replace(play(workflows()[0], Reference(), "native"), turns=(), trace=())


def run_of(name, seed, verdicts, *, trials=1, mastered=frozenset()):
    """Generated scenarios, each with its verdict in all its trials. With no seed, the workflows."""
    scenarios = workflows() if seed is None else generate(len(verdicts), seed, "public", mastered)
    episodes = [
        [replace(an_episode(), name=it.name, passed=passed)] * trials
        for it, passed in zip(scenarios, verdicts, strict=True)
    ]
    model, suite = Abilities("m", False, "native", 4096), "workflows" if seed is None else "public"
    return recorded(summarise(name, (NOW, NOW), model, suite, seed, episodes), scenarios, episodes)


@pytest.fixture
def ledger(tmp_path):
    (tmp_path / "data").mkdir()
    with Database(LEDGER, tmp_path / "data") as database:
        yield database


def test_every_trial_counts_and_every_scenario_is_on_one_page(ledger):
    record_run(ledger, run_of("a", 1, [it % 2 == 0 for it in range(60)], trials=10))
    record_run(ledger, run_of("b", 1, [it % 3 == 0 for it in range(70)], trials=9))
    pages = [compare_runs(ledger, CompareRuns("a", "b", None, 7))]
    while pages[-1].next:
        pages.append(compare_runs(ledger, CompareRuns("a", "b", pages[-1].next, 7)))
    pairs = [it for page in pages for it in page.scenarios]
    assert (pages[0].worse, pages[0].better, pages[0].same) == (20, 10, 30)
    assert len(pairs) == len({it.name for it in pairs}) == 60
    assert [(it.first_passed, it.second_passed) for it in pairs[:30]] == (
        [(10, 0)] * 20 + [(0, 9)] * 10
    )


def test_two_scenarios_that_only_share_a_name_are_not_paired(ledger):
    before = generate(30, 1, "public")
    mastered = frozenset(part for it in before[:1] for part in it.structure.parts)
    after = generate(30, 1, "public", mastered)
    alike = {a.name for a, b in zip(before, after, strict=True) if a.stages == b.stages}
    record_run(ledger, run_of("a", 1, [True] * 30))
    record_run(ledger, run_of("b", 1, [False] * 30, mastered=mastered))
    found = compare_runs(ledger, CompareRuns("a", "b"))
    assert {it.name for it in found.scenarios} <= alike
    assert 0 < found.worse < 30


def test_a_released_ledger_is_compared_where_it_can_be_and_its_falls_are_refiled(tmp_path):
    (first := tmp_path / "first").mkdir()
    (folder := tmp_path / "data").mkdir()
    shutil.copy(Path(__file__).parents[2] / "store/ledger/migrations/001_first.sql", first)
    Schema("ledger", first).migrate(folder)
    runs = [run_of(it, None, [True] * 5 + [it == "a"], trials=2) for it in "ab"]
    runs += [run_of(it, 1, [True]) for it in "cd"] + [run_of("cut", None, [True] * 6, trials=90)]
    falls = ["reproduction/the patch failed at syntax", "canary/you cancelled it", None]
    with opened(LEDGER.path(folder), writes=True) as old:
        old.execute("BEGIN")
        for run in runs:
            name = run.summary.run_id
            old.execute("INSERT INTO runs VALUES (?, '', ?)", (name, to_json(run.summary)))
            rows = [(name, to_json(it)) for it in run.trials]
            old.executemany("INSERT INTO episodes VALUES (NULL, ?, ?)", rows)
        old.executemany(
            "INSERT INTO items (request_id, repo, title, body, test, state, record) "
            "VALUES (?, '', '', '', '', '', ?)",
            [(str(it), json.dumps({"fell": it})) for it in falls],
        )
        old.execute("INSERT INTO tallies VALUES ('fell', ?, 1)", falls[:1])
        old.execute("COMMIT")
    with Database(LEDGER, folder) as ledger:
        found = compare_runs(ledger, CompareRuns("a", "b"))
        assert (found.scenarios[0], found.same) == (Paired("arrange-in-stages", 2, 2, 0, 2), 5)
        for unknown in (CompareRuns("c", "d"), CompareRuns("a", "cut")):
            assert compare_runs(ledger, unknown).scenarios == ()
        refiled = [("canary/you cancelled it", 1), ("syntax/the patch failed at syntax", 1)]
        assert ledger.rows("SELECT name, count FROM tallies ORDER BY name") == refiled


def test_a_failure_names_its_record_in_words():
    scenario = replace(workflows()[0], expected=())
    world = SimulationWorld(scenario.now, [])
    world.call(AddTask("Pay Jo", None, 1), "t.1")
    assert judge(scenario, [], world.trace)[0] == [
        "nobody asked for: task 'Pay Jo', priority 1, status open"
    ]
