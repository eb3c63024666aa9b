"""Detects candidates that change a Hiro tool's declared effect or trust, which policy relies on."""

import ast
from collections.abc import Iterator

from actors.candidate_builder.inspection import FileChange

_TOOLS = "actors/assistant/tools/"
_DECLARED = {"effect", "trusted", "creates"}
#: Names that declarations are built from, which therefore must not be rebound.
_TERMS = {"Effect", "Tool"}


def redeclared(file: FileChange) -> str | None:
    if file.trees is None:
        return None
    before, after = ([*_declarations(it, file.path.startswith(_TOOLS))] for it in file.trees)
    if sorted(before) == sorted(after):
        return None
    return f"{file.path} changes a tool's effect or trust"


def _declarations(tree: ast.Module, has_tools: bool) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            yield from [ast.dump(node)] * (node.attr in _DECLARED)
        elif isinstance(node, ast.Call) and "attr" in ast.unparse(node.func):
            named = (it.value for it in node.args if isinstance(it, ast.Constant))
            yield from _DECLARED.intersection(named)
        elif has_tools and isinstance(node, ast.ClassDef):
            stated = [ast.dump(it) for it in node.body if _binds(it) & {*_DECLARED, "name"}]
            heading = [ast.dump(it) for it in (*node.bases, *node.decorator_list)]
            yield from [f"{node.name} {heading} {stated}"] * bool(stated)
    for node in tree.body if has_tools else ():
        names = _binds(node) & _TERMS
        yield from (f"{it} {getattr(node, 'module', ast.dump(node))}" for it in names)


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    nodes = list(ast.walk(statement))
    stored = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    return stored | {it.asname or it.name for it in nodes if isinstance(it, ast.alias)}
