"""Line helpers, and fuzzy matching of a model's inexact quotation to a file's lines."""

import heapq
import re
from collections import defaultdict
from collections.abc import Sequence

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_STRAIGHT = str.maketrans("‘’“”–—'", '""""--"')
_SAYS_ELIDED = (
    r"(?:\.\.\.|…).*|.*(?:\.\.\.|…)\W*"
    r"|\W*(?:the )?(?:rest|remainder|remaining|existing|other|previous|unchanged|same as)\b"
    r".*\b(?:unchanged|same|before|above|code|here|omitted|is|function|method|class|file)\W*"
)
_ELISION = re.compile(
    rf"\.\.\.|…|(?:\.\.\.\s*)?(?:#|//|/\*|<!--|--)\s*(?:{_SAYS_ELIDED})|[\[(<]\.\.\..*[\])>]", re.I
)
_ELIDED_WORDS = re.compile(
    r"\b(?:rest|remain\w*|existing|other|unchanged|same|omitted|code)\b", re.I
)
#: Alignment penalty for skipping a line of the file. An exact match scores about 0.5.
_GAP = 0.06
_SAMPLED_LINES = 12
_TRIED_PLACES = 6
_SLACK_LINES = 30
_ELIDED_LINES = 1000
_MAX_CELLS = 200_000


def lines_of(text: str) -> list[str]:
    """Split on CR and LF only: a form feed or U+2028 does not end a line in Python."""
    return _LINE.findall(text)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def key_of(line: str) -> str:
    """Normalize a line for matching: models most often misquote spacing and quote style."""
    return " ".join(line.translate(_STRAIGHT).split())


def is_elision(line: str) -> bool:
    text = line.strip()
    if len(text) > 200 or not _ELISION.fullmatch(text):
        return False
    # "# Loading..." is a comment, and "# ..." or "# other methods..." is a marker.
    return not re.search(r"[^\W\d]", text) or bool(_ELIDED_WORDS.search(text)) or "# ..." in text


def likeness(quoted: str, line: str) -> float:
    """Return the similarity of two normalized lines, from 0 to 1."""
    if quoted == line:
        return 1.0
    ratio = fuzz.ratio(quoted, line) / 100
    first, other = quoted.partition(" ")[0], line.partition(" ")[0]
    if first == other == "#":
        return max(ratio, 0.55)  # A comment is reworded more freely than code.
    if first == other == "return" or (
        first in ("def", "class", "async") and quoted.split("(")[0] == line.split("(")[0]
    ):
        return max(ratio, 0.75)
    return ratio


def locate(quoted: Sequence[str], keys: Sequence[str], elided: set[int]) -> dict[int, int]:
    """Map quoted lines to file lines in the best-matching region. The first wins a tie.

    Both inputs are non-blank lines normalized by `key_of`. `elided` indexes the "..." markers.
    """
    real = [at for at in range(len(quoted)) if at not in elided]
    if not real or not keys:
        return {}
    votes: defaultdict[int, float] = defaultdict(float)
    # Past a marker, a line's distance from the start is unknown.
    voters = [at for at in real if at < min((it for it in elided if it > real[0]), default=at + 1)]
    for at in sorted(voters, key=lambda it: -len(quoted[it]))[:_SAMPLED_LINES]:
        alike = process.extract(quoted[at], keys, scorer=fuzz.ratio, limit=None, score_cutoff=40)
        for _, score, line in alike:
            votes[line - at] += score**2
    slack = _SLACK_LINES + _ELIDED_LINES * bool(elided)
    best, pairs = 0.0, dict[int, int]()
    for start in heapq.nsmallest(_TRIED_PLACES, votes, key=lambda it: (-votes[it], it)):
        low = max(start - _SLACK_LINES, 0)
        score, found = align(quoted, keys[low : start + len(quoted) + slack], elided, 0.5)
        if score > best + 1e-9:
            best, pairs = score, {at: line + low for at, line in found.items()}
        if len(quoted) * (len(quoted) + slack) > _MAX_CELLS / _TRIED_PLACES:
            break  # A quotation this long is unambiguous.
    if pairs:
        return pairs
    longest = max(real, key=lambda it: len(quoted[it]))
    return {longest: process.extract(quoted[longest], keys, scorer=fuzz.ratio, limit=1)[0][2]}


def align(
    quoted: Sequence[str], keys: Sequence[str], elided: set[int], least: float
) -> tuple[float, dict[int, int]]:
    """Find the best order-preserving alignment of lines whose similarity exceeds `least`."""
    if len(quoted) * len(keys) > _MAX_CELLS:
        return _align_equal(quoted, keys)
    rows = [[0.0] * (len(keys) + 1)]
    for at, line in enumerate(quoted):
        above, row = rows[-1], [0.0]
        gap = 0.0 if at in elided else _GAP
        for place, key in enumerate(keys):
            gain = -1.0 if at in elided else likeness(line, key) - least
            paired = above[place] + gain if gain > 0 else 0.0
            row.append(max(paired, above[place + 1], row[place] - gap))
        rows.append(row)
    at, best = len(quoted), max(rows[-1])
    place, pairs = rows[-1].index(best), {}
    while at and place and rows[at][place] > 0:
        here = rows[at][place]
        if here == rows[at - 1][place]:
            at -= 1
        elif here == rows[at][place - 1] - (0.0 if at - 1 in elided else _GAP):
            place -= 1
        else:
            at, place = at - 1, place - 1
            pairs[at] = place
    return best, dict(sorted(pairs.items()))


def _align_equal(quoted: Sequence[str], keys: Sequence[str]) -> tuple[float, dict[int, int]]:
    """Align a very long quotation cheaply, pairing equal lines and similar replaced ones."""
    pairs = {
        step.src_start + offset: step.dest_start + offset
        for step in Levenshtein.opcodes(quoted, keys)
        if step.tag in ("equal", "replace")
        for offset in range(step.src_end - step.src_start)
        if likeness(quoted[step.src_start + offset], keys[step.dest_start + offset]) > 0.5
    }
    return float(len(pairs)), pairs


def fill_elisions(new: Sequence[str], original: Sequence[str]) -> list[str]:
    """Replace elision markers such as "# ... rest unchanged" with the lines they omit."""
    own = {key_of(line) for line in original}
    solid = [at for at, line in enumerate(new) if line.strip()]
    markers = {
        n for n, at in enumerate(solid) if is_elision(new[at]) and key_of(new[at]) not in own
    }
    if not markers:
        return list(new)
    places = [at for at, line in enumerate(original) if line.strip()]
    quoted, keys = [key_of(new[at]) for at in solid], [key_of(original[at]) for at in places]
    pairs = align(quoted, keys, markers, 0.7)[1]
    filled: dict[int, Sequence[str]] = {}
    used = 0
    for marker in sorted(markers):
        start = max([used, *(line + 1 for at, line in pairs.items() if at < marker)])
        used = min((line for at, line in pairs.items() if at > marker), default=len(places))
        at = solid[marker]
        if start < used:
            # Blank lines at either edge are the original's, unless the new text has its own.
            low = places[start - 1] + 1 if start and at and new[at - 1].strip() else places[start]
            bare = used < len(places) and "".join(new[at + 1 : at + 2]).strip()
            filled[at] = original[low : places[used] if bare else places[used - 1] + 1]
        elif new[at].strip() != "...":  # A bare "..." that omits nothing is Python's Ellipsis.
            filled[at] = []
    return [line for at, it in enumerate(new) for line in filled.get(at, [it])]
