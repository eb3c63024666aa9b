"""QuixBugs through the whole loop: python -m ops.benchmarks.quixbugs CHECKOUT [--model].

CHECKOUT is a clone of jkoppel/QuixBugs, which is not changed. By default the reference fixes are
sent as patches. With --model the configured model writes the fixes, and every third case of each
program is held out.
"""

import argparse
import ast
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

from actors.scheduler.lifecycle import GATES
from ops.benchmarks import loop_rig
from ops.benchmarks.loop_rig import call, git
from ops.benchmarks.rig import Rig, rig
from protocol import improve
from protocol.chat import PrepareModel

_STEP = re.compile(r"work\.ended .*name=(Complete|Reproduce|Construct|Judge) .*ms=(\d+)")
_PYTEST = ("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", "python_testcases")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--model", action="store_true")
    parser.add_argument("--attempts", type=int, default=5)
    parser.add_argument(
        "--minutes", type=float, default=600, help="with --model: stop after this long"
    )
    parser.add_argument("--skip", type=int, default=0, help="go on from an earlier run")
    parser.add_argument("--case-seconds", type=float, default=8)
    arguments = parser.parse_args()
    deadline = time.monotonic() + 60 * arguments.minutes
    settings = (
        f"[improve]\nattempts = {arguments.attempts}\ncase_seconds = {arguments.case_seconds}\n"
        + loop_rig.NO_PROBES * arguments.model
    )
    with (
        tempfile.TemporaryDirectory(prefix="hiro-") as name,
        rig(settings, model=arguments.model) as hiro,
    ):
        repo = loop_rig.clone(arguments.checkout.resolve(), Path(name, "repo"))
        programs = sorted(it.stem[5:] for it in repo.glob("python_testcases/test_*.py"))
        if arguments.model:
            random.Random(0).shuffle(programs)
            items = _by_model(hiro, repo, programs[arguments.skip :], deadline)
        else:
            items = _by_patch(hiro, repo, programs)
        more: dict[str, object] = {}
        if arguments.model:
            more["seconds"] = _seconds(hiro, items)
            more["wrong_on_the_full_tests"] = _wrong(arguments.checkout, Path(name), items)
    print(json.dumps(_summary(items) | more, indent=1))


def _seconds(hiro: Rig, items: list[improve.Item]) -> dict[str, object]:
    """From an item's queueing to its verdict; and of that, each kind of step and each gate."""
    steps, gates = Counter[str](), Counter[str]()
    for name, ms in _STEP.findall(hiro.home.log.read_text(encoding="utf-8")):
        steps[name] += round(int(ms) / 1000)
    for gate in (gate for item in items for it in item.attempts for gate in it.gates):
        gates[gate.name] += round(gate.seconds)
    spans = ([datetime.fromisoformat(it.events[at].at) for at in (0, -1)] for it in items)
    total = sum((end - start).total_seconds() for start, end in spans)
    ratio = round(total / max(steps["Complete"], 1), 2)
    return {"all": round(total), "times_the_models": ratio, "steps": steps, "gates": gates}


def _wrong(checkout: Path, scratch: Path, items: list[improve.Item]) -> list[str]:
    """Of the fixes that reached a canary, on every case that the corpus runs by default."""
    repo, wrong = loop_rig.clone(checkout.resolve(), scratch / "whole"), []
    for item in (it for it in items if it.state == "canary"):
        (patch := scratch / "fix.diff").write_text(item.diff, encoding="utf-8")
        git(repo, "apply", str(patch))
        command = [sys.executable, "-m", "pytest", "-q", "--timeout=60", item.test]
        if subprocess.run(command, cwd=repo, capture_output=True).returncode:
            wrong.append(item.title)
        git(repo, "checkout", "-q", ".")
    return wrong


def _summary(items: list[improve.Item]) -> dict[str, object]:
    """Of the programs that were finished."""
    attempts = [it for item in items for it in item.attempts]
    # An edit was read from the reply, and was refused, changed nothing or left broken code.
    lost = [
        f"{item.title}: {it.detail}"
        for item in items
        for it in item.attempts
        if it.fell_at in ("applies", "scope")
        or "edit changes nothing" in it.detail
        or (it.fell_at == "syntax" and "nothing but comments" not in it.detail)
    ]
    passed = Counter(
        name
        for item in items
        for name in {gate.name for it in item.attempts for gate in it.gates if gate.passed}
    )
    return {
        "programs": len(items),
        "reached_canary": sum(it.state == "canary" for it in items),
        "of_those_with_cautions": sum(bool(it.cautions) for it in items),
        "programs_that_passed": {name: passed[name] for name in GATES},
        "attempts_by_where_they_fell": Counter(it.fell_at or "passed" for it in attempts),
        "strategies": Counter(edit.strategy for it in attempts for edit in it.receipts),
        "attempts_perhaps_lost_to_edit_application": lost,
    }


def _by_patch(hiro: Rig, repo: Path, programs: list[str]) -> list[improve.Item]:
    print(f"init: {loop_rig.init(hiro, repo, _PYTEST, 'python_programs/*.py'):.0f} s", flush=True)
    added = []
    for name in programs:
        shutil.copy(repo / f"correct_python_programs/{name}.py", repo / "python_programs")
        patch = git(repo, "diff").encode()
        git(repo, "checkout", "-q", ".")
        added.append(call(hiro, improve.AddItem(name, f"python_testcases/test_{name}.py", patch)))
    items = [_reported(loop_rig.decided(hiro, it.id)) for it in added]
    while (canary := call(hiro, improve.ShowItem(added[0].id)).canary) is not None:
        if canary.checkpoints[0].status != "pending":
            print(f"A canary of {len(canary.items)}: {canary.checkpoints[0].detail}")
            break
        time.sleep(1)
    return items


def _by_model(hiro: Rig, repo: Path, programs: list[str], deadline: float) -> list[improve.Item]:
    held_out = repo.parent / "held-out"
    _hold_out(repo, held_out)
    for answers in repo.glob("correct_*"):
        shutil.rmtree(answers)
    loop_rig.commit_all(repo, "Hold out a third of the cases")
    loop_rig.init(hiro, repo, _PYTEST, "python_programs/*.py", "--held-out", str(held_out))
    call(hiro, PrepareModel())
    items = []
    for name in programs:
        request = improve.AddItem(f"{name} is wrong", f"python_testcases/test_{name}.py")
        item = loop_rig.decided(hiro, call(hiro, request).id, deadline - time.monotonic())
        if item.state in loop_rig.AT_WORK:
            print(f"The time is up in {name}, after {len(item.attempts)} attempts. It is left out.")
            break
        items.append(_reported(item))
        if item.state != "rejected":  # Or else stacking it would take the model's time.
            call(hiro, improve.CancelItem(item.id))
    return items


def _hold_out(repo: Path, folder: Path) -> None:
    folder.mkdir()
    for test in sorted(repo.glob("python_testcases/test_*.py")):
        source, name = test.read_text(), test.stem[5:]
        if (data := repo / f"json_testcases/{name}.json").exists():
            cases = data.read_text().splitlines()
            data.write_text("".join(f"{it}\n" for at, it in enumerate(cases) if at % 3 != 2))
            hidden = [json.loads(it) for it in cases[2::3]]
            source = source.replace(f"load_json_testcases({name}.__name__)", repr(hidden))
        else:
            tree = ast.parse(source)
            tests = [it for it in tree.body if getattr(it, "name", "").startswith("test")]
            shown = [it for it in tree.body if it not in tests[2::3]]
            test.write_text(ast.unparse(ast.Module(shown, [])))
            # These cases lean on one another's leavings, so the held-out file keeps them all.
        (folder / f"test_held_{name}.py").write_text(source)


def _reported(item: improve.Item) -> improve.Item:
    attempts = [
        f"{it.fell_at or 'passed'}({','.join(receipt.strategy for receipt in it.receipts)})"
        + f" [{it.detail}]" * (it.fell_at == "construction")
        + f"\n{it.diff}" * (it.fell_at == "syntax")
        for it in item.attempts
    ]
    said = (time.strftime("%H:%M:%S"), item.title, item.state, *attempts, *item.cautions)
    print(*said, item.outcome or "", flush=True)
    return item


if __name__ == "__main__":
    main()
