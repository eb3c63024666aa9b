"""A connector job's pipe protocol: reads the order from stdin and writes reports to stdout."""

import os
import sys
from collections.abc import Callable
from typing import NoReturn

import msgspec

from launcher.log import fault
from protocol.connector import Ended, Order, Ready, Report
from protocol.errors import Code, HiroError

#: A shorter secret could be any word, so it is not looked for in other people's text.
DISTINCT_SECRET = 12
HIDDEN = "[secret]"


def read_order() -> Order:
    return msgspec.json.decode(sys.stdin.buffer.readline(), type=Order)


def emit(report: Report) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
    sys.stdout.buffer.flush()


def await_go() -> None:
    """Report Ready and wait, so that the caller can record the write before it happens."""
    emit(Ready())
    if not sys.stdin.buffer.readline():
        os._exit(1)


def conclude(work: Callable[[], object], secret: str = "") -> NoReturn:
    try:
        work()
        emit(Ended())
    except HiroError as error:
        message = error.message.replace(secret, HIDDEN) if len(secret) > 3 else error.message
        emit(Ended(error.code, message.encode(errors="replace").decode()))
    except Exception as error:
        emit(Ended(Code.INTERNAL, f"The connector has a fault. Please report it: {fault(error)}"))
    finally:
        os._exit(0)
