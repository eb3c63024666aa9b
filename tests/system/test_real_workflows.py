"""Two of the runs that `real_workflows.py` makes."""

import pytest

from tests.system.real_workflows import NAMES, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("case", "outcomes"),
    [
        ((NAMES[1], "calendar", "after", "everything"), ["done"]),
        ((NAMES[2], "mail", "after", "model-agent"), ["done", "unknown"]),
    ],
)
def test_a_kill_after_the_server_commits_writes_nothing_twice(
    case, outcomes, tmp_path, phone, inbox, certificates
):
    assert run(case, 0, tmp_path, phone, inbox, certificates) == ({}, outcomes)
