"""Store secrets in the system keyring, or fetch them by running a command set by the user."""

import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from launcher import process
from launcher.account_settings import DESKTOP
from protocol.accounts import Credential
from protocol.errors import Code, HiroError

_SERVICE = "hiro"
_COMMAND_SECONDS = 20.0
_MAX_BYTES = 65536
_NOT_FOUND = 127
# The most that Windows allows in one entry. Microsoft's own tokens are longer.
_ENTRY_CHARACTERS = 1280
# Stored in place of a long secret: which set of entries (a or b) has its parts, and how many.
_IN_PARTS = re.compile(r"hiro-in-parts:([ab]):(\d+)")
# Only the outer shell has HIRO_MARK. So the command is killed with it, but an agent that the
# command leaves running, such as GnuPG's, survives and keeps its cached passphrase.
_UNMARKED = ("/bin/sh", "-c", 'env -u HIRO_MARK /bin/sh -c "$0"; exit $?')
_SHELL = ("cmd", "/c") if sys.platform == "win32" else _UNMARKED


def keep(name: str, secret: str) -> Credential:
    """Store the secret under a new random entry name, so that no two secrets share one."""
    credential = Credential("keyring", f"{name}-{os.urandom(6).hex()}")
    change(credential, secret)
    return credential


def change(credential: Credential, secret: str) -> None:
    """Replace a stored secret atomically: the old one stays readable until the final write."""
    entry, size = credential.where, _ENTRY_CHARACTERS
    with _keyring() as keyring:
        was = _IN_PARTS.fullmatch(keyring.get_password(_SERVICE, entry) or "")
        old, new = "ab" if was and was[1] == "a" else "ba"
        if len(secret) > size:
            parts = [secret[at : at + size] for at in range(0, len(secret), size)]
            for number, part in enumerate(parts):
                keyring.set_password(_SERVICE, f"{entry}.{new}{number}", part)
            secret = f"hiro-in-parts:{new}:{len(parts)}"
        keyring.set_password(_SERVICE, entry, secret)
        _erase_parts(keyring, f"{entry}.{old}")


def fetch(credential: Credential) -> str:
    if credential.source == "none":
        return ""
    if credential.source != "keyring":
        return _printed_by(credential)
    with _keyring() as keyring:
        parts = [keyring.get_password(_SERVICE, credential.where)]
        if long := _IN_PARTS.fullmatch(parts[0] or ""):
            names = (f"{credential.where}.{long[1]}{number}" for number in range(int(long[2])))
            parts = [keyring.get_password(_SERVICE, it) for it in names]
    if not all(parts):
        what = "sign-in" if credential.oauth else "password"
        raise HiroError(Code.DENIED, f"Its {what} is not in the keyring. Connect it again.")
    return "".join(parts)


def erase(credential: Credential) -> None:
    if credential.source == "keyring":
        with _keyring() as keyring:
            for side in "ab":
                _erase_parts(keyring, f"{credential.where}.{side}")
            if keyring.get_password(_SERVICE, credential.where) is not None:
                keyring.delete_password(_SERVICE, credential.where)


def require_keyring(otherwise: str) -> None:
    """Raise if there is no usable keyring. The error suggests the flag `otherwise` instead."""
    with _keyring(otherwise):
        pass


def has_keyring() -> bool:
    with suppress(HiroError), _keyring():
        return True
    return False


def _erase_parts(keyring: Any, start: str) -> None:
    """Delete a secret's parts from the last back, so that any left by a kill are still found."""
    names = (f"{start}{number}" for number in count())
    for name in reversed([*takewhile(lambda it: keyring.get_password(_SERVICE, it), names)]):
        keyring.delete_password(_SERVICE, name)


@contextmanager
def _keyring(otherwise: str = "a command that prints the secret") -> Iterator[Any]:
    import keyring  # Slow to import.

    try:
        chosen = keyring.get_keyring()
        # Back ends with a priority below 1 fail, store nothing, or use a plain-text file.
        if getattr(chosen, "backends", [chosen])[0].priority < 1:
            raise keyring.errors.NoKeyringError
        yield chosen
    except Exception as error:  # Each back end has errors of its own.
        raise HiroError(
            Code.UNAVAILABLE,
            f"The system's keyring is missing or locked ({type(error).__name__}). Unlock it and "
            f"start Hiro from that login, or connect with {otherwise}.",
        ) from None


def _printed_by(credential: Credential) -> str:
    """Run the command and return its first line, as with `pass`. Errors never quote its output."""
    command = [*_SHELL, credential.where]
    wanted = process.inherited((*DESKTOP, *process.NETWORK))
    with process.Child(command, Path.home(), wanted, keep_errors=False) as child:
        child.input.close()
        timer = threading.Timer(_COMMAND_SECONDS, child.end)
        timer.daemon = True
        timer.start()
        line = child.output.readline(_MAX_BYTES)
        status = child.wait()
        timer.cancel()
    secret = line.decode("utf-8-sig", errors="replace").strip("\r\n")
    what = credential.source.replace("-", " ")
    if status == _NOT_FOUND:
        raise HiroError(
            Code.UNAVAILABLE,
            f"Its {what} names a program that is not on Hiro's PATH. Give its full path, or start "
            "Hiro again from a shell that finds it. For a service, first run `hiro-supervisor "
            "service install` there.",
        )
    if status != 0 or not secret:
        how = f"ended with status {status}" if status > 0 else "printed nothing in time"
        raise HiroError(
            Code.UNAVAILABLE,
            f"Its {what} {how}. It must print the secret within {_COMMAND_SECONDS:g} s, with no "
            "terminal to ask at.",
        )
    return secret
