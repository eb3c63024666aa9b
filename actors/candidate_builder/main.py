"""The candidate-builder's process. It keeps no database: it returns what it finds."""

from pathlib import Path

from actors.candidate_builder import gates, worktrees
from actors.loop import Actor, Call, serve
from actors.workers import Lane
from launcher import sandbox
from protocol.improve import TryPatch, Verdict

#: A try changes nothing outside its worktree, so a drain need not wait long for one.
_GRACE_SECONDS = 2.0


def setup(actor: Actor) -> None:
    settings, folder = actor.settings.improve, actor.home.worktrees
    worktrees.discard_leftovers(folder)

    def try_patch(request: TryPatch, call: Call) -> Verdict:
        with worktrees.worktree(folder, Path(request.repository.path), call.cancel) as work:
            if sandboxed := settings.sandbox == "required":
                sandbox.require(work.room)
            return Verdict(
                work.base, tuple(gates.judge(request, work, settings, call.cancel)), sandboxed
            )

    actor.handle(TryPatch, try_patch, lane=Lane(threads=1, capacity=4), grace=_GRACE_SECONDS)


if __name__ == "__main__":
    serve(setup)
