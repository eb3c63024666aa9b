import argparse
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from ops import hiro, hiro_supervisor

ROOT = Path(__file__).parents[2]
PROGRAMS = {it.parser.prog: it.parser for it in (hiro.declared(), hiro_supervisor.declared())}


def every(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from every(command)


def parses(line):
    program, *arguments = shlex.split(line, comments=True)
    try:
        return PROGRAMS[program].parse_args(arguments).function is not None
    except SystemExit:
        return False


def test_each_command_has_examples_that_it_accepts():
    for parser in (it for program in PROGRAMS.values() for it in every(program)):
        examples = parser.format_help().partition("examples:\n")[2].splitlines()
        assert examples, parser.prog
        assert [it for it in examples if not parses(it)] == []


def test_the_commands_in_the_manual_exist():
    pages = "\n".join(it.read_text("utf-8") for it in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    blocks = "\n".join(re.findall(r"^```\w*\n(.*?)^```", pages, re.M | re.S))
    blocks = blocks.replace("\\\n", "").replace("ops/run supervisor", "hiro-supervisor")
    lines = re.findall(
        r"^hiro(?:-supervisor)? \w[^;|>&\n]*", blocks.replace("ops/run", "hiro"), re.M
    )
    assert len(lines) > 15
    assert [it for it in lines if not parses(it)] == []


_ASK_BASH = """
source "$1"; shift
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
$(complete -p "$1" | sed 's/.*-F \\([^ ]*\\).*/\\1/')
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash")
def test_bash_completes_commands_flags_choices_and_files(hiro, tmp_path):
    (script := tmp_path / "completions").write_text(hiro.json("completion", "bash")["script"])
    (tmp_path / "work.ics").touch()

    def offered(line):
        command = ["bash", "-c", _ASK_BASH, "bash", script, *line.split()]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert offered("hiro mem") == ["memory"]
    assert offered("hiro tasks add x --d") == ["--due"]
    assert offered("hiro calendar import wo") == ["work.ics"]
    assert offered("hiro-supervisor restart mod") == ["model-agent"]


def test_an_operators_command_after_hiro_is_pointed_to_its_program(capsys):
    assert not parses("hiro backup")
    assert "Try `hiro-supervisor backup`" in capsys.readouterr().err
