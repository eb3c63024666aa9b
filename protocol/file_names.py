"""A name that a stranger gave to a file, made safe for a folder, a header and a terminal."""

import re
import unicodedata

_RESERVED = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)")
#: File systems take 255.
_MAX_BYTES = 200


def file_name(given: str) -> str:
    """It has no folder, is not hidden, and cannot disguise its ending by the text's direction."""
    last = re.split(r"[/\\]", given)[-1]
    visible = "".join(it for it in last if not unicodedata.category(it).startswith("C"))
    name = re.sub(r'[<>:"|?*]', "_", " ".join(visible.split())).lstrip(".- ").rstrip(". ")
    if len(name.encode()) > _MAX_BYTES:
        ending = "".join(re.findall(r"\.\w{1,10}$", name, re.ASCII))
        name = name.encode()[: _MAX_BYTES - len(ending)].decode(errors="ignore") + ending
    return f"_{name}" if _RESERVED.match(name) else name or "attachment"
