"""The readiness gates: checks that an account must pass. Each runs a real test and returns its
evidence. The real server is contacted only after the gates that protect the secret pass."""

import os
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.self_test import SelfTest
from launcher.gateway import remote_host
from launcher.home import Home
from launcher.settings import Settings
from launcher.zone import owner_zone
from protocol.accounts import Account, AccountStatus, Endpoint, Gate, GateName
from protocol.cancel import Cancel
from protocol.connector import Discover, Discovered, Escape, FindSecret, Found
from protocol.errors import Code, HiroError
from protocol.phone_chat import READERS
from store.database import Database
from store.schema import ASSISTANT


def examine(
    connectors: Connectors,
    account: Account,
    cancel: Cancel,
    tell: Callable[[Gate], object] = lambda _: None,
) -> AccountStatus:
    """Run the gates until one fails. The returned account includes what its server reported."""
    gates: list[Gate] = []
    with SelfTest(connectors, account, cancel) as self_test:
        examiner = _Examiner(connectors, account, cancel)
        checks: dict[GateName, Callable[[], str]] = {
            "authorization": lambda: f"{examiner.authorization()} {self_test.refusal()}",
            "privacy": examiner.privacy,
            "sandbox": examiner.sandbox,
            "credentials": examiner.credentials,
            "audit": self_test.audit,
            "rate-limit": self_test.rate_limit,
            "safe-failure": self_test.safe_failure,
            "reversibility": self_test.reversibility,
            "server": examiner.server,
        }
        for name, check in checks.items():
            try:
                gates.append(Gate(name, True, check()))
            except HiroError as error:
                cancel.check()
                gates.append(Gate(name, False, error.message))
            tell(gates[-1])
            if not gates[-1].passed:
                break
    return AccountStatus(examiner.account, gates[-1].passed, tuple(gates), connectors.now())


def examine_all(home: Home, settings: Settings) -> list[AccountStatus]:
    """Check every account from a process that does not own the store, so nothing is recorded."""
    with Database(ASSISTANT, home.data, read_only=True) as database:
        connectors = Connectors(database, home, settings, owner_zone(settings.assistant))
        with connectors.reading() as tables:
            accounts = tables.accounts.listed()
        return [examine(connectors, it.account, Cancel()) for it in accounts]


class _Examiner:
    def __init__(self, connectors: Connectors, account: Account, cancel: Cancel) -> None:
        self.account = account
        self._connectors = connectors
        self._cancel = cancel

    def authorization(self) -> str:
        account = self.account
        needed = {"calendar": "read", "phone": "write"}.get(account.kind)
        rights = [name for name in ("read", "write") if getattr(account, name)]
        if not rights or needed not in (None, *rights):
            raise HiroError(
                Code.DENIED, f"You have not allowed it. Add --{needed or 'read, --write or both'}."
            )
        if account.is_chat and not (account.read and account.write):
            raise HiroError(Code.DENIED, "A chat goes both ways. Add --read and --write.")
        if account.feed and account.write:
            raise HiroError(Code.DENIED, "A feed can only be read. Leave out --write.")
        return f"You let Hiro {' and '.join(rights)}."

    def privacy(self) -> str:
        account, host = self.account, remote_host(self._connectors.settings.model.url)
        if account.kind == "phone":
            return "The service is sent notifications' text. No model sees anything of it."
        if account.is_chat:
            return f"{READERS[account.kind]} Answers there may quote your mail, calendar and notes."
        if host is None:
            return "The model runs on this machine."
        if host != account.shared_with:
            raise HiroError(
                Code.DENIED,
                f"The model is at {host}, and would be sent what Hiro reads in this account. To "
                "consent to that, add --remote-model.",
            )
        return f"The model is at {host}, and you consented to its seeing what Hiro reads here."

    def sandbox(self) -> str:
        if self._connectors.settings.accounts.sandbox == "none":
            return 'Waived by [accounts] sandbox = "none": its jobs have all your rights.'
        with (
            socket.create_server(("127.0.0.1", 0)) as decoy,
            tempfile.TemporaryDirectory(dir=self._connectors.home.run) as folder,
        ):
            (file := Path(folder, "decoy")).write_bytes(b"decoy")
            job = Escape(Endpoint(*decoy.getsockname()), str(file))
            found = self._connectors.result(Found, job, self.account, self._cancel)
            breaches = list(found.breaches)
            decoy.setblocking(False)
            with suppress(BlockingIOError):  # Do not rely on the job's own report.
                decoy.accept()[0].close()
                breaches.append("the test listener was reached")
        if breaches:
            raise HiroError(Code.DENIED, f"The sandbox does not hold: {'; '.join(breaches)}.")
        reach = ", ".join(map(str, self.account.endpoints)) or "the service that its URL names"
        if client := self.account.credential.oauth:
            reach += f"; and the job that gets its tokens, {', '.join(map(str, client.endpoints))}"
        return f"{found.evidence} It can reach only {reach}."

    def credentials(self) -> str:
        if self.account.credential.source == "none":
            return "It has no secret: its address is on this machine."
        run = "/".join(os.environ.get("HIRO_MARK", "").split("/")[:-1])
        job = FindSecret(str(self._connectors.home.path), run)
        found = self._connectors.result(Found, job, self.account, self._cancel)
        if found.breaches:
            raise HiroError(
                Code.DENIED,
                f"The secret is in {', and in '.join(found.breaches)}. Make a new one, and keep it "
                "in the keyring or a password manager alone.",
            )
        return found.evidence

    def server(self) -> str:
        evidence = []
        with self._connectors.job(Discover(), self.account, self._cancel) as reports:
            for report in (it for it in reports if isinstance(it, Discovered)):
                evidence.append(report.evidence)
                self.account = self._learn(report.account)
        return " ".join(evidence)

    def _learn(self, found: Account) -> Account:
        """Copy discovered details but no permissions from a job. Endpoints are learnt only once."""
        return replace(
            self.account,
            endpoints=self.account.endpoints or found.endpoints,
            calendar=found.calendar,
            calendar_url=found.calendar_url,
            calendars_url=found.calendars_url,
            organizer=found.organizer,
            aliases=found.aliases,
            shared_calendars=found.shared_calendars,
            bot=found.bot,
        )
