"""Updates an item's state when the owner reverts its fix on the live branch, or restores it."""

from contextlib import suppress

from actors.scheduler import lifecycle
from actors.scheduler.checkout import Checkout
from actors.scheduler.engine import Engine
from protocol.building import Candidate
from protocol.errors import HiroError
from store.ledger.records import ItemRecord
from store.ledger.transaction import LedgerTransaction


def follow(engine: Engine) -> None:
    with engine.reading() as ledger:
        paths = [it.repository.path for it in ledger.watches() if it.repository]
    for path in paths:
        with suppress(HiroError):  # The same commits are searched the next time.
            follow_in(engine, path)


def follow_in(engine: Engine, repo: str) -> None:
    """Detect reverts and restores in one repository, up to the head the engine last saw."""
    with engine.branches:
        with engine.reading() as ledger:
            watch = ledger.watch(repo)
            if not (watch and watch.repository and watch.head) or watch.unreadable:
                return
            if watch.head == watch.searched or ledger.promotions(repo):
                return
            landed = ledger.items("implemented", "rolled-back", repo=repo)
            fixes = [(it, ledger.get(it.candidate, Candidate).fix) for it in landed if it.candidate]
        checkout, head, since = engine.checkout(watch.repository), watch.head, watch.searched
        touched = checkout.touched(since, head) if fixes and since else None
        news = {
            item.id: (
                item.state,
                _news(checkout, item, fix, since if touched else None, head),
            )
            for item, fix in fixes
            if touched is None or any(path in fix for path in touched)
        }
        with engine.writing() as ledger:
            for item_id, (state, said) in news.items():
                if not said or (item := ledger.item(item_id)).state != state:
                    continue
                if state == "implemented":
                    rolled_back(ledger, item, said)
                elif all(it.fix != item.fix for it in ledger.items("implemented", repo=repo)):
                    lifecycle.move(ledger, item, "implemented", said)
                    item.outcome = said
            if watch := ledger.watch(repo):
                watch.searched = head


def _news(
    checkout: Checkout, item: ItemRecord, fix: bytes, since: str | None, head: str
) -> str | None:
    """Describe a revert or restore of `fix`, ignoring its tests, which the owner may keep."""
    if item.state == "rolled-back":
        is_back = checkout.fits(fix, head, reverse=True) and not checkout.fits(fix, head)
        return "You put it back on the branch." if is_back else None
    if checkout.holds(fix, head):
        return None
    if revert := checkout.revert_of(fix, since, head):
        return f"You reverted it in {revert[:12]}."
    return "You took it off the branch." if checkout.fits(fix, head) else None


def rolled_back(
    ledger: LedgerTransaction, item: ItemRecord, said: str, *, is_alone: bool = True
) -> None:
    if is_alone:
        ledger.ban(item)
    else:  # Any of them may be to blame. The owner can retry each, in a canary of its own.
        item.apart = True
    item.rollback, item.wanted_again = None, False
    lifecycle.end(ledger, item, "rolled-back", "it was rolled back", said)
    ledger.notice("rollback", f"{lifecycle.name_of(item)} was rolled back. {said}", item)
