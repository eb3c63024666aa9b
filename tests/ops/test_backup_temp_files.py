"""A backup or a restore is killed at its worst moment."""

import os
import subprocess
import sys

import pytest

from launcher import backup_temp_files
from launcher.home import Home
from ops import backup
from protocol.memory import ForgetClaim, WriteClaim
from store.schema import ASSISTANT
from tests.support.disk import files_holding

#: It ends with no clearing up, once that function of `ops.backup` has returned.
KILLED = """
import os, sys
from pathlib import Path
from launcher.home import Home
from ops import backup
home, file, after, how = Home(Path(sys.argv[1])), Path(sys.argv[2]), sys.argv[3], sys.argv[4]
real = getattr(backup, after)
setattr(backup, after, lambda *given: (real(*given), os._exit(9)))
if how == "named":
    backup._OPEN_FILES = file / "nothing"
backup.restore(home, file, force=True) if how == "restore" else backup.save(home, file)
"""


def kill(home, file, after, how):
    assert (
        subprocess.run([sys.executable, "-c", KILLED, home.path, file, after, how]).returncode == 9
    )


@pytest.fixture
def home(tmp_path):
    (made := Home(tmp_path / "home")).create()
    ASSISTANT.migrate(made.data)
    return made


@pytest.fixture
def file(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive" / "backup.zip"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can name a file later")
@pytest.mark.parametrize("after", ["_pack", "_verify"])
def test_a_killed_backup_leaves_no_file(home, file, after):
    kill(home, file, after, "nameless")
    assert list(file.parent.iterdir()) == []
    assert files_holding(home.path, "SQLite format") == ["assistant.db"]


def test_a_named_draft_goes_at_the_next_backup_once_its_drive_is_there(home, file, tmp_path):
    kill(home, file, "_verify", "named")
    away = file.parent.rename(tmp_path / "unplugged")
    backup_temp_files.sweep(home)
    assert len(list(away.rename(file.parent).iterdir())) == 1
    backup.save(home, tmp_path / "other.zip")
    assert list(file.parent.iterdir()) == []


def test_only_an_earlier_releases_own_folder_is_swept(home, file):
    for inside in (".hiro-backup-a/copies", ".hiro-backup-b/mine"):
        (file.parent / inside).mkdir(parents=True)
    backup.save(home, file)
    assert sorted(it.name for it in file.parent.iterdir()) == [".hiro-backup-b", file.name]
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600


def test_a_copy_that_is_in_use_is_not_swept(home, file):
    with backup_temp_files.copying(home, file.parent) as (draft, _):
        draft.touch()
        backup_temp_files.sweep(home)
        assert draft.exists()


def test_copies_go_at_the_next_start_and_the_next_forgetting(home, file, hiro):
    backup.save(home, file)
    kill(hiro.home, file, "_unpack", "restore")
    assert files_holding(hiro.home.path, "SQLite format") == ["assistant.db"]
    hiro.supervisor("start")
    assert list(hiro.home.path.glob("restoring-*")) == []

    fact = hiro.call(WriteClaim("pin", "draftsecret", "entered", "command"))
    kill(hiro.home, file, "_verify", "named")
    assert len(list(file.parent.iterdir())) == 2
    hiro.call(ForgetClaim(fact.id))
    assert list(file.parent.iterdir()) == [file]
