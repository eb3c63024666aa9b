"""Splits a long note into parts, to bound the cost of rendering each page."""

import re

from actors.text.terms import pieces

PART_CHARACTERS = 50_000

_FENCE = re.compile(r"^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", re.MULTILINE)
_TABLE_HEAD = re.compile(r"^(?=.*\|).{1,2000}\n(?=.*\|)(?=.*-)[ \t|:-]{3,2000}\n", re.MULTILINE)
_DEFINITION = re.compile(r"^ {0,3}\[[^\[\]\n^]{1,200}\]:[ \t]+\S{1,2000}", re.MULTILINE)


def parts_of(text: str) -> list[str]:
    return list(pieces(text.replace("\r\n", "\n"), PART_CHARACTERS))


def standing_alone(parts: list[str], at: int) -> str:
    """Return one part's Markdown, with the link definitions and open fence or table it needs."""
    if len(parts) == 1:
        return parts[0]
    before = "".join(parts[:at])
    definitions = "\n".join(_DEFINITION.findall("".join(parts)))
    opening = _open_fence(before) or _open_table(before)
    return f"{next(pieces(definitions, PART_CHARACTERS))}\n\n{opening}{parts[at]}"


def _open_fence(text: str) -> str:
    opened = ""
    for marks, rest in _FENCE.findall(text):
        if not opened:
            opened = marks
        elif marks.startswith(opened) and not rest.strip():
            opened = ""
    return opened and f"{opened[:PART_CHARACTERS]}\n"


def _open_table(text: str) -> str:
    heads = _TABLE_HEAD.findall(text.rpartition("\n\n")[2])
    return heads[-1] if heads else ""
