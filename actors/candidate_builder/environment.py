"""Inspects the owner's test interpreter: the paths it needs and how it imports the repository."""

from pathlib import Path

import msgspec
from msgspec import Struct

from launcher import process, sandbox
from protocol.errors import Code, HiroError
from protocol.improve import Repository

_QUESTION = """
import json, pkgutil, site, sys
finders = [it for name, it in sys.modules.items() if name.startswith("__editable__")]
path = [it for it in sys.path if it]
print()
print(json.dumps({
    "version": sys.version_info[:2],
    "prefixes": [sys.prefix, sys.base_prefix],
    "user_base": site.getuserbase(),
    "path": {it: [found.name for found in pkgutil.iter_modules([it])] for it in path},
    "builtin": sys.builtin_module_names,
    "mapping": {k: v for it in finders for k, v in getattr(it, "MAPPING", {}).items()},
}))
"""


class _Answer(Struct):
    version: tuple[int, int]
    prefixes: list[str]
    user_base: str
    path: dict[str, list[str]]
    builtin: list[str]
    mapping: dict[str, str]


class Environment(Struct, frozen=True):
    version: tuple[int, int]
    user_base: str
    #: Paths to mount read-only in the sandbox.
    visible: tuple[str, ...]
    #: The folders of the repository that an editable install puts on the path.
    roots: tuple[str, ...]
    #: Packages in an editable install's finder, mapped to their paths in the repository.
    mapping: dict[str, str]
    #: Top-level names that import without the repository.
    names: frozenset[str]
    #: Modification times by path. Installing or removing a package changes one of them.
    stamps: dict[str, int]


_known: dict[tuple[str, str], Environment] = {}


def environment_of(repository: Repository, folder: Path) -> Environment:
    key = (repository.path, repository.test[0])
    known = _known.get(key)
    if known is None or known.stamps != _stamps(list(known.stamps)):
        known = _known[key] = _ask(Path(repository.path), Path(repository.test[0]), folder)
    return known


def _stamps(paths: list[str]) -> dict[str, int]:
    return {it: Path(it).stat().st_mtime_ns for it in paths if Path(it).exists()}


def _ask(root: Path, python: Path, folder: Path) -> Environment:
    try:
        code, output = process.run([str(python), "-c", _QUESTION], folder)
    except HiroError as error:
        code, output = 1, error.message
    if code != 0:
        raise HiroError(
            Code.UNAVAILABLE,
            f"The test interpreter {python} does not run ({output.strip()[-200:].rstrip('.')}). "
            "Mend it, or run `hiro improve init` again.",
        )
    answer = msgspec.json.decode(output.strip().rpartition("\n")[2], type=_Answer)
    visible = sandbox.interpreter_parts(python, answer.prefixes)
    roots, installed, names = [], [], set(answer.builtin)
    for entry, modules in answer.path.items():
        path = Path(entry).resolve()
        if path.name in ("site-packages", "dist-packages"):
            installed.append(entry)
            visible.append(entry)
        elif any(Path(entry).is_relative_to(it) for it in visible):
            pass
        elif path.is_relative_to(root):
            roots.append(path.relative_to(root).as_posix())
            continue
        elif path.is_dir():  # Another editable checkout: expose only its modules.
            places = (Path(entry, name + ending) for name in modules for ending in ("", ".py"))
            visible += [str(it) for it in places if it.exists()]
        names.update(modules)
    mapping = {}
    for name, place in answer.mapping.items():
        if (path := Path(place).resolve()).is_relative_to(root):
            mapping[name] = path.relative_to(root).as_posix()
        else:
            visible += [place, f"{place}.py"]
    return Environment(
        answer.version,
        answer.user_base,
        tuple(visible),
        tuple(roots),
        mapping,
        frozenset(names),
        _stamps([str(python), *installed]),
    )
