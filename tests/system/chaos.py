"""Random faults in real processes under a steady load. The model is a scripted one.

    python -m tests.system.chaos --faults 500 --seed 1

The seed fixes the order of faults and their targets; how they fall among the writes varies.
"""

import argparse
import itertools
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from launcher import runtime
from protocol.approvals import CarryOut, Decide
from protocol.chat import Ask, Origin
from protocol.client import Client
from protocol.control import AwaitStart, Drain, Restart, Resume
from protocol.errors import Code, HiroError
from protocol.improve import AddItem, AddRepository, Repository
from protocol.lists import AddTask
from protocol.memory import ImportNotes, Note
from protocol.message import ACTORS, MESSENGER
from protocol.recall import SyncMemory
from store.schema import ASSISTANT, LEDGER, RECALL, opened
from tests.support.git import git
from tests.support.hiro import Hiro
from tests.support.model_server import ModelServer, calls, says
from tests.support.telegram import Telegram
from tests.support.waiting import until
from tests.system import chaos_reach

WEIGHTS = {"kill": 38, "freeze": 8, "stall": 10, "drain": 22, "restart": 17, "kill_supervisor": 5}
WEIGHTS |= {"hang_model": 4}
#: Longer than an approval's caller waits for a silent model, and short enough to be waited out.
TURN_SECONDS = 12
TARGETS = (*ACTORS, "model-agent", "model-agent")
# Giving up on an actor is right, and tested elsewhere, but it would end the run.
LENIENT_SETTINGS = f"[assistant]\nturn_seconds = {TURN_SECONDS}\n"
LENIENT_SETTINGS += "[supervisor]\nrestart_budget = 1000\nrestart_window_seconds = 5\n"
#: The transactions of each actor that has a database move one of these.
PROGRESS = (
    (ASSISTANT, "SELECT max(id) FROM events"),
    (ASSISTANT, "SELECT count(*), count(answer) FROM turns"),
    (ASSISTANT, "SELECT count(*) FROM journal"),
    (ASSISTANT, "SELECT count(*), count(text) FROM chat_inbox"),
    (ASSISTANT, "SELECT max(id) FROM audit"),
    (RECALL, "SELECT position FROM cursor"),
    (LEDGER, "SELECT max(id) FROM item_events"),
)


@dataclass
class Result:
    faults: Counter = field(default_factory=Counter)
    acknowledged: int = 0
    retried: Counter = field(default_factory=Counter)
    safe_stops: int = 0
    #: What the MCP server, the routines and the phone were given to do.
    reach: dict = field(default_factory=dict)
    violations: list = field(default_factory=list)


class SlowModel(ModelServer):
    """Adds the task that it is asked to. It takes long enough for faults to land mid-turn."""

    def __init__(self):
        super().__init__()
        self.awake = threading.Event()
        self.awake.set()
        #: The requests that it has left unanswered in a hang.
        self.hung_on = set()

    @contextmanager
    def hanging(self):
        """It takes requests and says nothing, but still lists its models."""
        self.awake.clear()
        try:
            yield
        finally:
            self.awake.set()

    def reply_to(self, request):
        if not self.awake.is_set():
            self.hung_on.add(_asked_in(request))
        self.awake.wait()
        return self.answer(request)

    def answer(self, request):
        time.sleep(0.1)
        last = request["messages"][-1]
        title = _asked_in(request)
        is_done = last["role"] == "tool" or title.startswith("Result: ")
        if is_done:
            return says("Fine.")
        return chaos_reach.call_for(title) or calls("add_task", title=title)


def _asked_in(request):
    """The request's first line. Hiro may put remarks on an unanswered approval before it."""
    lines = request["messages"][-1]["content"].split("\n")
    return next((it for it in lines if it and not it.startswith("(")), lines[0])


class Chaos:
    def __init__(self, hiro, model, seed):
        self.hiro = hiro
        self.model = model
        self.random = random.Random(seed)
        self.result = Result()
        self.done = threading.Event()
        self.acknowledged = []
        self.targets = TARGETS
        #: For each error that a fault may cause: when that fault last ended.
        self.excused_until = {}

    @contextmanager
    def loaded(self, *callers):
        """Each is a function and its arguments, and goes on until `done` is set."""
        threads = [threading.Thread(target=it[0], args=it[1:]) for it in callers]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self.done.set()
            for thread in threads:
                thread.join(180)
        assert not any(thread.is_alive() for thread in threads), "a caller hangs"

    def strike(self):
        (fault,) = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        getattr(self, fault)(self.random.choice(self.targets))
        self.result.faults[fault] += 1

    def write(self, kind, make, pause):
        """One caller, who sends each request under its id until it is acknowledged."""
        for number in itertools.count():
            name = f"{kind}-{number}"
            while not self.done.wait(pause) and not self.attempt(make(name), name):
                pass
            if self.done.is_set():
                return

    def attempt(self, request, name):
        started = time.monotonic()
        if (found := runtime.published(self.hiro.home)) is None:
            return False
        try:
            with Client(found.address) as client:
                reply = client.call(request, request_id=name)
        except HiroError as error:
            self.result.retried[str(error.code)] += 1
            excused = started <= self.excused_until.get(error.code, 0)
            if not (excused or "died 3 times" in error.message):
                self.result.violations.append(f"{name}: {error.code}: {error.message}")
            return False
        # A turn that a crash left behind is closed as interrupted, and says what it had done.
        unfinished = isinstance(request, Ask) and "Added the task" not in reply.answer
        if not (unfinished or isinstance(request, SyncMemory)):
            self.acknowledged.append(name)
        return True

    @contextmanager
    def excusing(self, code):
        self.excused_until[code] = float("inf")
        yield
        self.excused_until[code] = time.monotonic()

    def kill(self, actor):
        with suppress(psutil.Error):
            self.process(actor).kill()

    def freeze(self, actor):
        with suppress(psutil.Error):
            self.process(actor).suspend()

    def stall(self, actor):
        with suppress(psutil.Error):
            (stalled := self.process(actor)).suspend()
            time.sleep(0.5)
            stalled.resume()

    def drain(self, actor):
        with self.excusing(Code.DRAINING):
            if self.random.random() < 0.5:  # An actor dies in the middle of it.
                with suppress(HiroError):
                    self.hiro.call(Drain(), timeout=0)
                self.kill(actor)
            assert self.hiro.call(Drain(), timeout=90).state == "safe-to-stop"
            before = self.progress()
            time.sleep(0.4)  # Longer than any transaction here goes without writing.
            if (after := self.progress()) != before:
                self.result.violations.append(f"wrote after safe-to-stop: {before} to {after}")
            self.result.safe_stops += 1
            self.hiro.call(Resume())

    def restart(self, actor):
        self.hiro.call(Restart((actor,)), timeout=90)

    def kill_supervisor(self, _):
        with self.excusing(Code.NOT_RUNNING):
            self.hiro.process_of("supervisor").kill()
            until(lambda: not self.hiro.processes(), seconds=5)
            self.hiro.supervisor("start")

    def hang_model(self, actor):
        """Approvals go through, health falls and recovers, and a drain skips waiting turns."""
        names = [f"turn-hung-{self.result.faults['hang_model']}-{it}" for it in range(6)]
        approvals = {name: until(lambda name=name: self.held(name), 120) for name in names[:2]}
        with ThreadPoolExecutor() as pool, self.model.hanging():
            for name, approval in approvals.items():
                self.hiro.call(Decide(approval, "approved"))
                answer = self.hiro.call(CarryOut(approval, waits_for_model=False))
                if answer.error or "as you approved" not in answer.answer:
                    self.result.violations.append(f"{name} waited for the model: {answer}")
                self.acknowledged.append(name)
            until(self.has_timed_out, 10 * TURN_SECONDS)
            fault = self.random.choice((self.kill, self.drain, self.restart))
            queued = {it: pool.submit(self.attempt, Ask(it), it) for it in names[2:]}
            until(lambda: self.in_hand() >= {name for name, it in queued.items() if not it.done()})
            fault(self.random.choice((actor, "model-agent")))
            # One may have begun just before the drain. The rest must not have been waited for.
            if fault == self.drain and sum(it.result() for it in queued.values()) > 1:
                self.result.violations.append(f"a drain waited for the turns {names[2:]}")
        until(lambda: not self.has_timed_out(), 10 * TURN_SECONDS)

    def held(self, name):
        """The approval that an unattended turn asks for, unless an earlier fault cut it short."""
        answer = self.hiro.call(Ask(name, origin=Origin("program", attended=False)))
        return next(iter(answer.pending_approvals), None)

    def has_timed_out(self):
        return any("within the time limit" in it for it in self.hiro.health()["reasons"])

    def in_hand(self):
        return {it.request for it in self.hiro.status().actors["model-agent"].transactions}

    def process(self, actor):
        return psutil.Process(until(lambda: self.hiro.status().actors[actor].pid))

    def progress(self):
        return [self.rows(schema, query) for schema, query in PROGRESS]

    def rows(self, schema, query):
        with opened(schema.path(self.hiro.home.data)) as connection:
            return connection.execute(query).fetchall()

    def audit(self):
        self.hiro.call(AwaitStart())
        self.hiro.run("memory", "sync")
        notes = [name for name in self.acknowledged if name.startswith("note")]
        queries = self.hiro.home.path.parent / "queries.txt"
        queries.write_text("".join(f"{name.replace('-', '')}\n" for name in notes))
        found = self.hiro.json("memory", "search", "--queries", queries)
        for name, hits in zip(notes, found, strict=True):
            if [hit["id"] for hit in hits] != [name]:
                self.result.violations.append(f"{name} is in the brain {len(hits)} times")
        self.hiro.supervisor("stop")
        self.result.violations += [f"left: {it.cmdline()}" for it in self.hiro.processes()]
        query = "SELECT title FROM tasks UNION ALL SELECT external_id FROM records"
        query += " UNION ALL SELECT request FROM routines"
        rows = self.rows(ASSISTANT, query) + self.rows(LEDGER, "SELECT title FROM items")
        stored = Counter(name for (name,) in rows)
        self.result.violations += [f"{it} is lost" for it in self.acknowledged if not stored[it]]
        self.result.violations += [f"{it} is doubled" for it in stored if stored[it] > 1]
        self.result.acknowledged = len(self.acknowledged)


def note(name):
    return ImportNotes("me", (Note(name, "A note", name.replace("-", "")),))


def run(folder, faults, seed):
    with SlowModel() as model, Telegram() as telegram, Hiro(folder / "home", model.url) as hiro:
        hiro.configure(f"{LENIENT_SETTINGS}{chaos_reach.SETTINGS}[improve]\nsandbox = 'none'")
        hiro.supervisor("start")
        chaos = Chaos(hiro, model, seed)
        reach = chaos_reach.Reach(chaos, telegram)
        chaos.targets += (MESSENGER,)
        git(folder, "init", "-q", "repo")
        git(folder / "repo", "commit", "-qm", "Start", "--allow-empty")
        hiro.call(AddRepository(Repository(str(folder / "repo"), ("unused",), ("*",))))
        loads = [
            ("task", AddTask, 0.03),
            ("turn", Ask, 0.03),
            ("note", note, 0.1),
            ("sync", lambda _: SyncMemory(), 0.5),
            ("item", lambda name: AddItem(name, "", b"No patch, so the builder rejects it."), 1),
            ("routine", chaos_reach.routine, 5),
        ]
        with chaos.loaded(*((chaos.write, *load) for load in loads), (reach.chat,)):
            for _ in range(faults):
                time.sleep(chaos.random.uniform(0, 1))
                chaos.strike()
        hiro.call(AwaitStart())
        reach.audit()
        chaos.audit()
        return chaos.result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="hiro-") as name:
        outcome = run(Path(name), arguments.faults, arguments.seed)
    print(json.dumps(vars(outcome), indent=1))
    sys.exit(bool(outcome.violations))
