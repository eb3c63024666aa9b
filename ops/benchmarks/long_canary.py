"""Take a supplied patch through the gates and a canary on the real clock, to its fast-forward.

    python -m ops.benchmarks.long_canary 0 30 60 120

No model is used. A checkpoint's lateness runs from when it was first due until its result.
"""

import argparse
import signal
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from launcher.loop_settings import SchedulerSettings
from ops.benchmarks import loop_rig
from ops.benchmarks.loop_rig import call, git
from ops.benchmarks.rig import Rig, rig
from protocol import improve
from protocol.control import GetStatus

_FAULTY = "def mean(values):\n    return sum(values) // len(values)\n"
_TESTS = """from stats import mean

def test_whole_mean():
    assert mean([2, 4, 6]) == 4

def test_mean():
    assert mean([1, 2]) == 1.5
"""
#: How long after its planned end the canary is given up.
_GRACE_SECONDS = 900


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, nargs="+", help="the checkpoints")
    parser.add_argument("--tick", type=float, default=SchedulerSettings().tick_seconds)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it still cleans up.
    settings = (
        f"[scheduler]\ntick_seconds = {arguments.tick}\n"
        f"[canary]\ncheckpoint_minutes = {arguments.minutes}\n"
    )
    with tempfile.TemporaryDirectory(prefix="hiro-") as name, rig(settings) as hiro:
        hiro.environment.pop("HIRO_MODEL_URL", None)
        repo = Path(name).resolve()
        item = loop_rig.decided(hiro, _offer_fix(hiro, repo))
        _print_processes(hiro, "At the start")
        item = _watched(hiro, item, 60 * arguments.minutes[-1] + _GRACE_SECONDS)
        _print_processes(hiro, "At the end")
        for span in item.canary.spans if item.canary else ():
            print(f"{span.kind} from {span.start:%X} for {span.end - span.start}")
        is_moved = git(repo, "rev-parse", "HEAD").strip() == item.commit
        print(f"The item is {item.state}. {item.outcome or item.waiting_for or ''}".strip())
        print(f"The branch is {'at' if is_moved else 'not at'} its commit.")
    sys.exit(0 if is_moved and item.state == "implemented" else 1)


def _offer_fix(hiro: Rig, repo: Path) -> int:
    git(repo, "init", "-q")
    (repo / "test_stats.py").write_text(_TESTS, encoding="utf-8")
    (repo / "stats.py").write_text(_FAULTY, encoding="utf-8")
    loop_rig.commit_all(repo, "Start")
    loop_rig.init(hiro, repo, (sys.executable, "-m", "pytest"), "stats.py")
    (repo / "stats.py").write_text(_FAULTY.replace("//", "/"), encoding="utf-8")
    patch = git(repo, "diff").encode()
    git(repo, "checkout", "-q", ".")
    return call(hiro, improve.AddItem("Keep the fraction", "test_stats.py::test_mean", patch)).id


def _watched(hiro: Rig, item: improve.Item, seconds: float) -> improve.Item:
    """Prints each checkpoint's result as it comes."""
    deadline, told = time.monotonic() + seconds, set[improve.Checkpoint]()
    while item.state == "canary" and time.monotonic() < deadline:
        time.sleep(2)
        item = call(hiro, improve.ShowItem(item.id))
        if item.canary is None or item.canary.started_at is None:
            continue
        for it in item.canary.checkpoints:
            if it.at and it not in told:
                told.add(it)
                due = item.canary.started_at + timedelta(minutes=it.minutes)
                late = (it.at - due).total_seconds()
                said = f"{it.minutes:g} minutes: due {due:%X %Z}, {late:.1f} s late, {it.status}"
                print(said, flush=True)
    return item


def _print_processes(hiro: Rig, when: str) -> None:
    status = call(hiro, GetStatus())
    print(f"{when}: supervisor {status.pid}, {status.memory_bytes / 2**20:.1f} MiB")
    for name, it in status.actors.items():
        size = f"{it.memory_bytes / 2**20:.1f} MiB"
        print(f"  {name}: {it.state}, pid {it.pid}, {it.restarts} restarts, {size}", flush=True)


if __name__ == "__main__":
    main()
