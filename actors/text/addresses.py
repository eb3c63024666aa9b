"""Finding email addresses in text, and comparing them."""

import re
from collections.abc import Iterable

ADDRESS = re.compile(r"(?<![\w.+'%-])\w[\w.+'%-]*@[\w-]+(?:\.[\w-]+)+")


def lowercased(addresses: Iterable[str]) -> set[str]:
    return {it.lower() for it in addresses}
