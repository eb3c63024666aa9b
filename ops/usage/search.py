"""Arguments for `hiro search`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    summary = "Search events, mail, notes, tasks, facts and people, by words and by meaning."
    search = commands.add("search", "search.search", summary)
    search.add_argument("query", nargs="+", metavar="QUERY")
    search.add_argument("--limit", type=int, default=10, metavar="N", help="1 to 100; default 10")
    search.add_argument(
        "--kind",
        action="append",
        choices=("event", "mail", "note", "task", "fact", "contact"),
        help="only that kind; may be repeated",
    )
