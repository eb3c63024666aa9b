"""Re-indent new lines so that they fit where they go, in the file's own style."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from actors.candidate_builder.editor.lines import indent_of

_TRIPLE = re.compile(r"\"\"\"|'''")
_DEFINITION = re.compile(r"\s*(?:async\s+def|def|class)\s")
_DOCSTRING = re.compile(r"\s*[rRuU]?(?:\"\"\"|''')")


def width(line: str) -> int:
    return len(indent_of(line).expandtabs(4))


def unit_of(lines: Sequence[str]) -> str | None:
    """Detect the indentation unit of these lines, or None if they have none."""
    solid = [line for line in lines[:2000] if line.strip()]
    steps = [(a, b) for a, b in pairwise(solid) if width(b) > width(a)]
    opened = [(a, b) for a, b in steps if a.rstrip().endswith((":", "{"))] or steps
    units = Counter("\t" if b[0] == "\t" else " " * (width(b) - width(a)) for a, b in opened)
    return units.most_common(1)[0][0] if units else None


def shifted(line: str, origin: int, lead: str, own_unit: str, unit: str) -> str:
    """Re-indent `line` so that its depth relative to column `origin` is now relative to `lead`."""
    if not line.strip():
        return line.lstrip(" \t")
    levels, rest = divmod(width(line) - origin, len(own_unit.expandtabs(4)))
    indent = lead + unit * levels if levels >= 0 else lead[: max(len(lead) + len(unit) * levels, 0)]
    return indent + " " * rest + line.lstrip(" \t")


def rebased(new: Sequence[str], lead: str, unit: str | None, original: Sequence[str]) -> list[str]:
    """Re-indent a block so that its first line has the indentation `lead`."""
    first = next((line for line in new if line.strip()), "")
    own_unit = unit_of(new) or unit or "    "
    if indent_of(first) == lead and own_unit == (unit or own_unit):
        return list(new)
    # The inside of a string is data, so it stays as the file or the model had it.
    kept, data = {line.strip(): line for line in original}, _inside_strings(new)
    return [
        kept.get(line.strip(), line)
        if at in data
        else shifted(line, width(first), lead, own_unit, unit or own_unit)
        for at, line in enumerate(new)
    ]


def first_sound(
    path: str, before: Sequence[str], choices: Sequence[Sequence[str]], after: Sequence[str]
) -> Sequence[str]:
    """Return the first choice that compiles between `before` and `after`, or else the first."""
    distinct = list(dict.fromkeys(map(tuple, choices)))
    if len(distinct) == 1 or not path.endswith((".py", ".pyi")):
        return distinct[0]
    # Compile only the enclosing definition, since the file may be long.
    depth = min(width(line) for it in distinct for line in (*it, " " * 999 + ".") if line.strip())
    start = next((at for at in reversed(range(len(before))) if _opens(before[at], depth)), 0)
    level = width(before[start]) if before else 0
    end = next((at for at, line in enumerate(after) if _opens(line, level + 1)), len(after))
    for choice in distinct:
        if compiles("".join(["if 1:\n" * bool(level), *before[start:], *choice, *after[:end]])):
            return choice
    return distinct[0]


def compiles(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<edit>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _opens(line: str, depth: int) -> bool:
    return width(line) < max(depth, 1) and bool(_DEFINITION.match(line) or line.strip()[:1] == "@")


def _inside_strings(lines: Sequence[str]) -> set[int]:
    """Return the indexes of lines in triple-quoted strings, except docstrings, which are
    re-indented with their code."""
    inside: set[int] = set()
    quote, is_data = "", False
    for at, line in enumerate(lines):
        if quote and is_data:
            inside.add(at)
        for found in _TRIPLE.findall(line):
            if not quote:
                quote, is_data = found, not _DOCSTRING.match(line)
            elif found == quote:
                quote = ""
    return inside
