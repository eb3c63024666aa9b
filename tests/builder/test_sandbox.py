"""What candidate code can reach, and which code it imports."""

import os
import socket
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

from launcher import sandbox
from protocol.cancel import Cancel
from tests.support import repos
from tests.support.builder import Bench, failed_gate
from tests.support.repos import FAULTY, FIXED, SUMS
from tests.support.waiting import until

needs_sandbox = pytest.mark.skipif(not repos.HAS_SANDBOX, reason="needs bubblewrap")


def environment(folder, files):
    """One that has pytest, and those files among its packages."""
    venv.create(folder, symlinks=os.name != "nt")
    (packages,) = folder.glob("[Ll]ib/**/site-packages")
    repos.write(packages, {"outer.pth": sysconfig.get_path("purelib"), **files})
    return str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


@pytest.mark.parametrize("mode", [pytest.param("required", marks=needs_sandbox), "none"])
def test_only_with_no_sandbox_can_a_test_reach_what_is_outside(tmp_path, monkeypatch, mode):
    monkeypatch.setenv("HIRO_MODEL_API_KEY", "a key")
    outside = repos.write(tmp_path, {"home/private": "", "the repo/.env": "", "elsewhere": ""})
    python = environment(tmp_path / "env", {})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        tries = {
            "network": f"socket.create_connection({listener.getsockname()}).close()",
            "home": f"open({str(outside / 'home/private')!r}).close()",
            "checkout": f"open({str(outside / 'the repo/.env')!r}).close()",
            "elsewhere": f"open({str(outside / 'elsewhere')!r}).close()",
            "writing": "open(sys.prefix + '/lib/planted', 'w').close()",
            "key": "os.environ['HIRO_MODEL_API_KEY']",
        }
        tests = "".join(f"def test_{name}():\n    {line}\n" for name, line in tries.items())
        files = {"test_out.py": f"import os, socket, sys\n{tests}"}
        bench = Bench(tmp_path, files, {"test": (python, "-m", "pytest")}, sandbox=mode)
        failed = [it.test.partition("::test_")[2] for it in bench.survey().failing]
    assert failed == (list(tries) if mode == "required" else ["key"])
    assert (tmp_path / "env/lib/planted").exists() == (mode == "none")


@pytest.mark.parametrize("mode", [pytest.param("required", marks=needs_sandbox), "none"])
def test_the_worktree_is_imported_though_the_checkout_is_installed_editable(tmp_path, mode):
    child = "[sys.executable, '-c', 'import sums; assert sums.double(1) == 2']"
    files = {
        "lib/sums.py": FAULTY,
        "tests/test_sums.py": SUMS["tests/test_sums.py"].partition("\n\n\ndef test_double")[0],
        "tests/test_child.py": (
            f"import subprocess, sys\ndef test_child():\n    subprocess.check_call({child})\n"
        ),
    }
    repo = tmp_path / "the repo"
    python = environment(repo / ".venv", {"sums.pth": str(repo / "lib")})
    settings = {"test": (python, "-I", "-m", "pytest"), "allow": ("lib",)}
    bench = Bench(tmp_path, files, settings, sandbox=mode)
    broken = failed_gate(bench.judge({"lib/sums.py": FIXED.replace("2 * a", "3 * a")}))
    assert broken.startswith("production-guards: 1 lost. tests/test_child.py")


@needs_sandbox
@pytest.mark.parametrize(
    ("code", "seconds", "ending"),
    [
        ("time.sleep(99)", 0.3, "the time limit"),
        ("while True: print('x' * 99999)", 60, "MiB of output"),
        ("bytearray(300 << 20)", 60, "MemoryError"),
        ("os.fork(); os.fork(); a = b'x' * (60 << 20); time.sleep(99)", 60, "MiB of memory"),
        ("os.fork() or (os.setsid(), os.execve('/bin/sleep', ['sleep', '99'], {}))", 60, ""),
    ],
)
def test_a_run_ends_at_its_limits_and_nothing_survives_it(tmp_path, code, seconds, ending):
    visible = sandbox.interpreter_parts(Path(sys.executable), [sys.base_prefix])
    mounts = sandbox.Mounts({str(tmp_path): tmp_path}, {}, visible, ())
    spec = sandbox.SandboxSpec(tmp_path, str(tmp_path), mounts, 128)
    command = [sys.executable, "-ISc", f"import os, time\n{code}"]
    ended = sandbox.run(spec, command, {}, seconds, Cancel())
    assert ending in (ended.limit or ended.output)
    until(lambda: all(it.info["cwd"] != str(tmp_path) for it in psutil.process_iter(["cwd"])), 5)
