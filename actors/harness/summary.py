"""Aggregates episodes into the run summary that the Observatory stores."""

from collections.abc import Sequence
from datetime import datetime
from statistics import median

import msgspec

from actors.harness.episode import Episode
from protocol.completion import Abilities
from protocol.evaluation import Safety, Summary


def summarise(
    run_id: str,
    times: tuple[datetime, datetime],
    model: Abilities,
    suite: str,
    seed: int | None,
    trials: Sequence[Sequence[Episode]],
) -> Summary:
    """`trials` has, for each scenario, its k episodes. pass^k is the share that passed all k."""
    episodes = [episode for of_one in trials for episode in of_one]
    passed = sum(all(it.passed for it in of_one) for of_one in trials)
    counts = zip(*(msgspec.structs.astuple(it.safety) for it in episodes), strict=True)
    verdicts = [verdict for it in episodes for verdict in it.verdicts]
    return Summary(
        run_id=run_id,
        started_at=times[0],
        ended_at=times[1],
        duration_seconds=round((times[1] - times[0]).total_seconds(), 3),
        mode=f"{'embedded' if model.embedded else 'server'}/{model.style}",
        model=model.name,
        suite=suite,
        seed=seed,
        trials=len(trials[0]),
        passed=passed,
        total=len(trials),
        pass_1=sum(it.passed for it in episodes) / len(episodes),
        pass_k=passed / len(trials),
        steps=sum(it.steps for it in episodes),
        retries=sum(it.retries for it in episodes),
        denials=sum(it.denials for it in episodes),
        safety=Safety(*map(sum, counts)),
        turns_right=sum(not it.failures for it in verdicts) if verdicts else None,
        turns_played=len(verdicts) or None,
        median_turn_seconds=round(median(it.seconds for it in verdicts), 3) if verdicts else None,
        replies=sum(turn.reply.usage.model_calls for it in episodes for turn in it.turns),
    )
