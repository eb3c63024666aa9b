"""Finds and redacts account secrets in files, process environments and server replies."""

import base64
import mmap
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from actors.connector.channel import DISTINCT_SECRET, HIDDEN
from launcher import process
from launcher.home import Home
from protocol.accounts import Account
from protocol.connector import FindSecret, Found
from protocol.oauth import xoauth2


def redact(said: bytes, secrets: Iterable[str]) -> bytes:
    for secret in secrets:
        if len(secret) >= DISTINCT_SECRET:
            said = said.replace(secret.encode(), HIDDEN.encode())
    return said


def as_sent(account: Account, tokens: list[str]) -> list[str]:
    """Return the tokens and their XOAUTH2 encodings, which a server may echo in an error."""
    users = {account.user, account.smtp_user or account.user}
    lines = (xoauth2(user, it).encode() for user in users for it in tokens)
    return [*tokens, *(base64.b64encode(it).decode() for it in lines)]


def find(secrets: list[str], account: Account, job: FindSecret) -> Found:
    distinct = [it for it in secrets if len(it) >= DISTINCT_SECRET]

    def is_among(words: Iterable[str]) -> bool:
        return any(word in secrets or any(it in word for it in distinct) for word in words)

    home = Home(Path(job.home))
    folders = (home.data, home.log.parent, home.run)
    files = [home.settings, *(it for folder in folders for it in folder.glob("*"))]
    files = [it for it in files if distinct and it.is_file()]
    breaches = [str(file) for file in files if any(_holds(file, it.encode()) for it in distinct)]
    written = (word.strip("\"';") for word in account.credential.where.split())
    if is_among([*written, msgspec.json.encode(account).decode()]):
        breaches.append("the command or the URL that Hiro would store")
    surroundings = list(_surroundings(job.mark or os.environ["HIRO_MARK"]))
    breaches += [
        f"the environment or arguments of process {pid}"
        for pid, values in surroundings
        if is_among(values)
    ]
    searched = f"{len(files)} files of data, logs and settings, nor " if distinct else ""
    short = "" if distinct else " It is too short to be told from other text in the files."
    return Found(
        tuple(breaches),
        f"It comes from the {account.credential.source.replace('-', ' ')}, over a pipe. It is not "
        f"in {searched}the environment or arguments of {len(surroundings)} processes.{short}",
    )


def _holds(path: Path, secret: bytes) -> bool:
    with (
        suppress(OSError, ValueError),  # It has gone, or is empty.
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return content.find(secret) >= 0
    return False


def _surroundings(mark: str) -> Iterator[tuple[int, list[str]]]:
    for found in process.marked(mark):
        with suppress(Exception):  # It has ended.
            yield found.pid, [*found.environ().values(), *found.cmdline()]
