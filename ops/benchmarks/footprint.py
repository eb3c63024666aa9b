"""Start-up time and idle memory beside another install: python -m ops.benchmarks.footprint HIRO.

HIRO is the other install's `hiro`, such as .venv/bin/hiro. The two take turns, with no model.
"""

import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from ops.benchmarks.rig import PROGRAMS, Rig, rig

_ROUNDS = 11
_SETTLE_SECONDS = 2.0


def _measure(hiro: Rig) -> tuple[float, float]:
    """Return the seconds to start, and the MiB that all its processes then hold."""
    seconds = hiro.command("hiro-supervisor", "start")
    time.sleep(_SETTLE_SECONDS)
    mebibytes = sum(it.memory_info().rss for it in hiro.processes()) / 2**20
    hiro.command("hiro-supervisor", "stop")
    return seconds, mebibytes


def main(peer: Path) -> None:
    with ExitStack() as stack:
        here, other = (stack.enter_context(rig(programs=it)) for it in (PROGRAMS, peer.parent))
        # The first round makes the databases, and is left out.
        rounds = [(_measure(here), _measure(other)) for _ in range(1 + _ROUNDS)][1:]
    for column, figure in enumerate(("Start to all ready, s", "Idle memory, MiB")):
        ours, theirs = (median(it[side][column] for it in rounds) for side in (0, 1))
        print(f"{figure}: {ours:.2f} here, {theirs:.2f} for the peer: {ours / theirs:.2f}x")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        sys.exit(__doc__)
    main(Path(sys.argv[1]).absolute())
