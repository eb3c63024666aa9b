"""A diff as people save it makes the same change as a clean one."""

import re

import pytest

from launcher.commits import ScratchIndex
from ops.commands.improve import read_patch
from tests.support import repos

FILES = {"src/sums.py": repos.FIXED, "src/a new.py": "x = 1  \n", "notes.sql": "++ kept \nend\n"}
HEADER = rb"(?m)^(diff |index |new file |--- [a/]|\+\+\+ b|@@ ).*"
SAVED = {
    "spaces": lambda diff: re.sub(HEADER, rb"\g<0>  ", diff),
    "every line": lambda diff: diff.replace(b"\n", b" \n"),
    "tabs": lambda diff: re.sub(HEADER, rb"\g<0> \t", diff),
    "spaces and CRLF": lambda diff: SAVED["spaces"](diff).replace(b"\n", b"\r\n"),
    "spaces, not by Git": lambda diff: SAVED["spaces"](
        re.sub(rb"(?m)^(diff|index|new file) .*\n", b"", diff)
    ),
}


@pytest.mark.parametrize("saved", SAVED)
def test_space_after_a_header_is_dropped_and_space_after_content_is_kept(tmp_path, saved):
    repo = repos.make(tmp_path / "repo", repos.SUMS | {"notes.sql": "-- gone \nend\n"})
    (file := tmp_path / "fix.diff").write_bytes(SAVED[saved](repos.diff(repo, FILES)))
    draft = ScratchIndex(repo, tmp_path, repos.head(repo))
    assert draft.apply(read_patch(file)) is None
    assert draft.read(list(FILES)) == {path: text.encode() for path, text in FILES.items()}


def test_a_header_that_makes_git_abort_is_a_complaint_and_not_an_outage(tmp_path):
    diff = repos.diff(repo := repos.make(tmp_path / "repo"), {"new.py": "x = 1\n"})
    draft = ScratchIndex(repo, tmp_path, repos.head(repo))
    assert draft.apply(diff.replace(b"new file", "new\N{NO-BREAK SPACE}file".encode()))
    assert draft.apply(diff) is None
