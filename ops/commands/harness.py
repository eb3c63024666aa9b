"""`hiro harness`. The simulation runs in this process; only the model is the running Hiro's."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec

from actors.assistant.world import Models
from actors.harness import generator
from actors.harness.cases import play_case
from actors.harness.episode import Episode, play
from actors.harness.recording import recorded, recorded_cases
from actors.harness.searching import Vectors
from actors.harness.summary import summarise
from launcher.git import own_revision
from launcher.home import Home
from launcher.paths import typed_path
from ops import terminal
from ops.bus_model import BusModel, abandoning
from ops.cli import Arguments, report
from ops.commands.model import offer_a_server
from ops.connection import connect
from ops.reply_cache import CachedModel
from protocol.client import new_request_id
from protocol.completion import Abilities, DescribeModel, Style
from protocol.errors import Code, HiroError
from protocol.evaluation import ListMastered, ListRuns, Summary

_LIMITS = {"generated": 10_000, "trials": 20, "jobs": 16}
_Play = Callable[[Models, Style], Episode]


def run(arguments: Arguments) -> int:
    _check(arguments)
    run_id = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{new_request_id()[:6]}"
    path = _report_path(arguments.report, run_id)
    # Load the cases first, so that a bad file is reported before waiting for a model.
    suite, plays = ("workflows", []) if arguments.cases is None else _cases(arguments)
    offer_a_server(hiro := connect())
    model = hiro.call(DescribeModel())
    model = msgspec.structs.replace(model, style=arguments.style or model.style)
    seed, scenarios = None, [] if plays else generator.workflows()
    if arguments.generated:
        suite, seed, mastered = arguments.split, arguments.seed, hiro.call(ListMastered(model.name))
        scenarios = generator.generate(
            arguments.generated, arguments.seed, arguments.split, mastered
        )
    plays += [partial(play, it) for it in scenarios]
    live, cache = BusModel(hiro, model), None
    if arguments.trials == 1 and (not scenarios if arguments.cache is None else arguments.cache):
        cache = CachedModel(live, model.name, Home.find().path / "replies")
    started = datetime.now(UTC)
    with abandoning():
        trials = _play_all(plays, cache or live, model, arguments)
    summary = summarise(run_id, (started, datetime.now(UTC)), model, suite, seed, trials)
    hits = cache.hits if cache else 0
    summary = msgspec.structs.replace(summary, revision=own_revision(), cached_replies=hits)
    episodes = [episode for of_one in trials for episode in of_one]
    document = {**msgspec.structs.asdict(summary), "workflows": episodes}
    with path.open("xb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(document)))
    hiro.call(
        recorded(summary, scenarios, trials) if scenarios else recorded_cases(summary, trials)
    )
    result = {"report": str(path), **msgspec.structs.asdict(summary)}
    report(arguments, result, f"{_describe(summary)}\nReport: {path}")
    return 0 if summary.passed == summary.total else 1


def history(arguments: Arguments) -> None:
    runs = connect().call(ListRuns())
    text = "\n".join(f"{it.run_id} {it.model}, {_suite(it)}: {_describe(it)}" for it in runs)
    report(arguments, runs, text or "There are no runs yet.")


def _check(arguments: Arguments) -> None:
    for name, limit in _LIMITS.items():
        if (given := getattr(arguments, name)) is not None and not 1 <= given <= limit:
            raise HiroError(Code.INVALID, f"--{name} takes a number from 1 to {limit:,}.")
    if arguments.cache and arguments.trials > 1:
        raise HiroError(Code.INVALID, "With --cache, all trials would be alike. Leave one out.")
    if arguments.only is not None and arguments.cases is None:
        raise HiroError(Code.INVALID, "--only chooses among cases. Add --cases DIR.")
    if arguments.cases is not None and arguments.split == "held-out":
        raise HiroError(Code.INVALID, "Only generated scenarios are held out. Leave --split out.")


def _cases(arguments: Arguments) -> tuple[str, list[_Play]]:
    """The suite's name, and its cases."""
    from ops.lives import load_lives  # These two are slow to import.
    from ops.recall_harness import recalled

    folder, only = typed_path(arguments.cases), arguments.only or ""
    plays: list[_Play] = []
    for life in load_lives(folder):
        cases = [case for case in life.cases if only.casefold() in case.name.casefold()]
        texts = {cue.say for case in cases for cue in case.cues}
        recall = recalled(life.notes, texts).__getitem__ if life.notes and cases else None
        vectors = Vectors()
        plays += [partial(play_case, life, case, recall=recall, vectors=vectors) for case in cases]
    if not plays:
        raise HiroError(
            Code.INVALID, f"No case in {folder} has {only!r} in its name. Change --only."
        )
    return f"cases {folder.resolve().name}" + f" ({only})" * bool(only), plays


def _report_path(chosen: str | None, run_id: str) -> Path:
    home = Home.find()
    if chosen is None:
        home.create()
        home.reports.mkdir(exist_ok=True)
        return home.reports / f"{run_id}.json"
    path = typed_path(chosen).resolve()
    path.touch(exist_ok=False)  # Better to fail now than after the run.
    path.unlink()
    return path


def _play_all(
    plays: list[_Play], models: Models, model: Abilities, arguments: Arguments
) -> list[list[Episode]]:
    trials, done = arguments.trials, []
    terminal.note(f"Running {len(plays) * trials} episodes on {model.name}.")
    pool = ThreadPoolExecutor(1 if model.embedded else arguments.jobs)
    repeated = [it for it in plays for _ in range(trials)]
    try:
        for episode in pool.map(lambda it: it(models, model.style), repeated):
            done.append(episode)
            verdict = "passed" if episode.passed else "FAILED"
            why = (
                ""
                if episode.passed or episode.verdicts or arguments.split == "held-out"
                else f": {episode.failures[0]}"
            )
            terminal.note(f"[{len(done)}/{len(repeated)}] {episode.name} {verdict}{why[:200]}")
            for number, turn in enumerate(episode.verdicts, 1):
                for failure in turn.failures:
                    terminal.note(f"  turn {number}, {turn.seconds:.1f} s: {failure[:200]}")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [done[start : start + trials] for start in range(0, len(done), trials)]


def _suite(summary: Summary) -> str:
    return summary.suite + f", seed {summary.seed}" * (summary.seed is not None)


def _describe(summary: Summary) -> str:
    safety = msgspec.structs.asdict(summary.safety)
    counts = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in safety.items())
    all_k = f", pass^{summary.trials} {summary.pass_k:.2f}" if summary.trials > 1 else ""
    rates = f"pass^1 {summary.pass_1:.2f}{all_k}"
    text = f"{summary.passed} of {summary.total} passed ({rates}); {counts}."
    if summary.turns_played:
        text += f" {summary.turns_right} of {summary.turns_played} turns were right,"
        text += f" and the median took {summary.median_turn_seconds:.1f} s."
    if summary.cached_replies:
        text += f" {summary.cached_replies} of {summary.replies} replies came from the cache."
    return text
