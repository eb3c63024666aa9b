"""Make commits without touching a repository's files, index or branches."""

import json
import os
import shutil
import signal
import tempfile
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from launcher import git
from protocol.building import Change
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError

_SETTINGS = {
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.safecrlf": "false",
    "i18n.commitEncoding": "UTF-8",
    "apply.ignoreWhitespace": "no",
}
_AUTHOR = {"NAME": "Hiro", "EMAIL": "hiro@localhost"}
_PATHS_A_CALL = 200


class Changed(NamedTuple):
    path: str
    # Git file modes. 000000 means that the file does not exist.
    old_mode: str
    new_mode: str

    @property
    def is_new(self) -> bool:
        return not int(self.old_mode)

    @property
    def is_deleted(self) -> bool:
        return not int(self.new_mode)


class ScratchIndex:
    """A private Git index, kept in `folder` and initialised from `commit`.

    New objects go to `folder` too, unless `keep` has them written into the repository.
    """

    def __init__(
        self,
        repository: Path,
        folder: Path,
        commit: str,
        cancel: Cancel | None = None,
        *,
        keep: bool = False,
    ) -> None:
        self.commit = commit
        self._cancel = cancel
        self._folder = Path(tempfile.mkdtemp(dir=folder))
        git_folder, objects = _places(repository, (repository / ".git").stat().st_ino)
        self._environment = {
            "GIT_DIR": git_folder,
            "GIT_INDEX_FILE": str(self._folder / "index"),
            "GIT_CONFIG_COUNT": str(len(_SETTINGS)),
        }
        for number, (key, value) in enumerate(_SETTINGS.items()):
            self._environment |= {
                f"GIT_CONFIG_KEY_{number}": key,
                f"GIT_CONFIG_VALUE_{number}": value,
            }
        if not keep:
            (folder / "objects").mkdir(exist_ok=True)
            self._environment |= {
                "GIT_OBJECT_DIRECTORY": str(folder / "objects"),
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(objects, ensure_ascii=False),
            }
        self._empty = self._folder / "empty"
        self._empty.mkdir()
        self._git("read-tree", commit)

    def apply(self, diff: bytes) -> str | None:
        """Apply `diff` to the index. On failure, change nothing and return Git's error message."""
        # Diffs from elsewhere may lack a/ and b/, miscount their lines, or be for another base.
        return self._apply(diff, "", "-p0", "--recount", "--ignore-whitespace", "--3way")

    def undo(self, diff: bytes) -> bool:
        """Apply `diff` in reverse, and return whether that succeeded and changed anything.

        No gate checks the result, so whitespace must match exactly: re-indented lines fail.
        """
        return self._apply(diff, "-R", "-R --3way") is None and bool(self.changed(self.commit))

    def fits(self, diff: bytes, *, reverse: bool = False) -> bool:
        """Return whether the whole diff would apply without a three-way merge."""
        return self._apply(diff, "--check -R" if reverse else "--check") is None

    def _apply(self, diff: bytes, *manners: str) -> str | None:
        (file := self._folder / "change.patch").write_bytes(diff)
        complaints = []
        for manner in map(str.split, manners):
            code, said = git.attempt(
                self._empty,
                *("apply", "--cached", "--whitespace=nowarn", *manner, str(file)),
                cancel=self._cancel,
                environment={**self._environment, "GIT_WORK_TREE": str(self._empty)},
            )
            if code == 0:
                return None
            if code == -signal.SIGABRT:  # Git fails an assertion on some damaged headers.
                (self._folder / "index.lock").unlink(missing_ok=True)
                said = "Git cannot read one of its headers. Make it again with `git diff`."
            complaints.append(said.strip())
        self._git("read-tree", self.commit)
        return complaints[0]

    def stage(self, files: dict[str, bytes]) -> None:
        """Add `files` to the index, keeping existing file modes. The caller validates the paths."""
        if not files:
            return
        tree = Path(tempfile.mkdtemp(dir=self._folder))
        for path, data in files.items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_bytes(data)
        self._git("-c", "core.fileMode=false", "update-index", "--add", "--", *files, tree=tree)
        shutil.rmtree(tree)

    def empty(self) -> None:
        self._git("read-tree", "--empty")

    def unstage(self, paths: Sequence[str]) -> None:
        if paths:
            self._git("update-index", "--force-remove", "--", *paths)

    def changed(self, since: str) -> list[Changed]:
        fields = self._output("diff-index", "--cached", "--raw", "-z", "--no-renames", since)
        parts = [os.fsdecode(it) for it in fields.split(b"\0")]
        return [
            Changed(path, *modes[1:].split()[:2])
            for modes, path in zip(parts[:-1:2], parts[1::2], strict=True)
        ]

    def diff(self, since: str) -> bytes:
        return self._output("diff-index", "--cached", "-p", "--binary", "--full-index", since)

    def diff_of(self, commit: str) -> bytes:
        return self._output("diff-tree", "-p", "--binary", "--full-index", f"{commit}^", commit)

    def log(self, *arguments: str) -> bytes:
        return self._output("log", "--no-show-signature", *arguments, "--")

    def save(self, message: str, time: int) -> Change:
        parent, diff = self.commit, self.diff(self.commit)
        return Change(parent, diff, message, time, self._commit(message, time))

    def replay(self, changes: Iterable[Change]) -> None:
        """Recreate the commits with identical ids, or raise CONFLICT."""
        for change in changes:
            if (
                self.apply(change.diff)
                or self._commit(change.message, change.time) != change.commit
            ):
                raise HiroError(
                    Code.CONFLICT, f"The commit {change.commit[:12]} cannot be made again."
                )

    def check_out(self, tree: Path) -> None:
        tree.mkdir(parents=True)
        self._git("checkout-index", "--all", tree=tree)

    def read(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Return the contents of `paths`, which must be regular files in the index."""
        tree = Path(tempfile.mkdtemp(dir=self._folder))
        for start in range(0, len(paths), _PATHS_A_CALL):
            self._git("checkout-index", "--", *paths[start : start + _PATHS_A_CALL], tree=tree)
        return {path: (tree / path).read_bytes() for path in paths}

    def _commit(self, message: str, time: int) -> str:
        (file := self._folder / "message").write_bytes(message.replace("\0", "").encode())
        identity = {**_AUTHOR, "DATE": f"@{time} +0000"}
        self._environment |= {
            f"GIT_{role}_{key}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in identity.items()
        }
        tree = self._git("write-tree").rpartition("\n")[2]
        made = self._git("commit-tree", "--no-gpg-sign", "-p", self.commit, "-F", str(file), tree)
        self.commit = made.rpartition("\n")[2]
        return self.commit

    def _output(self, command: str, *arguments: str) -> bytes:
        """Run a Git command and return its exact, untruncated output."""
        file = self._folder / "output"
        self._git(command, f"--output={file}", *arguments)
        return file.read_bytes()

    def _git(self, *arguments: str, tree: Path | None = None) -> str:
        tree = tree or self._empty
        environment = {**self._environment, "GIT_WORK_TREE": str(tree)}
        return git.git(tree, *arguments, cancel=self._cancel, environment=environment)


@lru_cache(maxsize=64)
def _places(repository: Path, _inode: int) -> tuple[str, str]:
    said = git.git(repository, "rev-parse", "--git-dir", "--git-path", "objects")
    git_folder, objects = (str((repository / it).resolve()) for it in said.splitlines()[-2:])
    return git_folder, objects
