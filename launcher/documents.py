"""Get the text of a PDF or Word file. The file is untrusted, so a child process parses it."""

import threading
from pathlib import Path

import msgspec

from launcher import confinement, process
from protocol.cancel import Cancel
from protocol.clock import AwakeClock
from protocol.errors import Code, HiroError
from protocol.message import Failure

SUFFIXES = (".pdf", ".docx")
_WATCH_SECONDS = 0.1


class Limits(msgspec.Struct, frozen=True):
    file_bytes: int = 50 * 1024 * 1024
    # PDFs only. A Word document has no pages until it is laid out.
    pages: int = 1000
    text_bytes: int = 4 * 1024 * 1024
    seconds: float = 120.0
    memory_mib: int = 512

    def out_of_memory(self) -> HiroError:
        message = f"Reading it takes over the limit of {self.memory_mib} MiB of memory. Split it."
        return HiroError(Code.TOO_LARGE, message)


LIMITS = Limits()


def text_of(data: bytes, cancel: Cancel | None = None, limits: Limits = LIMITS) -> str:
    """Return a document's text, detecting its format from the bytes.

    Error messages refer to the document as "it", and never quote its content.
    """
    if len(data) > limits.file_bytes:
        message = f"It is over the limit of {limits.file_bytes:,} bytes. Split it."
        raise HiroError(Code.TOO_LARGE, message)
    try:
        reply = msgspec.json.decode(_ask(data, cancel or Cancel(), limits), type=str | Failure)
    except (msgspec.DecodeError, UnicodeError):
        message = "Its reader crashed, so it may be damaged. Save or export it again."
        raise HiroError(Code.INVALID, message) from None
    if isinstance(reply, Failure):
        raise HiroError(reply.code, reply.message)
    return str(reply)


def _ask(data: bytes, cancel: Cancel, limits: Limits) -> bytes:
    command = process.python_module("launcher.document_job")
    if confinement.unavailable_reason() is None:
        command = confinement.confined(command)
    over, stop, clock = threading.Event(), Cancel(), AwakeClock()

    def watch() -> None:
        late = f"Reading it takes over the limit of {limits.seconds:g} s. Split it."
        while not over.wait(_WATCH_SECONDS):
            if clock.advance() > limits.seconds:
                stop.set(HiroError(Code.TOO_LARGE, late))
            # On Linux the kernel enforces this limit too. Elsewhere only this check does.
            elif process.memory_bytes(child.pid) > limits.memory_mib << 20:
                stop.set(limits.out_of_memory())

    with (
        process.Child(command, Path(__file__).parent, keep_errors=False, may_stray=False) as child,
        cancel.interrupting(child.kill),
        stop.interrupting(child.kill),
    ):
        threading.Thread(target=watch, daemon=True).start()
        try:
            child.tell(msgspec.json.encode((limits, len(data))))
            child.tell(data)
            # JSON escaping can turn one byte into six.
            reply = child.output.readline(6 * limits.text_bytes + 1000)
        finally:
            over.set()
    cancel.check()
    stop.check()
    return reply
