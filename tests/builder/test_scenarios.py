"""A candidate's assistant, at the far end of the pipe."""

import shutil
import sys

import pytest

from actors.candidate_builder import scenarios
from actors.candidate_builder.memo import Memo
from actors.candidate_builder.workshop import Workshop, step_folder
from launcher.git import OWN_ROOT
from launcher.home import Home
from launcher.loop_settings import ImproveSettings
from protocol.cancel import Cancel
from protocol.improve import Repository
from tests.support import repos
from tests.support.builder import Scripted
from tests.support.git import git

TURN = "actors/assistant/turn/loop.py"
EMBEDS = b"""

def take_turn(turn, model, *_, **__):
    vectors = model.embed([str(it) for it in range(600)], keep=True)
    raise RuntimeError(f"got {vectors and vectors[-1]}")
"""


@pytest.mark.parametrize(("present", "got"), [(True, r"b'\xff599'"), (False, "None")])
def test_it_can_embed(tmp_path, present, got):
    class Embedding(Scripted):
        def embed(self, request):
            assert request.keep
            return [b"\xff" + it.encode() for it in request.texts] if present else None

    repo = repos.make(tmp_path / "hiro", {"README.md": "Hiro"})
    for package in ("actors", "protocol"):
        shutil.copytree(OWN_ROOT / package, repo / package, ignore=lambda *_: ["__pycache__"])
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Add the assistant")
    (home := Home(tmp_path / "home")).create()
    settings, memo = ImproveSettings(sandbox=repos.SANDBOX), Memo(home.path / "baselines")
    repository = Repository(str(repo), (sys.executable, "-m", "pytest"), ("actors/**",))
    with step_folder(home) as folder:
        base = repos.head(repo)
        shop = Workshop(home, folder, memo, settings, repository, base, Cancel(), lambda _: None)
        draft = shop.draft(files={TURN: (repo / TURN).read_bytes() + EMBEDS})
        with scenarios.match(shop, Embedding(), draft) as game:
            (failure,) = game.play(scenarios.names(shop, "public", 1)[0], 0).failures
    assert f"got {got}" in failure
