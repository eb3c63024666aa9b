"""A candidate's assistant, at the far end of the pipe."""

import shutil
import sys

import pytest

from actors.assistant.turn.state import Turn
from actors.candidate_builder import own_cases, scenarios
from actors.candidate_builder.build_context import BuildContext, step_folder
from actors.candidate_builder.memo import Memo
from actors.harness.own_case import OwnCase
from launcher.git import OWN_ROOT
from launcher.home import Home
from launcher.loop_settings import ImproveSettings
from protocol.building import Construct, Judge
from protocol.cancel import Cancel
from protocol.completion import Call, Reply
from protocol.feedback import SharedCase
from protocol.improve import Repository
from protocol.lists import Task
from store.columns import to_json
from tests.support import repos
from tests.support.builder import Bench, Scripted, failed_gate
from tests.support.git import git
from tests.support.turns import NOW, call

TURN = "actors/assistant/turn/loop.py"
NATIVE = "actors/assistant/turn/native.py"
SAID = "scupper the quokka feed"
EMBEDS = b"""

def take_turn(turn, model, *_, **__):
    vectors = model.embed([str(it) for it in range(600)], keep=True)
    raise RuntimeError(f"got {vectors and vectors[-1]}")
"""


def checkout(folder):
    repo = repos.make(folder, {"README.md": "Hiro", "tests/test_it.py": "def test_it(): pass\n"})
    for package in ("actors", "protocol"):
        shutil.copytree(OWN_ROOT / package, repo / package, ignore=lambda *_: ["__pycache__"])
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Add the assistant")
    return repo


@pytest.mark.parametrize(("present", "got"), [(True, r"b'\xff599'"), (False, "None")])
def test_it_can_embed(tmp_path, present, got):
    class Embedding(Scripted):
        def embed(self, request):
            assert request.keep
            return [b"\xff" + it.encode() for it in request.texts] if present else None

    repo = checkout(tmp_path / "hiro")
    (home := Home(tmp_path / "home")).create()
    settings, memo = ImproveSettings(sandbox=repos.SANDBOX), Memo(home.path / "baselines")
    repository = Repository(str(repo), (sys.executable, "-m", "pytest"), ("actors/**",))
    with step_folder(home) as folder:
        base = repos.head(repo)
        context = BuildContext(
            home, folder, memo, settings, repository, base, Cancel(), lambda _: None
        )
        draft = context.draft(files={TURN: (repo / TURN).read_bytes() + EMBEDS})
        with scenarios.match(context, Embedding(), draft) as game:
            (failure,) = game.play(scenarios.names(context, "public", 1)[0], 0).failures
    assert f"got {got}" in failure


@pytest.mark.parametrize(("added", "quotes"), [("jo@quince.example", True), ("Friday", False)])
def test_an_edit_may_not_quote_what_a_cases_calls_name(added, quotes):
    calls = (Call("draft_email", {"to": ["jo@quince.example"], "subject": "Friday"}),)
    case = SharedCase("pigeon to Jo", "write to Jo", calls, "")
    assert own_cases.quotes(f"+KNOWN = {added!r}\n".encode(), case) is quotes


def test_an_own_case_is_a_held_out_test_whose_words_reach_only_the_model(tmp_path):
    class Sharing(Scripted):
        def own_case(self, mark):
            case = OwnCase.of(Turn("t", SAID, NOW, "native"), [Task(4, "Quokka feed", "open")])
            expected = (Call("complete_task", {"task": "quokka"}),)
            return SharedCase(SAID, "finish it", expected, to_json(case)) if mark == 7 else None

        def paired(self, prompt, trial):
            is_mended = "Sayings count." in prompt.messages[0].content
            if is_mended and prompt.messages[-1].role == "user":
                return call("complete_task", task="Quokka feed")
            return Reply("Hm.")

        def embed(self, request):
            return None

    def edit(words):
        new = line.replace("repeat it.", f"repeat it. {words}")
        return f"{NATIVE}\n<<<<<<< SEARCH\n{line}\n=======\n{new}\n>>>>>>> REPLACE"

    repo = checkout(tmp_path / "the repo")
    line = next(it for it in (repo / NATIVE).read_text().splitlines() if "repeat it. A tool" in it)
    bench = Bench(tmp_path, None, {"allow": (NATIVE,)})
    bench.model, test = Sharing(), "scenario:own-7"
    assert bench.reproduce("scenario:own-8").outcome == "unsound"
    found = bench.reproduce(test)
    bench.model.replies = [edit("Scupper the quokka means done."), edit("Sayings count.")]
    refused, made = bench.take(Construct, found), bench.take(Construct, found)
    assert (found.outcome, refused.change, refused.gate.name) == ("reproduced", None, "scope")
    assert SAID in bench.model.prompts[0]
    verdict = bench.take(Judge, found, made.change)
    assert (failed_gate(verdict), verdict.cautions) == (None, (own_cases.CAUTION,))
    kept = to_json([found, refused, made, verdict]).encode() + git(repo, "log", "--all").encode()
    kept += b"".join(it.read_bytes() for it in bench.home.path.rglob("*") if it.is_file())
    assert b"uokka" not in kept
