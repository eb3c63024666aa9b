"""A job that puts a model on disk. It prints its progress as lines of JSON.

It is a process of its own so that the model-agent never carries numpy or the hub's client.
"""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import httpx2
import huggingface_hub as hub
import msgspec
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

from actors.model_agent.model import convert, convert_encoder
from actors.model_agent.model.catalog import CHAT, FetchLine, Release
from actors.model_agent.model.download import Remote, download, locate
from launcher import process
from launcher.home import model_cache
from launcher.runtime import holding
from protocol.errors import Code, HiroError
from protocol.message import Update

_REFUSALS = (401, 403, 404, 410, 451)
_SOURCES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
#: Q4_0 is a little under a third of BF16 weights, as Q8_0 is of F32 ones.
_CONVERTED_SHARE = 0.35
_SPARE_BYTES = 200_000_000


def fetch_first(releases: list[Release]) -> None:
    model_cache().mkdir(parents=True, exist_ok=True)
    with holding(model_cache() / "fetch.lock", -1):
        if any(release.path.exists() for release in releases):
            return  # Another home fetched it meanwhile.
        for release, fallback in zip(releases, [*releases[1:], None], strict=True):
            try:
                _fetch(release, _files(release))
                return
            except HfHubHTTPError as error:
                status = error.response.status_code
                refused = f"The hub refused {release.name} (status {status})."
                if status not in _REFUSALS:
                    raise HiroError(Code.MODEL, f"{refused} Try again later.") from None
                if fallback is None:
                    remedy = "Check [model] name; a gated model needs HF_TOKEN."
                    message = f"{refused} {remedy}" if release.role == CHAT else refused
                    raise HiroError(Code.MODEL, message) from None
                _tell(Update("notice", f"{refused} Using {fallback.name} instead."))


def _files(release: Release) -> list[Remote]:
    if release.file:
        return [locate(release, release.file, release.path)]
    names = hub.model_info(release.repo, revision=release.revision, timeout=30).siblings or ()
    wanted = [it.rfilename for it in names if "/" not in it.rfilename]
    wanted = [name for name in wanted if name in _SOURCES or name.endswith(".safetensors")]
    return [locate(release, name, _weights(release) / name) for name in wanted]


def _fetch(release: Release, files: list[Remote]) -> None:
    total, have = sum(it.size for it in files), sum(it.on_disk() for it in files)
    needed = total - have + (0 if release.file else int(total * _CONVERTED_SHARE)) + _SPARE_BYTES
    if (free := shutil.disk_usage(model_cache()).free) < needed:
        raise HiroError(
            Code.MODEL,
            f"{release.name} needs {_size(needed)} in {model_cache()}, and {_size(free)} is free. "
            f"Free some space, set HIRO_MODEL_CACHE to another disk, or {release.role.instead}.",
        )
    verb = f"Resuming, at {_size(have)}, the download of" if have else "Downloading"
    then = "" if release.file else " It is then converted, to a third of that size."
    where = f"from {hub.constants.ENDPOINT} into {model_cache()}"
    _tell(Update("notice", f"{verb} {release.name} ({_size(total)}) {where}.{then}"))
    show = _meter(f"Downloading the {release.role.noun}")
    before = 0
    for file in files:
        download(file, lambda done, before=before: show(before + done, total))  # type: ignore[misc]
        before += file.size
    if not release.file:
        converter = convert.convert if release.role == CHAT else convert_encoder.convert
        converter(_weights(release), release.path, _meter(f"Converting the {release.role.noun}"))
        shutil.rmtree(_weights(release))


def _weights(release: Release) -> Path:
    return release.path.parent / "weights"


def _meter(label: str) -> Callable[[int, int], None]:
    shown_at = 0.0

    def show(done: int, total: int) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > 0.25:
            shown_at = time.monotonic()
            _tell(Update("progress", label, done, total))

    return show


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _tell(update: Update | None, error: str | None = None) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(FetchLine(update, error)) + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    process.exit_with_owner()
    asked = msgspec.json.decode(sys.argv[1], type=list[Release])
    try:
        fetch_first(asked)
    except HiroError as failure:
        _tell(None, failure.message)
    except (httpx2.HTTPError, OfflineModeIsEnabled) as failure:
        _tell(
            None,
            f"Cannot download the model from {hub.constants.ENDPOINT} ({failure}). Check the "
            f"network and try again: the download resumes. Or {asked[0].role.instead}.",
        )
    except OSError as failure:
        _tell(None, f"Cannot store the model in {model_cache()}: {failure.strerror or failure}.")
