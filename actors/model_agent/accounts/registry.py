"""Connecting an account, checking it again, and erasing it."""

from collections.abc import Callable

from msgspec.structs import replace

from actors.assistant.approvals import states
from actors.assistant.rules import approvals
from actors.model_agent.accounts import gates
from actors.model_agent.accounts.calendars import save_account
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.outcomes import record
from launcher import connector
from protocol.accounts import Account, AccountStatus, Erased, Gate
from protocol.approvals import Decide, Outcome
from protocol.cancel import Cancel
from protocol.connector import EraseSecret, Order
from protocol.errors import Code, HiroError
from store.assistant import scrubbing
from store.assistant.tables import StoredTables

Tell = Callable[[Gate], object]


class Registry:
    def __init__(self, connectors: Connectors) -> None:
        self._connectors = connectors
        #: Cached for the actor's reports, which must not wait for the database.
        self.known = self.listed()

    def listed(self) -> list[AccountStatus]:
        with self._connectors.reading() as tables:
            paired = {it.account: it.paired_with for it in tables.chats.listed()}
            found = tables.accounts.listed()
        return [replace(it, paired_with=paired.get(it.account.name)) for it in found]

    def connect(self, account: Account, cancel: Cancel, tell: Tell) -> AccountStatus:
        """Check and save an account.
        If a gate fails, only the evidence is kept, and an earlier account is unchanged."""
        earlier = next((it for it in self.listed() if it.account.name == account.name), None)
        if earlier is not None and _identity(earlier.account) != _identity(account):
            raise HiroError(
                Code.CONFLICT,
                f"Another account is called {account.name}. Give this one a --name, or run "
                f"`hiro disconnect {account.name}`.",
            )
        others = (it.account for it in self.listed() if it.account.name != account.name)
        for other in (it for it in others if it.is_chat and it.kind == account.kind):
            raise HiroError(
                Code.CONFLICT,
                f"Hiro has one chat at each service. First run `hiro disconnect {other.name}`.",
            )
        if narrows := earlier is not None and _only_narrows(earlier.account, account):
            assert earlier is not None
            status = replace(earlier, account=account)  # Taking a right away can never be refused.
        else:
            status = gates.examine(self._connectors, account, cancel, tell)
        with self._connectors.writing() as tables:
            if not narrows:
                _audit(tables, status)
            if status.on or narrows:
                save_account(tables, status)
                rights = " and ".join(it for it in ("read", "write") if getattr(account, it))
                tables.accounts.audit(
                    account.name, "connect", "done", detail=f"You allowed: {rights or 'nothing'}"
                )
            if status.on and earlier and _parties(earlier.account) != _parties(status.account):
                tables.chats.remove(account.name)
            if status.on and earlier is None:
                tables.notifications.set_mark(
                    f"push:{account.name}", tables.notifications.last_id()
                )
        if status.on and earlier and earlier.account.credential != account.credential:
            self._erase_secret(earlier.account, cancel)
        self._changed()
        return status

    def check(self, name: str, cancel: Cancel, tell: Tell) -> AccountStatus:
        with self._connectors.reading() as tables:
            account = tables.accounts.get(name).account
        status = gates.examine(self._connectors, account, cancel, tell)
        # A server that is out of reach says nothing against the account.
        if (last := status.gates[-1]).name == "server" and not last.passed:
            status = replace(status, on=True, trouble=last.evidence)
        with self._connectors.writing() as tables:
            if (now := tables.accounts.get(name).account) != account:  # As by `accounts allow`.
                status = replace(status, account=now)
            _audit(tables, status)
            save_account(tables, status)
            status = tables.accounts.get(name)
        self._changed()
        return status

    def disconnect(self, name: str, cancel: Cancel) -> Erased:
        with self._connectors.writing() as tables:
            account = tables.accounts.get(name).account
            _withdraw(tables, name)
            tables.accounts.remove(name)
            tables.chats.remove(name)
            erased = Erased(name, tables.calendar.remove(name), tables.mail.erase(name))
            tables.accounts.audit(name, "disconnect", "done")
            tables.erase_traces_of(name)
        self._changed()
        left = self._erase_secret(account, cancel)
        scrubbing.scrub_if_due(self._connectors.database)
        return replace(erased, left=left)

    def _erase_secret(self, account: Account, cancel: Cancel) -> str | None:
        if account.credential.source != "keyring":
            return None
        try:
            order = Order(EraseSecret(), account)
            with connector.started(order, self._connectors.home.path, cancel, 60) as reports:
                list(reports)
        except HiroError:
            return f"Delete the entry {account.credential.where} from your keyring: it is locked."
        return None

    def _changed(self) -> None:
        self.known = self.listed()
        self._connectors.wake_chores()


def _withdraw(tables: StoredTables, account: str) -> None:
    for approval in tables.with_outcome("queued"):
        if approval.account == account:
            record(tables, approval.id, Outcome("cancelled", tables.now, "It was disconnected."))
    for approval in states.still_open(tables):
        if approval.account == account:
            approvals.decide(tables, Decide(approval.id, "revoked"))


def _audit(tables: StoredTables, status: AccountStatus) -> None:
    for gate in status.gates:
        outcome = "passed" if gate.passed else "failed"
        tables.accounts.audit(
            status.account.name, f"gate {gate.name}", outcome, None, gate.evidence
        )


def _only_narrows(was: Account, now: Account) -> bool:
    rights = {"read": was.read and now.read, "write": was.write and now.write}
    return was != now == replace(was, **rights, shared_with=now.shared_with and was.shared_with)


def _identity(account: Account) -> tuple[str, ...]:
    return account.kind, account.url, account.user, account.feed


def _parties(account: Account) -> tuple[str, str]:
    return account.bot, account.owner
