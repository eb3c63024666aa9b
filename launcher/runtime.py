"""How a running system is found: a file that says where, and a lock that says whether."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from launcher.files import write_private
from launcher.home import Home
from launcher.settings import Settings
from launcher.settings_file import flatten
from protocol.errors import Code, HiroError
from protocol.message import Address


class Runtime(msgspec.Struct, frozen=True):
    """Written by the supervisor for its owner alone. After a crash it is stale."""

    #: So that a copy of a running home does not lead to the original.
    home: str
    pid: int
    address: Address
    #: Carried by every process of this run: see launcher.process.
    mark: str
    #: Keyed digests, so that a command can tell what differs and no API key is written down.
    settings: dict[str, str]
    health_port: int = 0
    #: The variables that it was started with, of those that override a setting.
    overrides: tuple[str, ...] = ()

    @property
    def status_route(self) -> str:
        """Where the health port gives the whole status, to those who have the key."""
        return f"/status/{hmac.digest(self.address.key, b'status', 'sha256').hex()}"


class Boot(msgspec.Struct, frozen=True):
    """An actor's first line of input. A pipe keeps the keys out of its environment."""

    incarnation: str
    home: str
    address: Address
    mark: str
    settings: Settings
    is_first: bool = True


def digests(settings: Settings, key: bytes) -> dict[str, str]:
    return {
        name: hmac.digest(key, repr(value).encode(), "sha256")[:8].hex()
        for name, value in flatten(settings).items()
    }


def publish(home: Home, runtime: Runtime) -> None:
    home.run.mkdir(mode=0o700, exist_ok=True)
    write_private(home.runtime, msgspec.json.encode(runtime))


def withdraw(home: Home, runtime: Runtime) -> None:
    current = published(home)
    if current is not None and current.mark == runtime.mark:
        home.runtime.unlink(missing_ok=True)


def published(home: Home) -> Runtime | None:
    with suppress(FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        found = msgspec.json.decode(home.runtime.read_bytes(), type=Runtime)
        return found if Path(found.home) == home.path else None
    return None


@contextmanager
def holding(lock_file: Path, seconds: float) -> Iterator[None]:
    """The system releases the lock however its holder ends. Waits for ever if `seconds` < 0."""
    import filelock  # Slow to import, and `status` of a running system does not need it.

    try:
        held = filelock.FileLock(lock_file, mode=0o600).acquire(seconds, poll_interval=0.005)
    except filelock.Timeout:
        raise HiroError(Code.BUSY, f"Another Hiro process holds {lock_file}.") from None
    with held:
        yield


def is_held(home: Home) -> bool:
    if not home.path.is_dir():
        return False
    try:
        with holding(home.lock, 0):
            return False
    except HiroError:
        return True
