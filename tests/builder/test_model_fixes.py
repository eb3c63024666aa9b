"""What the model is shown, and what is made of its replies. The model is a scripted one."""

import json
import re

import pytest

from actors.candidate_builder import prompts
from protocol.building import Construct, Judge, Probe, Target
from protocol.completion import Abilities
from protocol.improve import Attempt
from tests.support import repos
from tests.support.builder import Bench, failed_gate
from tests.support.repos import FIXED, SUMS, TEST
from tests.support.turns import NOW

SOURCE = "src/sums.py"
RIGHT = "def add(a, b):\n    return a + b\n"


def fenced(code, language="python"):
    return f"```{language}\n{code}```"


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("writing")
    secret = repos.write(folder / "secret", {"test_s.py": "def test_add_611():\n    pass\n"})
    files = SUMS | {"src/other.py": "def unrelated():\n    return 1\n"}
    return Bench(folder, files, {"held_out": str(secret)})


def written(bench, reply, found=None):
    bench.model.replies.append(reply)
    return bench.take(Construct, found or bench.reproduce())


@pytest.mark.parametrize(
    "reply",
    [
        f"It subtracts.\n{fenced(RIGHT)}\nThat is all.",
        f"<think>{fenced('def add(): pass')}</think>{RIGHT}\nThis adds.",
        f"Before:\n{fenced(RIGHT.replace('+', '-'))}\nAfter:\n{fenced(RIGHT)}",
        fenced(f"from sums import add\n\n{FIXED}\n\ndef test_add():\n    assert add(1, 1) == 2\n"),
        fenced("return a + b\n"),
        "```python\n" + RIGHT,
        "sums.py\n<<<<<<< SEARCH\nreturn a-b\n=======\nreturn a + b\n>>>>>>> REPLACE",
        fenced(
            "--- a/sums.py\n+++ b/sums.py\n@@ -9 +9 @@\n-  return a - b\n+  return a + b\n", "diff"
        ),
        '{"op": "modify", "path": "src/sums.py", "old": "a - b", "new": "a + b"}',
    ],
)
def test_each_usual_form_of_reply_gives_the_same_fix(bench, reply):
    changed = [it for it in written(bench, reply).fix.decode().splitlines() if it[0] in "+-"]
    assert changed[2:] == ["-    return a - b", "+    return a + b"]


def test_the_model_sees_the_code_that_the_test_ran_and_no_held_out_case(bench):
    assert "held no edit" in written(bench, "I cannot say.").gate.detail
    prompt = bench.model.prompts[-1]
    assert all(it in prompt for it in ("return a - b", "def test_add", "assert -1 == 5"))
    assert not any(it in prompt for it in ("unrelated", "611"))


def test_an_edit_of_the_judge_is_refused_before_it_is_written(bench):
    reply = "tests/test_sums.py\n<<<<<<< SEARCH\n== 5\n=======\n== -1\n>>>>>>> REPLACE"
    made = written(bench, reply)
    assert (made.change, made.gate.name) == (None, "scope")


@pytest.mark.parametrize(
    "test",
    [
        "from sums import add\n\ndef test_it():\n    assert add(0, 0) == 0\n",
        "def test_it():\n    assert False\n",
        "def test_it():\n    assert add(1, 1) == 2\n",
    ],
)
def test_a_new_test_that_passes_or_fails_for_its_own_reasons_shows_nothing(bench, test):
    bench.model.replies.append(fenced(test))
    assert bench.reproduce("").outcome == "unsound"


def test_a_new_test_is_seen_to_fail_and_ships_with_the_fix(bench):
    bench.model.replies.append(fenced("import sums\n\ndef test_it():\n    assert sums.add(1, 1)\n"))
    found = bench.reproduce("")
    made = written(bench, fenced(RIGHT), found)
    assert b"+++ b/tests/test_hiro_1_sums_are_wrong.py" in made.change.diff
    assert failed_gate(bench.take(Judge, found, made.change)) is None


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        ("sums.add(1, 1) == 2", "passed"),
        ("sums.add(1, 1) == 0", "failed"),
        ("False", "inconclusive"),
    ],
)
def test_a_probe_runs_beside_the_base(tmp_path, check, outcome):
    bench = Bench(tmp_path, repository={"probe": ("python", "-c", f"import sums; assert {check}")})
    found = bench.reproduce()
    change = bench.take(Construct, found, repos.diff(bench.repo, {SOURCE: FIXED})).change
    assert bench.take(Probe, "checkpoint", (change,), (Target(TEST),), 0).outcome == outcome


def test_a_table_that_the_failing_code_uses_is_shown(tmp_path):
    filler = "".join(f"\n\ndef other_{n}():\n    return {n}\n" for n in range(100))
    source = f"SIGN = -1\nUNUSED = 0\n\n\ndef add(a, b):\n    return a + SIGN * b\n{filler}"
    bench = Bench(tmp_path, SUMS | {SOURCE: source + repos.REST})
    written(bench, "")
    assert [it in bench.model.prompts[-1] for it in ("SIGN = -1", "UNUSED")] == [True, False]


def test_the_embedded_model_is_asked_line_by_line_until_the_test_passes(tmp_path):
    source = 'def add(a, b):\r\n    """Of\r\n    two."""\r\n'
    source += "    c = a\r\n    d = -b\r\n    return c + d\r\n"
    bench = Bench(tmp_path, SUMS | {SOURCE: source + repos.REST})
    bench.model.abilities = Abilities("scripted", True, "planned", 8192)
    wrong = {"buggy_line": "c = a", "fixed_line": "c = 0"}
    replies = [wrong, {"fixed_line": "c = (a"}, {"fixed_line": "d = b"}]
    bench.model.replies = list(map(json.dumps, replies))
    made = bench.take(Construct, found := bench.reproduce())
    assert [it.splitlines()[-2] for it in bench.model.prompts[1:]] == ["c = a", "d = -b"]
    changed = [it for it in made.fix.decode().split("\n") if it.startswith(("+", "-"))]
    assert changed[2:] == ["-    d = -b\r", "+    d = b\r"]
    assert failed_gate(bench.take(Judge, found, made.change)) is None

    # What the gates have refused is not offered again, and the next attempt is a whole one.
    refused = Attempt(1, NOW, "model", "", "comparative", "", diff=made.fix.decode())
    bench.model.replies = [*map(json.dumps, replies), "cut o", fenced(RIGHT)]
    assert "(1 tried)" in bench.take(Construct, found, b"", (refused,) * 3).gate.detail
    assert b"+    return a + b" in bench.take(Construct, found, b"", (refused,)).fix


def test_a_line_cannot_be_given_back_as_it_was():
    line = "return a[-1] * (b ^ c)"
    pattern = prompts._other_than(line)["pattern"]
    replies = (line, f"{line} # fine", f"{line} + 1", line.replace("-1", "0"), line[:12])
    assert [bool(re.fullmatch(pattern, it)) for it in replies] == [False, False, True, True, True]
