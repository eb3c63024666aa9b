"""How long a plain write takes through `hiro ask`, here and on another install.

    python -m ops.benchmarks.turns [--peer HIRO] [--from-stopped] [--from-clone REPO]

Each install has a disposable home, and so the embedded model, or the server in HIRO_MODEL_URL.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from ops.benchmarks.rig import PROGRAMS, Rig, rig, timed

_FIRST_REQUEST = "Add renewing my passport to my tasks, due Friday"


class Write(Struct, frozen=True):
    say: str
    #: The command that lists the record, a word of it, and its status afterwards.
    listed_by: str
    word: str
    status: str


WRITES = (
    Write("I need to buy cat food", "tasks", "cat food", "open"),
    Write("Add calling the dentist to my tasks", "tasks", "dentist", "open"),
    Write("New task: get the car inspected in two weeks", "tasks", "inspect", "open"),
    Write("Put 'file the tax return' on my to-do list", "tasks", "tax return", "open"),
    Write("Add a task to email Priya about the lease by Wednesday", "tasks", "priya", "open"),
    Write("Add a task to clean the garage", "tasks", "garage", "open"),
    Write("Mark the dentist task as done", "tasks", "dentist", "done"),
    Write("Tick off the cat food", "tasks", "cat food", "done"),
    Write("Remind me to stretch every day at 8am", "reminders", "stretch", "active"),
    Write("Remind me tomorrow at 5pm to water the tomatoes", "reminders", "tomatoes", "active"),
)


def _hiro(hiro: Rig, *arguments: str) -> str:
    """A turn that fails is a write that did not happen, so its exit status is not looked at."""
    command = [str(hiro.programs / "hiro"), *arguments, "--json"]
    return subprocess.run(command, env=hiro.environment, capture_output=True, text=True).stdout


def _time_write(hiro: Rig, write: Write) -> float | None:
    """None if it did not happen."""
    started = time.perf_counter()
    _hiro(hiro, "ask", write.say)
    seconds = time.perf_counter() - started
    records = json.loads(_hiro(hiro, write.listed_by, "list", "--all"))
    named = (it for it in records if write.word in (it.get("title") or it["text"]).lower())
    return seconds if any(it["status"] == write.status for it in named) else None


def _time_writes(installs: dict[str, Rig]) -> bool:
    """Whether every write happened."""
    for hiro in installs.values():
        hiro.command("hiro", "ask", _FIRST_REQUEST)  # It starts Hiro and warms the model.
    rows = []
    for number, write in enumerate(WRITES):
        # They take turns to go first, in case going second is worth something.
        order = list(installs)[:: -1 if number % 2 else 1]
        rows.append(row := {name: _time_write(installs[name], write) for name in order})
        cells = (f"{it} " + (f"{row[it]:.2f} s" if row[it] else "NOT DONE") for it in installs)
        print(f"{', '.join(cells)}: {write.say}", flush=True)
    # Failing can be quicker than doing, so only what all did is compared.
    done = [row for row in rows if all(row.values())]
    print(f"\nWrites that happened on every install: {len(done)} of {len(rows)}")
    if done:
        medians = {it: statistics.median(row[it] or 0 for row in done) for it in installs}
        print(f"Median: {', '.join(f'{name} {it:.2f} s' for name, it in medians.items())}")
        if "peer" in medians:
            print(f"Ratio of here to the peer: {medians['here'] / medians['peer']:.2f}")
    return len(done) == len(rows)


def _time_restart(hiro: Rig) -> None:
    times = []
    hiro.command("hiro", "model", "prepare")
    for _ in range(3):
        hiro.command("hiro-supervisor", "stop")
        times.append(f"{hiro.command('hiro', 'ask', _FIRST_REQUEST):.1f}")
    print(f"From stopped to the first answer, three times: {', '.join(times)} s")


def _time_clone(repository: str) -> None:
    with tempfile.TemporaryDirectory(prefix="hiro-") as folder:
        fresh = {"HIRO_HOME": f"{folder}/home", "HIRO_MODEL_CACHE": f"{folder}/models"}
        environment = {**os.environ, **fresh, "PIP_NO_CACHE_DIR": "1"}
        run = [sys.executable, f"{folder}/clone/ops/run"]
        seconds = timed(["git", "clone", repository, f"{folder}/clone"], None)
        try:
            seconds += timed([*run, "ask", _FIRST_REQUEST], environment)
            timed([*run, "tasks", "done", "1"], environment)  # Fails unless the task was stored.
        finally:
            timed([*run, "supervisor", "stop", "--force"], environment)
    print(f"From a fresh clone, with nothing cached, to the first answer: {seconds:.0f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, metavar="HIRO", help="another install's `hiro`")
    parser.add_argument("--from-stopped", action="store_true", help="also time a start")
    parser.add_argument("--from-clone", metavar="REPO", help="also time a first run; downloads")
    arguments = parser.parse_args()
    folders = {"here": PROGRAMS}
    if arguments.peer:
        folders["peer"] = arguments.peer.resolve().parent
        if not (arguments.peer.is_file() and (folders["peer"] / "hiro-supervisor").is_file()):
            parser.error(f"{arguments.peer} is not an install's `hiro`, such as .venv/bin/hiro")
    with ExitStack() as stack:
        installs = {
            name: stack.enter_context(rig(model=True, programs=it)) for name, it in folders.items()
        }
        if arguments.from_stopped:  # First, since a peer may evict our saved prompts.
            _time_restart(installs["here"])
        all_done = _time_writes(installs)
    if arguments.from_clone:
        _time_clone(arguments.from_clone)
    return 0 if all_done else 1


if __name__ == "__main__":
    sys.exit(main())
