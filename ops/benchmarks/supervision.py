"""Hiro's supervisor beside supervisord, circus and the bare floors, in one run. Linux only.

    pip install -e ".[bench]"
    python -m ops.benchmarks.supervision

Contestants take turns, and each figure is a median.
"""

import argparse
import compileall
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

import psutil

from ops.benchmarks import bare
from ops.benchmarks.peers import Peer
from ops.benchmarks.rig import Rig, rig
from protocol.control import AwaitStart, Ping
from protocol.lists import AddTask, ChangeTask, ListReading
from protocol.recall import SearchMemory

_PAYLOAD = "x" * 256
#: Longer than Hiro's restart window here, and than supervisord takes to call a child started.
_SETTLE_SECONDS = 2.5


def _row(figure: str, ours: float, other: str, theirs: float, target: float) -> None:
    verdict = "met" if ours <= target * theirs else "MISSED"
    sides = f"{ours * 1000:9.2f} ms; {other} {theirs * 1000:.2f} ms"
    print(f"{figure:26}{sides:52}{ours / theirs:6.3f}x, target {target:g}x: {verdict}", flush=True)


def _limit(figure: str, value: float, unit: str, target: float) -> None:
    verdict = "met" if value < target else "MISSED"
    print(f"{figure:26}{value:9.2f} {unit}, target under {target:g}: {verdict}", flush=True)


def _children(parent: psutil.Process) -> set[int]:
    """Cheap enough to poll. Both supervisors and Hiro fork from their main thread."""
    listed = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text(encoding="ascii")
    return set(map(int, listed.split()))


def _replacement_seconds(parent: psutil.Process) -> float:
    time.sleep(_SETTLE_SECONDS + random.random())  # At any point of a poller's cycle.
    victim = next(it for it in parent.children() if "scheduler" in it.cmdline()[-1])
    before, started = _children(parent), time.perf_counter()
    victim.kill()
    while not _children(parent) - before:
        time.sleep(0.0005)
    return time.perf_counter() - started


def _lifecycles(hiro: Rig, rounds: int) -> None:
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        peers = {name: Peer(name, hiro.home, Path(folder)) for name in ("supervisord", "circus")}
        for _ in range(rounds):
            times["start", "bare"].append(bare.spawn_actors(hiro.home))
            times["start", "hiro"].append(hiro.command("hiro-supervisor", "start"))
            times["death", "hiro"].append(_replacement_seconds(psutil.Process(hiro.found().pid)))
            with hiro.client() as client:
                client.call(AwaitStart())
            times["status", "hiro"] += [hiro.command("hiro-supervisor", "status") for _ in range(5)]
            times["stop", "hiro"].append(hiro.command("hiro-supervisor", "stop"))
            for name, peer in peers.items():
                times["start", name].append(peer.start())
                times["death", name].append(_replacement_seconds(peer.process))
                time.sleep(_SETTLE_SECONDS)
                times["status", name] += [peer.status() for _ in range(5)]
                times["stop", name].append(peer.stop())
    middle = {key: median(samples) for key, samples in times.items()}
    for figure, key, peer_name, target in (
        ("status", "status", "supervisord", 0.6),
        ("death to new spawn", "death", "supervisord", 0.1),
        ("start to all ready", "start", "bare", 1.5),
        ("idle stop", "stop", "circus", 1.0),
    ):
        _row(figure, middle[key, "hiro"], peer_name, middle[key, peer_name], target)
        others = (f"{it} {middle[key, it] * 1000:.0f} ms" for it in peers if it != peer_name)
        print(f"{'':40}{'; '.join(others)}")


def _round_trips(hiro: Rig) -> None:
    ours: list[float] = []
    theirs: list[float] = []

    def sample(call: Callable[[], object], into: list[float]) -> None:
        for _ in range(500):
            started = time.perf_counter()
            call()
            into.append(time.perf_counter() - started)

    with bare.raw_broker(hiro.home.path) as raw, hiro.client() as client:
        for _ in range(20):
            sample(lambda: client.call(Ping(_PAYLOAD)), ours)
            sample(lambda: raw.call(_PAYLOAD), theirs)
    _row("bus round trip", median(ours), "raw pyzmq through a broker", median(theirs), 2)


def _idle(hiro: Rig, seconds: float) -> None:
    def used() -> float:
        # In nanoseconds: the usual counters move in steps too coarse for an idle process.
        files = (it for one in family for it in Path(f"/proc/{one.pid}/task").glob("*/schedstat"))
        return sum(int(file.read_text(encoding="ascii").split()[0]) for file in files) / 1e9

    time.sleep(_SETTLE_SECONDS)
    family = hiro.processes()
    before = used()
    time.sleep(seconds)
    _limit("idle, all processes", 100 * (used() - before) / seconds, "% of a core", 0.5)
    _limit("idle, supervisor", family[0].memory_info().rss / 2**20, "MiB", 35)
    _limit("idle, all processes", sum(it.memory_info().rss for it in family) / 2**20, "MiB", 350)


def _growth(hiro: Rig, requests: int) -> None:
    """Of every ten requests, on a new connection: two writes, a read, a search and six pings."""
    marks = []
    for sent in range(10, requests + 1, 10):
        with hiro.client() as client:
            client.call(ChangeTask(client.call(AddTask(f"Task {sent}")).id, "done"))
            client.call(ListReading())
            client.call(SearchMemory("anything"))
            for _ in range(6):
                client.call(Ping(_PAYLOAD))
        if sent in (requests // 10, requests):
            time.sleep(1)  # For the last connection to close.
            marks.append([(it.memory_info().rss, it.num_fds()) for it in hiro.processes()])
    for column, figure in enumerate(("memory", "descriptors")):
        worst = max(100 * (b[column] / a[column] - 1) for a, b in zip(*marks, strict=True))
        _limit(f"{figure} growth", worst, f"% in the worst process at {requests:,} requests", 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--requests", type=int, default=100_000)
    arguments = parser.parse_args()
    # As in an installed wheel, and as the peers are.
    for package in ("actors", "launcher", "ops", "protocol", "store"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=2)
    with rig("[supervisor]\nrestart_window_seconds = 2") as hiro:
        hiro.environment.pop("HIRO_MODEL_URL", None)
        hiro.command("hiro-supervisor", "start")
        _idle(hiro, 30)
        _round_trips(hiro)
        if arguments.requests:
            _growth(hiro, arguments.requests)
        hiro.command("hiro-supervisor", "stop")
        if arguments.rounds:
            _lifecycles(hiro, arguments.rounds)


if __name__ == "__main__":
    main()
