"""Arguments for `hiro harness`."""

from argparse import BooleanOptionalAction

from ops.cli import Commands


def declare(commands: Commands) -> None:
    harness = commands.group("harness", "Test the assistant in a simulated world.")
    run = harness.add("run", "harness.run", "Run the six workflows on the configured model.")
    other = run.add_mutually_exclusive_group()
    other.add_argument("--cases", metavar="DIR", help="run a life's cases instead, or many lives'")
    other.add_argument(
        "--generated", type=int, metavar="N", help="run N generated scenarios instead"
    )
    run.add_argument("--only", metavar="TEXT", help="only the cases whose names hold it")
    run.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    run.add_argument("--split", choices=("public", "held-out"), default="public")
    run.add_argument("--trials", type=int, default=1, metavar="K", help="run each K times")
    run.add_argument("--jobs", type=int, default=1, metavar="J", help="side by side, on a server")
    run.add_argument("--style", choices=("planned", "native"), help="default: the model's")
    run.add_argument(
        "--cache",
        action=BooleanOptionalAction,
        help="reuse the model's replies; default: for cases",
    )
    run.add_argument("--report", metavar="FILE", help="default: in reports/ in the home folder")
    harness.add("history", "harness.history", "Show the Observatory's summaries of earlier runs.")
