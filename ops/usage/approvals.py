"""Arguments for `hiro approvals`, `hiro history` and `hiro undo`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    approvals = commands.group("approvals", "Decide what Hiro may book or send.")
    listing = approvals.add(
        "list", "approvals.list_approvals", "Show each, exactly as it would be."
    )
    listing.add_argument("--pending", action="store_true", help="only those that wait for you")
    show = approvals.add("show", "approvals.show", "Show one in full, also once it has ended.")
    show.add_argument("id", type=int, metavar="ID")
    for name, decision, summary in (
        ("approve", "approved", "Approve one, and have it carried out."),
        ("reject", "rejected", "Reject one."),
        ("revoke", "revoked", "Withdraw one that has not been carried out."),
    ):
        parser = approvals.add(name, "approvals.decide", summary)
        parser.add_argument("id", type=int, metavar="ID")
        parser.set_defaults(decision=decision)
    history = commands.add("history", "history.show", "Show what has been done.")
    history.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    undo = commands.add("undo", "history.undo", "Take back a turn's changes to lists and drafts.")
    undo.add_argument("turn", nargs="?", metavar="TURN", help="from `history`; default: the latest")
