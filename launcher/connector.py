"""Run a connector job in a subprocess and read its reports, away from secrets and servers."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from launcher import confinement, process
from launcher.account_settings import DESKTOP, AccountSettings
from protocol.accounts import Account
from protocol.cancel import Cancel
from protocol.connector import Ended, Job, Order, Ready, Report
from protocol.errors import Code, HiroError

GO = b"go"
MAX_REPORT_BYTES = 128 * 1024 * 1024
# Time allowed on top of the server's, for starting two programs and running the password command.
_JOB_SECONDS = 30.0
_FILE_SECONDS = 600.0
_REPORTS = msgspec.json.Decoder(Report)

T = TypeVar("T")


def order_for(job: Job, account: Account | None, settings: AccountSettings) -> Order:
    """Build a job's Order. File jobs use the sandbox if available; account jobs require it, unless
    the settings turn it off."""
    obstacle, is_required = confinement.unavailable_reason(), settings.sandbox == "required"
    if account is not None and obstacle is not None and is_required:
        raise HiroError(
            Code.DENIED,
            f'{obstacle} Or set [accounts] sandbox = "none", to run connectors with your own '
            "rights.",
        )
    return Order(job, account, obstacle is None and is_required, settings.timeout_seconds)


def allowed_silence(order: Order) -> float:
    return _JOB_SECONDS + 4 * order.seconds if order.account else _FILE_SECONDS


@contextmanager
def started(
    order: Order,
    folder: Path,
    cancel: Cancel,
    silence: float,
    before_commit: Callable[[], object] = lambda: None,
) -> Iterator[Iterator[Report]]:
    """Start the job and yield its reports. Kill it after `silence` quiet seconds, or on exit.

    `before_commit` is called just before the job takes an irreversible step.
    """
    heard_at, over = time.monotonic(), threading.Event()

    def watch() -> None:
        while not over.wait(max(heard_at + silence - time.monotonic(), 0.05)):
            if time.monotonic() >= heard_at + silence:
                child.kill()

    def reports() -> Iterator[Report]:
        nonlocal heard_at
        while (line := child.output.readline(MAX_REPORT_BYTES)).endswith(b"\n"):
            heard_at = time.monotonic()
            match report := _REPORTS.decode(line):
                case Ended(None):
                    return
                case Ended(Code() as code, message):
                    raise HiroError(code, message)
                case Ready():
                    before_commit()
                    child.tell(GO)
                case _:
                    yield report
            heard_at = time.monotonic()
        cancel.check()
        raise HiroError(Code.NO_REPLY, "The connector was cut off, or ran out of time.")

    wanted = process.inherited((*DESKTOP, *process.NETWORK) if order.account else ())
    command = process.python_module("actors.connector.broker")
    with (
        process.Child(command, folder, wanted, keep_errors=False) as child,
        cancel.interrupting(child.kill),
    ):
        threading.Thread(target=watch, daemon=True).start()
        try:
            child.tell(msgspec.json.encode(order))
            yield reports()
        finally:
            over.set()


def single_report(kind: type[T], reports: Iterator[Report]) -> T:
    """Read all the reports and return the first of type `kind`."""
    for report in list(reports):
        if isinstance(report, kind):
            return report
    raise HiroError(Code.NO_REPLY, "The connector ended without its result.")
