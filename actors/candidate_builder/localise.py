"""Fault localisation: picks the source to show the model, from tracebacks, calls and names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from actors.candidate_builder import baseline
from actors.candidate_builder.build_context import BuildContext
from actors.candidate_builder.editor.lines import lines_of
from actors.candidate_builder.editor.symbols import Symbol, parse, symbols_of
from actors.candidate_builder.scope import Scope
from protocol.building import Place, Reproduction
from protocol.completion import Abilities

_MAX_FILE_BYTES = 2 * 1024 * 1024
_SMALL_FILE_CHARACTERS = 2200
_SEARCHED_FILES = 12
_WINDOW_LINES = 30
_MAX_EXCERPTS = 12
#: The score of a function that the test ran, or of a table or constant that one uses.
_RAN = 3.0


class Excerpt(NamedTuple):
    path: str
    #: The function's name (the likeliest one, for a whole file). Empty for module-level code.
    symbol: str
    text: str
    #: The length of the function itself.
    lines: int


class View(NamedTuple):
    #: The likeliest first.
    excerpts: list[Excerpt]
    #: The whole text of each file that an excerpt is from.
    sources: dict[str, str]
    modules: dict[str, str]
    #: The failing test's source or, if there is none yet, the start of another test file.
    test: str


def scope_of(context: BuildContext) -> Scope:
    judges = [*baseline.suite(context).judges, *filter(None, [context.held_out_inside])]
    return Scope.of(context.repository, judges)


def look(context: BuildContext, found: Reproduction, model: Abilities, attempt: int) -> View:
    """Select excerpts for the prompt, only from editable files: no held-out cases or oracles."""
    fault, scope = found.fault, scope_of(context)
    allowed = [
        path
        for path, mode in context.files.items()
        if path.endswith(".py") and mode.startswith("100") and scope.refusal(path) is None
    ]
    with context.fresh_checkout(context.on_base) as checkout:
        texts = {path: _read(checkout.tree / path) for path in allowed}
        test = _test_source(context, checkout.tree, found)
    report = f"{fault.title}\n{fault.body[:4000]}\n{fault.hint}\n{found.detail}"
    ranked = _ranked(texts, found.places, report, test if found.failing else "")
    # A small model is slow and easily distracted, so it gets more context only after failing.
    budget = 3000 + 1000 * min(attempt, 3) if model.embedded else min(model.context_tokens, 24_000)
    excerpts: list[Excerpt] = []
    for path, symbol, line in ranked:
        excerpt = _excerpt(path, texts[path], symbol, line, budget)
        seen = any(it.path == path and excerpt.text in it.text for it in excerpts)
        if not seen and (len(excerpt.text) <= budget or not excerpts):
            excerpts.append(excerpt)
            budget -= len(excerpt.text)
        if len(excerpts) == _MAX_EXCERPTS:
            break
    shown = {it.path: texts[it.path] for it in excerpts}
    return View(excerpts, shown, {path: _module(path, context.roots) for path in shown}, test)


def _read(path: Path) -> str:
    if not path.is_file() or path.is_symlink() or path.stat().st_size > _MAX_FILE_BYTES:
        return ""
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _names(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _words(text: str) -> set[str]:
    return {it.lower() for it in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)}


def _ranked(
    texts: dict[str, str], places: Sequence[Place], report: str, test: str
) -> list[tuple[str, Symbol | None, int]]:
    named, called = _names(report), _names(test)
    words = _words(report)
    vocabulary = {path: _words(f"{path} {text}") & words for path, text in texts.items()}
    spread = Counter(word for found in vocabulary.values() for word in found)

    def weight(found: set[str]) -> float:
        """Score words by rarity: a word in few files counts for more."""
        return sum(1 / spread[word] for word in found if word in spread)

    likely = sorted(texts, key=lambda it: -weight(vocabulary[it]) - 5 * (it in report))
    raised = [it for it in places if it.raised and it.path in texts]
    visited = [it.path for it in places if it.path in texts]
    scored: list[tuple[float, str, Symbol | None, int]] = []
    trees = {
        path: parse(texts[path]) for path in dict.fromkeys([*visited, *likely[:_SEARCHED_FILES]])
    }
    defined = {path: list(_outermost(symbols_of(it))) if it else [] for path, it in trees.items()}
    namesakes = Counter(it.name.rpartition(".")[2] for parts in defined.values() for it in parts)
    for path, parts in defined.items():
        lines, own = lines_of(texts[path]), [it for it in places if it.path == path]
        ran = [it for it in parts if any(it.start < place.line <= it.end for place in own)]
        used = {name for it in ran for line in lines[it.start : it.end] for name in _names(line)}
        for symbol in parts:
            here = [it for it in own if symbol.start < it.line <= symbol.end]
            depths = [raised.index(it) for it in here if it.raised]
            name = symbol.name.rpartition(".")[2]
            score = _RAN * (bool(here) or (symbol.kind == "value" and name in used))
            score += 2 + 8 / (1 + min(depths)) if depths else 0
            # A common name such as `run` scores fully only for the definition that ran.
            score += 3 * ((name in called) + (name in named)) / (1 if here else namesakes[name])
            score += path in report
            score += min(weight(_words("".join(lines[symbol.start : symbol.end])) & words), 2.5)
            score += weight(_words(symbol.name) & words)
            scored.append((score, path, symbol, here[0].line if here else symbol.header + 1))
        loose = [it for it in own if not any(s.start < it.line <= s.end for s in parts)]
        for place in [it for it in loose if it.raised][:1]:
            scored.append((5 + 8 / (1 + raised.index(place)), path, None, place.line))
        scored += [] if parts else [(weight(vocabulary[path]), path, None, 1)]
    scored.sort(key=lambda it: -it[0])
    return [it[1:] for it in scored if it[0] >= min(scored[0][0] / 3, _RAN)]


def _outermost(symbols: Iterator[Symbol]) -> Iterator[Symbol]:
    """Functions, methods and values, but not what is nested in a function."""
    end = 0
    for symbol in symbols:
        if symbol.kind != "class" and symbol.start >= end:
            end = symbol.end
            yield symbol


def _excerpt(path: str, text: str, symbol: Symbol | None, line: int, budget: int) -> Excerpt:
    lines = lines_of(text)
    name, length = (symbol.name, symbol.end - symbol.start) if symbol else ("", len(lines))
    if len(text) <= _SMALL_FILE_CHARACTERS:
        return Excerpt(path, name, text, length)
    if symbol and len(whole := "".join(lines[symbol.start : symbol.end])) <= max(budget, 4000):
        return Excerpt(path, name, whole, length)
    window = lines[max(line - _WINDOW_LINES, 0) : line + _WINDOW_LINES]
    return Excerpt(path, name, "".join(window)[:6000], length)


def _module(path: str, roots: Sequence[str]) -> str:
    root = next(it for it in roots if PurePosixPath(path).is_relative_to(it))
    parts = PurePosixPath(path).relative_to(root).with_suffix("").parts
    return ".".join(it for it in parts if it != "__init__")


def _test_source(context: BuildContext, tree: Path, found: Reproduction) -> str:
    if not found.failing:
        others = [it for it in baseline.suite(context).judges if "conftest" not in it]
        return "".join(lines_of(_read(tree / others[0]))[:20]) if others else ""
    path, *names = found.failing[0].partition("[")[0].split("::")
    frozen = found.fault.frozen.get(path)
    text = frozen.decode(errors="replace") if frozen else _read(tree / path) if names else ""
    for symbol in symbols_of(module) if (module := parse(text)) else ():
        if symbol.name == ".".join(names):
            return "".join(lines_of(text)[symbol.header : symbol.end])[:1500]
    return text[:1500]
