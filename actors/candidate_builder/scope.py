"""Rules for which paths a candidate may change, checked before each edit and on the final diff."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path, PurePosixPath

from msgspec import Struct

from actors.candidate_builder.editor.edit import Edit, apply_edit
from protocol.errors import Code, HiroError
from protocol.improve import Receipt, Repository

_TEST_FILE = ("test_*.py", "*_test.py")
_JUDGE_FILES = (
    *_TEST_FILE,
    *("tests.py", "conftest.*", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("tox.ini", "noxfile.py", "setup.cfg", "setup.py", "pyproject.toml", ".coveragerc"),
    *("*.lock", "pylock*.toml", "requirements*.txt", "constraints*.txt", "pipfile"),
    *("sitecustomize.*", "usercustomize.*", "*.pth", "*.pyc", "*.pyo", "*.so", "*.pyd"),
    ".git*",
)
_JUDGE_FOLDERS = (
    *("conftest", "sitecustomize", "usercustomize", "__pycache__", "site-packages"),
    *("*.dist-info", "*.egg-info", ".git*", "git~1", ".ci", ".venv"),
)
_TEST_FOLDER = re.compile(r"(?:^|[_-])(?:unit)?test(?:s|cases?|data|suite)?(?:$|[_-])")
_OF_HIRO = ("actors/assistant/", "actors/model_agent/", "actors/gbrain_bridge/", "actors/web/")
#: Listed without extensions, since a package of the same name would shadow the module.
_HIROS_GUARDS = (
    *("actors/assistant/rules", "actors/assistant/approvals", "actors/assistant/policy"),
    *("actors/assistant/turn", "actors/assistant/words", "actors/assistant/world"),
    *("actors/assistant/tools/tool", "actors/assistant/tools/registry"),
    *("actors/model_agent/conversations", "actors/model_agent/journal"),
    *("actors/model_agent/client_history", "actors/web/api"),
    *("actors/web/auth", "actors/web/main", "actors/web/operations", "actors/web/openai"),
    *("actors/web/markup", "actors/web/templates/card"),
    *("actors/model_agent/main", "actors/model_agent/world", "actors/model_agent/accounts"),
    *("actors/model_agent/search", "actors/assistant/search/matches"),
    *("actors/assistant/answering/extracts", "actors/assistant/answering/checking"),
    *("actors/model_agent/model_handlers", "actors/model_agent/audit"),
    *("actors/web/settings", "actors/web/templates/settings", "actors/web/static/settings"),
    *("actors/model_agent/model/server_check", "actors/model_agent/model/client"),
    *("actors/model_agent/model/remote", "actors/model_agent/feedback"),
    *("actors/assistant/aids/lessons", "actors/web/feedback", "actors/web/templates/feedback"),
    *("actors/assistant/aids/lesson_templates", "actors/assistant/tools/routines"),
    *("actors/model_agent/routines", "actors/web/routines", "actors/model_agent/mcp"),
    *("actors/assistant/tools/server_tools", "actors/model_agent/phone_chat"),
)


class Scope(Struct, frozen=True):
    allow: tuple[str, ...] = ("*",)
    is_hiro: bool = False
    #: Other protected test paths: plugins, the probe's script and the held-out cases.
    judges: frozenset[str] = frozenset()

    @classmethod
    def of(cls, repository: Repository, judges: Collection[str]) -> "Scope":
        # The probe may be the very program that is to be fixed, if --allow names it exactly.
        scripts = _scripts_of(repository.probe) - set(repository.allow)
        folded = frozenset(it.casefold() for it in (*judges, *scripts))
        return cls(repository.allow, repository.is_hiro, folded)

    def refusal(self, path: str) -> str | None:
        if unsound := unsound_path(path):
            return unsound
        folded = PurePosixPath(path.casefold())
        if _judges(folded) or not self.judges.isdisjoint(map(str, (folded, *folded.parents))):
            return f"{path} is part of the judge: the tests and their configuration"
        if self.is_hiro and not _is_hiros_to_change(str(folded)):
            return f"{path} is part of Hiro's core, or enforces its policy or authentication"
        if not any(_matches(path, glob) for glob in self.allow):
            return f"{path} is outside --allow {' '.join(self.allow)}"
        return None


def _scripts_of(command: Sequence[str]) -> set[str]:
    words = [it for word in command for it in word.split()]
    files = {it.removeprefix("./") for it in words if PurePosixPath(it).suffix or "/" in it}
    modules = (it.replace(".", "/") for flag, it in pairwise(words) if flag == "-m")
    return files | {it + end for it in modules for end in (".py", "/__main__.py")}


def write_edit(root: Path, edit: Edit, scope: Scope | None) -> Receipt:
    """Apply an edit on disk, refusing only links and out-of-scope paths. If `scope` is None, the
    caller has checked the path."""
    path = edit.path.removeprefix("./")
    if refusal := (scope.refusal(path) if scope else None) or link_in(root, path):
        raise HiroError(Code.DENIED, f"Refused: {refusal}.")
    file = root / path
    before = file.read_bytes() if file.exists() else None
    data, receipt = apply_edit(before, Edit(edit.op, path, edit.new, edit.old, edit.symbol))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    return receipt


def unsound_path(path: str) -> str | None:
    parts = path.split("/")
    if not path.isprintable() or "\\" in path or ":" in path or len(path) > 1000:
        return f"{path[:200]!r} is not a plain path"
    if any(part in ("", ".", "..") for part in parts):
        return f"{path} does not lie inside the repository"
    if any(part != part.rstrip(". ") or part.casefold() == ".git" for part in parts):
        return f"{path} is Git's own, or stands for another name on Windows"
    return None


def link_in(root: Path, path: str) -> str | None:
    for part in (PurePosixPath(path), *PurePosixPath(path).parents[:-1]):
        place = root / part
        if place.is_symlink() or (place.is_file() and place.stat().st_nlink > 1):
            return f"{part} is a link"
        if place.exists() and place.is_file() != (str(part) == path):
            return f"{part} is not a {'plain file' if str(part) == path else 'folder'}"
    return None


def is_test_file(path: str) -> bool:
    """Whether `path` is a test file that a fix is allowed to add."""
    folded = PurePosixPath(path.casefold())
    hidden = any(_is(part, _JUDGE_FOLDERS) for part in folded.parts[:-1])
    return _is(folded.name, _TEST_FILE) and not hidden and not unsound_path(path)


def shadowed(path: str, roots: Collection[str], taken: Collection[str]) -> str | None:
    """Return the importable top-level module that a new file at `path` would shadow, if any."""
    for root in roots:
        if PurePosixPath(path).is_relative_to(root):
            first, *rest = PurePosixPath(path).relative_to(root).parts
            name = first.removesuffix(".py")
            if name in taken and (rest == ["__init__.py"] or (not rest and name != first)):
                return name
    return None


def _is(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _judges(path: PurePosixPath) -> bool:
    folders = path.parts[:-1]
    return (
        _is(path.name, _JUDGE_FILES)
        or folders[:1] == ("testing",)
        or any(_is(it, _JUDGE_FOLDERS) or _TEST_FOLDER.search(it) for it in folders)
    )


def _is_hiros_to_change(path: str) -> bool:
    guarded = path.startswith(tuple(it + ending for it in _HIROS_GUARDS for ending in "./"))
    return path.startswith(_OF_HIRO) and not guarded and not path.endswith(".sql")


def _matches(path: str, glob: str) -> bool:
    """Match a glob as Git does: * crosses folders, **/ is optional, a folder matches its files."""
    glob = glob.removeprefix("./").rstrip("/")
    readings = (glob, glob.replace("**/", ""), f"{glob}/*")
    return glob == "." or any(fnmatchcase(path, it) for it in readings)
