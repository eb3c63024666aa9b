import os
import shutil
import socket
import sys

import pytest

from tests.support.git import git
from tests.support.waiting import until

TEST = "tests/test_sums.py::test_add"
FAULTY = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "the repo"
    (folder / "tests").mkdir(parents=True)
    (folder / "src").mkdir()
    (folder / "src/sums.py").write_text(FAULTY)
    test = "from sums import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
    (folder / "tests/test_sums.py").write_text(test)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


def patch(repo, content, path="src/sums.py"):
    (repo / path).write_text(content)
    file = repo.parent / "change.patch"
    file.write_text(git(repo, "diff"))
    git(repo, "checkout", "-q", ".")
    return file


def init(hiro, repo, sandbox="none"):
    hiro.configure(f'[improve]\nsandbox = "{sandbox}"')
    command = f'"{sys.executable}" -m pytest'
    return hiro.run("improve", "init", repo, "--test", command, "--allow", "src/**/*.py", code=None)


def tried(hiro, file, test=TEST):
    return hiro.json("improve", "add", "Fix", "--patch", file, "--test", test, "--wait", code=None)


def gates(item):
    return {gate["name"]: gate["passed"] for gate in item["gates"]}


def test_a_fix_passes_and_the_repository_is_untouched(hiro, repo):
    fix = patch(repo, FIXED)
    assert "improve init" in tried(hiro, fix)["error"]["message"]
    hiro.supervisor("stop")
    init(hiro, repo)
    fix.write_bytes(fix.read_text().replace("\n", "\r\n").encode("utf-16"))  # As PowerShell does.
    item = hiro.json("improve", "show", tried(hiro, fix)["id"])
    assert gates(item) == {"applies": True, "scope": True, "targeted-test": True}
    assert [event["type"] for event in item["events"]] == ["queued", "testing", "candidate"]
    assert (git(repo, "status", "--porcelain"), git(repo, "worktree", "list").count("\n")) == (
        "",
        1,
    )
    assert list(hiro.home.worktrees.iterdir()) == []


def test_what_does_not_earn_a_pass_is_rejected(hiro, repo):
    init(hiro, repo)
    skips = "import pytest\ndef add(a, b):\n    pytest.skip()\n"
    for content in (FAULTY + "# No better.\n", skips, "import os\nos._exit(0)\n"):
        item = tried(hiro, patch(repo, content))
        assert (item["state"], gates(item)["targeted-test"]) == ("rejected", False)
    assert not gates(tried(hiro, patch(repo, FIXED), f"{TEST}_nothing"))["targeted-test"]
    assert not gates(tried(hiro, patch(repo, "def test_add(): pass\n", "tests/test_sums.py")))[
        "scope"
    ]
    stale = patch(repo, FIXED)
    stale.write_text(stale.read_text().replace("a - b", "a * b"))
    assert gates(tried(hiro, stale)) == {"applies": False}


def test_a_plain_diff_with_no_test_named_runs_the_suite(hiro, repo):
    init(hiro, repo)
    fix = patch(repo, FIXED)
    fix.write_text("--- " + fix.read_text().partition("--- a/")[2].replace("+++ b/", "+++ "))
    assert hiro.json("improve", "add", "Fix", "--patch", fix, "--wait")["state"] == "candidate"


def test_cancelling_an_item_ends_its_test(hiro, repo):
    init(hiro, repo)
    hiro.run("improve", "cancel", hanging(hiro, repo)[0]["id"])
    until(lambda: not strays(hiro))


def hanging(hiro, repo):
    """Queue a patch whose test starts a process in a session of its own, and then waits."""
    release = repo.parent / "release"
    sleeper = "[sys.executable, '-c', 'import time; time.sleep(150)  # stray']"
    waits = (
        f"import os, subprocess, sys, time\nsubprocess.Popen({sleeper}, start_new_session=True)\n"
        f"while not os.path.exists({str(release)!r}):\n    time.sleep(0.05)\n"
    )
    item = hiro.json("improve", "add", "Fix", "--patch", patch(repo, waits + FIXED), "--test", TEST)
    until(lambda: strays(hiro))
    return item, release


def strays(hiro):
    return [it for it in hiro.processes() if "stray" in str(it.as_dict(["cmdline"]))]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX sessions")
@pytest.mark.parametrize("interruption", ["drain", "candidate-builder", "scheduler", "supervisor"])
def test_an_interrupted_try_leaves_nothing_and_is_made_again(hiro, repo, interruption):
    init(hiro, repo)
    item, release = hanging(hiro, repo)
    (stray,) = strays(hiro)
    if interruption == "drain":
        hiro.supervisor("drain")
        assert strays(hiro) == []
        hiro.supervisor("resume")
    else:
        hiro.process_of(interruption).kill()
        until(lambda: interruption == "scheduler" or stray not in strays(hiro))
    release.touch()
    until(lambda: hiro.json("improve", "show", item["id"])["state"] == "candidate")
    assert (strays(hiro), git(repo, "worktree", "list").count("\n")) == ([], 1)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
def test_the_sandbox_hides_the_home_the_repository_and_the_network(hiro, repo):
    if (refused := init(hiro, repo, "required")).returncode != 0:
        assert "does not start" in refused.stderr
        pytest.skip("bubblewrap cannot make namespaces here")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        confined = (
            f"import os, socket\nassert not os.path.exists({str(hiro.home.run)!r})\n"
            f"assert not os.path.exists({str(repo)!r})\n"
            f"assert socket.socket().connect_ex({listener.getsockname()!r})\n"
        )
        item = tried(hiro, patch(repo, confined + FIXED))
    assert (item["state"], item["sandboxed"]) == ("candidate", True), item


def test_with_no_sandbox_init_names_the_remedy(hiro, repo):
    (programs := repo.parent / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    hiro.env["PATH"] = str(programs)
    refused = init(hiro, repo, "required")
    assert refused.returncode == 1
    assert 'sandbox = "none"' in refused.stderr
