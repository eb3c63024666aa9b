"""From a fault to a gated candidate, through the real commands and processes."""

import json
import os
import shutil

import psutil
import pytest

from protocol import improve
from tests.support import loop, repos
from tests.support.git import git
from tests.support.model_server import Gate, ModelServer, raw, says
from tests.support.repos import FIXED, TEST
from tests.support.waiting import until

pytestmark = pytest.mark.slow

SOURCE = "src/sums.py"
RIGHT = says("It subtracts.\n```python\ndef add(a, b):\n    return a + b\n```")
WRONG = says("```python\ndef add(a, b):\n    return a * b\n```")


@pytest.fixture
def repo(tmp_path):
    return repos.make(tmp_path / "the repo")


def test_a_patch_earns_its_canary_and_the_repository_is_untouched(hiro, repo, tmp_path):
    file = tmp_path / "fix.patch"
    windows = repos.diff(repo, {SOURCE: FIXED}).decode().replace("\n", "\r\n")
    file.write_bytes(windows.encode("utf-16"))  # As PowerShell saves it.
    objects = git(repo, "count-objects")
    assert f"1 cannot pass there, and will neither block nor excuse:\n  {TEST}: " in (
        loop.init(hiro, repo).stdout
    )
    item = hiro.json("improve", "add", "Fix", "--patch", file, "--test", TEST, "--wait")
    states = ["queued", "investigating", "candidate", "testing", "canary"]
    assert [event["type"] for event in item["events"]][:5] == states
    assert [it["minutes"] for it in item["canary"]["checkpoints"]] == [0, 60, 240, 480]
    assert len(item["packet"]) == 64
    assert hiro.json("improve", "add", "Again", "--patch", file, "--test", TEST)["id"] == item["id"]

    wrong = loop.add(hiro, repo, {SOURCE: FIXED.replace("a + b", "a * b")})
    assert "targeted-test" in loop.reaches(hiro, wrong, "rejected").outcome
    loop.waits_for(hiro, item["id"], "the checkpoint at 60 minutes")
    shown = hiro.run("improve", "show", item["id"]).stdout
    assert all(it in shown for it in ("+    return a + b", "skipped comparative", "Waiting since"))
    stages = {it["name"]: it for it in hiro.json("improve", "funnel")["stages"]}
    assert (stages["syntax"]["reached"], stages["targeted-test"]["reached"]) == (2, 1)
    assert [it["state"] for it in hiro.json("improve", "list")] == ["canary", "rejected"]
    assert (git(repo, "status", "--porcelain"), git(repo, "count-objects")) == ("", objects)
    assert list(hiro.home.worktrees.iterdir()) == []
    hiro.run("improve", "remove", repo)
    assert "improve init" in hiro.run("improve", "add", "More", code=1).stderr


def test_a_planted_fault_is_found_and_fixed_by_the_builders_own_model(hiro, tmp_path, model_server):
    repo = repos.make(tmp_path / "repo", repos.SUMS | {SOURCE: FIXED})
    with ModelServer() as stronger:
        stronger.will(raw(500, {"error": "out of order"}), WRONG, RIGHT)
        own = f'model_url = "{stronger.url}"'
        loop.init(hiro, repo, improve=own, scheduler="discover_minutes = 0.01")
        repos.commit(repo, {SOURCE: repos.FAULTY})
        (found,) = until(lambda: hiro.call(improve.ListItems()).items)
        item = loop.reaches(hiro, found.id, "canary")
    assert (item.source, item.test, model_server.requests) == ("regression", TEST, [])
    assert [it.fell_at for it in item.attempts] == ["targeted-test", None]  # No outage is counted.
    assert "assert 6 == 5" in stronger.requests[-1]["messages"][-1]["content"]
    assert hiro.call(improve.ShowFunnel()).strategies == {"symbol": 2}
    assert len(hiro.call(improve.ListItems()).items) == 1


def test_a_chat_turn_goes_ahead_and_a_drain_costs_no_attempt(hiro, repo, model_server):
    loop.init(hiro, repo)
    first, second = Gate(), Gate()
    model_server.will(says(first, "late"), says("Hello."), says(second, "late"), RIGHT)
    item = hiro.json("improve", "add", "Sums are wrong", "--test", TEST)["id"]
    first.await_arrival()
    assert hiro.json("ask", "Hi")["answer"] == "Hello."
    second.await_arrival()  # It was broken off for the turn, and is asked again.
    hiro.supervisor("drain")
    assert list(hiro.home.worktrees.iterdir()) == []
    hiro.supervisor("resume")
    done = loop.reaches(hiro, item, "canary")
    assert (len(done.attempts), done.attempt_count) == (1, 0)
    first.open()
    second.open()


def strays(hiro):
    named = (it for it in psutil.process_iter(["cmdline"]) if "# stray" in str(it.info["cmdline"]))
    return list(set(named).intersection(hiro.processes()))


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX sessions")
def test_an_interrupted_step_leaves_nothing_and_is_taken_again(hiro, repo):
    loop.init(hiro, repo, improve='sandbox = "none"\ncase_seconds = 150')
    release = repo.parent / "release"
    sleeper = "[sys.executable, '-c', 'import time; time.sleep(150)  # stray']"
    waits = (
        f"import os, subprocess, sys, time\nsubprocess.Popen({sleeper}, start_new_session=True)\n"
        f"while not os.path.exists({str(release)!r}):\n    time.sleep(0.05)\n"
    )
    item = loop.add(hiro, repo, {SOURCE: waits + FIXED})

    def interrupted(how):
        (stray,) = until(lambda: strays(hiro))
        how()
        until(lambda: stray not in strays(hiro))

    interrupted(lambda: hiro.call(improve.CancelItem(item)))
    hiro.run("improve", "retry", item)
    interrupted(lambda: hiro.process_of("candidate-builder").kill())
    interrupted(lambda: hiro.process_of("supervisor").kill())
    hiro.supervisor("start")
    until(lambda: strays(hiro))
    hiro.process_of("scheduler").kill()
    release.touch()
    done = loop.reaches(hiro, item, "canary")
    assert (done.attempt_count, done.sandboxed) == (0, False)


def test_with_no_sandbox_init_names_the_remedy(hiro, repo):
    (programs := repo.parent / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    hiro.env["PATH"] = str(programs)
    refused = loop.init(hiro, repo, improve='sandbox = "required"', code=1)
    assert 'sandbox = "none"' in refused.stderr


def test_an_edit_is_replayed_with_no_process_and_refused_only_out_of_scope(hiro, repo, tmp_path):
    def applied(path, op="modify", **options):
        edit = {"op": op, "path": path, "old": "return a-b", "new": "return a + b"}
        (file := tmp_path / "edit.json").write_text(json.dumps(edit), encoding="utf-8-sig")
        return hiro.json("improve", "apply-edit", file, "--root", repo, **options)

    assert (applied(SOURCE)["strategy"], (repo / SOURCE).read_text()) == ("closest", FIXED)
    assert applied("tests/test_new.py", "create")["strategy"] == "create"
    (repo / "link").symlink_to(tmp_path)
    for path in ("../out.py", "link/out.py", "tests/test_sums.py", "src/conftest.py", ".git/x"):
        assert applied(path, code=1)["error"]["code"] == "denied"
    assert (hiro.processes(), (tmp_path / "out.py").exists()) == ([], False)
