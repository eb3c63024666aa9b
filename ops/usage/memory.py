"""Arguments for `hiro memory`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    memory = commands.group("memory", "Keep facts and notes, search them, and forget them.")
    _claims(memory)
    _notes(memory)
    _recall(memory)


def _claims(memory: Commands) -> None:
    put = memory.add("set", "claims.set_claim", "Keep a fact, as a new version under its key.")
    get = memory.add("get", "claims.get", "Show a fact, and where it came from.")
    history = memory.add("history", "claims.history", "Show every version of a fact.")
    for parser in (put, get, history):
        parser.add_argument("key", metavar="KEY")
    put.add_argument("value", metavar="VALUE")
    memory.add("list", "claims.list_claims", "List the facts, the latest first.")


def _notes(memory: Commands) -> None:
    add = memory.add("add", "notes.add", "Keep a note. Its first line is its title.")
    add.add_argument("text", metavar="TEXT", nargs="+", help="or - to read standard input")
    listing = memory.add("notes", "notes.list_notes", "List the notes, the latest first.")
    listing.add_argument("--limit", type=int, default=50, metavar="N", help="default 50")
    listing.add_argument("--all", action="store_true", help="list every one")
    load = memory.add("import", "notes.import_notes", "Import notes, or update them.")
    load.add_argument(
        "path", metavar="PATH", help="Markdown, text, PDF or .docx; a folder; or JSON Lines"
    )
    load.add_argument("--dry-run", action="store_true", help="say what would change, and stop")
    load.add_argument("--prune", action="store_true", help="remove notes whose files are gone")
    search = memory.add("search", "recall.search", "Search your notes.")
    what = search.add_mutually_exclusive_group(required=True)
    what.add_argument("query", metavar="QUERY", nargs="?")
    what.add_argument("--queries", metavar="FILE", help="run each line as a query")
    search.add_argument("--limit", type=int, default=10, metavar="N", help="1 to 100; default 10")
    show = memory.add("show", "notes.show", "Show one note.")
    show.add_argument("name", metavar="ID", help="its id or path")
    forget = memory.add("forget", "notes.forget", "Erase a fact or a note for good.")
    forget.add_argument("name", metavar="KEY_OR_ID", help="a fact's key, or a note's id or path")
    forget.add_argument("--kind", choices=("fact", "note"), help="if the name could be either")
    follow = memory.add("follow", "folders.follow", "Import a folder, and keep up with it.")
    unfollow = memory.add("unfollow", "folders.unfollow", "Stop following one. Its notes are kept.")
    for parser in (follow, unfollow):
        parser.add_argument("path", metavar="FOLDER")
    memory.add("following", "folders.following", "List the followed folders, and their troubles.")
    for parser in (listing, load, search, show, forget, follow, unfollow):
        parser.add_argument("--owner", metavar="O", help="keep one person's notes apart")
    export = memory.add("export", "notes.export", "Print every fact and note, as JSON.")
    export.add_argument(
        "--notes-of",
        nargs="?",
        const="me",
        metavar="OWNER",
        help="only notes, as JSON Lines that `import` reads",
    )


def _recall(memory: Commands) -> None:
    memory.add("sync", "recall.sync", "Wait until everything can be found, by meaning too.")
    memory.add("status", "recall.status", "Show the recall mode, its figures and the outbox.")
    memory.add("allow", "recall.allow", "Let answers use your notes, if the gate passes.")
    mode = memory.add("mode", "recall.set_mode", "Save the recall mode, and apply it.")
    mode.add_argument("mode", choices=("off", "shadow", "active-read"))
    evaluate = memory.add("evaluate", "recall.evaluate", "Run the gate, on a disposable brain.")
    evaluate.add_argument(
        "--harness", action="store_true", help="also run the six workflows with recall on and off"
    )
    for name, summary in (
        ("authorize", "Allow answers to use your notes, once the gate has passed."),
        ("revoke", "Take that back."),
    ):
        parser = memory.add(name, "recall.authorize", summary)
        parser.add_argument("what", choices=("active-read",))
        parser.set_defaults(granted=name == "authorize")
    memory.add("dead-letters", "recall.dead_letters", "List changes that the brain would not take.")
    retry = memory.add("retry", "recall.retry", "Try dead letters again.")
    retry.add_argument("id", type=int, nargs="?", metavar="ID", help="default: all of them")
