"""llama.cpp's server, in a process of its own so that a crash or a stop frees all its memory.

It reads its Launch from its input, and prints a line that starts with LISTENING when it is ready.
"""

import os
import sys
import threading
from typing import Any

import msgspec

from launcher import process

LISTENING = b"listening at "
_TEXTS_TOGETHER = 8


class Launch(msgspec.Struct, frozen=True):
    model: str
    context_tokens: int
    threads: int
    #: The folder for saved prompt prefixes, or None to run as an embedding server.
    prompts: str | None
    key: str = msgspec.field(default_factory=lambda: os.urandom(24).hex())


def explain_import(output: str, instead: str) -> str:
    """Why the runtime's library did not load."""
    if "libgomp" in output:
        return (
            "llama.cpp needs the system's OpenMP library. Install libgomp1 (Debian, Ubuntu) or "
            f"libgomp (Fedora), or {instead}."
        )
    cause = output.strip().rpartition("\n")[2] or "it crashed"
    return f"llama.cpp does not run on this machine ({cause}), so {instead}."


def parameters(launch: Launch) -> Any:
    import xllamacpp  # 100 MB of native code, which only this process needs.

    params = xllamacpp.CommonParams()
    params.model.path = launch.model
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = launch.threads
    if launch.prompts is None:
        params.embedding = True
        params.n_parallel = _TEXTS_TOGETHER
        # A text must fit one batch. A larger one is no faster, and costs 1 MB a token.
        params.n_batch = params.n_ubatch = launch.context_tokens
        params.n_ctx = 2 * launch.context_tokens * _TEXTS_TOGETHER  # A slot needs room to spare.
        params.cache_ram_mib = 0
    else:
        params.n_ctx = launch.context_tokens
        params.n_parallel = 1
        # On a CPU it is slower than plain attention, by a seventh behind the planner's prompt.
        params.flash_attn_type = type(params.flash_attn_type).LLAMA_FLASH_ATTN_TYPE_DISABLED
        # A request is given up only between batches, and a chat turn may be waiting for that.
        params.n_batch = params.n_ubatch = 128
        params.cache_ram_mib = 512
        # Each is 50 MiB of a hybrid model's state. A prompt makes up to three, near its end.
        params.n_ctx_checkpoints = 4
        params.slot_save_path = f"{launch.prompts}/"
    params.warmup = False  # The first request does the same, and someone is waiting for it.
    params.verbosity = 1  # Errors only.
    # By default it would answer any program or web page on this machine.
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [launch.key]
    params.ui = False
    return params


def main() -> None:
    launch = msgspec.json.decode(sys.stdin.buffer.readline(), type=Launch)
    process.exit_with_owner()
    import xllamacpp

    server = xllamacpp.Server(parameters(launch))
    sys.stdout.buffer.write(b"\n" + LISTENING + server.listening_address.encode() + b"\n")
    sys.stdout.buffer.flush()
    threading.Event().wait()


if __name__ == "__main__":
    main()
