"""Sanitise untrusted file names for use in a folder, a header or a terminal."""

import re
import unicodedata

_RESERVED = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)")
# File systems allow 255.
_MAX_BYTES = 200


def file_name(given: str) -> str:
    """Return a name with no folder, leading dot, or direction marks to disguise its extension."""
    last = re.split(r"[/\\]", given)[-1]
    visible = "".join(it for it in last if not unicodedata.category(it).startswith("C"))
    name = re.sub(r'[<>:"|?*]', "_", " ".join(visible.split())).lstrip(".- ").rstrip(". ")
    if len(name.encode()) > _MAX_BYTES:
        ending = "".join(re.findall(r"\.\w{1,10}$", name, re.ASCII))
        name = name.encode()[: _MAX_BYTES - len(ending)].decode(errors="ignore") + ending
    return f"_{name}" if _RESERVED.match(name) else name or "attachment"
