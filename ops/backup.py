"""Write and restore backups: a zip of the databases, hiro.toml and a SHA-256 manifest.

The brain and the worktrees are left out, since Hiro rebuilds them. Each database is its own
snapshot; no transaction spans two of them, so that is enough.
"""

import hashlib
import os
import shutil
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

import msgspec

from launcher import backup_temp_files, runtime
from launcher.home import Home
from protocol.errors import Code, HiroError
from store.schema import ASSISTANT, SCHEMAS
from store.snapshot import copy_of

_FORMAT = 1
_MANIFEST = "manifest.json"
_SETTINGS = "hiro.toml"
_MEMBERS = (*(f"{schema.name}.db" for schema in SCHEMAS), _SETTINGS)
_OPEN_FILES = Path("/proc/self/fd")
_BLOCK = 1 << 20


class Manifest(msgspec.Struct, frozen=True):
    format: int
    created_at: datetime
    files: dict[str, str]


def save(home: Home, target: Path) -> tuple[Manifest, list[HiroError]]:
    """Write a backup. Return its manifest, and an error for each damaged database left out."""
    present, left_out = [], []
    for schema in SCHEMAS:
        try:
            present += [schema] if schema.inspect(home.data) else []
        except HiroError as error:
            left_out.append(error)
    if left_out and ASSISTANT not in present:
        raise left_out[0]
    if not present:
        raise HiroError(Code.NOT_FOUND, f"There is no data in {home.path} yet. Check HIRO_HOME.")
    with (
        backup_temp_files.copying(home, target.parent) as (name, scratch),
        _atomic_output(target, name) as draft,
    ):
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            sums = {}
            for schema in present:
                with copy_of(schema, home.data, scratch) as copy:
                    sums[f"{schema.name}.db"] = _pack(copy, archive, f"{schema.name}.db")
            if home.settings.exists():
                with home.settings.open("rb") as settings:
                    sums[_SETTINGS] = _pack(settings, archive, _SETTINGS)
            manifest = Manifest(_FORMAT, datetime.now().astimezone(), dict(sorted(sums.items())))
            archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
        with _reading(draft, target) as (archive, written):  # Verify it as a restore would.
            for member in written.files:
                with archive.open(member) as packed:
                    _verify(packed, member, written)
    return manifest, left_out


@contextmanager
def _atomic_output(target: Path, name: Path) -> Iterator[IO[bytes]]:
    """Yield a file that replaces `target` after the block. On Linux it is unnamed until then."""
    nameless = None
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with suppress(OSError):  # Not every file system supports O_TMPFILE.
            nameless = os.open(target.parent, os.O_TMPFILE | os.O_RDWR, 0o600)
    if nameless is None:
        name.touch(mode=0o600, exist_ok=False)
    with name.open("r+b") if nameless is None else os.fdopen(nameless, "r+b") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        if nameless is not None:
            # Python follows the /proc link only if given a `src_dir_fd`, which is otherwise unused
            # here.
            os.link(_OPEN_FILES / str(nameless), name, src_dir_fd=nameless)
    name.replace(target)


def _pack(file: IO[bytes], archive: zipfile.ZipFile, member: str) -> str:
    """Add the file to the archive, and return its SHA-256."""
    entry = zipfile.ZipInfo(member, time.localtime()[:6])
    entry.compress_type, entry.file_size = archive.compression, os.fstat(file.fileno()).st_size
    digest = hashlib.sha256()
    with archive.open(entry, "w") as packed:
        while block := file.read(_BLOCK):
            digest.update(block)
            packed.write(block)
    return digest.hexdigest()


def restore(home: Home, source: Path, *, force: bool) -> tuple[Manifest, Path | None]:
    """Restore a backup, and return its manifest and where the old data was moved.

    Nothing is deleted except the brain.
    """
    from actors.model_agent.accounts.after_restore import (
        disarm,
    )  # Imported late, since a backup does not need it.

    home.create()
    if runtime.is_held(home):
        raise HiroError(Code.CONFLICT, "Hiro is running. Run `hiro-supervisor stop` first.")
    with runtime.holding(home.lock, 1), backup_temp_files.copying(home, home.path):
        occupied = any(home.data.iterdir())
        if occupied and not force:
            raise HiroError(
                Code.CONFLICT,
                f"{home.data} already holds data. Add --force to set it aside and restore over it.",
            )
        with tempfile.TemporaryDirectory(dir=home.path, prefix=backup_temp_files.STAGED) as name:
            staged = Path(name, "data")
            manifest = _unpack(source, staged)
            if ASSISTANT.path(staged).exists():
                disarm(staged)
            aside = None
            if occupied:
                prefix = (
                    f"{backup_temp_files.SET_ASIDE}{datetime.now().astimezone():%Y%m%d-%H%M%S}-"
                )
                aside = Path(tempfile.mkdtemp(dir=home.path, prefix=prefix)) / "data"
            _move_in(home, staged, aside)
    return manifest, aside


def _move_in(home: Home, staged: Path, aside: Path | None) -> None:
    # In this order, a crash at any point leaves old data, new data, or an error at the next start.
    shutil.rmtree(home.brain, ignore_errors=True)
    for schema in SCHEMAS:
        if schema.path(staged).exists():
            schema.mark_created(home.data)
    if (staged / _SETTINGS).exists() and not home.settings.exists():
        (staged / _SETTINGS).replace(home.settings)
    (staged / _SETTINGS).unlink(missing_ok=True)
    if aside is None:
        home.data.rmdir()
    else:
        home.data.replace(aside)
    staged.replace(home.data)
    for schema in SCHEMAS:
        if not schema.path(home.data).exists():
            schema.created_marker(home.data).unlink(missing_ok=True)


def _unpack(source: Path, folder: Path) -> Manifest:
    folder.mkdir(mode=0o700)
    with _reading(source, source) as (archive, manifest):
        size = sum(archive.getinfo(member).file_size for member in manifest.files)
        if size > shutil.disk_usage(folder).free:
            raise HiroError(Code.STORAGE, f"{source} needs {size >> 20} MiB. Free some space.")
        for member in manifest.files:
            path = Path(archive.extract(member, folder))
            path.chmod(0o600)
            with path.open("r+b") as file:
                os.fsync(file.fileno())
                _verify(file, member, manifest)
    for schema in SCHEMAS:
        try:
            schema.inspect(folder, thorough=True)
        except HiroError as error:
            cause = error.message.replace(str(schema.path(folder)), f"{schema.name}.db in {source}")
            raise HiroError(error.code, cause) from None
    return manifest


@contextmanager
def _reading(file: Path | IO[bytes], name: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    try:
        with zipfile.ZipFile(file) as archive:
            with archive.open(_MANIFEST) as listed:
                manifest = msgspec.json.decode(listed.read(65536), type=Manifest)
            if manifest.format > _FORMAT or not set(manifest.files) <= set(_MEMBERS):
                raise HiroError(Code.STORAGE, f"{name} is from a newer Hiro. Upgrade Hiro.")
            yield archive, manifest
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, msgspec.DecodeError):
        raise HiroError(
            Code.STORAGE, f"{name} is damaged, or is not a backup of Hiro's. Nothing was changed."
        ) from None


def _verify(file: IO[bytes], member: str, manifest: Manifest) -> None:
    digest = hashlib.sha256()
    while block := file.read(_BLOCK):
        digest.update(block)
    if digest.hexdigest() != manifest.files[member]:
        raise zipfile.BadZipFile(f"{member} has changed")
