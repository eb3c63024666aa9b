"""Resumable downloads from the Hugging Face hub,
whose own client restarts after an interruption."""

import hashlib
import re
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

import httpx2
import huggingface_hub as hub
import tenacity
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]
from msgspec import Struct

from actors.model_agent.model.catalog import Release
from protocol.errors import Code, HiroError

_SILENCE_SECONDS = 60.0


class Remote(Struct, frozen=True):
    url: str
    size: int
    #: For a large file, its SHA-256.
    etag: str
    path: Path

    @property
    def part(self) -> Path:
        """The partial file, named by ETag so that parts of two versions are never joined."""
        return self.path.with_name(
            f"{self.path.name}.{re.sub(r'[^0-9a-f]', '', self.etag)[:16]}.part"
        )

    def on_disk(self) -> int:
        return next((it.stat().st_size for it in (self.path, self.part) if it.exists()), 0)


def locate(release: Release, name: str, path: Path) -> Remote:
    url = hub.hf_hub_url(release.repo, name, revision=release.revision)
    found = hub.get_hf_file_metadata(url, timeout=30)
    return Remote(url, found.size or 0, found.etag or "", path)


def download(remote: Remote, on_progress: Callable[[int], None]) -> None:
    if remote.path.exists():
        return
    remote.path.parent.mkdir(parents=True, exist_ok=True)
    tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(httpx2.TransportError),
        wait=tenacity.wait_exponential(0.5, max=10),
        stop=tenacity.stop_after_attempt(5),
        reraise=True,
    )(_continue, remote, on_progress)
    with remote.part.open("rb") as file:
        sound = (
            len(remote.etag) != 64 or hashlib.file_digest(file, "sha256").hexdigest() == remote.etag
        )
    if not sound:
        remote.part.unlink()
        raise HiroError(Code.MODEL, f"{remote.path.name} arrived damaged. Try again to refetch it.")
    remote.part.replace(remote.path)


def _continue(remote: Remote, on_progress: Callable[[int], None]) -> None:
    have = remote.on_disk()
    if 0 < remote.size <= have:
        return
    headers = {**build_hf_headers(), "Accept-Encoding": "identity"}
    headers |= {"Range": f"bytes={have}-"} if have else {}
    with hub.get_session().stream(
        "GET", remote.url, headers=headers, timeout=_SILENCE_SECONDS, follow_redirects=True
    ) as response:
        hf_raise_for_status(response)
        resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with remote.part.open("ab" if resumed else "wb") as file:
            for block in response.iter_bytes():
                file.write(block)
                on_progress(file.tell())
