"""Build an Account from the arguments of `hiro connect`."""

import getpass
import sys
from contextlib import suppress

from actors.setup import account_spec
from actors.setup.account_spec import Wanted
from ops import terminal
from ops.cli import Arguments
from protocol.accounts import Account
from protocol.errors import Code, HiroError


def described(arguments: Arguments) -> tuple[Account, str]:
    """Return the account that the arguments describe, and its secret if already known."""
    given = {name: it for name in Wanted.__struct_fields__ if (it := vars(arguments).get(name))}
    wanted = Wanted(**{**given, "name": arguments.name})
    found = account_spec.described(wanted, terminal.note, ask_secret)
    arguments.client_secret = wanted.client_secret
    return found


def ask_secret(what: str) -> str:
    secret = ""
    with suppress(EOFError):
        secret = getpass.getpass(f"{what}: ") if sys.stdin.isatty() else input().rstrip("\r")
    if not secret:
        raise HiroError(Code.INVALID, "No secret was given. Type it, or send it to the input.")
    return secret
