"""Find a running Hiro: the runtime file has its address, and a lock shows that it is alive."""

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
    """The runtime file, written by the supervisor and private to the user. Stale after a crash."""

    # Checked on reading, so that a copy of a running home does not connect to the original.
    home: str
    pid: int
    address: Address
    #: Carried by every process of this run: see launcher.process.
    mark: str
    # Keyed digests, so that a command can see which settings differ without storing API keys.
    settings: dict[str, str]
    health_port: int = 0
    # The setting-overriding environment variables that it was started with.
    overrides: tuple[str, ...] = ()

    @property
    def status_route(self) -> str:
        """The health port's path for the full status. It is derived from the bus key."""
        return f"/status/{hmac.digest(self.address.key, b'status', 'sha256').hex()}"


class Boot(msgspec.Struct, frozen=True):
    """An actor's start-up data, sent on stdin to keep the keys out of its environment."""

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
    """Hold a file lock, which the OS releases if we die. Waits for ever if `seconds` < 0."""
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
