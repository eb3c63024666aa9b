"""kill -9 in promotions, with real processes and real Git. The branch and the ledger must agree.

    python -m tests.system.torn_promotions --random 200 --seed 1

The scheduler is killed before and after each of the governor's Git commands, between which all its
writes to the ledger lie; then while Git writes the files; then at random moments, which strike the
recovery too. Of those, one in ten kills Git alone, and one in twenty the whole system.
"""

import argparse
import json
import os
import random
import shutil
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from store.ledger.transaction import UNFINISHED
from store.schema import LEDGER, opened
from tests.support import loop, repos
from tests.support.git import git
from tests.support.hiro import Hiro
from tests.support.model_server import ModelServer
from tests.support.waiting import until

#: It notes the scheduler's commands, less the ticks' looks at the branch, and kills it on cue.
GIT = """#!/bin/sh
case "$*" in *" --verify "*) exec '{git}' "$@";; esac
[ -e '{cue}' ] && grep -q actors.scheduler /proc/$PPID/cmdline || exec '{git}' "$@"
for word; do case $word in -c|*=*) ;; *) break;; esac; done
echo "$PPID $word" >> '{calls}'
read moment name count < '{cue}'
[ "$word" = "$name" ] && [ "$(grep -c " $word$" '{calls}')" = "$count" ] || exec '{git}' "$@"
[ "$moment" = after ] && '{git}' "$@"
kill -9 $PPID
"""
#: Git runs it as it writes the last file of the fix into the checkout.
FILTER = """#!/bin/sh
[ "$(pwd -P)" = '{repo}' ] && [ -e '{inside}' ] || exec cat
read pid < '{inside}'; rm '{inside}'
kill -9 $pid $(cut -d' ' -f5 /proc/$$/stat)
"""
NAMES = ("a", "b", "z")


class Kills:
    def __init__(self, hiro, folder):
        self.hiro, self.round, self.locks = hiro, 0, 0
        self.repo = repos.make(folder / "repo", {f"src/{it}.py": "N = 0\n" for it in NAMES})
        self.files = {name: folder / name for name in ("cue", "calls", "inside")}
        (programs := folder / "bin").mkdir()
        for name, text in {"git": GIT, "filter": FILTER}.items():
            filled = text.format(git=shutil.which("git"), repo=self.repo, **self.files)
            (programs / name).write_text(filled)
            (programs / name).chmod(0o755)
        repos.write(self.repo, {".git/info/attributes": "z.py filter=kills\n"})
        git(self.repo, "config", "filter.kills.smudge", f"exec '{programs / 'filter'}'")
        hiro.env["PATH"] = f"{programs}{os.pathsep}{hiro.env['PATH']}"
        self.commit_a_fault()
        loop.init(hiro, self.repo, minutes="[0]", canary="[supervisor]\nrestart_window_seconds = 1")
        self.measure()

    def measure(self):
        self.begin()
        started = until(self.calls) and time.monotonic()
        until(lambda: self.ledger()[0] == "implemented")
        self.seconds = time.monotonic() - started
        self.steps = [name for _, name in self.calls()]
        self.finish()

    def commit_a_fault(self):
        self.round += 1
        test = f"import a, b, z\ndef test_it():\n    assert a.N == b.N == z.N == {self.round}\n"
        self.base = repos.commit(self.repo, {"tests/test_n.py": test})

    def begin(self, cue="never none 0"):
        self.commit_a_fault()
        fix = {f"src/{it}.py": f"N = {self.round}\n" for it in (*NAMES, f"new{self.round}")}
        self.item = loop.add(self.hiro, self.repo, fix, "tests/test_n.py")
        self.files["calls"].write_text("")
        self.files["cue"].write_text(f"{cue}\n")

    def calls(self):
        lines = self.files["calls"].read_text().splitlines()
        return [(int(pid), name) for pid, name in map(str.split, lines)]

    def ledger(self):
        """The item's state, and whether a promotion of it is open."""
        with opened(LEDGER.path(self.hiro.home.data)) as ledger:
            query = (
                "SELECT state, (SELECT count(*) FROM promotions WHERE open) FROM items WHERE id = ?"
            )
            return ledger.execute(query, (self.item,)).fetchone()

    def struck(self):
        """Where the kill left things. Even now, the ledger must account for the branch."""
        (state, intended), moved = self.ledger(), repos.head(self.repo) != self.base
        assert moved or state != "implemented", "it is recorded, and the branch has not moved"
        assert not moved or intended or self.ledger() != ("canary", 0), "it moved with no intent"
        if moved:
            return "recorded" if state == "implemented" else "moved, not recorded"
        if not intended:
            return "before the intent"
        dirty = git(self.repo, "--no-optional-locks", "status", "--porcelain")
        return "intended, files half done" if dirty else "intended, not moved"

    def has_landed(self):
        """A lock that Git left is deleted only once Hiro has named it, as the owner would."""
        item = loop.show(self.hiro, self.item)
        assert item.state in (*UNFINISHED, "implemented"), item
        said = [str(item.waiting_for), *(it.detail for it in item.events if "git_" in it.type)]
        for lock in (self.repo / ".git").rglob("*.lock"):
            if any(str(lock) in it for it in said) and not self.gits():
                self.locks += 1
                lock.unlink(missing_ok=True)
        return item if item.state == "implemented" else None

    def gits(self):
        found = []
        with suppress(psutil.Error):
            children = self.hiro.process_of("scheduler").children()
            found = [it for it in children if "--ff-only" in it.cmdline()]
        return found

    def finish(self):
        item = until(self.has_landed, 90)
        self.files["cue"].unlink()
        assert git(self.repo, "rev-list", f"{self.base}..main").split() == [item.commit]
        assert (git(self.repo, "status", "--porcelain"), self.ledger()) == ("", ("implemented", 0))
        assert (loop.events(item).count("implemented"), len(item.attempts)) == (1, 1), item
        self.has_landed()
        assert list((self.repo / ".git").rglob("*.lock")) == [], "a lock was left, and not named"

    def at(self, moment, name, count=1):
        return self._killed(lambda _: self.begin(f"{moment} {name} {count}"))

    def inside_git(self):
        def begin(scheduler):
            self.begin()
            self.files["inside"].write_text(f"{scheduler.pid}\n")

        return self._killed(begin)

    def _killed(self, begin):
        begin(scheduler := self.hiro.process_of("scheduler"))
        until(lambda: not scheduler.is_running())
        struck = self.struck()
        self.finish()
        return struck

    def at_every_step(self):
        self.measure()  # A process's first promotion has a step that it then remembers.
        counted = [(name, self.steps[: at + 1].count(name)) for at, name in enumerate(self.steps)]
        return Counter(self.at(moment, *it) for it in counted for moment in ("before", "after"))

    def at_random(self, count, seed):
        chance, struck = random.Random(seed), Counter()
        while struck.total() < count:
            self.begin()
            seen = 0
            while struck.total() < count and self._is_at_work(seen):
                try:
                    scheduler = psutil.Process(self.calls()[-1][0])
                    supervisor = scheduler.parent()
                except psutil.NoSuchProcess:  # The last kill has only now landed.
                    continue
                victim = chance.choices(("scheduler", "git", "supervisor"), (17, 2, 1))[0]
                time.sleep(chance.uniform(0, 1.1 * self.seconds))
                victims = {"scheduler": [scheduler], "supervisor": [supervisor, scheduler]}
                killed = 0
                for process in victims.get(victim) or scheduler.children():
                    with suppress(psutil.Error):
                        process.kill()
                        killed += 1
                if killed:
                    struck[self.struck()] += 1
                seen = len(self.calls())
                if victim == "supervisor":
                    until(lambda it=supervisor: not it.is_running() or it.status() == "zombie")
                    self.hiro.supervisor("start")
            self.finish()
        return struck

    def _is_at_work(self, seen):
        """Wait for the governor's next command. False if it has nothing left to do."""
        deadline, asked = time.monotonic() + 90, time.monotonic()
        while not (calls := self.calls()[seen:]) or not psutil.pid_exists(calls[-1][0]):
            assert time.monotonic() < deadline, loop.show(self.hiro, self.item)
            if (seen and time.monotonic() > asked + 2) or self.ledger()[0] == "implemented":
                asked = time.monotonic()
                if self.has_landed():
                    return False
            time.sleep(0.01)
        if seen and "lock" in str(loop.show(self.hiro, self.item).waiting_for):
            self.has_landed()
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-steps", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ModelServer() as model:
        folder = Path(name).resolve()
        with Hiro(folder / "home", model.url) as hiro:
            kills = Kills(hiro, folder)
            print(f"A promotion takes {kills.seconds:.2f} s:", *kills.steps, flush=True)
            if not arguments.no_steps:
                print("At every step:", json.dumps(kills.at_every_step()), flush=True)
                print("Inside Git:", kills.inside_git(), flush=True)
            print("At random:", json.dumps(kills.at_random(arguments.random, arguments.seed)))
            git(kills.repo, "fsck", "--no-dangling")
            print(f"All {kills.round - 1} promotions agree. Locks that Hiro named: {kills.locks}.")


if __name__ == "__main__":
    main()
