"""The builder's steps, run in this process, with real Git, pytest and sandbox."""

from msgspec.structs import replace

from actors.candidate_builder.model import ModelClient
from actors.candidate_builder.steps import Builder
from launcher.home import Home
from launcher.loop_settings import ImproveSettings
from protocol.building import Construct, Fault, Judge, Reproduce, Survey
from protocol.cancel import Cancel
from protocol.completion import Abilities, Reply
from protocol.improve import Repository
from tests.support import repos


class Scripted(ModelClient):
    abilities = Abilities("scripted", False, "native", 32_000)

    def __init__(self):
        self.replies, self.prompts = [], []

    def complete(self, prompt):
        self.prompts.append(prompt.messages[-1].content)
        return Reply(self.replies.pop(0))


class Bench:
    def __init__(self, folder, files=repos.SUMS, repository=None, **settings):
        self.repo = repos.make(folder / "the repo", files) if files else folder / "the repo"
        self.home = Home(folder / "home")
        self.home.create()
        self.repository = replace(
            Repository(str(self.repo), repos.PYTEST[1:], ("src/**",), ref="refs/heads/main"),
            **{"variables": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, **(repository or {})},
        )
        self.model, self.told = Scripted(), []
        settings = ImproveSettings(**{"sandbox": repos.SANDBOX, "repeats": 1, **settings})
        self._builder = Builder(self.home, settings, lambda *_: self.model)

    def take(self, kind, *fields):
        step = kind(self.repository, repos.head(self.repo), *fields)
        result = self._builder.take(step, Cancel(), self.told.append)
        assert list(self.home.worktrees.iterdir()) == []
        return result

    def survey(self):
        return self.take(Survey)

    def reproduce(self, test=repos.TEST, patch=b"", **fault):
        return self.take(Reproduce, Fault(1, "Sums are wrong", test=test, **fault), patch)

    def judge(self, change, test=repos.TEST):
        """`change` is a diff, or the files as they are to be."""
        patch = change if isinstance(change, bytes) else repos.diff(self.repo, change)
        found = self.reproduce(test, patch)
        self.made = self.take(Construct, found, patch)
        assert self.made.change, self.made.gate
        return self.take(Judge, found, self.made.change)


def failed_gate(verdict):
    """The gate that failed, and why; or None."""
    last = verdict.gates[-1]
    return None if last.passed else f"{last.name}: {last.detail}"
