"""The part of a connector job that runs outside the sandbox. It parses no untrusted data.

It enforces the account's permissions, fetches the secret, runs the network gateway, and relays
lines between the caller and the worker.
"""

import os
import sys
import threading

import msgspec
from msgspec.structs import replace

from actors.connector import grants, leaks, sandboxed
from actors.connector.channel import conclude, emit, read_order
from launcher import credentials
from protocol import calendar_jobs, mail_jobs
from protocol import connector as jobs
from protocol.accounts import Account
from protocol.connector import Ended, Order
from protocol.errors import Code, HiroError
from protocol.oauth import RENEW
from protocol.phone_chat import Listen, OpenRoom, Say

_WRITES = (calendar_jobs.WriteEvent, mail_jobs.Submit, mail_jobs.FileSent, jobs.Push, OpenRoom, Say)
_READS = (calendar_jobs.SyncCalendars, mail_jobs.SyncMail, Listen)
#: A token lasts about an hour, and a sync a day at most.
_MAX_TOKENS = 30


def run_job(order: Order) -> None:
    job, account = order.job, order.account
    if account is not None:
        writes = isinstance(job, _WRITES) and not getattr(job, "only_look", False)
        if (writes and not account.write) or (isinstance(job, _READS) and not account.read):
            right = "write" if writes else "read"
            raise HiroError(
                Code.DENIED,
                f"You have not let Hiro {right} with the account {account.name}. To do so, run "
                f"`hiro accounts allow {account.name} --{right}`.",
            )
        if isinstance(job, jobs.EraseSecret):
            with grants.holding(account):
                return credentials.erase(account.credential)
        if isinstance(job, jobs.FindSecret):
            return emit(leaks.find(_all_secrets(account), account, job))
        if not isinstance(job, jobs.Escape):
            order = replace(order, secret=_secret(order, account))
    return _work(order)


def _secret(order: Order, account: Account, refused: str = "") -> str:
    if account.credential.oauth is None:
        return credentials.fetch(account.credential)
    return grants.access_token(order, account, refused)


def _all_secrets(account: Account) -> list[str]:
    if account.credential.oauth is None:
        return [credentials.fetch(account.credential)]
    with grants.holding(account):
        return grants.stored(account.credential).secrets


def _work(order: Order) -> None:
    job, account = order.job, order.account
    files = [job.path] if isinstance(job, calendar_jobs.ReadCalendars | mail_jobs.ReadMail) else []
    tokens = [order.secret] if account and account.credential.is_token else []
    with sandboxed.started(
        "worker", order, account.endpoints if account else None, files
    ) as worker:

        def pass_on() -> None:
            for line in sys.stdin.buffer:
                worker.tell(line.rstrip())
            worker.end()  # The caller has died.

        threading.Thread(target=pass_on, daemon=True).start()
        while line := worker.output.readline(1 << 20):
            if account and tokens:
                if line == RENEW:
                    worker.tell(msgspec.json.encode(_renew(order, account, tokens)))
                    continue
                line = leaks.redact(line, leaks.as_sent(account, tokens))
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
    os._exit(0)  # The worker has reported its result, or its silence signals failure.


def _renew(order: Order, account: Account, tokens: list[str]) -> str | Ended:
    """Return a new token, or an error for the worker: only it knows if a write may have landed."""
    try:
        if len(tokens) < _MAX_TOKENS:
            tokens.append(_secret(order, account, refused=tokens[-1]))
    except HiroError as error:
        return Ended(error.code, error.message)
    return tokens[-1]


if __name__ == "__main__":
    conclude(lambda: run_job(read_order()))
