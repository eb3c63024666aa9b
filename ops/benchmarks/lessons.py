"""What Hiro learns from corrections: `python -m ops.benchmarks.lessons FOLDER`.

FOLDER is a life whose cases come in pairs, NAME-first and NAME-again, with a `meant.toml` that says
each first request plainly. Twenty first requests that the running Hiro's model gets wrong are
corrected once, through a lesson's gates. Then their new requests are played, and the life's other
cases, which use the same words in their ordinary sense. Nothing of the home's is changed.
"""

import sys
import time
import tomllib
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from actors.assistant.aids.lessons import relevant_lessons
from actors.assistant.turn.restating import TAKEN_AS
from actors.assistant.turn.state import Outcome, Taught, Turn
from actors.assistant.world import Models, World
from actors.harness.cases import play_case
from actors.harness.lesson_gates import Known, LessonTrial, Shipped, taught
from actors.harness.life import Case, Life
from actors.harness.own_case import OwnCase
from actors.harness.searching import Vectors
from actors.harness.world import SimulationWorld
from launcher.git import OWN_ROOT
from launcher.home import Home
from ops.bus_model import BusModel
from ops.connection import connect
from ops.lives import load_lives
from ops.reply_cache import CachedModel
from protocol.completion import DescribeModel, Style
from protocol.feedback import Lesson
from protocol.message import Update

_CORRECTED = 20


class _Player:
    def __init__(self, life: Life, model: Models, style: Style) -> None:
        self._play = partial(play_case, life, model=model, style=style, vectors=Vectors())

    def passes(self, case: Case, bank: Taught) -> bool:
        def take(
            turn: Turn, model: Models, world: World, tell: Callable[[Update], None]
        ) -> Outcome:
            """The receipt that repeats the request could hold a word that the answer must have."""
            outcome = taught(bank)(turn, model, world, tell)
            lines = outcome.answer.answer.splitlines()
            said = "\n".join(it for it in lines if not it.startswith(TAKEN_AS.partition("{")[0]))
            return replace(outcome, answer=replace(outcome.answer, answer=said))

        played = self._play(case, assistant=take)
        print(f"{case.name}, with {len(bank.lessons)} lessons: {played.failures or 'right'}")
        return played.passed


def _as_marked(life: Life, case: Case) -> OwnCase:
    state = SimulationWorld(life.now, life.records, (), life.facts, life.notes).snapshot()
    records = [it for kind in state.records.values() for it in kind.values()]
    owner = life.owner.rpartition("<")[0].strip('" ')
    turn = Turn("case", case.cues[0].say, life.now, "planned", owner=owner)
    return OwnCase.of(turn, [*records, *state.claims, *state.notes])


def main(folder: Path) -> None:
    (life,), lives = load_lives(folder), load_lives(Path(OWN_ROOT) / "cases")
    meant = tomllib.loads((folder / "meant.toml").read_text(encoding="utf-8"))
    about = (hiro := connect()).call(DescribeModel())
    model = CachedModel(BusModel(hiro, about), about.name, Home.find().path / "replies")
    player = _Player(life, model, about.style)
    cases = {it.name.removeprefix(f"{life.name}/"): it for it in life.cases}
    bank = none = Taught((), about.embedded)
    misread = (it for it in meant if not player.passes(cases[f"{it}-first"], none))
    wrong, known, seconds = list(islice(misread, _CORRECTED)), dict[int, Known](), []
    shipped = [Shipped(it, partial(replace, it)) for it in lives]
    for number, name in enumerate(wrong):
        marked, started = _as_marked(life, cases[f"{name}-first"]), time.monotonic()
        trial = LessonTrial(
            lesson := Lesson(marked.turn.text, meant[name]), bank, model, about.style
        )
        *_, last = trial.gates(marked, known, shipped)
        seconds.append(time.monotonic() - started)
        print(f"{name}: {'learnt' if last.passed else f'rejected at {last.name}. {last.detail}'}")
        if last.passed:
            bank = replace(bank, lessons=(*bank.lessons, lesson))
            known[number] = Known(marked, trial.expected or ())
    groups = {
        "Corrected requests": [(player, cases[f"{it}-first"]) for it in wrong],
        "New requests": [(player, cases[f"{it}-again"]) for it in wrong],
        "Ordinary uses": [
            (player, it) for name, it in cases.items() if name.rpartition("-")[0] not in meant
        ],
        "Shipped cases that a lesson bears on": [
            (_Player(it, model, about.style), case)
            for it in lives
            for case in it.cases
            if any(relevant_lessons(cue.say, bank.lessons) for cue in case.cues)
        ],
    }
    lines = [f"{len(bank.lessons)} of {len(wrong)} lessons passed their gates."]
    lines += [f"Their trials took {median(seconds):.0f} s, and at most {max(seconds):.0f} s."]
    for title, plays in groups.items():
        pairs = [(its.passes(case, none), its.passes(case, bank)) for its, case in plays]
        before, after = (sum(it[at] for it in pairs) for at in (0, 1))
        lost = pairs.count((True, False))
        lines.append(
            f"{title}: {before} right before, {after} after, of {len(pairs)}; {lost} lost."
        )
    print(*lines, f"{model.hits} replies came from the cache.", sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
