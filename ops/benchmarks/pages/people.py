"""The pages of contacts."""

from ops.benchmarks.rig import Rig

PAGES: tuple[str, ...] = ()


def fill(hiro: Rig, count: int) -> None: ...
