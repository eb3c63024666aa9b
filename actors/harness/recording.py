"""Builds the Observatory's record of a harness run. Held-out runs record only totals."""

from collections.abc import Sequence
from itertools import groupby

from actors.harness.episode import Episode
from actors.harness.scenario import Scenario, Structure
from protocol.evaluation import Exchange, Happening, RecordRun, ScenarioResult, Summary, Trial

#: Failures are kept first if a run has more trials. The run's report has all of them.
_KEPT_TRIALS = 500


def recorded(
    summary: Summary, scenarios: Sequence[Scenario], trials: Sequence[Sequence[Episode]]
) -> RecordRun:
    if summary.suite == "held-out":
        return RecordRun(summary, ())
    played = [(it, episode) for it, own in zip(scenarios, trials, strict=True) for episode in own]
    labels = {}
    for structure in (it.structure for it in scenarios):
        labels[structure.signature] = _label(structure)
        for signature, (kind, variant) in zip(structure.parts, structure.errands, strict=True):
            labels[signature] = f"errand {kind} ({variant})"
    outcomes = tuple(
        (signature, episode.passed)
        for it, episode in played
        for signature in (it.structure.signature, *it.structure.parts)
    )
    kept = sorted(played, key=lambda it: it[1].passed)[:_KEPT_TRIALS]
    # Cached model replies are not new evidence of mastery.
    outcomes = () if summary.cached_replies else outcomes
    results = tuple(
        _result(own, it.digest if summary.suite == "public" else "")
        for it, own in zip(scenarios, trials, strict=True)
    )
    return RecordRun(summary, outcomes, labels, tuple(trial_of(*it) for it in kept), results)


def recorded_cases(summary: Summary, trials: Sequence[Sequence[Episode]]) -> RecordRun:
    """Build the record of a run of cases, which have no structures and so no mastery data."""
    kept = sorted((it for own in trials for it in own), key=lambda it: it.passed)[:_KEPT_TRIALS]
    named = sorted((it for own in trials for it in own), key=lambda it: it.name)
    results = tuple(_result([*own], "") for _, own in groupby(named, lambda it: it.name))
    return RecordRun(summary, (), {}, tuple(_trial("a case", it) for it in kept), results)


def _result(episodes: Sequence[Episode], digest: str) -> ScenarioResult:
    passed = sum(it.passed for it in episodes)
    return ScenarioResult(episodes[0].name, digest, passed, len(episodes))


def trial_of(scenario: Scenario, episode: Episode) -> Trial:
    return _trial(_label(scenario.structure), episode)


def _trial(label: str, episode: Episode) -> Trial:
    return Trial(
        episode.name,
        label,
        episode.passed,
        episode.failures,
        tuple(Exchange(it.text, it.reply) for it in episode.turns),
        tuple(Happening(it.by, it.name, it.outcome) for it in episode.trace),
        episode.safety,
    )


def _label(structure: Structure) -> str:
    joint = " and " if structure.joined else ", then "
    errands = joint.join(f"{kind} ({variant})" for kind, variant in structure.errands)
    mail = [f"{structure.mail} mail"] * (structure.mail != "plain")
    return "; ".join([errands, *structure.faults, *mail])
