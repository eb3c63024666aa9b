"""Arguments for `hiro routines`."""

from ops.cli import Commands

_WHEN = 'such as "every weekday at 8am"'


def declare(commands: Commands) -> None:
    routines = commands.group("routines", "Have a request answered on a schedule.")
    listing = routines.add("list", "routines.list_routines", "List those that are still to run.")
    listing.add_argument("--all", action="store_true", help="the finished and cancelled ones too")
    add = routines.add("add", "routines.add", "Add a routine.")
    add.add_argument("request", metavar="REQUEST", help="as you would put it to `hiro ask`")
    move = routines.add("move", "routines.move", "Give a routine another time.")
    run = routines.add("run", "routines.run", "Run a routine now, as well as when it is due.")
    cancel = routines.add("cancel", "routines.cancel", "Cancel a routine.")
    for parser in (move, run, cancel):
        parser.add_argument("id", type=int, metavar="ID")
    for parser in (add, move):
        parser.add_argument("when", metavar="WHEN", nargs="+", help=_WHEN)
