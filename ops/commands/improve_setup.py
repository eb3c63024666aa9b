"""`hiro improve init` and `remove`."""

import os
import re
import shlex
import shutil
from pathlib import Path

from launcher import git, process, sandbox
from launcher.home import Home
from launcher.paths import typed_path
from launcher.settings_file import load_settings
from ops import terminal
from ops.cli import Arguments, report
from ops.connection import connect
from protocol import improve
from protocol.building import Findings, Survey
from protocol.errors import Code, HiroError

_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_NEEDS_A_SHELL = re.compile(r"&&|\|\||[|;<>]$|^[<>]")
_OF_HIRO = ("actors/harness/referee.py", "actors/supervisor/main.py", "ops/hiro_supervisor.py")
_NAMED_TESTS = 30


def init(arguments: Arguments) -> None:
    root = root_of(arguments.repo)
    variables, command = _test_command(arguments.test, root)
    code, branch = git.attempt(root, "symbolic-ref", "--quiet", "HEAD")
    repository = improve.Repository(
        str(root),
        command,
        _allowed(arguments.allow, root),
        _held_out(arguments.held_out, root),
        _probe(arguments.probe, root),
        branch.strip() if code == 0 else "HEAD",
        all((root / it).exists() for it in _OF_HIRO),
        variables,
    )
    if load_settings(Home.find()).improve.sandbox == "required":
        sandbox.require(root)
    else:
        terminal.note("The sandbox is off, so a candidate's code will run with your own rights.")
    hiro = connect()
    if hiro.status.paused_at:
        raise HiroError(Code.DRAINING, "The loop is paused. Run `hiro-supervisor resume` first.")
    terminal.note("Running the suite once, as it is committed.")
    found = hiro.call(Survey(repository, git.commit_at(root, "HEAD")), on_update=lambda _: None)
    hiro.call(improve.AddRepository(repository, tuple(it.test for it in found.failing)))
    result = {
        name: getattr(it, name) for it in (repository, found) for name in it.__struct_fields__
    }
    del result["run"]
    report(arguments, result, _describe(repository, found))


def remove(arguments: Arguments) -> None:
    path = str(_top_of(typed_path(arguments.repo).resolve()))
    removed = connect().call(improve.RemoveRepository(path))
    said = "The improvement loop is now off for" if removed else "Hiro was not set up for"
    report(arguments, {"path": path, "removed": removed}, f"{said} {path}.")


def root_of(given: str) -> Path:
    folder = typed_path(given).resolve()
    if not folder.is_dir():
        raise HiroError(Code.INVALID, f"There is no folder {folder}.")
    root = _top_of(folder)
    code, said = git.attempt(root, "rev-parse", "--show-toplevel", "--verify", "HEAD")
    if code != 0:
        why = f" ({said.strip().splitlines()[0]})" if "dubious" in said else ""
        raise HiroError(Code.INVALID, f"{folder} is not a Git repository with a commit{why}.")
    return root


def _top_of(folder: Path) -> Path:
    """Return the Git root above `folder`, or `folder` itself if it is gone or has none."""
    above = (folder, *folder.parents) if folder.is_dir() else ()
    return next((it for it in above if (it / ".git").exists()), folder)


def _describe(repository: improve.Repository, found: Findings) -> str:
    where = "in the sandbox" if found.sandboxed else "in a worktree"
    branch = repository.ref.removeprefix("refs/heads/")
    lines = [
        f"The improvement loop is on for {repository.path} ({branch}), with {repository.test[0]}.",
        f"Guards, the tests that pass {where}: {found.passed}. Skipped: {found.skipped}.",
    ]
    if found.failing:
        lines.append(f"{len(found.failing)} cannot pass there, and will neither block nor excuse:")
        lines += [f"  {it.test[:120]}: {it.reason[:120]}" for it in found.failing[:_NAMED_TESTS]]
    if (more := len(found.failing) - _NAMED_TESTS) > 0:
        lines.append(f"  and {more} more, which --json names")
    if any("still running" in it.reason for it in found.failing):
        lines.append("If a test is slow and does not hang, raise [improve] case_seconds.")
    return "\n".join(lines)


def _allowed(globs: list[str], root: Path) -> tuple[str, ...]:
    allow = tuple(it.removeprefix(f"{root}{os.sep}").replace(os.sep, "/") for it in globs)
    if any(Path(glob).is_absolute() or ".." in Path(glob).parts or not glob for glob in allow):
        raise HiroError(Code.INVALID, f"--allow takes paths inside {root}, such as 'src/**'.")
    return allow


def _held_out(given: str | None, root: Path) -> str | None:
    if given is None:
        return None
    places = (typed_path(given).resolve(), (root / given).resolve())
    folder = next((it for it in places if it.is_dir()), None)
    if folder is None or root.is_relative_to(folder):
        raise HiroError(
            Code.INVALID, f"--held-out needs a folder of its own, which {given} is not."
        )
    if not any(it for name in ("test*.py", "*_test.py") for it in folder.rglob(name)):
        raise HiroError(Code.INVALID, f"{folder} holds no pytest file, such as test_more.py.")
    return str(folder)


def _words(text: str, flag: str) -> list[str]:
    try:
        words = shlex.split(text, posix=os.name != "nt")
    except ValueError:
        words = []
    if not words:
        raise HiroError(Code.INVALID, f"{flag} needs a command, with its quotes closed.")
    return words


def _probe(text: str | None, root: Path) -> tuple[str, ...]:
    """Parse --probe. Committed files become worktree-relative paths, and other files absolute."""
    if text is None:
        return ()

    def placed(word: str) -> str:
        path = Path(os.path.normpath(root / typed_path(word)))
        if not os.path.isfile(path):  # noqa: PTH113 - a word may be too long to be a path.
            return word
        inside = path.relative_to(root).as_posix() if path.is_relative_to(root) else ""
        is_committed = inside and git.git(root, "ls-tree", "HEAD", "--", inside)
        return f"./{inside}" if is_committed else str(path)

    words = _words(text, "--probe")
    if _VARIABLE.fullmatch(words[0]) or any(
        " " not in it and _NEEDS_A_SHELL.search(it) for it in words
    ):
        return ("sh", "-c", text)
    return tuple(map(placed, words))


def _test_command(text: str, root: Path) -> tuple[dict[str, str], tuple[str, ...]]:
    """Parse --test into variables and a command, with an absolute interpreter path that works from
    a worktree and a sandbox."""
    words, variables = _words(text, "--test"), dict[str, str]()
    while len(words) > 1 and (words[0] == "env" or _VARIABLE.fullmatch(words[0])):
        name, _, value = words.pop(0).partition("=")
        variables |= {name: value} if value else {}
    if words[1:2] == ["run"] and Path(words[0]).stem in ("uv", "poetry", "pdm", "hatch"):
        words = words[2:] or words
    program, *rest = words
    own = [root / it / scripts for it in (".venv", "venv", "env") for scripts in ("bin", "Scripts")]
    path = os.pathsep.join([*map(str, own), os.environ.get("PATH", "")])
    found = shutil.which(str(root / typed_path(program))) or shutil.which(program, path=path)
    if found and Path(found).stem in ("pytest", "py.test"):
        beside = shutil.which("python", path=Path(found).parent)
        found, rest = beside or shutil.which("python3"), ["-m", "pytest", *rest]
    if found is None:
        raise HiroError(Code.INVALID, f"There is no program {program} in {root} or on the PATH.")
    wrong = f"{text!r} does not run pytest. Give one like '.venv/bin/python -m pytest'."
    if "-m" not in rest or rest[rest.index("-m") + 1 :][:1] != ["pytest"]:
        raise HiroError(Code.INVALID, wrong)
    code, output = process.run([found, "-c", "import pytest, sys; print(sys.executable)"], root)
    if code != 0:
        raise HiroError(Code.INVALID, f"{wrong} ({output.strip().rpartition(chr(10))[2]})")
    inside = (it.replace(f"{root}{os.sep}", "") for it in rest)  # Make paths worktree-relative.
    if paths := variables.get("PYTHONPATH"):
        places = (Path(it) for it in paths.split(os.pathsep))
        variables["PYTHONPATH"] = os.pathsep.join(
            str(it.relative_to(root) if it.is_relative_to(root) else it) for it in places
        )
    return variables, (output.strip().rpartition("\n")[2], *inside)
