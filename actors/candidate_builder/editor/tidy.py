"""Strips the code fences and line numbers that a model adds to code."""

import re

from actors.candidate_builder.editor.lines import lines_of

_FENCED = re.compile(r"\s*(`{3,}|~{3,})([^\n`]*)\n(.*?)[ \t]*\1\s*", re.DOTALL)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)", re.MULTILINE)
_BAR = re.compile(r" *(\d+)(?: ?[|│] ?|\t|→)")
_ANY_NUMBER = re.compile(r" *(\d+)(?: ?[|│] ?|\t|→|: ?|\. | |$)")
_MARKDOWN = (".md", ".markdown", ".mdx")


def unfenced(text: str) -> str:
    found = _FENCED.fullmatch(text)
    return found[3] if found else text


def replacement(new: str, path: str, text: str, old: str = "", preceding: str = "") -> str:
    """Strip fences and line numbers from `new`. `old` is the file text being replaced, if any, and
    `preceding` is the text before it."""
    if (found := _FENCED.fullmatch(new)) and not _FENCE.match(old.lstrip("\n")):
        inside_one = len(_FENCE.findall(preceding)) % 2 == 1
        wraps_prose = found[2].strip().lower() in ("md", "markdown", "mdx")
        if not path.lower().endswith(_MARKDOWN) or inside_one or wraps_prose:
            new = found[3]
    if _numbered(new, _BAR) and not any(map(_BAR.match, lines_of(old or text[:4000]))):
        return _unnumbered(new, _BAR) if text or path.endswith(".py") else new
    return new


def misquoted(old: str, new: str, text: str) -> tuple[str, str]:
    """Strip fences and line numbers from `old` and `new` when `old` has no exact match."""
    found = _FENCED.fullmatch(old)
    opening = f"{found[1]}{found[2]}".strip() if found else None
    if not (found and _FENCE.search(text) and _quotes_a_block(found[3], opening, text)):
        old, new = unfenced(old), unfenced(new)
    for numbers in (_BAR, _ANY_NUMBER):
        first = next((line.strip() for line in lines_of(old) if line.strip()), "")
        own = first in text or sum(bool(numbers.match(it)) for it in lines_of(text[:4000])) > 1
        if _numbered(old, numbers) and not own:
            numbered = numbers is _BAR or any(map(numbers.match, lines_of(new)[:1]))
            return _unnumbered(old, numbers), _unnumbered(new, numbers) if numbered else new
    return old, _unnumbered(new, _BAR) if _numbered(new, _BAR) and not _BAR.match(old) else new


def _quotes_a_block(body: str, opening: str | None, text: str) -> bool:
    return not _FENCE.search(body) and any(line.strip() == opening for line in lines_of(text))


def _numbered(text: str, prefix: re.Pattern[str]) -> bool:
    found = [prefix.match(line) for line in lines_of(text) if line.strip()]
    numbers = [int(it[1][:18]) for it in found if it]
    return bool(found) and len(numbers) == len(found) and numbers == sorted(numbers)


def _unnumbered(text: str, prefix: re.Pattern[str]) -> str:
    return "".join(
        line[it.end() :] if (it := prefix.match(line)) else line for line in lines_of(text)
    )
