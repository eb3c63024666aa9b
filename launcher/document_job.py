"""Extract text from PDF and Word files. Runs as the child process of documents.py."""

import io
import re
import sys
import zipfile
from collections.abc import Iterator
from typing import Any

import msgspec

from launcher import process
from launcher.documents import Limits
from protocol.errors import Code, HiroError
from protocol.message import Failure

_ENCRYPTED = "It is encrypted. Save a copy without the password."
_NO_TEXT = "It has no text: it is blank, or only scans or pictures. Run it through OCR first."
_DAMAGED = "It is damaged, or is not a PDF or a Word document. Save or export it again."
#: Word keeps both its old format and an encrypted .docx in a compound file.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_LIGATURES = dict(enumerate(("ff", "fi", "fl", "ffi", "ffl", "st", "st"), 0xFB00))
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\xad\ud800-\udfff]")
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
#: Tracked deletions, and the second copy of a text box that is kept for old programs.
_UNSEEN = ("del", "moveFrom", "Fallback")
_MARGINS = ("header", "footer", "footnotes", "endnotes", "comments")


def _read(data: bytes, limits: Limits) -> str:
    if not data:
        raise HiroError(Code.INVALID, "It is empty. Download or save it again.")
    if data.startswith(_COMPOUND_FILE):
        old = "It is in Word's old .doc format. Save it as .docx."
        is_encrypted = "EncryptedPackage".encode("utf-16-le") in data
        raise HiroError(Code.INVALID, _ENCRYPTED if is_encrypted else old)
    parts, size = [], 0
    for part in _of_word(data) if data.startswith(b"PK") else _of_pdf(data, limits):
        if text := _NOT_TEXT.sub("", "\n".join(part.splitlines())).translate(_LIGATURES).strip():
            parts.append(text)
            size += len(text.encode()) + 2
        if size > limits.text_bytes:
            message = f"Its text is over the limit of {limits.text_bytes:,} bytes. Split it."
            raise HiroError(Code.TOO_LARGE, message)
    if not parts:
        raise HiroError(Code.INVALID, _NO_TEXT)
    return "\n\n".join(parts)


def _of_pdf(data: bytes, limits: Limits) -> Iterator[str]:
    import pypdf

    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        # Many PDFs are encrypted only to forbid changes, and open with an empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise HiroError(Code.INVALID, _ENCRYPTED)
    except NotImplementedError:  # Such as certificate-based encryption.
        raise HiroError(Code.INVALID, _ENCRYPTED if b"/Encrypt" in data else _DAMAGED) from None
    if (pages := len(reader.pages)) > limits.pages:
        message = f"It has {pages:,} pages, over the limit of {limits.pages:,}. Split it."
        raise HiroError(Code.TOO_LARGE, message)
    yield from (page.extract_text() for page in reader.pages)
    # Form field values are not part of any page's text.
    fields = reader.get_form_text_fields().items()
    yield "\n".join(f"{name}: {it}" for name, it in fields if it and isinstance(it, str))


def _of_word(data: bytes) -> Iterator[str]:
    import docx
    from docx.oxml.parser import parse_xml

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if b"//purl.oclc.org/ooxml/" in archive.read("_rels/.rels"):
            message = "It is in the Strict Open XML format. Save it as an ordinary Word document."
            raise HiroError(Code.INVALID, message)
    document = docx.Document(io.BytesIO(data))
    yield from _blocks(document.element)
    for it in document.part.rels.values():
        if it.reltype.rpartition("/")[2] in _MARGINS and not it.is_external:
            yield from _blocks(parse_xml(it.target_part.blob))


def _blocks(parent: Any) -> Iterator[str]:
    """Yield paragraph and table-row text, including the tracked insertions, form fields and text
    boxes that python-docx's own `text` leaves out."""
    for it in _within(parent, "p", "tr"):
        if it.tag == f"{_W}tr":
            cells = [" ".join(_blocks(cell)).strip() for cell in _within(it, "tc")]
            yield " | ".join(cells) if any(cells) else ""
        else:
            runs = list(_within(it, "r"))
            yield "".join(run.text for run in runs)
            yield from (text for run in runs for text in _blocks(run))


def _within(parent: Any, *names: str) -> Iterator[Any]:
    """Yield the outermost descendants that have one of these tag names."""
    for it in parent.iterchildren("{*}*"):
        if it.tag.removeprefix(_W) in names:
            yield it
        elif it.tag.rpartition("}")[2] not in _UNSEEN:
            yield from _within(it, *names)


def _reply(data: bytes, limits: Limits) -> str | Failure:
    try:
        return _read(data, limits)
    except HiroError as error:
        return Failure(error.code, error.message)
    except MemoryError:
        return Failure(Code.TOO_LARGE, limits.out_of_memory().message)
    except Exception:  # A parser's errors are of any type, and may quote the document.
        return Failure(Code.INVALID, _DAMAGED)


def _main() -> None:
    limits, size = msgspec.json.decode(sys.stdin.buffer.readline(), type=tuple[Limits, int])
    data = sys.stdin.buffer.read(size)
    process.exit_with_owner()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (limits.memory_mib << 20,) * 2)
    sys.stdout.buffer.write(msgspec.json.encode(_reply(data, limits)) + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    _main()
