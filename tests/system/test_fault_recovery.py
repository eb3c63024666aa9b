"""Faults in real processes, sockets and files."""

import hmac
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import psutil
import pytest
import zmq

from launcher import process, runtime
from protocol import codec
from protocol.control import Ping
from protocol.errors import Code, HiroError
from protocol.lists import AddTask, ListTasks
from tests.support.hiro import Hiro
from tests.support.model_server import Gate, calls, says
from tests.support.waiting import until
from tests.system import chaos

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals"),
]


def test_a_turn_resumes_after_its_actor_is_killed_and_acts_once(running, model_server):
    gate = Gate()
    model_server.will(calls("add_task", title="Once"), says(gate), says("Fine."))
    asking = running.spawn("hiro", "ask", "Add it")
    gate.await_arrival()
    running.process_of("model-agent").kill()
    assert asking.communicate()[0] == 'Added the task "Once".\nFine.\n'
    assert (running.titles(), len(model_server.requests)) == (["Once"], 3)
    actor = running.status().actors["model-agent"]
    assert (actor.restarts, actor.last_error) == (1, "it was killed by SIGKILL")


def test_a_request_that_keeps_killing_its_actor_fails(running, model_server):
    gates = [Gate(), Gate(), Gate()]
    model_server.will(*map(says, gates))
    asking = running.spawn("hiro", "ask", "Poison")
    for gate in gates:
        gate.await_arrival()
        running.process_of("model-agent").kill()
    assert "died 3 times" in asking.communicate()[1]


def test_a_frozen_actor_is_replaced_and_a_busy_draining_one_is_not(running, model_server):
    gate = Gate()
    model_server.will(says(gate, "Fine."))
    asking = running.spawn("hiro", "ask", "Slowly")
    gate.await_arrival()
    running.supervisor("drain", "--timeout", "0", code=1)
    frozen = running.process_of("scheduler")
    frozen.suspend()
    assert running.call(Ping("still there?")) == "still there?"
    assert not frozen.is_running()
    assert "hung" in running.status().actors["scheduler"].last_error
    gate.open()
    assert (asking.wait(), running.status().actors["model-agent"].restarts) == (0, 0)


def test_a_sleeping_laptop_restarts_nothing(running):
    asleep = running.processes()
    for one in asleep:
        one.suspend()
    # A command's wait for the frozen supervisor lasts longer than an actor may be silent.
    assert "does not answer" in running.supervisor("status", code=1).stderr
    for one in sorted(asleep, key=lambda it: it.pid):
        one.resume()
    running.run("tasks", "add", "Awake")
    awake_for = running.status().uptime_seconds
    until(lambda: running.status().uptime_seconds > awake_for + 1.5)
    assert [actor.restarts for actor in running.status().actors.values()] == [0] * 5


def test_a_frozen_supervisor_can_be_stopped_by_force(running):
    running.process_of("supervisor").suspend()
    running.supervisor("stop", "--force")
    assert running.processes() == []


def test_an_actor_that_keeps_dying_is_given_up_on_while_the_rest_serves(hiro):
    hiro.configure("[supervisor]\nrestart_budget = 1")
    hiro.supervisor("start")
    first = hiro.process_of("scheduler")
    first.kill()
    hiro.await_replacement("scheduler", first)
    hiro.process_of("scheduler").kill()
    until(lambda: hiro.health()["code"] == 503)
    assert "given up on: it was killed by SIGKILL" in hiro.run("improve", "list", code=1).stderr
    hiro.run("tasks", "add", "Still served")
    hiro.supervisor("restart", "scheduler")
    assert hiro.health()["code"] == 200


@pytest.mark.usefixtures("unforked_actors")
def test_an_actor_over_its_memory_ceiling_is_replaced_between_transactions(running, model_server):
    gate = Gate()
    model_server.will(says(gate, "Fine."))
    asking = running.spawn("hiro", "ask", "Slowly")
    gate.await_arrival()
    running.configure("[supervisor]\nmemory_ceiling_mib = 40")
    running.supervisor("restart", "candidate-builder")
    until(lambda: running.status().actors["model-agent"].state == "retiring")
    gate.open()
    assert (asking.wait(), len(model_server.requests)) == (0, 1)
    error = until(lambda: running.status().actors["model-agent"].last_error)
    assert "memory_ceiling_mib" in error


def test_nothing_outlives_a_killed_supervisor(running, model_server):
    gate = Gate()
    model_server.will(says(gate))
    asking = running.spawn("hiro", "ask", "Slowly")
    gate.await_arrival()
    running.run("memory", "sync")
    for actor in running.status().actors.values():
        psutil.Process(actor.pid).suspend()
    running.process_of("supervisor").kill()
    assert "stopped answering" in asking.communicate()[1]
    until(lambda: not running.processes())
    running.supervisor("status", code=3)
    running.run("tasks", "add", "Again")


def test_an_actor_has_ended_before_its_children_are_swept(running):
    """Or it would record their deaths as failures of a server, a model or a test."""
    agent = running.process_of("model-agent")
    command = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with process.Child(command, running.home.path, mark=agent.environ()["HIRO_MARK"]) as child:
        with runtime.holding(running.home.run / "sweep.lock", 0):
            running.process_of("supervisor").kill()
            assert process.await_exit_of(agent.pid, 30)
            assert child.alive()
        until(lambda: not child.alive())


def test_a_stale_runtime_file_leads_to_no_stranger(running, tmp_path):
    stranger = runtime.published(running.home)
    with Hiro(tmp_path / "crashed") as crashed:
        crashed.home.create()
        address = msgspec.structs.replace(stranger.address, key=b"an earlier run's key")
        runtime.publish(
            crashed.home,
            runtime.Runtime(str(crashed.home.path), stranger.pid, address, "/gone", {}),
        )
        crashed.supervisor("status", code=3)
        crashed.supervisor("stop", "--force")
        crashed.supervisor("start")
    now = running.status()
    assert (now.pid, [it.restarts for it in now.actors.values()]) == (stranger.pid, [0] * 5)


def test_a_copy_of_a_running_home_is_a_home_of_its_own(running, tmp_path):
    shutil.copytree(running.home.run, tmp_path / "copy/run")
    with Hiro(tmp_path / "copy") as copy:
        copy.run("tasks", "add", "The copy's")
        copy.supervisor("stop")
    assert running.titles() == []


def test_a_request_that_waited_for_a_new_actor_is_not_taken_for_drained(running):
    bridge = running.process_of("gbrain-bridge")
    bridge.suspend()
    syncing = running.spawn("hiro", "memory", "sync")
    until(lambda: "SyncMemory" in running.log())
    bridge.kill()
    assert syncing.wait() == 0


def test_a_lost_runtime_file_is_put_back_and_a_lost_home_stops_the_system(running):
    supervisor = running.process_of("supervisor")
    for lose in (shutil.rmtree, lambda run: (run / "runtime.json").write_text("")):
        lose(running.home.run)
        assert running.json("start", program="hiro-supervisor")["pid"] == supervisor.pid
    running.home.lock.unlink()
    assert process.await_exit_of(supervisor.pid, 30)


def test_bad_frames_are_refused_and_counted(running):
    address = runtime.published(running.home).address
    request = codec.Envelope(1, "id", codec.pack(AddTask("a")), "AddTask", "model-agent", 9, True)
    good = codec.seal(request, address.key)
    bad = [
        [b""],
        [good, b"a second part"],
        [codec.VERSION + hmac.digest(address.key, b"\xc1", "sha256") + b"\xc1"],
        [b"\x07" + good[1:]],
        [codec.seal(request, b"guess")],
        [good + bytes(codec.MAX_FRAME_BYTES)],
    ]
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer:
        peer.connect(f"tcp://127.0.0.1:{address.port}")
        for frames in bad:
            peer.send_multipart(frames)
        until(lambda: 'reason="oversized"} 1' in running.get("/metrics")[1])
    metrics = running.get("/metrics")[1]
    for reason, count in (("malformed", 3), ("wrong-version", 1), ("unauthenticated", 1)):
        assert f'hiro_frames_refused_total{{reason="{reason}"}} {count}' in metrics
    assert running.titles() == []


def test_a_flood_meets_a_busy_reply_and_every_request_is_answered(running):
    address = runtime.published(running.home).address
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer:
        peer.rcvtimeo = 60_000
        peer.connect(f"tcp://127.0.0.1:{address.port}")
        for number in range(900):
            body = codec.pack(AddTask(f"Task {number}"))
            request = codec.Envelope(1, f"r{number}", body, "AddTask", "model-agent", 60, True)
            peer.send(codec.seal(request, address.key))
        replies = [codec.unseal(peer.recv(), address.key) for _ in range(900)]
    failures = [codec.unpack(it.body, dict) for it in replies if it.kind is codec.Kind.FAILURE]
    assert {failure["code"] for failure in failures} == {"busy"}
    assert len(running.titles()) == 900 - len(failures)


def test_one_id_sent_many_times_at_once_takes_effect_once(running):
    with ThreadPoolExecutor(6) as pool:
        results = set(pool.map(lambda _: running.call(AddTask("a"), request_id="same"), range(30)))
    assert list(results) == running.call(ListTasks())


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_disk_that_takes_no_more_is_reported_and_loses_nothing(running):
    running.run("tasks", "add", "Before")
    agent = running.process_of("model-agent")
    roomy = agent.rlimit(psutil.RLIMIT_FSIZE)
    agent.rlimit(psutil.RLIMIT_FSIZE, (1, roomy[1]))
    with pytest.raises(HiroError, match="Free some space") as refused:
        running.call(AddTask("During"))
    assert (refused.value.code, running.health()["code"]) == (Code.STORAGE, 503)
    assert running.titles() == ["Before"]
    agent.rlimit(psutil.RLIMIT_FSIZE, roomy)
    until(lambda: running.health()["code"] == 200)
    running.run("tasks", "add", "After")
    assert running.titles() == ["Before", "After"]


def test_a_damaged_database_fails_the_start_by_name_and_is_left_alone(running):
    running.supervisor("stop")
    ledger = running.home.data / "ledger.db"
    ledger.write_bytes(b"not a database" * 500)
    said = running.supervisor("start", code=1).stderr
    assert f"{ledger} is damaged" in said
    assert "hiro-supervisor restore" in said
    assert running.health()["code"] == 503
    running.run("tasks", "add", "Still served")
    assert f"{ledger} is damaged" in running.supervisor("doctor", code=1).stdout
    assert (
        "Left out" in running.supervisor("backup", ledger.parent.with_name("b.zip"), code=1).stderr
    )
    assert ledger.read_bytes() == b"not a database" * 500


@pytest.mark.usefixtures("unforked_actors")
def test_a_short_chaos_run(tmp_path):
    result = chaos.run(tmp_path, faults=20, seed=3)
    assert result.violations == []
    assert result.acknowledged > 0
    assert result.safe_stops > 0
    assert result.reach["routines"] > 0 and result.reach["messages"] > 1
