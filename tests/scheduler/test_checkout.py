"""What the governor does to the owner's checkout, and what it waits for, with real Git."""

import pytest

from actors.scheduler.checkout import Checkout
from launcher.commits import ScratchIndex
from protocol.improve import Repository
from tests.support import repos
from tests.support.git import git
from tests.support.repos import FAULTY, FIXED

SOURCE, NEW = "src/sums.py", "src/new.py"


@pytest.fixture
def repo(tmp_path):
    return repos.make(tmp_path / "the repo", repos.SUMS | {"notes.txt": "Mine\n"})


@pytest.fixture
def checkout(repo, tmp_path):
    return Checkout(Repository(str(repo), (), ("*",), ref="refs/heads/main"), tmp_path / "scratch")


@pytest.fixture
def changes(repo, tmp_path):
    draft = ScratchIndex(repo, tmp_path, repos.head(repo))
    draft.stage({SOURCE: FIXED.encode(), NEW: b"x = 1\n"})
    return [draft.save("Fix\n", 0)]


def contents(repo):
    files = (it for it in repo.rglob("*") if it.is_file() and ".git" not in it.parts)
    return {it: it.read_bytes() for it in files}, git(repo, "ls-files", "--stage")


def ignoring_a_file_in_the_way(repo):
    repos.write(repo, {".git/info/exclude": "new.py\n", NEW: "Mine\n"})


def staging(repo):
    git(repos.write(repo, {"notes.txt": "More\n"}), "add", ".")


def merging(repo):
    git(repo, "switch", "-qc", "side")
    repos.commit(repo, {"side.txt": "Side\n"})
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "-q", "--no-ff", "--no-commit", "side")


@pytest.mark.parametrize(
    ("work", "said"),
    [
        (lambda repo: repos.write(repo, {"notes.txt": "More\n"}), "put away: notes.txt"),
        (lambda repo: repos.write(repo, {SOURCE: None}), f"put away: {SOURCE}"),
        (staging, "put away: notes.txt"),
        (ignoring_a_file_in_the_way, f"put away: {NEW}"),
        (lambda repo: (repo / ".git/index.lock").touch(), "index.lock to go"),
        (merging, "the merge that is under way"),
        (lambda repo: git(repo, "switch", "-qc", "side"), "branch main again. It is on side"),
        (lambda repo: git(repo, "switch", "-q", "--detach"), "It is on no branch"),
    ],
)
def test_it_waits_for_the_owners_work_and_touches_none_of_it(repo, checkout, changes, work, said):
    work(repo)
    before = contents(repo)
    assert said in checkout.obstacle(changes).waiting_for
    assert (contents(repo), checkout.head()) == (before, changes[0].parent)


def test_a_fast_forward_runs_no_hook_and_leaves_untracked_files(repo, checkout, changes):
    for name in ("post-merge", "reference-transaction"):
        (hook := repo / ".git/hooks" / name).write_text("#!/bin/sh\ntouch hooked\n")
        hook.chmod(0o755)
    repos.write(repo, {"scratch.txt": "Mine\n"})
    assert checkout.obstacle(changes) is None
    checkout.fast_forward(changes)
    assert (repos.head(repo), (repo / SOURCE).read_text()) == (changes[0].commit, FIXED)
    assert git(repo, "status", "--porcelain") == "?? scratch.txt\n"


@pytest.mark.parametrize(
    "left", [{SOURCE: FIXED}, {SOURCE: None, NEW: "x = 1\n"}, {SOURCE: "", NEW: ""}]
)
def test_files_that_a_killed_git_left_half_done_are_finished(repo, checkout, changes, left):
    repos.write(repo, left)
    assert checkout.obstacle(changes, resumed=True) is None
    checkout.fast_forward(changes)
    assert (repos.head(repo), git(repo, "status", "--porcelain")) == (changes[0].commit, "")


def test_a_file_that_may_be_the_owners_is_not_finished_even_then(repo, checkout, changes):
    repos.write(repo, {SOURCE: FIXED[:20]})
    assert "Git was interrupted" in checkout.obstacle(changes, resumed=True).waiting_for


def test_a_revert_is_a_new_commit_unless_later_work_stands_in_its_way(repo, checkout, changes):
    checkout.fast_forward(changes)
    repos.commit(repo, {"notes.txt": "Later\n"})
    checkout.fast_forward(checkout.reverts({changes[0].commit: "Revert\n"}, 0))
    assert ((repo / SOURCE).read_text(), (repo / NEW).exists()) == (FAULTY, False)
    assert git(repo, "log", "--format=%s").split() == ["Revert", "Work", "Fix", "Work"]
    assert checkout.reverts({changes[0].commit: "Again\n"}, 0) is None


def test_a_branch_of_the_owners_is_never_moved(repo, checkout, changes):
    git(repo, "branch", "hiro/1")
    made = checkout.leave_on_branch(changes[0], "hiro/1")
    assert git(repo, "rev-parse", "hiro/1", made).split() == [repos.head(repo), changes[0].commit]
    assert git(repo, "fsck", "--no-dangling") == ""


def test_lines_that_were_indented_since_are_not_reverted(repo, checkout, changes):
    checkout.fast_forward(changes)
    repos.commit(repo, {SOURCE: FIXED.replace("    ", "        ")})
    assert checkout.reverts({changes[0].commit: "Revert\n"}, 0) is None


def test_a_squashed_branch_counts_as_taken(repo, checkout, changes):
    branch = checkout.leave_on_branch(changes[0], "hiro/1")
    repos.commit(repo, {"notes.txt": "Later\n"})
    assert not checkout.has_taken(changes[0].commit)
    git(repo, "merge", "--squash", branch)
    repos.commit(repo, {})
    assert checkout.has_taken(changes[0].commit)


def test_a_test_file_is_frozen_if_it_is_edited_but_not_if_another_branch_has_it(repo, checkout):
    path = repos.TEST.partition("::")[0]
    git(repo, "switch", "-qc", "side")
    repos.commit(repo, {path: "# Older\n"})
    assert checkout.uncommitted(repos.TEST)[0] == {}
    repos.write(repo, {path: "# Edited\n"})
    assert checkout.uncommitted(repos.TEST)[0] == {path: b"# Edited\n"}
