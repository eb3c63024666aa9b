"""Starting, draining, restarting and stopping the real processes."""

import json
import os
import signal
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from launcher import runtime
from protocol.lists import AddTask
from protocol.message import ACTORS
from tests.support.hiro import Hiro
from tests.support.model_server import Gate, calls, says
from tests.support.waiting import until

pytestmark = pytest.mark.slow

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def status(hiro, code=0):
    return hiro.json("status", program="hiro-supervisor", code=code)


def hold_a_turn(hiro, model_server):
    gate = Gate()
    model_server.will(calls("add_task", gate, title="Held"), says("Fine."))
    asking = hiro.spawn("hiro", "ask", "Add it")
    gate.await_arrival()
    return asking, gate


@pytest.mark.usefixtures("unforked_actors")
def test_start_status_health_and_stop(hiro):
    assert status(hiro, code=3)["state"] == "stopped"
    hiro.supervisor("start")
    first = status(hiro)
    assert first["state"] == "running"
    assert {name: it["state"] for name, it in first["actors"].items()} == dict.fromkeys(
        ACTORS, "up"
    )
    assert len({first["pid"], *(it["pid"] for it in first["actors"].values())}) == len(ACTORS) + 1
    assert "already running" in hiro.supervisor("start").stdout
    assert status(hiro)["pid"] == first["pid"]
    assert stat.S_IMODE((hiro.home.run / "runtime.json").stat().st_mode) == 0o600

    until(lambda: hiro.health()["model"]["state"] == "ready")
    assert (hiro.health()["code"], hiro.health()["status"]) == (200, "ok")
    assert [hiro.get(it)[0] for it in ("/livez", "/readyz", "/nothing")] == [200, 200, 404]
    assert hiro.get("/health", host="rebound.example")[0] == 403
    families = {it.name: it for it in text_string_to_metric_families(hiro.get("/metrics")[1])}
    assert [sample.value for sample in families["hiro_actor_up"].samples] == [1] * len(ACTORS)
    for light in ("supervisor", "candidate-builder") if sys.platform == "linux" else ():
        assert not any("sqlite" in it.path for it in hiro.process_of(light).memory_maps())

    hiro.supervisor("stop")
    assert hiro.processes() == []
    hiro.supervisor("stop")
    hiro.supervisor("drain", code=3)


def test_a_stop_lets_the_turn_finish_and_refuses_new_work(running, model_server):
    asking, gate = hold_a_turn(running, model_server)
    stopping = running.spawn("hiro-supervisor", "stop")
    assert "Waiting for model-agent: Ask" in stopping.stderr.readline()
    now = status(running)
    assert now["state"] == "draining"
    assert [it["name"] for it in now["actors"]["model-agent"]["transactions"]] == ["Ask"]
    assert running.get("/readyz")[0] == 503
    assert "draining" in running.run("tasks", "add", "Late", code=1).stderr
    assert running.titles() == []
    gate.open()
    assert asking.communicate()[0] == 'Added the task "Held".\nFine.\n'
    assert (asking.returncode, stopping.wait()) == (0, 0)
    assert running.processes() == []
    assert running.titles() == ["Held"]


def test_a_stop_that_times_out_ends_nothing(running, model_server):
    asking, gate = hold_a_turn(running, model_server)
    assert "model-agent: Ask" in running.supervisor("stop", "--timeout", "0.3", code=1).stderr
    gate.open()
    assert asking.wait() == 0
    assert running.supervisor("drain").stdout == "safe-to-stop\n"
    running.supervisor("resume")
    running.run("tasks", "add", "After")


def test_a_forced_stop_tells_the_caller_and_keeps_the_trace(running, model_server):
    gate = Gate()
    model_server.will(calls("add_task", title="Kept"), says(gate))
    asking = running.spawn("hiro", "ask", "Add it", "--conversation", "c")
    gate.await_arrival()
    running.supervisor("stop", "--force", "--timeout", "0")
    assert "stopped" in asking.communicate()[1]
    assert running.processes() == []
    (turn,) = running.json("conversations", "show", "c")
    assert (turn["reply"]["ending"], turn["reply"]["answer"]) == (
        "interrupted",
        'Added the task "Kept".',
    )


def test_a_restart_fails_no_request(running, model_server):
    asking, gate = hold_a_turn(running, model_server)
    before = running.status()
    restarting = running.spawn("hiro-supervisor", "restart")
    until(lambda: running.status().actors["model-agent"].state == "retiring")
    running.call(AddTask("While it waits"))
    gate.open()
    count = 0
    while restarting.poll() is None:
        count += 1
        running.call(AddTask(f"Meanwhile {count}"))
    assert (asking.wait(), restarting.returncode) == (0, 0)
    assert len(running.titles()) == count + 2
    after = running.status()
    assert all(after.actors[name].pid != before.actors[name].pid for name in ACTORS)
    assert all(actor.last_error is None for actor in after.actors.values())


@posix
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("twice", [False, True])
def test_a_signal_drains_and_a_second_forces(hiro, model_server, number, twice):
    supervisor = hiro.spawn("hiro-supervisor", "start", "--foreground")
    until(lambda: runtime.published(hiro.home))
    asking, gate = hold_a_turn(hiro, model_server)
    supervisor.send_signal(number)
    until(lambda: hiro.status().state == "draining")
    supervisor.send_signal(number) if twice else gate.open()
    assert supervisor.wait(30) == 0
    assert (asking.wait() == 0) != twice
    assert hiro.processes() == []


def test_starts_at_once_give_one_system(hiro):
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda _: hiro.json("start", program="hiro-supervisor"), range(3))
    assert len({result["pid"] for result in results}) == 1
    commands = [process.cmdline()[-1] for process in hiro.processes()]
    assert len(set(commands)) == len(commands)


def test_two_homes_run_side_by_side(running, tmp_path):
    with Hiro(tmp_path / "other") as other:
        assert "`hiro-supervisor stop`" in other.run("tasks", "add", "Theirs").stderr
        assert other.status().health_url != running.status().health_url
        assert (running.titles(), other.titles()) == ([], ["Theirs"])


@pytest.mark.parametrize("name", ["health", "bus"])
def test_a_port_that_is_set_and_taken_fails_the_start(hiro, name):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        hiro.configure(f"[ports]\n{name} = {port}")
        assert f"port {port}, which [ports] {name} sets" in hiro.supervisor("start", code=1).stderr
        assert f"Port {port}" in hiro.supervisor("doctor", code=1).stdout
    assert hiro.processes() == []


def test_settings_that_differ_are_named_and_a_wrong_file_never_blocks_a_stop(running):
    running.configure("[assistant]\nmax_steps = 3")
    assert "[assistant] max_steps" in running.run("tasks", "list").stderr
    running.supervisor("restart", "model-agent")
    assert running.run("tasks", "list").stderr == ""
    running.configure("[assistant]\nmax_step = 3")
    assert "Did you mean [assistant] max_steps?" in running.run("tasks", "list", code=2).stderr
    running.supervisor("stop")
    running.supervisor("start", code=2)


def test_packages_in_the_working_folder_are_never_imported(hiro):
    hiro.starts_afresh = True
    for folder in (hiro.home.path, hiro.home.path.parent):
        for name in ("store", "protocol"):
            (folder / f"{name}.py").write_text("raise SystemExit('the wrong package')")
    assert hiro.titles() == []


def test_the_log_follows_a_request_across_processes_and_holds_no_text(running, model_server):
    following = running.spawn("hiro-supervisor", "logs", "-f", "--actor", "model-agent")
    running.home.log.unlink()
    model_server.will(calls("add_task", title="Private words"), says("Private reply."))
    running.run("ask", "A private request")
    line = next(line for line in following.stdout if "turn.ended" in line)
    request = line.split("request=")[1].split()[0]
    events = running.json("logs", "--request", request, "--since", "5m", program="hiro-supervisor")
    assert {event["actor"] for event in events} == {"supervisor", "model-agent"}
    assert "rivate" not in running.log()
    assert json.loads(running.supervisor("logs", "--level", "error", "--json").stdout) == []
    assert running.supervisor("logs", "--until", "1h").stdout == ""


def test_the_log_rotates_and_a_follower_misses_no_line(hiro):
    hiro.configure("[supervisor]\nlog_mib = 0.004")
    hiro.supervisor("start")
    following = hiro.spawn("hiro-supervisor", "logs", "-f", "--actor", "supervisor")
    for number in range(120):
        hiro.call(AddTask("a"), request_id=f"r{number}")
        assert f"request=r{number} " in next(it for it in following.stdout if "accepted" in it)
    assert len(list(hiro.home.log.parent.iterdir())) == 4
