"""Maps model names to releases on the hub and to files in the cache."""

import re
from pathlib import Path

from msgspec import Struct

from launcher.home import model_cache
from launcher.paths import typed_path
from protocol.errors import Code, HiroError
from protocol.message import Update


class Role(Struct, frozen=True):
    """Message wording for a model's role: chat or embedding."""

    noun: str
    event: str
    #: What the owner can do if it cannot run here, if its file is of no use, and if it is slow.
    instead: str
    another: str
    when_slow: str


_DO_WITHOUT = 'set [model] embedding = "none"'
CHAT = Role(
    *("model", "model", "run `hiro model use URL`"),
    *("choose another with [model] name", "raise [model] load_seconds"),
)
EMBEDDING = Role("embedding model", "embedding", _DO_WITHOUT, _DO_WITHOUT, _DO_WITHOUT)


class Release(Struct, frozen=True):
    """A model on the hub."""

    repo: str
    #: None: convert the publisher's own weights.
    file: str | None = None
    revision: str = "main"
    #: The approximate download size, to tell the owner before any network request.
    gigabytes: float | None = None
    role: Role = CHAT

    @property
    def name(self) -> str:
        return f"{self.repo}/{self.file}" if self.file else self.repo

    @property
    def path(self) -> Path:
        precision = "Q4_0" if self.role == CHAT else "Q8_0"
        converted = f"{self.repo.partition('/')[2]}-{precision}.gguf"
        return model_cache() / self.repo.replace("/", "--") / (self.file or converted)


class FetchLine(Struct, frozen=True):
    """One line of the fetch job's output."""

    update: Update | None = None
    error: str | None = None


DEFAULT = Release(
    "unsloth/Qwen3.5-4B-GGUF",
    "Qwen3.5-4B-Q4_K_M.gguf",
    "e87f176479d0855a907a41277aca2f8ee7a09523",
    2.7,
)
FALLBACK = Release(
    "HuggingFaceTB/SmolLM3-3B", None, "fcdab600285a1a9288ed2b08a38e2499bb9cca79", 6.2
)
#: Too small to be of use, but it runs the whole runtime in seconds.
TINY = Release(
    "HuggingFaceTB/SmolLM2-135M-Instruct", None, "12fd25f77366fa6b3b4b768ec3050bf629380bac", 0.3
)
ENCODER = Release(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    gigabytes=0.5,
    role=EMBEDDING,
)
_KNOWN = {release.name.lower(): release for release in (DEFAULT, FALLBACK, TINY)}
_ON_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)[/:]((?:\w[\w.-]*/)*\w[\w.+-]*\.gguf)", re.I | re.A)


def choices(name: str | None, home: Path) -> tuple[Release, ...] | Path:
    """A file on disk, or else releases to try in order."""
    if name is None:
        return DEFAULT, FALLBACK
    if name.lower() in _KNOWN:
        return (_KNOWN[name.lower()],)
    path = home / typed_path(name)
    if path.is_file():
        return path
    if on_hub := _ON_HUB.fullmatch(name):
        return (Release(on_hub[1], on_hub[2]),)
    raise HiroError(
        Code.MODEL,
        f"[model] name is {name!r}, which is no file on disk. Give the path of a GGUF file, or "
        "OWNER/REPO/FILE.gguf for one on huggingface.co; for a server's model, set [model] url.",
    )


def require_gguf(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise HiroError(Code.MODEL, f"{path} is not a GGUF file. Delete it, or choose another.")


def on_disk(name: str | None, home: Path) -> Path | None:
    return first_on_disk(choices(name, home))


def first_on_disk(found: tuple[Release, ...] | Path) -> Path | None:
    if isinstance(found, Path):
        return found
    return next((release.path for release in found if release.path.is_file()), None)
