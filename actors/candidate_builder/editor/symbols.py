"""Finds a Python file's definitions, and replaces one using its AST line range."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from actors.candidate_builder.editor import tidy
from actors.candidate_builder.editor.indentation import rebased, unit_of, width
from actors.candidate_builder.editor.lines import fill_elisions, indent_of, lines_of

_HEADER = re.compile(r"[ \t]*(?:async\s+def|def|class)\s+(\w+)")
_PARAMETERS = re.compile(r"\((.*?)\)\s*(?:->.*?)?:", re.DOTALL)


class Symbol(NamedTuple):
    #: The qualified name, such as Oven.heat.
    name: str
    #: Indexes of lines: the first decorator, the `def` itself, and one past the end.
    start: int
    header: int
    end: int
    kind: str


class Replaced(NamedTuple):
    text: str
    strategy: str


def parse(source: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def symbols_of(node: ast.AST, within: str = "") -> Iterator[Symbol]:
    for field in ("body", "handlers", "orelse", "finalbody", "cases"):
        for child in getattr(node, field, ()):
            if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                start = min(it.lineno for it in (child, *child.decorator_list)) - 1
                kind = "class" if isinstance(child, ast.ClassDef) else "function"
                name = within + child.name
                yield Symbol(name, start, child.lineno - 1, child.end_lineno or 0, kind)
                yield from symbols_of(child, f"{name}.")
            elif isinstance(child, ast.Assign | ast.AnnAssign):
                target = child.targets[0] if isinstance(child, ast.Assign) else child.target
                if isinstance(target, ast.Name) and isinstance(node, ast.Module | ast.ClassDef):
                    start = child.lineno - 1
                    yield Symbol(within + target.id, start, start, child.end_lineno or 0, "value")
            else:
                yield from symbols_of(child, within)


def replace(text: str, name: str | None, new: str) -> Replaced | None:
    """Replace the definition `name`. Returns None if neither `name` nor `new` identifies one."""
    lines = lines_of(text if text.endswith("\n") else f"{text}\n")
    wanted = lines_of(tidy.replacement(new, ".py", text).strip("\n").rstrip() + "\n")
    tree = parse(text)
    known = list(symbols_of(tree)) if tree else _guessed(lines)
    name = re.sub(r"::|[:#]", ".", (name or "").partition("(")[0].strip().rpartition(" ")[2])
    fitting = [it for it in known if it.name == name]
    if not fitting:
        fitting = [it for it in known if it.name.endswith(f".{name}")]
        fitting = fitting if len({it.name for it in fitting}) == 1 else []
    strategy = "symbol" if fitting and tree else "symbol_fallback"
    for guess in [found[1] for line in wanted if (found := _HEADER.match(line))][:1]:
        fitting = fitting or [it for it in known if it.name.rpartition(".")[2] == guess]
    if not fitting:
        return None
    symbol = max(fitting, key=lambda it: _fitness(it, lines, wanted))
    if not "".join(wanted).strip():
        return Replaced("".join(lines[: symbol.start] + lines[symbol.end :]), strategy)
    if symbol.kind != "class":
        wanted = _out_of_its_class(wanted, symbol)
    fitted = _fitted(wanted, symbol, lines)
    return Replaced("".join(lines[: symbol.start] + fitted + lines[symbol.end :]), strategy)


def _fitted(wanted: list[str], symbol: Symbol, lines: list[str]) -> list[str]:
    original = lines[symbol.header : symbol.end]
    fitted = rebased(wanted, indent_of(original[0]), unit_of(original) or unit_of(lines), original)
    headers = {at: found[1] for at, line in enumerate(fitted) if (found := _HEADER.match(line))}
    own = [at for at, it in headers.items() if it == symbol.name.rpartition(".")[2]]
    header = next(iter(own or headers), 0)
    opening = max((at for at in headers if at < header), default=0)
    decorated = any(line.lstrip().startswith("@") for line in fitted[opening:header])
    decorators = [] if decorated else lines[symbol.start : symbol.header]
    return fitted[:header] + decorators + fill_elisions(fitted[header:], original)


def _out_of_its_class(wanted: list[str], symbol: Symbol) -> list[str]:
    """Drop the `class` line that models often put above a method."""
    owner = symbol.name.split(".")[-2:-1]
    found = _HEADER.match(wanted[0])
    return wanted[1:] if found and [found[1]] == owner and "class" in found[0] else wanted


def _fitness(symbol: Symbol, lines: Sequence[str], wanted: Sequence[str]) -> tuple[float, ...]:
    """Rank definitions with the same name: by decorators, then parameters, then similarity."""
    decorators = {it.strip() for it in wanted if it.lstrip().startswith("@")}
    theirs = {it.strip() for it in lines[symbol.start : symbol.header]}
    texts = ["".join(it) for it in (wanted, lines[symbol.header : symbol.end])]
    heads = (_PARAMETERS.search(text[max(text.find("def "), 0) :]) for text in texts)
    counts = {found[1].strip(" ,\n").count(",") if found else -1 for found in heads}
    is_stub = any("overload" in it for it in theirs - decorators)
    likeness = fuzz.ratio(*(" ".join(text.split()) for text in texts))
    return len(decorators & theirs), not is_stub, len(counts) == 1, likeness


def _guessed(lines: Sequence[str]) -> list[Symbol]:
    """Find definitions by indentation, for a file that does not parse."""
    found: list[Symbol] = []
    for at, line in enumerate(lines):
        if header := _HEADER.match(line):
            start, end = at, at + 1
            while start and lines[start - 1].lstrip().startswith("@"):
                start -= 1
            for later in range(at + 1, len(lines)):
                if text := lines[later].strip():
                    if width(lines[later]) <= width(line) and not text.startswith(")"):
                        break
                    end = later + 1
            outer = next((f"{it.name}." for it in reversed(found[-200:]) if it.end > at), "")
            kind = "class" if "class" in header[0].split() else "function"
            found.append(Symbol(outer + header[1], start, at, end, kind))
    return found
