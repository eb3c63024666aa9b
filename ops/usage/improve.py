"""Arguments for `hiro improve`."""

from ops.cli import Commands

_STATES = (
    *("queued", "investigating", "candidate", "testing", "canary"),
    *("implemented", "blocked", "rejected", "cancelled", "rolled-back"),
)


def declare(commands: Commands) -> None:
    improve = commands.group("improve", "Have faults in a Git repository fixed, judged and landed.")
    init = improve.add("init", "improve_setup.init", "Turn the loop on for a repository.")
    init.add_argument("repo", metavar="REPO")
    init.add_argument(
        "--test", required=True, metavar="CMD", help="such as '.venv/bin/python -m pytest'"
    )
    init.add_argument(
        "--allow",
        required=True,
        action="extend",
        nargs="+",
        metavar="GLOB",
        help="paths that a candidate may change",
    )
    init.add_argument("--held-out", metavar="DIR", help="pytest files that no fix gets to see")
    init.add_argument("--probe", metavar="CMD", help="what a canary runs; default: the tests")
    improve.add("remove", "improve_setup.remove", "Undo init.").add_argument("repo", metavar="REPO")

    add = improve.add("add", "improve.add", "Queue a fault, or a patch for one.")
    add.add_argument("title", metavar="TITLE")
    add.add_argument("--body", metavar="FILE", help="a longer description")
    shown = add.add_mutually_exclusive_group()
    shown.add_argument(
        "--test", default="", metavar="TEST_ID", help="a failing test, committed or not"
    )
    shown.add_argument("--scenario", metavar="NAME", help="a failing scenario of Hiro's harness")
    add.add_argument("--patch", metavar="FILE", help="a unified diff, in place of the model's work")
    add.add_argument("--repo", metavar="REPO", help="needed only to choose among several")
    add.add_argument("--wait", action="store_true", help="wait until the gates have decided")
    improve.add("discover", "improve.discover", "Look for faults now, ahead of the schedule.")

    listing = improve.add("list", "improve_views.list_items", "List the items, by rank.")
    listing.add_argument("--state", choices=_STATES, metavar="STATE", help=", ".join(_STATES))
    listing.add_argument("--limit", type=int, default=200, metavar="N", help="default: 200")
    improve.add("funnel", "improve_views.funnel", "Count how far items got, and why the rest fell.")
    for name, module, summary in (
        ("show", "improve_views", "Show an item's diff, attempts, gates, canary and events."),
        ("retry", "improve", "Queue an item again."),
        ("approve", "improve", "Let a candidate that waits for you be promoted."),
        ("cancel", "improve", "Cancel an item."),
        ("rollback", "improve", "Revert a promotion, with a new commit."),
    ):
        parser = improve.add(name, f"{module}.{name}", summary)
        parser.add_argument("id", type=int, metavar="ID")
        if name == "retry":
            parser.add_argument("--hint", default="", metavar="TEXT", help="advice for the model")
    edit = improve.add("apply-edit", "improve_edit.apply", "Apply one edit, as the builder would.")
    edit.add_argument("edit", metavar="EDIT.json")
    edit.add_argument("--root", required=True, metavar="DIR", help="the folder that its path is in")
