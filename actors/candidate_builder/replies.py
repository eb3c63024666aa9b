"""Read edits from a model's reply, in whichever of the usual forms it chose."""

import ast
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from rapidfuzz import fuzz

from actors.candidate_builder.editor.edit import Edit
from actors.candidate_builder.editor.lines import key_of, lines_of, locate
from actors.candidate_builder.editor.symbols import Symbol, parse, symbols_of
from actors.candidate_builder.localise import View

_THOUGHT = re.compile(r"<think>.*?(?:</think>|$)", re.DOTALL)
_BLOCK = re.compile(r"^[ \t]*```[^\n`]*\n(.*?)(?:^[ \t]*```[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
_SEARCH = re.compile(
    r"^[ \t]*<{4,} ?SEARCH[^\n]*\n(.*?)^[ \t]*={4,}[ \t]*\n(.*?)(?:^[ \t]*>{4,}|^```|\Z)",
    re.DOTALL | re.MULTILINE,
)
_PATH = re.compile(r"^[#*`\s]*(?:[Ff]ile:? )?`?([\w./-]+\.\w{1,8})[`*:\s]*$", re.MULTILINE)
_DEFINES = re.compile(r"^[ \t]*(?:async\s+def|def|class)\s+(\w+)", re.MULTILINE)
_CODE_START = re.compile(
    r"^(?:from \S+ import|import \w|[ \t]*(?:async )?def \w+\(|class \w|@)", re.M
)


def test_in(reply: str) -> str | None:
    blocks = [it for it in _blocks(_plain(reply)) if re.search(r"def test", it)]
    return textwrap.dedent(blocks[-1]) if blocks else None


def edits_in(reply: str, view: View) -> list[Edit]:
    reply = _plain(reply)
    blocks = _blocks(reply)
    for text in (reply, *blocks):
        with suppress(msgspec.DecodeError, RecursionError):
            found = msgspec.json.decode(text, type=Edit | list[Edit])
            return found if isinstance(found, list) else [found]
    if not view.excerpts:
        return []
    if edits := [*_searches(reply, view)] or [*_hunks(reply, view)]:
        return edits
    # Models often quote the faulty code before the fix, so the last version of each symbol wins.
    wanted = {(it.path, it.symbol or it.new): it for block in blocks for it in _code(block, view)}
    return list(wanted.values()) or [it for block in blocks[-1:] for it in _lines(block, view)]


def _plain(reply: str) -> str:
    return _THOUGHT.sub("", reply.replace("\r\n", "\n"))


def _blocks(reply: str) -> list[str]:
    if fenced := [it for it in _BLOCK.findall(reply) if it.strip()]:
        return fenced
    if not (start := _CODE_START.search(reply)):
        return []
    lines = lines_of(reply[start.start() :])[:500]
    ends = range(len(lines), 0, -1)  # Prose may follow the code.
    end = next((it for it in ends if parse(textwrap.dedent("".join(lines[:it])))), len(lines))
    return ["".join(lines[:end])]


def _home_of(text: str, view: View, named: str = "") -> str:
    """The file that the model named, or else the one that has most of these lines."""
    if named and not named.startswith("path/of/"):
        return next((it for it in view.sources if f"/{it}".endswith(f"/{named}")), named)
    keys = {key_of(line) for line in lines_of(text)} - {""}
    return max(
        view.sources, key=lambda it: len(keys & set(map(key_of, lines_of(view.sources[it]))))
    )


def _searches(reply: str, view: View) -> Iterator[Edit]:
    for found in _SEARCH.finditer(reply):
        named = _PATH.findall(reply[: found.start()])[-1:]
        yield Edit("modify", _home_of(found[1], view, *named), found[2], found[1])


def _hunks(reply: str, view: View) -> Iterator[Edit]:
    """Turn diff hunks into search-and-replace edits, since models get line numbers wrong."""
    marked = re.findall(r"^```diff\n(.*?)(?:^```|\Z)", reply, re.DOTALL | re.MULTILINE)
    if not marked and not re.search(r"^\+\+\+ .*\n@@", reply, re.MULTILINE):
        return
    named, hunks = "", [("", list[str]())]
    for line in lines_of("".join(marked) or reply[max(reply.find("--- "), 0) :]):
        if line.startswith("+++ "):
            named = line[4:].split("\t")[0].strip().removeprefix("b/")
        elif line.startswith("@@"):
            hunks.append((named, []))
        elif line[0] in " +-\n" and not line.startswith("--- "):
            hunks[-1][1].append(" \n" if line == "\n" else line)
    for named, lines in hunks:
        old, new = ("".join(it[1:] for it in lines if it[0] != other) for other in "+-")
        if old != new:
            yield Edit("modify", _home_of(old, view, named), new, old)


def _code(block: str, view: View) -> Iterator[Edit]:
    """Turn a code block into one edit per definition, so that omitted definitions are kept."""
    text = block if parse(block) else textwrap.dedent(block)
    names = [it for it in _DEFINES.findall(text) if not it.startswith("test")]
    owners = [
        path for path in view.sources if set(names) & set(_DEFINES.findall(view.sources[path]))
    ]
    path = next(iter(owners), None) or _home_of(text, view)
    if (tree := parse(text)) is None:
        yield from (Edit("replace_symbol", path, block, symbol=name) for name in names[:1])
        return
    source, lines = view.sources[path], lines_of(text)
    theirs = list(symbols_of(module)) if (module := parse(source)) else []
    used = {it.id for it in ast.walk(tree) if isinstance(it, ast.Name)}
    edits: list[Edit] = []
    preamble, end = "", 0
    for symbol in symbols_of(tree):
        new = "".join(lines[symbol.start : symbol.end])
        home, twin = _twin(symbol, new, path, view) or (path, None)
        if symbol.start < end or symbol.name.startswith("test") or (twin and twin.kind == "class"):
            continue
        end = symbol.end
        owner, _, name = symbol.name.rpartition(".")
        if twin and not _same(new, "".join(lines_of(view.sources[home])[twin.start : twin.end])):
            edits.append(Edit("replace_symbol", home, new, symbol=twin.name))
        elif twin is None and (holder := next((it for it in theirs if it.name == owner), None)):
            whole = "".join(lines_of(source)[holder.start : holder.end])
            edits.append(Edit("modify", path, f"{whole.rstrip()}\n\n{new}", whole))
        elif twin is None and symbol.kind != "value":
            edits.append(Edit("modify", path, f"\n\n{new}"))
        elif twin is None and any(re.search(rf"\b{name}\b", it) for it in lines if it[0] in " \t"):
            preamble += new
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom) and ast.unparse(node) not in source:
            bound = {(it.asname or it.name).partition(".")[0] for it in node.names}
            if bound & used - {it.name for it in theirs} - _imported(module):
                preamble = f"{ast.unparse(node)}\n{preamble}"
    yield from edits
    first = next((it for it in (module.body if module else ()) if not _is_preface(it)), None)
    if preamble and first and edits:
        at = min(it.lineno for it in (first, *getattr(first, "decorator_list", ()))) - 1
        line = lines_of(source)[at]
        gap = "" if isinstance(first, ast.Import | ast.ImportFrom) else "\n\n"
        yield Edit("modify", path, f"{preamble}{gap}{line}", line)


def _twin(symbol: Symbol, new: str, path: str, view: View) -> tuple[str, Symbol] | None:
    """Find the existing definition that `symbol` rewrites. A method may come without its class."""
    shown = {(it.path, it.symbol) for it in view.excerpts}
    found = [
        (home, it, "".join(lines_of(source)[it.start : it.end]))
        for home, source in view.sources.items()
        if (tree := parse(source))
        for it in symbols_of(tree)
        if f".{it.name}".endswith(f".{symbol.name}")
        and (it.kind == "value") == (symbol.kind == "value")
    ]
    best = max(
        found,
        key=lambda it: (
            fuzz.ratio(key_of(new), key_of(it[2])) + 15 * ((it[0], it[1].name) in shown),
            it[0] == path,
        ),
        default=None,
    )
    return best[:2] if best else None


def _same(new: str, old: str) -> bool:
    return textwrap.dedent(new).strip() == textwrap.dedent(old).strip()


def _imported(module: ast.Module | None) -> set[str]:
    imports = (
        it for it in (module.body if module else ()) if isinstance(it, ast.Import | ast.ImportFrom)
    )
    return {(it.asname or it.name).partition(".")[0] for node in imports for it in node.names}


def _is_preface(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) or getattr(node, "module", "") == "__future__"


def _lines(block: str, view: View) -> Iterator[Edit]:
    """Turn a block with no definitions into an edit of the most similar lines."""
    if _DEFINES.search(block):
        return
    path = _home_of(block, view)
    shown = [
        it for excerpt in view.excerpts if excerpt.path == path for it in lines_of(excerpt.text)
    ]
    places = [at for at, line in enumerate(shown) if line.strip()]
    quoted = [key_of(line) for line in lines_of(block) if line.strip()]
    if found := locate(quoted, [key_of(shown[at]) for at in places], set()).values():
        yield Edit(
            "modify", path, block, "".join(shown[places[min(found)] : places[max(found)] + 1])
        )
