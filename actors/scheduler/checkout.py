"""Git operations on the owner's checkout. Nothing here stashes, resets, overwrites or pushes."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from launcher import git
from launcher.commits import ScratchIndex
from launcher.files import read_bytes
from protocol.building import Change
from protocol.errors import Code, HiroError
from protocol.improve import MAX_PATCH_BYTES, SCENARIO, Repository

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisection",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "sequencer": "cherry-pick or revert",
}
#: What `git revert` writes, in its usual form and with --reference.
_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{7,64})", re.MULTILINE)


class Obstacle(NamedTuple):
    waiting_for: str
    #: Whether it may have been left by Git being killed during this same fast-forward.
    torn: bool = False


class _LocalChanges(NamedTuple):
    #: Files that are the owner's own work.
    theirs: list[str]
    #: Files that are already just as the commit has them.
    same: list[str]
    #: Files that the commit changes, and that are missing or empty.
    blank: list[str]


class Checkout:
    def __init__(self, repository: Repository, scratch: Path) -> None:
        self.path = repository.path
        self._root = Path(repository.path)
        self._ref = repository.ref
        self._scratch = scratch

    def head(self) -> str:
        return git.commit_at(self._root, self._ref)

    def contains(self, commit: str) -> bool:
        return self._succeeds("merge-base", "--is-ancestor", commit, self._ref)

    def has_taken(self, commit: str) -> bool:
        """Whether the branch has the commit's change, by merge, squash or cherry-pick."""
        if not self.knows(commit):
            return False
        with self._draft(self.head()) as draft:
            return self.contains(commit) or draft.undo(draft.diff_of(commit))

    def knows(self, commit: str) -> bool:
        """Whether the commit still exists. Git prunes commits that no branch reaches."""
        return self._succeeds("cat-file", "-e", commit)

    def holds(self, diff: bytes, commit: str) -> bool:
        """Whether `diff` is in effect at `commit`, whichever commit introduced it."""
        with self._draft(commit) as draft:
            return draft.undo(diff)

    def fits(self, diff: bytes, commit: str, *, reverse: bool = False) -> bool:
        with self._draft(commit) as draft:
            return draft.fits(diff, reverse=reverse)

    def touched(self, since: str, head: str) -> set[bytes] | None:
        """Return the paths changed between two commits, as a diff spells them. None if unknown."""
        if not self.knows(since):
            return None
        with self._draft(head) as draft:
            said = draft.log("--format=", "--name-only", "--no-renames", "-m", f"{since}...{head}")
        return {it.strip(b'"') for it in said.splitlines() if it}

    def revert_of(self, diff: bytes, since: str | None, head: str) -> str | None:
        """Find a commit that reverts `diff` and has not itself been reverted."""
        span = f"{since}..{head}" if since else head
        with self._draft(head) as draft:
            said = draft.log("-z", "--format=%H%n%B", "--topo-order", "--grep=This reverts", span)
        undone = list[str]()
        for entry in said.decode(errors="replace").split("\0"):
            revert, _, message = entry.partition("\n")
            if revert.startswith(tuple(undone)):
                continue
            undone += (named := _REVERTS.findall(message))
            for commit in (it for it in named if self.knows(f"{it}^")):
                if self.holds(diff, commit) and not self.holds(diff, f"{commit}^"):
                    return revert
        return None

    def uncommitted(self, test: str) -> tuple[dict[str, bytes], str]:
        """Return the test's file and the head, if it is edited or missing from the live branch."""
        path = test.partition("::")[0]
        if not path or test.startswith(SCENARIO):
            return {}, ""
        file = self._root / path
        if Path(path).is_absolute() or file.resolve() != file or ".git" in Path(path).parts:
            raise HiroError(Code.INVALID, f"{path} is not a plain path inside {self._root}.")
        if not file.is_file() or file.suffix != ".py":
            return {}, ""
        head = self.head()
        blob = self._git("hash-object", "--", path).rpartition("\n")[2]
        live, here = (self._git("ls-tree", it, "--", path) for it in (head, "HEAD"))
        if live and blob in live + here:
            return {}, ""
        return {path: read_bytes(file, MAX_PATCH_BYTES)}, head

    def obstacle(
        self, changes: Sequence[Change], *, urgent: bool = False, resumed: bool = False
    ) -> Obstacle | None:
        """Return what prevents a fast-forward now, if anything.

        With `urgent`, changes to other files are ignored. With `resumed`, Git may have been killed
        during an earlier try of this same fast-forward.
        """
        if (obstacle := self._busy(resumed)) is not None:
            return obstacle
        changed, dirt = self._uncommitted_changes(changes)
        theirs = [it for it in dirt.theirs if it in changed or not urgent]
        if not (files := theirs + dirt.blank * (not resumed)):
            return None
        named = ", ".join(files[:5]) + f" and {len(files) - 5} more" * (len(files) > 5)
        torn = resumed and bool(dirt.same + dirt.blank or changed.intersection(theirs))
        note = " Git was interrupted while it promoted this, and may have left some." * torn
        return Obstacle(
            f"a clean tree in {self._root}, which is dirty. Commit or put away: {named}.{note}",
            torn,
        )

    def locks(self) -> list[Path]:
        refs = dict.fromkeys(("index", "HEAD", "ORIG_HEAD", self._ref))
        return [it for it in self._places(*(f"{name}.lock" for name in refs)) if it.exists()]

    def fast_forward(self, changes: Sequence[Change]) -> None:
        """Move the branch. Requires no obstacle, and the branch at the first change's parent."""
        commit, (_, dirt) = changes[-1].commit, self._uncommitted_changes(changes)
        if dirt.same:  # Git would refuse to write over them, even with the same bytes.
            self._git("update-index", "--add", "--remove", "--", *dirt.same)
        if dirt.blank:
            self._git("checkout", commit, "--", *dirt.blank)
        self._git("merge", "--ff-only", "--no-overwrite-ignore", "--no-verify-signatures", commit)
        if not self.contains(commit):  # Merging an ancestor, or on another branch, succeeds too.
            raise HiroError(Code.CONFLICT, f"{self._ref} did not move to {commit[:12]}.")

    def leave_on_branch(self, change: Change, name: str) -> str:
        """Put the change on a new branch and return its name, which differs if `name` is taken."""
        self._write([change])
        for branch in (name, f"{name}-{change.commit[:12]}", f"hiro-{change.commit[:12]}"):
            self._succeeds("branch", "--no-track", branch, change.commit)
            said = git.attempt(self._root, "rev-parse", "--verify", f"refs/heads/{branch}").output
            if change.commit in said:
                return branch
        raise HiroError(Code.UNAVAILABLE, f"Git does not make the branch {name} in {self._root}.")

    def reverts(self, messages: dict[str, str], time: int, *copied: Change) -> list[Change] | None:
        """Build revert commits for `messages`' keys, in order. None if later work conflicts.

        `copied` are changes that the branch has under other ids, so Git may have pruned them.
        """
        diffs = {it.commit: it.diff for it in copied}
        with self._draft(self.head()) as draft:
            changes = []
            for commit, message in messages.items():
                if not draft.undo(diffs.get(commit) or draft.diff_of(commit)):
                    return None
                changes.append(draft.save(message, time))
            return changes

    def _busy(self, resumed: bool) -> Obstacle | None:
        if locks := self.locks():
            cause = "It may be from when Git was killed in this promotion. " * resumed
            names = " and ".join(map(str, locks))
            advice = "If no Git is running there, delete that, and Hiro does the rest."
            return Obstacle(f"Git's lock {names} to go. {cause}{advice}", resumed)
        for place, what in zip(self._places(*_UNDER_WAY), _UNDER_WAY.values(), strict=True):
            if place.exists():
                return Obstacle(f"the {what} that is under way in {self._root} to end")
        code, said = git.attempt(self._root, "symbolic-ref", "--quiet", "HEAD")
        if self._ref not in ("HEAD", current := said.strip() if code == 0 else "no branch"):
            wanted, on = (it.removeprefix("refs/heads/") for it in (self._ref, current))
            return Obstacle(f"{self._root} to be on the branch {wanted} again. It is on {on}")
        return None

    def _uncommitted_changes(self, changes: Sequence[Change]) -> tuple[set[str], _LocalChanges]:
        self._write(changes)
        status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
        states = {it[3:]: it[:2] for it in self._git(*status).split("\0") if it}
        with self._draft(changes[-1].commit) as draft:
            changed = {it.path: it for it in draft.changed(changes[0].parent)}
            for path, it in changed.items():  # Untracked or ignored, and in the way.
                if it.is_new and ((self._root / path).exists() or (self._root / path).is_symlink()):
                    states.setdefault(path, "??")
            wanted = draft.read(
                [it for it in states if it in changed and not changed[it].is_deleted]
            )
        dirt = _LocalChanges([], [], [])
        for path, state in states.items():
            file = self._root / path
            is_plain = not file.is_symlink() and not file.is_dir()
            # What is staged may be a third version, which staging this one would lose.
            is_ours = path in changed and is_plain and (state[0] in " ?" or state[1] == " ")
            data = file.read_bytes() if is_ours and file.exists() else None
            if is_ours and data == wanted.get(path):
                dirt.same.append(path)
            elif is_ours and not data and path in wanted and state[0] in " ?":
                dirt.blank.append(path)
            else:
                dirt.theirs.append(path)
        return set(changed), dirt

    def _write(self, changes: Sequence[Change]) -> None:
        """Put the commits in the repository, where no branch has them yet."""
        if not self.knows(changes[-1].commit):
            with self._draft(changes[0].parent) as draft:
                draft.replay(changes)

    @contextmanager
    def _draft(self, commit: str) -> Iterator[ScratchIndex]:
        try:
            self._scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
                yield ScratchIndex(self._root, Path(folder), commit, keep=True)
        except OSError as error:
            raise HiroError(
                Code.UNAVAILABLE, f"Cannot use {error.filename}: {error.strerror}."
            ) from None

    def _places(self, *names: str) -> list[Path]:
        said = self._git("rev-parse", *(word for it in names for word in ("--git-path", it)))
        return [self._root / it for it in said.splitlines()[-len(names) :]]

    def _git(self, *arguments: str) -> str:
        return git.git(self._root, *arguments, environment=git.LITERAL)

    def _succeeds(self, *arguments: str) -> bool:
        code, said = git.attempt(self._root, *arguments)
        if code is None or code < 0:  # Killed, which must not be read as "no".
            raise HiroError(Code.UNAVAILABLE, f"`git {arguments[0]}` was cut short. {said}".strip())
        return code == 0
