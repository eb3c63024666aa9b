"""Backups, the doctor and service files."""

import json
import plistlib
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import ops
from protocol.lists import AddTask
from tests.support.hiro import Hiro


def test_a_backup_made_under_load_restores_whole_with_its_brain(running, tmp_path):
    (note := tmp_path / "boiler.md").write_text("The boiler was serviced.")
    running.run("memory", "import", note)
    running.run("memory", "sync")
    running.run("tasks", "add", "0")
    file, done = tmp_path / "backup.zip", threading.Event()

    def write():
        number = 0
        while not done.is_set():
            running.call(AddTask(str(number := number + 1)))

    (writer := threading.Thread(target=write)).start()
    running.supervisor("backup", file)
    done.set()
    writer.join()
    assert "--force" in running.supervisor("backup", file, code=1).stderr
    assert "stop" in running.supervisor("restore", file, code=1).stderr

    with Hiro(tmp_path / "new") as new:
        new.supervisor("restore", file)
        titles = new.titles()
        assert titles == [str(number) for number in range(len(titles))] != []
        new.run("memory", "sync")
        assert [hit["id"] for hit in new.json("memory", "search", "boiler")] == ["boiler.md"]

    running.run("tasks", "add", "After the backup")
    running.supervisor("stop")
    assert "--force" in running.supervisor("restore", file, code=1).stderr
    aside = running.json("restore", file, "--force", program="hiro-supervisor")["set_aside"]
    assert running.titles() == titles
    assert b"After the backup" in Path(aside, "assistant.db").read_bytes()


def test_a_backup_that_cannot_be_trusted_changes_nothing(running, tmp_path):
    running.run("tasks", "add", "Mine")
    running.supervisor("backup", good := tmp_path / "good.zip")
    running.supervisor("stop")
    (cut := tmp_path / "cut.zip").write_bytes(good.read_bytes()[:-200])
    with zipfile.ZipFile(good) as source, zipfile.ZipFile(tmp_path / "swapped.zip", "w") as swapped:
        for name in source.namelist():
            swapped.writestr(name, source.read("ledger.db" if name == "assistant.db" else name))
    for file in (cut, tmp_path / "swapped.zip"):
        assert "is damaged" in running.supervisor("restore", file, "--force", code=1).stderr
    assert running.titles() == ["Mine"]


def test_data_that_is_gone_or_from_a_newer_release_is_refused(running):
    running.supervisor("stop")
    with closing(sqlite3.connect(path := running.home.data / "assistant.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    assert "from a newer Hiro" in running.run("tasks", "list", code=1).stderr
    running.supervisor("stop")
    assert path.read_bytes() == before
    shutil.rmtree(running.home.data)
    assert "is missing" in running.supervisor("start", code=1).stderr
    assert not path.exists()


def findings(hiro, code):
    checks = hiro.json("doctor", program="hiro-supervisor", code=code)["checks"]
    return {check["name"]: check for check in checks}


def test_the_doctor_passes_a_sound_home_and_names_each_fix(running, model_server):
    assert findings(running, 0)["databases"]["detail"].startswith("sound")
    running.supervisor("stop")
    running.home.data.chmod(0o755)
    (running.home.brain / "brain.db").write_bytes(b"rubbish" * 1000)
    for leftover in running.home.brain.glob("brain.db-*"):
        leftover.unlink()
    model_server.routes = {}
    found = findings(running, 1)
    assert "chmod go-rwx" in found["permissions"]["detail"]
    assert "Load one" in found["model"]["detail"]
    assert "Delete" in found["brain"]["detail"]
    running.configure("[port]\nbus = 1")
    assert "Did you mean [ports]?" in findings(running, 1)["settings"]["detail"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit_as_shipped_and_as_installed(hiro, tmp_path):
    installed = hiro.json("service", "install", "--kind", "systemd", program="hiro-supervisor")
    for unit in (Path(ops.__file__).parent / "service/hiro.service", installed["path"]):
        command = ["systemd-analyze", "--user", "verify", unit]
        environment = {**hiro.env, "XDG_RUNTIME_DIR": str(tmp_path)}
        checked = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (checked.returncode, checked.stderr) == (0, "")


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_as_a_service_it_is_named_and_not_started_behind_systemds_back(hiro):
    hiro.supervisor("service", "install")
    assert "systemctl --user start hiro-" in hiro.run("tasks", "list", code=3).stderr
    with (
        tempfile.TemporaryDirectory() as short,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
    ):
        manager.bind(f"{short}/notify")
        manager.settimeout(60)
        hiro.env["NOTIFY_SOCKET"] = f"{short}/notify"
        supervisor = hiro.spawn("hiro-supervisor", "start", "--foreground")
        heard = iter(lambda: manager.recv(100), b"")
        assert b"READY=1" in heard
        assert hiro.status().state == "running"
        assert b"WATCHDOG=1" in heard
        supervisor.terminate()
        assert b"STOPPING=1" in heard
    assert supervisor.wait() == 0
    hiro.supervisor("service", "uninstall")
    hiro.run("tasks", "list")


def test_the_other_systems_files_name_this_home_and_this_python(hiro):
    agent = plistlib.loads(hiro.supervisor("service", "--kind", "launchd").stdout.encode())
    assert agent["EnvironmentVariables"]["HIRO_HOME"] == str(hiro.home.path)
    *program, _, _ = agent["ProgramArguments"]
    ran = subprocess.run([*program, "status", "--json"], env=hiro.env, capture_output=True)
    assert json.loads(ran.stdout)["state"] == "stopped"
    script = hiro.supervisor("service", "--kind", "powershell").stdout
    assert f"$env:HIRO_HOME = '{hiro.home.path}'" in script
    assert str(Path(sys.executable).parent) in script
