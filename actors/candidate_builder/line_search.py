"""Fix search for small models: asks for a fix to each line of the likeliest function in turn.

A small model rarely finds the faulty line but often fixes one it is shown, and takes a minute to
rewrite a whole function. Here it reads the code once, and each reply takes a few seconds.
"""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from actors.candidate_builder import baseline, prompts, reproduction
from actors.candidate_builder.build_context import BuildContext
from actors.candidate_builder.editor.edit import Edit, apply_edit
from actors.candidate_builder.editor.lines import indent_of, lines_of
from actors.candidate_builder.editor.symbols import Symbol, parse, symbols_of
from actors.candidate_builder.localise import View
from actors.candidate_builder.model import ModelClient
from actors.candidate_builder.runner import Plan, brief_seconds, run_tests
from protocol.building import Reproduction
from protocol.improve import SCENARIO, Attempt

_MOST_LINES = 20
_HEADER = re.compile(r"[^#]*:\s*(?:#.*)?$")


class _Mend(msgspec.Struct):
    fixed_line: str
    buggy_line: str = ""


def function_to_search(found: Reproduction, view: View, attempt: int) -> Symbol | None:
    """Return the function to search line by line, or None. Only every third attempt searches, since
    repeating a search finds little more."""
    if attempt % 3 or found.fault.test.startswith(SCENARIO) or not found.failing:
        return None
    excerpt = view.excerpts[0]
    source = view.sources[excerpt.path]
    symbols = symbols_of(tree) if (tree := parse(source)) else ()
    named = [it for it in symbols if (it.name, it.kind) == (excerpt.symbol, "function")]
    # Leave duplicate names (as with properties) and non-UTF-8 files to the editor.
    is_plain = len(named) == 1 and named[0].end > named[0].header + 1 and "\ufffd" not in source
    return named[0] if is_plain else None


class LineSearch:
    def __init__(
        self, context: BuildContext, found: Reproduction, view: View, function: Symbol
    ) -> None:
        self._shop, self._found, self._view, self._function = context, found, view, function
        self._path = view.excerpts[0].path
        self._lines = lines_of(view.sources[self._path])
        #: How many different changes have failed the fault's tests.
        self.failed = 0

    def run(self, writer: ModelClient, earlier: Sequence[Attempt]) -> Edit | None:
        """Return the first edit that passes the fault's tests. It has yet to pass the gates."""
        before = self._shop.on_base.read([self._path])[self._path]
        judged = {
            line[1:].strip() for it in earlier for line in lines_of(it.diff) if line[0] == "+"
        }
        seen = {_syntax_of(before), None}
        for at, new in self._suggestions(writer, len(earlier)):
            data = apply_edit(before, edit := self._edit(at, new)).data
            if (syntax := _syntax_of(data)) in seen or new.strip() in judged:
                continue
            seen.add(syntax)
            if self._passes(data, is_hurried=not earlier):
                return edit
            self.failed += 1
        return None

    def _suggestions(self, writer: ModelClient, attempt: int) -> Iterator[tuple[int, str]]:
        places: dict[str, list[int]] = {}
        suspects = self._suspects()
        start = attempt // 3 * _MOST_LINES % len(suspects) if len(suspects) > _MOST_LINES else 0
        for at in (suspects[start:] + suspects[:start])[:_MOST_LINES]:
            places.setdefault(self._lines[at].strip(), []).append(at)
        # First let the model pick among all the lines, then try each in turn.
        for lines in filter(None, ([*places], *([it] for it in places))):
            self._shop.tell("the model, to mend a line")
            reply = writer.complete(prompts.for_line(self._found, self._view, lines, attempt))
            with suppress(msgspec.DecodeError):
                mend = msgspec.json.decode(reply.content, type=_Mend)
                yield from (
                    (at, mend.fixed_line) for at in places.get(mend.buggy_line or lines[0], ())
                )

    def _suspects(self) -> list[int]:
        """Return the function's code line indexes, nearest to where the test raised first."""
        start, end = self._function.header + 1, self._function.end
        nodes = list(ast.walk(ast.parse("".join(self._lines))))
        docstrings = {
            it.lineno
            for it in nodes
            if isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant)
        }
        code = {it.lineno for it in nodes if isinstance(it, ast.stmt | ast.expr)} - docstrings
        raised = (it.line for it in self._found.places if it.raised and it.path == self._path)
        centre = next((it for it in raised if start < it <= end), start)
        own = sorted(
            (it for it in code if start < it <= end), key=lambda it: (abs(it - centre), it)
        )
        return [it - 1 for it in own]

    def _edit(self, at: int, new: str) -> Edit:
        old, function = self._lines[at], self._function
        new = new.strip()
        # A header's colon is often left off.
        if _HEADER.match(old) and "#" not in new and "\n" not in new:
            new = f"{new.removesuffix(':')}:"
        lines = list(self._lines)
        lines[at] = textwrap.indent(new, indent_of(old)) + "\n"
        whole = "".join(lines[function.start : function.end])
        return Edit("replace_symbol", self._path, whole, symbol=function.name)

    def _passes(self, data: bytes, *, is_hurried: bool) -> bool:
        context, found = self._shop, self._found
        select = reproduction.selection(found.fault)
        base = baseline.alone(context, select, found.fault.frozen)[-1]
        # Wrong changes often loop forever, so the first attempt uses short time limits.
        limits = {
            test: max(brief_seconds(context), 5 * case.seconds * (case.outcome != "hung"))
            for test, case in base.cases.items()
            if is_hurried
        }
        plan = Plan(select, skip=found.ignored, limits=limits, first_failure=True)
        context.tell("the fault's tests, on a mended line")
        run = run_tests(
            context, context.draft(files={**found.fault.frozen, self._path: data}), plan
        )
        return bool(run.cases) and not (run.problem or run.failures())


def _syntax_of(source: bytes) -> str | None:
    return ast.dump(tree) if (tree := parse(source)) else None
