"""Everything at once, under the chaos run's faults. The model is a scripted one.

    python -m tests.system.stress --minutes 30 --seed 1

Turns, tasks, notes, mail and calendar imports, pages, harness runs, candidates and canaries run
side by side. The last sixth has no faults, since a process that is killed cannot show a leak.
"""

import argparse
import itertools
import json
import re
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from contextlib import suppress
from pathlib import Path

from actors.assistant.tools.registry import BUILT_IN
from protocol.chat import Ask
from protocol.completion import ChatMessage, Prompt
from protocol.errors import HiroError
from protocol.improve import AddItem, ListItems
from protocol.lists import AddTask
from store.ledger.transaction import UNFINISHED
from store.schema import ASSISTANT
from tests.harness.policies import Reference
from tests.support import loop, repos
from tests.support.git import git
from tests.support.hiro import LOOPBACK, Hiro
from tests.support.model_server import calls, says
from tests.support.waiting import until
from tests.system.chaos import LENIENT_SETTINGS, Chaos, SlowModel, note
from tests.system.vitals import Vitals

FAULTS = 120
BATCH = 20
PAGES = ("/", "/chat", "/approvals", "/memory", "/improve", "/observatory", "/system")


class EveryModel(SlowModel):
    """Also writes fixes, and plays the harness's scenarios by the reference policy."""

    def answer(self, request):
        said = [ChatMessage(it["role"], it.get("content") or "") for it in request["messages"]]
        if any(it.role == "user" and it.content.startswith("turn-") for it in said):
            return super().answer(request)
        if wanted := re.search(r"def value_(\d+)", said[-1].content):
            return says(f"```python\n{function(wanted[1], wanted[1])}```")
        reply = Reference().complete(Prompt(tuple(said), 0, BUILT_IN.specs), None)
        if reply.calls:
            return calls(reply.calls[0].name, **reply.calls[0].arguments)
        return says(reply.content)


def function(number, result):
    return f"def value_{number}():\n    return {result}\n"


def faulty_repository(folder):
    files = {"src/kept.py": "KEPT = 1\n"}
    tests = "import kept\n\ndef test_kept():\n    assert kept.KEPT == 1\n"
    for n in range(FAULTS):
        files[f"src/m{n}.py"] = function(n, -1)
        tests += f"\ndef test_{n}():\n    import m{n}\n    assert m{n}.value_{n}() == {n}\n"
    return repos.make(folder, files | {"tests/test_all.py": tests})


def is_bad(number):
    return number % 5 == 3


def letter(name):
    head = f"From: jo@example.com\nSubject: {name}\nMessage-ID: <{name}@example.com>"
    return f"From jo Mon Jan  4 10:00:00 2027\n{head}\nDate: 4 Jan 2027 10:00 +0000\n\nHello.\n\n"


def event(name):
    times = "DTSTART:20270104T100000Z\nDTEND:20270104T110000Z"
    return f"BEGIN:VEVENT\nUID:{name}\nSUMMARY:{name}\n{times}\nEND:VEVENT\n"


class Stress(Chaos):
    def __init__(self, hiro, model, seed, repo):
        super().__init__(hiro, model, seed)
        self.repo = repo
        self.imported, self.work = [], Counter()

    def command(self, *arguments):
        """Whether it succeeded. Under faults it may fail, but only with a message."""
        try:
            done = self.hiro.run(*arguments, code=None)
        except Exception as error:
            self.result.violations.append(f"{arguments}: {error!r}")
            return False
        if done.returncode:
            self.result.retried[f"{arguments[0]}: {done.stderr.splitlines()[-1][:70]}"] += 1
        return done.returncode == 0

    def import_files(self):
        for number in itertools.count():
            names = [f"file-{number}-{it}" for it in range(BATCH)]
            if number % 2:
                kind, file = "mail", self.repo.with_name("in.mbox")
                file.write_text("".join(map(letter, names)))
            else:
                kind, file = "calendar", self.repo.with_name("in.ics")
                file.write_text(f"BEGIN:VCALENDAR\n{''.join(map(event, names))}END:VCALENDAR\n")
            while not self.command(kind, "import", file):
                if self.done.wait(2):
                    return
            self.imported += names
            if self.done.wait(10):
                return

    def run_the_harness(self):
        while not self.done.wait(20):
            self.work["harness runs passed"] += self.command("harness", "run")

    def read_pages(self):
        headers = {"Authorization": f"Bearer {self.hiro.json('token')['token']}"}
        for page in itertools.cycle(PAGES):
            if self.done.wait(1):
                return
            with suppress(OSError, HiroError, AttributeError, ValueError):  # It may be down.
                address = f"{self.hiro.status().web_url.rstrip('/')}{page}"
                try:
                    LOOPBACK.open(urllib.request.Request(address, headers=headers), timeout=90)
                    self.work["pages"] += 1
                except urllib.error.HTTPError as reply:
                    if reply.code != 503:
                        self.result.violations.append(f"{page} answered {reply.code}")

    def candidate(self, name):
        """One in five also breaks a guard, and the model writes another one in five."""
        number = int(name.removeprefix("item-"))
        files = {f"src/m{number}.py": function(number, number)}
        files |= {"src/kept.py": "KEPT = 0\n"} if is_bad(number) else {}
        patch = b"" if number % 5 == 1 else repos.diff(self.repo, files)
        return AddItem(name, f"tests/test_all.py::test_{number}", patch)

    def items(self):
        return self.hiro.call(ListItems(limit=500)).items

    def audit_the_loop(self):
        until(lambda: not any(it.state in UNFINISHED for it in self.items()), 900)
        added = git(self.repo, "log", "--format=", "--name-only", "main").split()
        for item in self.items():
            number = int(item.title.removeprefix("item-"))
            self.work[f"items {item.state}"] += 1
            wanted = ("rejected", 1) if is_bad(number) else ("implemented", 2)
            if (found := (item.state, added.count(f"src/m{number}.py"))) != wanted:
                self.result.violations.append(f"{item.title}: {found}: {item.outcome}")
        if left := git(self.repo, "status", "--porcelain"):
            self.result.violations.append(f"the checkout is dirty: {left}")

    def audit_imports(self):
        query = "SELECT subject FROM mail UNION ALL SELECT uid FROM entries"
        stored = Counter(name for (name,) in self.rows(ASSISTANT, query))
        self.result.violations += [f"{it} is lost" for it in self.imported if not stored[it]]
        self.result.violations += [f"{it} is doubled" for it in stored if stored[it] > 1]
        self.work["messages and events imported"] = len(self.imported)


def run(folder, minutes, seed):
    with EveryModel() as model, Hiro(folder / "home", model.url) as hiro:
        repo = faulty_repository(folder / "repo")
        canary = f"{LENIENT_SETTINGS}log_mib = 1"
        loop.init(
            hiro, repo, minutes="[0, 0.2, 0.5]", scheduler="discover_minutes = 0", canary=canary
        )
        stress = Stress(hiro, model, seed, repo)
        vitals = Vitals(hiro, stress.result.violations)
        seconds = 60 * minutes
        with stress.loaded(
            (stress.write, "task", AddTask, 0.3),
            (stress.write, "turn", Ask, 0.5),
            (stress.write, "note", note, 0.5),
            (stress.write, "item", stress.candidate, max(25, seconds / FAULTS)),
            (stress.import_files,),
            (stress.run_the_harness,),
            (stress.read_pages,),
            (vitals.watch, stress.done),
        ):
            calm_from = time.monotonic() + seconds * 5 / 6
            while time.monotonic() < calm_from:
                time.sleep(stress.random.uniform(0, 6))
                stress.strike()
            time.sleep(seconds / 12)
            settled = vitals.now()
            time.sleep(seconds / 12)
            calm = {"settled": settled, "at the end": vitals.now()}
        stress.audit_the_loop()
        stress.audit_imports()
        stress.audit()
        return {**vars(stress.result), "work": stress.work, "most": vitals.most, **calm}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="hiro-") as name:
        outcome = run(Path(name), arguments.minutes, arguments.seed)
    print(json.dumps(outcome, indent=1))
    sys.exit(bool(outcome["violations"]))
