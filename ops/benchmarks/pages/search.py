"""The pages of the search of every record."""

from ops.benchmarks.rig import Rig

PAGES: tuple[str, ...] = ()


def fill(hiro: Rig, count: int) -> None: ...
