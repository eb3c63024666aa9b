"""The walk in docs/improving.md, run from its own text. The model is a scripted one."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support import repos
from tests.support.git import git
from tests.support.hiro import PROGRAMS, Hiro
from tests.support.model_server import says

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[2] / "docs/improving.md"


@pytest.mark.skipif(not repos.HAS_SANDBOX, reason="the walk goes through the sandbox")
def test_the_walk_does_what_it_says(tmp_path, model_server):
    walk = MANUAL.read_text(encoding="utf-8").partition("## A five-minute walk")[2]
    script = "".join(re.findall(r"```sh\n(.*?)```", walk.partition("\n## ")[0], re.DOTALL))
    model_server.will(
        says("```python\ndef spread(values):\n    return max(values) - min(values)\n```")
    )
    with Hiro(tmp_path / "home", model_server.url) as hiro:
        variables = hiro.env | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout + done.stderr
    expected = (
        *("2 cannot pass there", "FAILED  production-guards", "It was stopped.", "State: canary"),
        *("hiro-supervisor resume", "Evidence: tests/test_stats.py::test_mean failed on"),
        *("Item 2 is rolled back", "Attempt 1 (model", "Edit strategies: symbol: 1"),
    )
    assert re.search(".*".join(map(re.escape, expected)), done.stdout, re.DOTALL), done.stdout
    subjects = git(tmp_path / "stats", "log", "--reverse", "--format=%s").splitlines()
    assert subjects[:3] == ["Start", "Keep the fraction", 'Revert "Keep the fraction"']
