"""Replaces quoted text in a file, at an exact match or else at the most similar region."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from actors.candidate_builder.editor import indentation
from actors.candidate_builder.editor.indentation import first_sound, rebased, unit_of, width
from actors.candidate_builder.editor.lines import (
    fill_elisions,
    indent_of,
    is_elision,
    key_of,
    lines_of,
    locate,
)

_QUOTES = "[\"'‘’“”]"


def replace_exact(text: str, start: int, old: str, new: str, path: str) -> str:
    """Replace `old`, which is at offset `start`, with `new`. `text` must end with a newline."""
    end = start + len(old)
    if new and old.endswith("\n") and not new.endswith("\n"):
        new += "\n"
    elif not old.endswith("\n") and (text[end : end + 1] == "\n" or new.count("\n") == 1):
        new = new.removesuffix("\n")
    if not new.strip() or not old.strip():
        return text[:start] + new + text[end:]
    low, high = text.rfind("\n", 0, start) + 1, text.index("\n", end - 1) + 1
    before, original, after = (lines_of(it) for it in (text[:low], text[low:high], text[high:]))
    prefix, suffix = text[low:start], text[end:high]
    literal = lines_of(prefix + new + suffix)
    if prefix.strip():
        choices = _from_mid_line(literal, indent_of(prefix), "\n" in old.rstrip("\n"))
    else:
        choices = _from_line_start(literal, lines_of(new + suffix), original, old, before + after)
    filled = [fill_elisions(choice, original) for choice in choices]
    return "".join([*before, *first_sound(path, before, filled, after), *after])


def _from_mid_line(literal: list[str], lead: str, saw_indentation: bool) -> list[list[str]]:
    moved = [literal[0], *(lead + line if line.strip() else line for line in literal[1:])]
    return [literal, moved] if saw_indentation or _fits(literal) else [moved, literal]


def _from_line_start(
    literal: list[str], new: list[str], original: list[str], old: str, rest: list[str]
) -> list[list[str]]:
    first, theirs = _first(new), _first(original)
    lead, unit = indent_of(theirs), unit_of(original + rest)
    moved = rebased(new, lead, unit, original)
    if indent_of(_first(lines_of(old))) != lead:  # The match began within the indentation.
        if indent_of(first) == lead:
            return [moved, literal]
        fits = "\n" in old.rstrip("\n") or _fits(literal)
        return [literal, moved] if fits and not _other_style(new, unit) else [moved, literal]
    only_moves = [key_of(it) for it in new] == [key_of(it) for it in original]
    flush_left = bool(lead) and not indent_of(first) and not _is_definition(first, theirs)
    if _other_style(new, unit) or (flush_left and not only_moves):
        return [moved, literal]
    return [literal, moved]


def _is_definition(first: str, replaced: str) -> bool:
    """Whether a definition replaces a non-definition, in which case it may stay unindented."""
    opens = ("def ", "class ", "async def ", "@")
    return first.startswith(opens) and not replaced.lstrip().startswith(opens)


def _first(lines: Sequence[str]) -> str:
    return next((line for line in lines if line.strip()), "")


def _fits(lines: Sequence[str]) -> bool:
    """Whether the later lines are already indented consistently with the first."""
    first, *rest = [line for line in lines if line.strip()]
    opens = first.rstrip().endswith((":", "(", "[", "{"))
    return not rest or (width(rest[0]) >= width(first) + opens and min(map(width, rest)) > 0)


def _other_style(new: Sequence[str], unit: str | None) -> bool:
    starts = {line[0] for line in new if line.strip() and line[0] in " \t"}
    return unit is not None and bool(starts) and unit[0] not in starts


def replace_closest(text: str, old: str, new: str, path: str) -> str:
    if not old.strip() or not text.strip():
        return text + new + "\n" * (new[-1:] not in ("", "\n"))
    if (start := text.find(old)) >= 0:
        return replace_exact(text, start, old, new, path)
    lines, quoted = lines_of(text), lines_of(old.rstrip("\n") + "\n")
    solid = [at for at, line in enumerate(quoted) if line.strip()]
    places = [at for at, line in enumerate(lines) if line.strip()]
    keys = [key_of(lines[at]) for at in places]
    if len(solid) == 1 and (part := _fragment(text, old.strip(), keys)):
        return replace_exact(text, part[0], text[part[0] : part[1]], new.strip(), path)
    elided = {n for n, at in enumerate(solid) if is_elision(quoted[at])}
    elided = elided if len(elided) < len(solid) else set()
    found = locate([key_of(quoted[at]) for at in solid], keys, elided)
    pairs = {solid[at]: places[line] for at, line in found.items()}
    _pair_blank_lines(pairs, quoted, lines)
    low, high = min(pairs.values()), max(pairs.values()) + 1
    wanted = lines_of(new + "\n" * (new[-1:] not in ("", "\n")))
    choices = [
        _merge(lines, pairs, quoted, fill_elisions(reading, quoted))
        for reading in _readings(quoted, wanted)
    ]
    merged = first_sound(path, lines[:low], choices, lines[high:])
    return "".join([*lines[:low], *merged, *lines[high:]])


def _fragment(text: str, old: str, keys: Sequence[str]) -> tuple[int, int] | None:
    """Return the span of `old` if it matches part of a line rather than a whole line."""
    key = key_of(old)
    nearest = max(keys, key=lambda it: fuzz.ratio(key, it))
    if key.replace(" ", "") == nearest.replace(" ", "") or len(old) > 500:
        return None
    pieces = (
        _QUOTES if re.match(_QUOTES, it) else re.escape(it) for it in re.findall(r"\w+|\S", old)
    )
    if found := re.search("[ \t]*".join(pieces), text):
        is_commented = re.match(r"\s+#", text[found.end() : found.end() + 80])
        return found.span() if is_commented or fuzz.ratio(key, nearest) < 90 else None
    if fuzz.ratio(key, nearest) >= 70:
        return None
    close = fuzz.partial_ratio_alignment(old, text, score_cutoff=80)
    if close is None or "\n" in text[close.dest_start : close.dest_end]:
        return None
    start, end = close.dest_start, close.dest_end
    while start and text[start - 1 : start + 1].replace("_", "a").isalnum():
        start -= 1
    while text[end - 1 : end + 1].replace("_", "a").isalnum():
        end += 1
    return start, end


def _pair_blank_lines(pairs: dict[int, int], quoted: Sequence[str], lines: Sequence[str]) -> None:
    for direction in (1, -1):
        taken = set(pairs.values())
        for at, line in list(pairs.items()):
            at, line = at + direction, line + direction
            while 0 <= at < len(quoted) and 0 <= line < len(lines):
                if quoted[at].strip() or lines[line].strip() or at in pairs or line in taken:
                    break
                pairs[at] = line
                at, line = at + direction, line + direction


def _readings(quoted: Sequence[str], new: list[str]) -> list[list[str]]:
    """Return `new` as given and re-indented to match `quoted`, likeliest first, since the model may
    have indented the two differently."""
    moved = rebased(new, indent_of(_first(quoted)), unit_of(quoted), ())
    only_moves = [key_of(it) for it in new] == [key_of(it) for it in quoted]
    same_start = width(_first(new)) == width(_first(quoted))
    return [new, moved] if only_moves or same_start else [moved, new]


def _merge(
    lines: Sequence[str], pairs: dict[int, int], quoted: Sequence[str], new: Sequence[str]
) -> list[str]:
    """Apply the differences between `quoted` and `new`, keeping the file's other lines as is."""
    unit = unit_of(lines) or unit_of(new) or "    "
    own_unit = unit_of(quoted) or unit_of(new) or unit
    anchors = [
        (at, width(quoted[at]), indent_of(lines[line])) for at, line in sorted(pairs.items())
    ]
    anchors = [it for it in anchors if quoted[it[0]].strip()]
    by_width: dict[int, list[tuple[int, int, str]]] = {}
    for anchor in anchors:
        by_width.setdefault(anchor[1], []).append(anchor)

    def fitted(line: str, near: int) -> str:
        level = min(by_width, key=lambda it: (it > width(line), abs(it - width(line))))
        _, origin, lead = min(by_width[level], key=lambda it: abs(it[0] - near))
        return indentation.shifted(line, origin, lead, own_unit, unit)

    merged: list[str] = []
    cursor = min(pairs.values())
    ours, theirs = ([_identity(line) for line in side] for side in (quoted, new))
    eliding = False
    for tag, start, end, new_start, new_end in _steps(ours, theirs):
        written = False
        for at in range(start, end):
            if at not in pairs:
                eliding = eliding or (tag != "equal" and is_elision(quoted[at]))
                continue
            merged += [] if eliding else lines[cursor : pairs[at]]  # Never quoted, so it stays.
            cursor, eliding, line = pairs[at] + 1, False, lines[pairs[at]]
            if tag == "equal":
                twin = new[new_start + at - start]
                same = width(twin) == width(quoted[at]) or not line.strip()
                merged.append(line if same else indent_of(fitted(twin, at)) + line.lstrip(" \t"))
            elif end - start == new_end - new_start:
                merged += [fitted(it, at) for it in new[new_start : new_start + at - start + 1]]
                start, new_start = at + 1, new_start + at - start + 1
            elif not written:
                merged += [fitted(it, at) for it in new[new_start:new_end]]
                written = True
        if tag != "equal" and not written:
            merged += [fitted(it, start) for it in new[new_start:new_end]]
    return merged


def _identity(line: str) -> str:
    """Return a line's diff key. Inner spacing and quotes count, since the edit may change them;
    indentation is handled separately."""
    return "..." if is_elision(line) else line.strip()


def _steps(ours: list[str], theirs: list[str]) -> list[tuple[str, int, int, int, int]]:
    """Return diff opcodes, with adjacent insertions and deletions merged into one step."""
    steps: list[tuple[str, int, int, int, int]] = []
    for it in Indel.opcodes(ours, theirs):
        start, new_start = it.src_start, it.dest_start
        if it.tag != "equal" and steps and steps[-1][0] != "equal":
            _, start, _, new_start, _ = steps.pop()
        steps.append((it.tag, start, it.src_end, new_start, it.dest_end))
    return steps
