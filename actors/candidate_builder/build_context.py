"""Temporary checkouts for one build step, kept in Hiro's home and invisible to the owner's Git."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar

from actors.candidate_builder.environment import Environment, environment_of
from actors.candidate_builder.memo import Memo
from launcher import git, sandbox
from launcher.commits import ScratchIndex
from launcher.home import Home
from launcher.loop_settings import ImproveSettings
from protocol.building import BUILDER_VERSION, Change
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from protocol.improve import Repository

_SCRIPTS = Path(__file__).parent / "inside"
#: Build artifacts that imports need. Git ignores them, so they are copied into each checkout.
_BUILT = ("_version.py", "version.py", "__version__.py", "*.so", "*.pyd")
T = TypeVar("T")


class RunCheckout(NamedTuple):
    """A fresh checkout for one run. `tree` and `desk` are paths outside the sandbox."""

    spec: sandbox.SandboxSpec
    tree: Path
    #: The folder for the plan and report files.
    desk: Path
    #: The tree, desk and scripts paths as seen inside the sandbox.
    tree_inside: str
    desk_inside: str
    scripts_inside: str
    roots: list[str]
    variables: dict[str, str]


class BuildContext:
    def __init__(
        self,
        home: Home,
        folder: Path,
        memo: Memo,
        settings: ImproveSettings,
        repository: Repository,
        base: str,
        cancel: Cancel,
        tell: Callable[[str], None],
    ) -> None:
        self.settings = settings
        self.repository = repository
        self.base = base
        self.cancel = cancel
        self.memo = memo
        #: Reports what the step is doing. This also serves as its progress signal.
        self.tell = tell
        self.sandboxed = settings.sandbox == "required"
        self.root = Path(repository.path)
        self.folder = folder
        self._home = home

    @cached_property
    def environment(self) -> Environment:
        return environment_of(self.repository, self.folder)

    @cached_property
    def on_base(self) -> ScratchIndex:
        return self.draft()

    def draft(
        self, changes: Sequence[Change] = (), files: dict[str, bytes] | None = None
    ) -> ScratchIndex:
        draft = ScratchIndex(self.root, self.folder, self.base, self.cancel)
        draft.replay(changes)
        draft.stage(files or {})
        return draft

    def once(self, what: object, kind: Any, work: Callable[[], T], *, afresh: bool = False) -> T:
        """Return the result of `work`, cached for this revision and environment."""
        return self.memo.once((what, self.base, self.setup), kind, work, self.cancel, afresh)

    @cached_property
    def setup(self) -> object:
        it, settings = self.repository, self.settings
        command = (it.path, it.test, it.variables, it.held_out)
        limits = (settings.sandbox, settings.case_seconds, settings.memory_mib, settings.repeats)
        return BUILDER_VERSION, command, limits, self.environment.stamps

    @cached_property
    def files(self) -> dict[str, str]:
        """The base revision's file paths, mapped to their Git modes."""

        def listed() -> dict[str, str]:
            draft = self.draft()
            draft.empty()
            plain = (it for it in draft.changed(self.base) if it.path.isprintable())
            return {it.path: it.old_mode for it in plain}

        return self.once("files", dict[str, str], listed)

    @cached_property
    def roots(self) -> list[str]:
        """The repository's folders that are on the import path, in order."""
        given = self.repository.variables.get("PYTHONPATH", "").split(os.pathsep)
        roots = [*(it for it in given if it and not Path(it).is_absolute())]
        roots += self.environment.roots
        if "src/__init__.py" not in self.files and any(it[:4] == "src/" for it in self.files):
            roots.append("src")
        return list(dict.fromkeys([*roots, "."]))

    @cached_property
    def held_out_inside(self) -> str | None:
        held_out = Path(self.repository.held_out or self.root.parent)
        inside = held_out.is_relative_to(self.root)
        return held_out.relative_to(self.root).as_posix() if inside else None

    @contextmanager
    def fresh_checkout(
        self, draft: ScratchIndex, also_visible: Sequence[str] = ()
    ) -> Iterator[RunCheckout]:
        place = Path(tempfile.mkdtemp(dir=self.folder))
        tree, desk, temporary = place / "tree", place / "desk", place / "tmp"
        try:
            for folder in (desk, temporary, place / "shm"):
                folder.mkdir()
            draft.check_out(tree)
            if self.held_out_inside:
                sandbox.remove(tree / self.held_out_inside)
            for path in self._built:
                if (self.root / path).is_file() and not (tree / path).exists():
                    shutil.copy(self.root / path, tree / path)
            yield self._prepared(place, also_visible)
        finally:
            sandbox.remove(place)

    def _prepared(self, place: Path, also_visible: Sequence[str]) -> RunCheckout:
        environment, mounts = self.environment, None
        outside = (place / "tree", place / "desk", _SCRIPTS, place / "tmp")
        tree, desk, scripts, temporary = map(str, outside)
        if self.sandboxed:
            # Mount at the checkout's own path, so an editable install finds it in any process.
            tree = str(self.root) if environment.roots or environment.mapping else "/hiro/tree"
            desk, scripts, temporary = "/hiro/desk", "/hiro/scripts", "/tmp"
            writable = {tree: outside[0], desk: outside[1], "/tmp": outside[3]}
            hidden = [self._home.path, self.root, Path.home()]
            mounts = sandbox.Mounts(
                {**writable, "/dev/shm": place / "shm"},
                {scripts: _SCRIPTS},
                [*environment.visible, *also_visible],
                hidden + [Path(it) for it in (self.repository.held_out,) if it],
            )
        roots = [os.path.normpath(Path(tree, it)) for it in self.roots]
        programs = str(Path(self.repository.test[0]).parent)
        variables = {
            **self.repository.variables,
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), temporary),
            "PATH": os.pathsep.join([programs, os.environ.get("PATH", os.defpath)]),
            "PYTHONUSERBASE": environment.user_base,
            "PYTHONPATH": os.pathsep.join(roots),
        }
        spec = sandbox.SandboxSpec(place, tree, mounts, self.settings.memory_mib)
        return RunCheckout(spec, outside[0], outside[1], tree, desk, scripts, roots, variables)

    @cached_property
    def _built(self) -> list[str]:
        ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        paths = map(PurePosixPath, git.git(self.root, *ignored).split("\0"))
        return [
            str(it)
            for it in paths
            if str(it.with_name("__init__.py") if it.name else "") in self.files
            if any(it.match(pattern) for pattern in _BUILT)
        ]


@contextmanager
def step_folder(home: Home) -> Iterator[Path]:
    try:
        home.worktrees.mkdir(mode=0o700, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=home.worktrees))
        try:
            yield folder
        finally:
            sandbox.remove(folder)
    except OSError as error:
        raise HiroError(
            Code.UNAVAILABLE, f"Cannot use {error.filename or home.worktrees}: {error.strerror}."
        ) from None


def discard_leftovers(home: Home) -> None:
    for place in home.worktrees.glob("*/"):
        sandbox.remove(place)
