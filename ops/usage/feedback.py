"""Arguments for `hiro feedback`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    parser = commands.add(
        "feedback", "feedback.run", "Mark a turn right or wrong, and teach Hiro what you meant."
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--right", action="store_true", help="the latest turn was right")
    what.add_argument("--wrong", action="store_true", help="the latest turn was wrong")
    what.add_argument(
        "--rephrased", action="store_true", help="the latest request is what the one before meant"
    )
    what.add_argument("--list", action="store_true", help="list your marks and their lessons")
    what.add_argument("--forget", type=int, metavar="N", help="erase a mark, and its lesson")
    what.add_argument("--replay", action="store_true", help="play all your cases again")
    what.add_argument("--fix", type=int, metavar="N", help="mend in code what no lesson does")
    parser.add_argument("--meant", metavar="TEXT", help="with --wrong: the request, said plainly")
    parser.add_argument("--conversation", metavar="NAME", help="the latest turn of this one")
    parser.add_argument("--turn", metavar="ID", help="an earlier turn, as `hiro history` names it")
    parser.add_argument("--wait", action="store_true", help="wait until the lesson has been tried")
    parser.add_argument("--url", help="with --replay: on the model at this address")
    parser.add_argument("--model", metavar="NAME", help="with --replay: on the model of this name")
    parser.add_argument(
        "--share",
        action="store_true",
        help="let another machine's model, or the builder's, see cases",
    )
