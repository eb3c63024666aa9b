import ast
from pathlib import Path

import protocol

ROOT = Path(protocol.__file__).parent.parent


def test_no_message_has_a_field_that_hides_a_type():
    """From Python 3.14 an annotation is read late, and would then name the field."""
    files = [file for it in ("protocol", "store", "actors") for file in (ROOT / it).rglob("*.py")]
    nodes = (it for file in files for it in ast.walk(ast.parse(file.read_bytes())))
    for kind in (it for it in nodes if isinstance(it, ast.ClassDef)):
        if "NamedTuple" not in map(ast.unparse, kind.bases):  # Nothing reads their annotations.
            fields = [it for it in kind.body if isinstance(it, ast.AnnAssign)]
            types = {getattr(it, "id", "") for field in fields for it in ast.walk(field.annotation)}
            assert not types & {field.target.id for field in fields}, kind.name
