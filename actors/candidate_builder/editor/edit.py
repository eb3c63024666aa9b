"""Applies one edit to a file's bytes. It never rejects an edit: validation is left to the gates."""

from collections import Counter
from typing import Literal, NamedTuple

from msgspec import Struct
from rapidfuzz.distance import Indel

from actors.candidate_builder.editor import symbols, tidy
from actors.candidate_builder.editor.lines import lines_of
from actors.candidate_builder.editor.replace import replace_closest, replace_exact
from protocol.improve import Receipt

_BOM = "\ufeff"


class Edit(Struct, frozen=True):
    op: Literal["modify", "create", "replace_symbol"]
    path: str
    new: str
    old: str | None = None
    symbol: str | None = None


class Edited(NamedTuple):
    data: bytes
    receipt: Receipt


def apply_edit(before: bytes | None, edit: Edit) -> Edited:
    """`before` is None for a file that does not exist."""
    # Bytes that are not UTF-8 pass through as they are.
    raw = (before or b"").decode(errors="surrogateescape")
    bom, raw = _BOM * raw.startswith(_BOM), raw.removeprefix(_BOM)
    text, old, new = (_plain(it) for it in (raw, edit.old or "", edit.new))
    if before is None or edit.op == "create":
        strategy = "create" if before is None else "overwrite"
        after = tidy.replacement(new, edit.path, text)
    elif edit.op == "replace_symbol" and (found := symbols.replace(text, edit.symbol, new)):
        after, strategy = _ending_like(text, found.text), found.strategy
    else:
        after, strategy = _modify(text, old, new, edit.path)
        strategy = "symbol_fallback" if edit.op == "replace_symbol" else strategy
    restored, receipt = _restore(raw, after, Receipt(edit.path, strategy))
    return Edited((bom + restored).encode(errors="surrogateescape"), receipt)


def _plain(text: str) -> str:
    return text.removeprefix(_BOM).replace("\r\n", "\n").replace("\r", "\n")


def _modify(text: str, old: str, new: str, path: str) -> tuple[str, str]:
    whole = text if text.endswith("\n") or not text else f"{text}\n"
    if not old:
        return whole + tidy.replacement(new, path, text), "append"
    if (start := text.find(old)) >= 0:
        strategy = "exact" if text.count(old) == 1 else "repeated"
        new = tidy.replacement(new, path, text, old, text[:start])
        return _ending_like(text, replace_exact(whole, start, old, new, path)), strategy
    old, new = tidy.misquoted(old, new, text)
    return _ending_like(text, replace_closest(whole, old, new, path)), "closest"


def _ending_like(text: str, after: str) -> str:
    return after if text.endswith("\n") or not text else after.removesuffix("\n")


def _restore(raw: str, after: str, receipt: Receipt) -> tuple[str, Receipt]:
    """Restore line endings: unchanged lines keep theirs, new ones get the file's most common."""
    originals, lines = lines_of(raw), lines_of(after)
    endings = Counter(line[len(line.rstrip("\r\n")) :] for line in originals)
    ending = next((it for it, _ in endings.most_common() if it), "\n")
    restored: list[str] = []
    first = added = removed = 0
    for step in Indel.opcodes(lines_of(_plain(raw)), lines):
        if step.tag == "equal":
            restored += originals[step.src_start : step.src_end]
            continue
        restored += [it.replace("\n", ending) for it in lines[step.dest_start : step.dest_end]]
        first = first or step.dest_start + 1
        added += step.dest_end - step.dest_start
        removed += step.src_end - step.src_start
    return "".join(restored), Receipt(receipt.path, receipt.strategy, first, added, removed)
