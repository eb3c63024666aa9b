"""The tool and the kind of approval in docs/contributing.md, added to a copy of the source."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
IMPORTS_OF_THE_KIND = """
from datetime import datetime
from msgspec.structs import replace
from actors.assistant.approvals.kind import Kind, Terms
from actors.assistant.rules.tables import Tables
from protocol.approvals import Approval, Card, Field, RequestApproval, Sweep
from protocol.errors import Code, HiroError
from protocol.lists import Task
"""
USE_BOTH = """
from actors.harness.world import SimulationWorld
from protocol.approvals import GetApproval, RequestApproval, Sweep
from protocol.lists import AddReading, Task
from tests.support.owner import Owner
from tests.support.turns import NOW, Talk, call

talk = Talk(SimulationWorld(NOW, [Task(0, "Iron", "done"), Task(0, "Vote", "done")]), "native")
owner = Owner(talk.world)
owner.do(AddReading("Salt", author="Edda Lorimer"))
talk.say("How many by her?", call("count_books", author="Edda Lorimer"), "One.")
print(talk.prompts[-1].messages[-1].content)

approval = owner.do(RequestApproval(Sweep(tuple(talk.tasks()))))
print(*owner.do(GetApproval(approval.id)).card.fields[0].value)
owner.decide(approval, "approved")
print(*talk.say("(approved)", "Fine.", approved=approval.id).receipts)
print(*(it.status for it in talk.tasks()))
"""


def test_both_examples_work_as_the_page_gives_them(tmp_path):
    def insert(file, text, before=r"\Z"):
        source = (tmp_path / file).read_text("utf-8")
        changed, count = re.subn(before, lambda it: text + it[0], source, count=1)
        assert count, f"{file} has no {before}"
        (tmp_path / file).write_text(changed, "utf-8")

    for package in ("actors", "launcher", "protocol", "store", "tests/support"):
        shutil.copytree(ROOT / package, tmp_path / package)
    (tmp_path / "tests/__init__.py").touch()
    page = (ROOT / "docs/contributing.md").read_text("utf-8")
    blocks = re.findall(r"```(?:python|toml)\n(.*?)```", page, re.S)
    tool, examples, scope, kind = map(textwrap.dedent, blocks)

    insert("actors/assistant/tools/reading.py", tool)
    insert("actors/assistant/tools/examples/reading.toml", examples)
    insert("actors/assistant/tools/registry.py", "reading.CountBooks, ", "reading.StartReading")

    insert("protocol/approvals.py", f"from protocol.lists import Task\n{scope}", "EventScope =")
    insert("protocol/approvals.py", "Sweep | ", r"(?<=\nScope = )")
    (tmp_path / "actors/assistant/approvals/sweep.py").write_text(IMPORTS_OF_THE_KIND + kind)
    kinds = "actors/assistant/approvals/registry.py"
    insert(kinds, "from actors.assistant.approvals.sweep import Sweep, SweepTasksKind\n", "KINDS:")
    insert(kinds, "Sweep: SweepTasksKind, ", "Reversal:")

    command = [sys.executable, "-c", USE_BOTH]
    used = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert used.stdout.splitlines() == [
        "Your list has 1 by Edda Lorimer.",
        "Iron Vote",
        "Removed 2 tasks.",
        "removed removed",
    ], used.stderr
