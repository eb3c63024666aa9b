"""What the two command lines share: declaring a command, running it, and its exit status."""

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from ops import terminal
from protocol.errors import Code, HiroError
from protocol.plain_text import safe

Arguments = argparse.Namespace

_EXIT_STATUS = {Code.INVALID: 2, Code.AMBIGUOUS: 2, Code.SETTINGS: 2, Code.NOT_RUNNING: 3}
_EXAMPLES_SHOWN = 6


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        terminal.say(f"{parser.prog} {version('hiro-supervisor')}")
        parser.exit()


class _Parser(argparse.ArgumentParser):
    #: Declares the other program, whose commands are easily typed after this one's name.
    sibling: Callable[[], "Commands"] | None = None

    def format_help(self) -> str:
        """Append the first few examples of this command or its subcommands to the help."""
        lines = (Path(__file__).parent / "usage" / "examples.txt").read_text("utf-8").splitlines()
        examples = [f"  {it}\n" for it in lines if f"{it} ".startswith(f"{self.prog} ")]
        return f"{super().format_help()}\nexamples:\n{''.join(examples[:_EXAMPLES_SHOWN])}"

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """If the command takes another program's command line, leave all after `--` unparsed."""
        if self.get_default("command") is None or "--" not in (args or ()):
            return super().parse_known_args(args, namespace)
        at = args.index("--")
        found, unknown = super().parse_known_args(args[:at], namespace)
        found.command = args[at + 1 :]
        return found, unknown

    def error(self, message: str) -> NoReturn:
        """For an unknown command, suggest the closest match instead of listing them all."""
        if wrong := re.search(
            r"COMMAND: invalid choice: '?([^' ]*)'? \(choose from (.*)\)", message
        ):
            from difflib import get_close_matches

            close = get_close_matches(wrong[1], re.findall(r"[\w-]+", wrong[2]), 1)
            guess = f"{self.prog} {close[0]}" if close else f"{self.prog} --help"
            if self.sibling and wrong[1] in (other := self.sibling()).names:
                guess = f"{other.parser.prog} {wrong[1]}"
            message = f"there is no command {safe(wrong[1])!r}. Try `{guess}`."
        super().error(message)


class Commands:
    """A group of commands. Each names its function, whose module is imported only if it runs."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.parser = parser
        self._group = parser.add_subparsers(metavar="COMMAND")
        parser.set_defaults(function=None, parser=parser)

    @classmethod
    def program(
        cls, name: str, summary: str, sibling: Callable[[], "Commands"] | None = None
    ) -> "Commands":
        parser = _Parser(name, description=summary)
        parser.sibling = sibling
        parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
        return cls(parser)

    @property
    def names(self) -> list[str]:
        return list(self._group.choices)

    def add(self, name: str, function: str, summary: str) -> argparse.ArgumentParser:
        parser = self._group.add_parser(name, help=summary, description=summary)
        parser.add_argument(
            "--json",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print the result as JSON",
        )
        parser.set_defaults(function=function, parser=parser)
        return parser

    def group(self, name: str, summary: str) -> "Commands":
        return Commands(self._group.add_parser(name, help=summary, description=summary))

    def run(self) -> NoReturn:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        arguments, unknown = self.parser.parse_known_args()
        if unknown:
            arguments.parser.error(f"unrecognized arguments: {safe(' '.join(unknown))}")
        if arguments.function is None:
            arguments.parser.print_help(sys.stderr)
            sys.exit(2)
        module, function = arguments.function.split(".")
        try:
            status = getattr(importlib.import_module(f"ops.commands.{module}"), function)(arguments)
        except HiroError as error:
            status = _fail(arguments, error)
        except KeyboardInterrupt:
            status = _fail(arguments, HiroError(Code.CANCELLED, "Interrupted."))
        except BrokenPipeError:
            os._exit(0)  # The reader, such as `head`, has closed the pipe.
        except OSError as error:
            place = f" ({error.filename})" if error.filename else ""
            status = _fail(arguments, HiroError(Code.STORAGE, f"{error.strerror or error}{place}."))
        # Skip interpreter shutdown, a tenth of the run time of `status`. Output is already flushed.
        os._exit(status or 0)


def report(arguments: Arguments, result: object, text: str) -> None:
    if arguments.json:
        terminal.say_json(result)
    else:
        terminal.say(text)


def seconds(text: str) -> float:
    if not 0 <= float(text) < 1e9:
        raise ValueError(text)
    return float(text)


def _fail(arguments: Arguments, error: HiroError) -> int:
    terminal.note(error.message)
    if arguments.json:
        message = error.message.encode(errors="backslashreplace").decode()
        terminal.say_json({"error": {"code": error.code, "message": message}})
    return _EXIT_STATUS.get(error.code, 1)
