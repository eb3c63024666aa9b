"""From a gated candidate to the live branch, with real processes and real Git."""

import sys
from datetime import datetime

import pytest

from protocol import improve
from protocol.building import AuditConversations, Symptom
from protocol.reminders import ListNotifications
from tests.support import loop, repos
from tests.support.git import git
from tests.support.model_server import calls, says
from tests.support.repos import FIXED
from tests.support.waiting import until
from tests.system import torn_promotions

pytestmark = pytest.mark.slow

SOURCE = "src/sums.py"


@pytest.fixture
def repo(tmp_path):
    return repos.make(tmp_path / "the repo")


def test_a_pause_outlasts_a_restart_and_moves_every_deadline(hiro, repo):
    loop.init(hiro, repo)
    item = loop.add(hiro, repo, {SOURCE: FIXED})
    before = loop.waits_for(hiro, item, "at 60 minutes").canary.checkpoints
    hiro.supervisor("pause")
    hiro.supervisor("stop")
    hiro.supervisor("start")
    assert until(lambda: hiro.status().paused_at) == hiro.health()["paused_at"]
    assert hiro.status().state == "paused"
    paused_at = datetime.fromisoformat(hiro.status().paused_at)
    hiro.supervisor("resume")
    paused = datetime.fromisoformat(until(lambda: hiro.status().resumed_at)) - paused_at
    after = loop.show(hiro, item).canary.checkpoints
    shifts = [
        (new.due_at - old.due_at).total_seconds() for old, new in zip(before, after, strict=True)
    ]
    assert shifts == pytest.approx([0, *[paused.total_seconds()] * 3], abs=1)
    events = [it["type"] for it in hiro.health()["events"]]
    assert events == ["paused", "draining", "safe-to-stop", "resumed"]


def test_a_stack_is_split_and_the_rest_land_once_approved_and_the_tree_is_clean(hiro, tmp_path):
    others = {f"src/{name}.py": "OK = False\nSAFE = True\n" for name in "ab"}
    tests = {
        f"tests/test_{it}.py": f"import {it}\ndef test_it():\n    assert {it}.OK\n" for it in "ab"
    }
    repo = repos.make(tmp_path / "repo", repos.SUMS | others | tests)
    probe = ("--probe", "python -c 'import b; assert b.SAFE'")
    loop.init(hiro, repo, *probe, minutes=loop.QUICK, improve='promotion = "ask"')
    hiro.supervisor("pause")
    good = [
        loop.add(hiro, repo, {SOURCE: FIXED}),
        loop.add(hiro, repo, {"src/a.py": "OK = True\nSAFE = True\n"}, "tests/test_a.py"),
    ]
    bad = loop.add(hiro, repo, {"src/b.py": "OK = True\nSAFE = False\n"}, "tests/test_b.py")
    hiro.supervisor("resume")
    assert "stack_failed" in loop.events(loop.reaches(hiro, bad, "rejected"))
    loop.waits_for(hiro, good[0], "your approval")
    repos.write(repo, {"src/b.py": "# Mine\n"})
    for item in good:
        hiro.call(improve.ApproveItem(item))
    loop.waits_for(hiro, good[0], "put away: src/b.py")
    git(repo, "restore", ".")
    commits = [loop.reaches(hiro, item, "implemented").commit for item in good]
    assert git(repo, "log", "--reverse", "--format=%H").split()[1:] == commits


def test_the_owner_merges_a_branch_rolls_it_back_in_a_pause_and_puts_it_back(hiro, repo):
    loop.init(hiro, repo, improve='promotion = "branch"')
    base, item = repos.head(repo), loop.add(hiro, repo, {SOURCE: FIXED})
    loop.waits_for(hiro, item, f"merge the branch hiro/{item}")
    assert repos.head(repo) == base
    (told,) = until(lambda: hiro.call(ListNotifications(without="brief")).items)
    assert (told.kind, told.title) == ("branch", "Ready to merge")
    git(repo, "merge", "-q", f"hiro/{item}")
    assert loop.reaches(hiro, item, "implemented").commit == repos.head(repo)

    hiro.supervisor("pause")
    repos.write(repo, {SOURCE: "# Half typed\n"})
    assert "dirty" in hiro.run("improve", "rollback", item, code=1).stdout
    git(repo, "restore", ".")
    loop.reaches(hiro, item, "rolled-back", seconds=30)  # The governor's own timer takes 60.
    assert hiro.status().state == "paused"

    hiro.supervisor("resume")
    git(repo, "revert", "--no-edit", "HEAD")
    until(lambda: loop.show(hiro, item).outcome == "You put it back on the branch.")


def test_an_audit_of_conversations_tells_nothing_of_their_words(running, model_server):
    model_server.will(calls("add_task", title="Ring Zelda"), says("Added."))
    running.run("ask", "Add a task to ring Zelda", "--conversation", "one")
    running.run("feedback", "--wrong")
    found = running.call(AuditConversations(0))
    assert found.symptoms == (Symptom("correction", "add_task", 1),)
    assert running.call(AuditConversations(found.through)).symptoms == ()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_kill_tears_a_promotion(hiro, tmp_path):
    kills = torn_promotions.Kills(hiro, tmp_path)
    assert kills.at("after", "merge") == "moved, not recorded"
    assert kills.inside_git() == "intended, files half done"
    kills.at_random(2, seed=1)
