"""Types shared by the scheduler's lanes: a Job to send, and the Policy derived from settings."""

from typing import Any, Literal, NamedTuple

from launcher.settings import Settings
from protocol.improve import Repository
from protocol.message import Request
from store.ledger.records import ItemRecord
from store.ledger.transaction import LedgerTransaction

Lane = Literal["build", "probe", "discover", "lesson", "bank"]


class Job(NamedTuple):
    lane: Lane
    #: An item's id, a canary's id or a repository's path, by the lane.
    subject: Any
    #: The subject's epoch when the job was created. If that changes, the reply is discarded.
    epoch: int
    request: Request[Any]
    #: The running clock when the job was created.
    at: float


class Policy(NamedTuple):
    """The settings, and the promotion rules that follow from them."""

    settings: Settings
    #: The checkout that Hiro is running from.
    own_path: str
    has_accounts: bool = False

    @property
    def tick_seconds(self) -> float:
        return self.settings.scheduler.tick_seconds

    @property
    def checkpoints(self) -> list[float]:
        return sorted(set(self.settings.canary.checkpoint_minutes))

    def promotion(self, repository: Repository, item: ItemRecord) -> str:
        improve = self.settings.improve
        unconfined = improve.sandbox == "none" or item.sandboxed is False
        careful = unconfined or (repository.is_hiro and self.has_accounts)
        return improve.promotion or ("ask" if careful else "automatic")

    def needs_owner(self, ledger: LedgerTransaction, item: ItemRecord) -> bool:
        asks = self.promotion(repository_of(ledger, item.repo), item) != "automatic"
        return (asks or bool(item.cautions)) and item.approved != item.fix


def repository_of(ledger: LedgerTransaction, path: str) -> Repository:
    watch = ledger.watch(path)
    assert watch and watch.repository, "removing a repository ends all its work"
    return watch.repository
