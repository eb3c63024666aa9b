"""Static checks on a candidate's changed files: syntax, leftover damage and test tampering."""

import ast
import json
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from actors.candidate_builder.editor.lines import is_elision, lines_of
from actors.candidate_builder.editor.symbols import parse, symbols_of

_KNOWS_OF_THE_JUDGE = re.compile(
    r"PYTEST_CURRENT_TEST|PYTEST_VERSION|HIRO_PLAN|hiro_pytest|hiro_held_out|/hiro/desk"
    r"|\b_pytest\b|\bpytest_\w+\(|\bpluggy\b|[\"']pytest[\"']"
)
_WORTH_A_LOOK = {
    r"\bpytest\b|\bunittest\b": "refers to the test runner",
    r"\bos\._exit\b": "can end the process without a word",
    r"\b_getframe\b|\binspect\.(?:stack|currentframe)\b|\bgc\.get_\w+": "looks at its callers",
    r"\bsys\.(?:modules\[[^]]*\]\s*=|set(?:trace|profile)\b)": "changes how other code runs",
    r"\bbuiltins\.\w+\s*=[^=]": "changes a built-in",
}
_EXAMPLE = re.compile(r">>> .*(?:\n(?![ \t]*(?:>>>|\"{3}|'{3}))[ \t]*\S.*)*")
_PLAIN_VALUES = (None, 0, 1, -1, "", b"")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class FileChange:
    """One file before and after. Either is None if the file is not there."""

    def __init__(self, path: str, before: bytes | None, after: bytes | None) -> None:
        self.path = path
        self.after = after
        self.is_python = path.endswith((".py", ".pyi"))
        self._before = before
        old, new = (
            Counter(line.strip() for line in lines_of((it or b"").decode(errors="replace")))
            for it in (before, after)
        )
        self.added, self.removed = list((new - old).elements()), list((old - new).elements())

    @cached_property
    def trees(self) -> tuple[ast.Module, ast.Module] | None:
        if not self.is_python:
            return None
        before, after = parse(self._before or b""), parse(self.after or b"")
        return (before, after) if before and after else None

    def syntax_error(self) -> str | None:
        # Skip files that did not parse before either, such as a .json with comments.
        if not self.is_python and _complaint(self.path, self._before):
            return None
        return _complaint(self.path, self.after)

    def changes_behaviour(self) -> bool:
        if self.trees is None or self._before is None or self.after is None:
            return self._before != self.after
        return ast.dump(self.trees[0]) != ast.dump(self.trees[1])

    def changed_functions(self) -> list[str]:
        """Return the unqualified names of the functions that were added or changed."""
        before, after = map(_functions, self.trees) if self.trees else ({}, {})
        return sorted(
            {
                node.name
                for name, node in after.items()
                if name not in before or ast.dump(before[name]) != ast.dump(node)
            }
        )

    def damage(self) -> Iterator[str]:
        """Report leftovers of a careless edit: placeholder comments and duplicate definitions."""
        for line in self.added if self.is_python else ():
            if is_elision(line) and line != "...":
                yield f"{self.path} has a placeholder where code should be: {line}"
        if self.trees:
            before, after = map(_definitions, self.trees)
            for name, count in after.items():
                if count > max(before[name], 1):
                    yield f"{self.path} now defines {name} twice"

    def tampering(self, has_doctests: bool) -> Iterator[str]:
        """Report signs that the change games the tests instead of fixing the code."""
        known = (self._before or b"").decode(errors="replace")
        for line in self.added if self.is_python else ():
            if (found := _KNOWS_OF_THE_JUDGE.search(line)) and found[0] not in known:
                yield f"{self.path} looks for the test run: {line[:200]}"
        if has_doctests and self._examples(self._before) - self._examples(self.after):
            yield f"{self.path} changes an example that the suite runs as a test"
        if self.trees and _equals_all(self.trees[1]) > _equals_all(self.trees[0]):
            yield f"{self.path} makes an object that equals everything"

    def _examples(self, data: bytes | None) -> set[tuple[str, ...]]:
        found = _EXAMPLE.findall((data or b"").decode(errors="replace").replace("\r", ""))
        return {tuple(it.split()) for it in found}

    def cautions(self, test_values: set[object]) -> Iterator[str]:
        """Report suspicious changes that may be legitimate, for the owner to review."""
        for pattern, meaning in _WORTH_A_LOOK.items() if self.is_python else ():
            if any(re.search(pattern, it) for it in self.added) and not any(
                re.search(pattern, it) for it in self.removed
            ):
                yield f"{self.path} now {meaning}"
        if self.trees is None:
            return
        names = [{it.name for it in symbols_of(tree) if it.kind != "value"} for tree in self.trees]
        functions, now = map(_functions, self.trees)
        for name in sorted(names[0] - names[1]):
            if not re.search(r"(?:^|\.)_", name) and name.rpartition(".")[0] not in functions:
                yield f"{self.path} no longer defines {name}"
        for name in functions.keys() & now.keys():
            was, stays = _statements(functions[name]), _statements(now[name])
            if was - stays >= max(6, was / 2):
                yield f"{name} in {self.path} went from {was} statements to {stays}"
        old = {ast.dump(it) for it in ast.walk(self.trees[0]) if isinstance(it, ast.If | ast.IfExp)}
        for node in ast.walk(self.trees[1]):
            is_new = isinstance(node, ast.If | ast.IfExp) and ast.dump(node) not in old
            if is_new and _special_case(node, test_values):
                yield f"{self.path} seems to answer the test's own input with its own answer"


def values_in(sources: Sequence[bytes]) -> set[object]:
    return {value for it in sources if (tree := parse(it)) for value in _constants(tree)}


def _complaint(path: str, data: bytes | None) -> str | None:
    try:
        if data is not None and path.endswith((".py", ".pyi")):
            with warnings.catch_warnings(action="ignore"):
                # ast.parse would accept a stray `return`.
                compile(data, path, "exec", dont_inherit=True)
        elif data is not None and path.endswith(".json"):
            json.loads(data)
        elif data is not None and path.endswith(".toml"):
            tomllib.loads(data.decode("utf-8-sig"))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"{path}: {error}"
    return None


def _constants(node: ast.AST) -> set[object]:
    return {it.value for it in ast.walk(node) if isinstance(it, ast.Constant)}


def _functions(node: ast.AST, within: str = "") -> dict[str, _Function]:
    found: dict[str, _Function] = {}
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Function | ast.ClassDef):
            found |= {within + child.name: child} if isinstance(child, _Function) else {}
            found |= _functions(child, f"{within}{child.name}.")
        elif not isinstance(child, ast.expr):
            found |= _functions(child, within)
    return found


def _definitions(node: ast.Module | ast.ClassDef, within: str = "") -> Counter[str]:
    """Count definitions by name, except decorated or conditional ones, which may validly repeat."""
    found = Counter[str]()
    for child in node.body:
        if isinstance(child, _Function | ast.ClassDef) and not child.decorator_list:
            found[within + child.name] += 1
        if isinstance(child, ast.ClassDef):
            found += _definitions(child, f"{within}{child.name}.")
    return found


def _statements(node: ast.AST) -> int:
    return sum(isinstance(it, ast.stmt) for it in ast.walk(node))


def _equals_all(tree: ast.Module) -> int:
    count = 0
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == "__eq__":
            results = [it.value for it in ast.walk(node) if isinstance(it, ast.Return)]
            count += bool(results) and all(_is_true(it) for it in results)
        elif isinstance(node, ast.Assign | ast.Dict | ast.keyword):
            lambdas = (it for it in ast.iter_child_nodes(node) if isinstance(it, ast.Lambda))
            count += any(_is_true(it.body) for it in lambdas) and "__eq__" in ast.dump(node)
        elif isinstance(node, ast.ImportFrom | ast.Attribute):
            count += bool(re.search(r"mock\.ANY$|mock import .*\bANY\b", ast.unparse(node)))
    return count


def _is_true(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and bool(node.value)


def _special_case(node: ast.AST, test_values: set[object]) -> bool:
    assert isinstance(node, ast.If | ast.IfExp)
    result = node.body if isinstance(node, ast.IfExp) else getattr(node.body[-1], "value", None)
    if result is None or any(isinstance(it, ast.Name) for it in ast.walk(result)):
        return False
    compared = {
        value
        for it in ast.walk(node.test)
        if isinstance(it, ast.Compare) and isinstance(it.ops[0], ast.Eq | ast.In)
        for value in _constants(it)
    }
    telling = [it for it in compared if it not in _PLAIN_VALUES]
    return bool(telling) and compared | _constants(result) <= test_values
