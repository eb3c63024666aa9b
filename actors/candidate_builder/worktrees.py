"""Disposable checkouts, kept in Hiro's home so that the owner's own is never touched."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from launcher import git
from protocol.cancel import Cancel
from protocol.errors import HiroError

_OWNER = "repository"


class Worktree(NamedTuple):
    #: All that a candidate's code may write to: the tree, and beside it room for reports.
    room: Path
    tree: Path
    base: str


@contextmanager
def worktree(folder: Path, repository: Path, cancel: Cancel) -> Iterator[Worktree]:
    folder.mkdir(mode=0o700, exist_ok=True)
    place = Path(tempfile.mkdtemp(dir=folder))
    try:
        (place / _OWNER).write_bytes(os.fsencode(repository))
        base = git.git(repository, "rev-parse", "--verify", "HEAD^{commit}", cancel=cancel)
        git.git(repository, "worktree", "add", "--detach", str(_tree(place)), base, cancel=cancel)
        yield Worktree(_tree(place).parent, _tree(place), base)
    finally:
        _discard(place)


def discard_leftovers(folder: Path) -> None:
    for place in folder.glob("*/"):
        _discard(place)


def _tree(place: Path) -> Path:
    return place / "room" / f"hiro-{place.name}"


def _discard(place: Path) -> None:
    # Deleted before Git looks at it: a candidate's code could have rewritten its .git file.
    shutil.rmtree(place / "room", ignore_errors=True)
    with suppress(OSError, HiroError):
        repository = Path(os.fsdecode((place / _OWNER).read_bytes()))
        git.attempt(repository, "worktree", "remove", "--force", "--force", str(_tree(place)))
    shutil.rmtree(place, ignore_errors=True)
