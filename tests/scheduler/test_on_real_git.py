"""What the ledger makes of the owner's own work in Git. Only the clock and the gates are fake."""

from contextlib import contextmanager, nullcontext
from functools import partial

import pytest

from actors.candidate_builder.construction import fingerprint
from actors.scheduler import intake, reverts
from actors.scheduler.checkout import Checkout
from actors.scheduler.governor import Governor
from launcher.commits import ScratchIndex
from protocol import building
from protocol.client import new_request_id
from protocol.improve import AddItem, AddRepository, Repository, RetryItem
from tests.support import repos
from tests.support.git import git
from tests.support.repos import FAULTY, FIXED, TEST
from tests.support.simulation import Crash, Simulation

SOURCE, TESTS = "src/sums.py", TEST.partition("::")[0]
REWRITTEN = FIXED.replace("a + b", "sum((a, b))")


class OnGit(Simulation):
    def __init__(self, folder, promotion):
        self.folder, self.repo = folder, repos.make(folder / "the repo")
        self.path = str(self.repo)
        super().__init__(folder, promotion=promotion, checkpoint_minutes=(0,))
        live = Repository(self.path, (), ("*",), ref="refs/heads/main")
        with self.engine.writing() as ledger:
            intake.add_repository(ledger, AddRepository(live))
        self.override = self.construct
        self.fix = repos.diff(self.repo, {SOURCE: FIXED})

    def start(self):
        super().start()
        self.engine.checkout = partial(Checkout, scratch=self.folder / "scratch")

    def tick(self):
        super().tick()
        reverts.follow(self.engine)

    def head(self):
        return repos.head(self.repo)

    def construct(self, request):
        if not isinstance(request, building.Construct):
            return None
        draft = ScratchIndex(self.repo, self.folder, request.base)
        assert draft.apply(request.patch or self.fix) is None
        fix = draft.diff(request.base)
        draft.stage(request.reproduction.fault.frozen)
        return building.Candidate(draft.save("Fix\n", 0), (), None, fix, fingerprint(fix))

    def offer(self):
        item = self.send(AddItem("Fix", TEST, self.fix))
        self.run(1)
        return item

    def roll_back(self, item):
        self.do("roll_back", item, "Asked")
        self.settle()
        return self.show(item)

    def retry(self, item):
        self.engine.retry(RetryItem(item), new_request_id())
        self.run(1)
        return self.show(item)

    def source(self):
        return (self.repo / SOURCE).read_text()

    def notices(self):
        with self.engine.reading() as ledger:
            return [it.kind for it in ledger.notices_after(0, 9)]


@pytest.fixture
def on_git(tmp_path):
    made = []

    def make(promotion="automatic"):
        made.append(OnGit(tmp_path, promotion))
        return made[0]

    yield make
    made[0].close()


def squash(repo):
    git(repo, "merge", "--squash", "hiro/1")
    repos.commit(repo, {"with it.txt": "Mine\n"})


def pick(repo):
    git(repo, "cherry-pick", "hiro/1")


def rebase(repo):
    git(repo, "rebase", "-q", "main", "hiro/1")
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "-q", "--ff-only", "hiro/1")


def taken(on_git, how):
    sim = on_git("branch")
    item = sim.offer()
    repos.commit(sim.repo, {"notes.txt": "Mine\n"})
    how(sim.repo)
    sim.tick()
    assert sim.states(item) == ["implemented"]
    return sim, item


def prune(repo):
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "prune")


def revert_through_a_conflict(repo, commit):
    git(repo, "revert", "--no-edit", "-Xtheirs", commit)
    repos.write(repo, {SOURCE: FAULTY.replace("a - b", "sum((a, -b))")})
    git(repo, "commit", "-qa", "--amend", "--no-edit")


def test_a_fix_left_on_its_branch_is_not_announced_as_promoted(on_git):
    sim = on_git("branch")
    assert (sim.states(sim.offer()), sim.notices()) == (["candidate"], ["branch"])


@pytest.mark.parametrize("how", [squash, pick, rebase])
def test_a_fix_taken_under_another_id_is_rolled_back_and_nothing_else_is(on_git, how):
    sim, item = taken(on_git, how)
    git(sim.repo, "branch", "-D", "hiro/1")
    prune(sim.repo)
    assert "another commit" in sim.show(item).outcome
    assert (sim.roll_back(item).state, sim.source()) == ("rolled-back", FAULTY)
    assert git(sim.repo, "diff", "--name-only", "HEAD^").split() == [SOURCE]


def test_a_promotion_is_rolled_back_after_its_history_was_rewritten(on_git):
    sim = on_git()
    item = sim.offer()
    git(sim.repo, "reset", "--soft", git(sim.repo, "commit-tree", "-mAll", "HEAD^{tree}").strip())
    (sim.repo / ".git/ORIG_HEAD").unlink()
    prune(sim.repo)
    sim.tick()
    assert (sim.roll_back(item).state, sim.source()) == ("rolled-back", FAULTY)


@pytest.mark.parametrize(
    "undo",
    [
        lambda repo: git(repo, "revert", "--no-edit", "HEAD"),
        lambda repo: git(repo, "reset", "--hard", "HEAD^"),
        lambda repo: repos.commit(repo, {SOURCE: FAULTY}),
    ],
    ids=["revert", "reset", "by hand"],
)
def test_a_fix_that_the_owner_undoes_is_rolled_back(on_git, undo):
    sim = on_git()
    repos.write(sim.repo, {TESTS: "# It ships with the fix, and may stay.\n"})
    item = sim.offer()
    sim.tick()
    undo(sim.repo)
    sim.tick()
    shown = sim.show(item)
    assert (shown.state, shown.actions) == ("rolled-back", ("retry",))
    assert sim.notices() == ["promotion", "rollback"]


def test_a_rollback_of_what_the_owner_has_just_reverted_makes_no_commit(on_git):
    sim = on_git()
    item = sim.offer()
    git(sim.repo, "revert", "--no-edit", "HEAD")
    head, shown = sim.head(), sim.roll_back(item)
    assert (shown.state, sim.head()) == ("rolled-back", head)
    assert shown.outcome == f"You reverted it in {head[:12]}."


def test_a_fix_that_later_work_changes_stays_until_the_owner_reverts_it(on_git):
    sim, item = taken(on_git, squash)
    squashed = sim.head()
    repos.commit(sim.repo, {SOURCE: REWRITTEN})
    sim.tick()
    shown = sim.roll_back(item)
    assert (shown.state, sim.source()) == ("implemented", REWRITTEN)
    assert "later commits change the same lines" in shown.events[-1].detail
    revert_through_a_conflict(sim.repo, squashed)
    sim.tick()
    assert sim.show(item).outcome == f"You reverted it in {sim.head()[:12]}."


def test_a_revert_that_the_owner_takes_back_does_not_count(on_git):
    sim = on_git()
    item = sim.offer()
    git(sim.repo, "revert", "--no-edit", "HEAD")
    sim.tick()
    git(sim.repo, "revert", "--no-edit", "HEAD")
    sim.tick()
    assert sim.states(item) == ["implemented"]
    repos.commit(sim.repo, {SOURCE: REWRITTEN})
    assert sim.roll_back(item).state == "implemented"


def test_a_patch_that_was_rolled_back_lands_again_only_if_the_owner_retries_it(on_git):
    sim = on_git()
    sim.roll_back(item := sim.offer())
    assert (sim.retry(item).state, sim.source()) == ("implemented", FIXED)
    assert sim.events(item).count("canary_started") == 2
    sim.roll_back(item)
    twin = sim.offer()
    assert sim.states(twin) == ["rejected"]
    sim.retry(twin)
    sim.tick()
    assert sim.states(item, twin) == ["rolled-back", "implemented"]


def test_a_retry_does_not_let_the_model_offer_its_rolled_back_fix_again(on_git):
    sim = on_git()
    item = sim.add(None, TEST)
    sim.run(1)
    sim.roll_back(item)
    assert (sim.retry(item).state, sim.source()) == ("blocked", FAULTY)


def test_a_retry_reads_an_uncommitted_test_again(on_git):
    sim = on_git()
    repos.write(sim.repo, {TESTS: "# Mistaken\n"})
    sim.do("cancel", item := sim.send(AddItem("Fix", TEST, sim.fix)))
    repos.write(sim.repo, {TESTS: "# Mended\n"})
    assert sim.retry(item).state == "implemented"
    assert git(sim.repo, "show", f"HEAD:{TESTS}") == "# Mended\n"


class Stopping:
    """Hiro's own processes. `meanwhile` is what happens while they stop."""

    def __init__(self, meanwhile):
        self.meanwhile = meanwhile

    @contextmanager
    def held(self):
        self.meanwhile()
        yield

    def trouble(self):
        return None

    watch = trouble


class Dying(Checkout):
    def fast_forward(self, changes):
        raise Crash


@pytest.mark.parametrize(
    "work",
    [
        lambda repo: repos.write(repo, {TESTS: "# Half typed\n"}),
        lambda repo: git(repo, "switch", "-qc", "side"),
        lambda repo: git(repo, "reset", "--hard", "HEAD^"),
    ],
    ids=["edits", "switches", "resets"],
)
def test_a_resumed_promotion_looks_again_once_the_processes_have_stopped(on_git, work):
    sim = on_git()
    repos.commit(sim.repo, {"notes.txt": "Mine\n"})
    repos.write(sim.repo, {"notes.txt": "It waits for this.\n"})
    item = sim.offer()
    git(sim.repo, "restore", ".")
    sim.engine.checkout = partial(Dying, scratch=sim.folder / "scratch")
    sim.govern()
    assert sim.events(item)[-1] == "promotion_intended"
    sim.engine.policy = sim.engine.policy._replace(own_path=sim.path)
    Governor(sim.engine, Stopping(lambda: work(sim.repo)), lambda _: nullcontext()).reconcile()
    assert (sim.states(item), sim.source()) == (["canary"], FAULTY)
