"""Scores queue items by priority, with a reason for each part of the score."""

from protocol.improve import Reason, Source
from store.ledger.records import ItemRecord

_BY_SOURCE: dict[Source, Reason] = {
    "owner": Reason(100, "you asked for it"),
    "regression": Reason(70, "a test that used to pass now fails"),
    "suite": Reason(40, "a test fails"),
    "scenario": Reason(30, "a scenario of the harness fails"),
    "audit": Reason(20, "it was seen in conversations"),
}


def reasons(item: ItemRecord) -> tuple[Reason, ...]:
    found = [_BY_SOURCE[item.source]]
    if item.supplied or item.carried:
        found.append(Reason(30, "it has a patch, so it needs no model"))
    if item.test:
        found.append(Reason(10, "a test shows it"))
    if item.reports > 1:
        points = min(10 * (item.reports.bit_length() - 1), 40)
        found.append(Reason(points, f"it was reported {item.reports} times"))
    if count := item.attempt_count:
        found.append(Reason(-min(5 * count, 60), f"{count} of its attempts failed or stalled"))
    return tuple(found)


def rank(item: ItemRecord) -> None:
    item.score = sum(it.points for it in reasons(item))
