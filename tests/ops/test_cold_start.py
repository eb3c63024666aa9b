"""Commands started as a shell starts them, and not as forks with their modules loaded."""

import pkgutil
import subprocess
import sys

import pytest

import ops.commands


@pytest.mark.parametrize("name", [it.name for it in pkgutil.iter_modules(ops.commands.__path__)])
def test_a_commands_module_can_be_the_first_to_be_imported(name):
    subprocess.run([sys.executable, "-P", "-c", f"import ops.commands.{name}"], check=True)


@pytest.mark.parametrize(
    "arguments",
    [("--version",), ("tsaks", "é\udcff"), ("harness", "run", "--cases", "nowhere", "--json")],
    ids=["success", "a mistyped command", "a refusal"],
)
def test_a_forked_command_ends_as_a_fresh_one_does(hiro, arguments):
    forked = hiro.run(*arguments, code=None)
    hiro.starts_afresh = True
    assert vars(forked) == vars(hiro.run(*arguments, code=None))
