"""Arguments for `hiro contacts`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    contacts = commands.group("contacts", "Keep your contacts, without the model.")
    summary = "List your contacts, and the people in your mail and events."
    listing = contacts.add("list", "contacts.list_contacts", summary)
    listing.add_argument(
        "query", nargs="*", metavar="QUERY", help="the start of a name, address, number or company"
    )
    listing.add_argument("--own", action="store_true", help="only those that you added or imported")
    show = contacts.add("show", "contacts.show", "Show all that is known of someone.")
    add = contacts.add("add", "contacts.add", "Add a contact.")
    add.add_argument("name", metavar="NAME")
    summary = "Change a contact. `none` clears a field that has one value."
    change = contacts.add("change", "contacts.change", summary)
    remove = contacts.add("remove", "contacts.remove", "Remove someone. New mail does not undo it.")
    for parser in (show, change, remove):
        parser.add_argument("who", metavar="WHO", help="an id, a name or an address")
    change.add_argument("--name")
    for parser in (add, change):
        for flag, metavar, example in (
            ("--email", "ADDRESS", "once for each"),
            ("--phone", "NUMBER", "once for each; may have a label: 'work: 020 7946 0000'"),
            ("--nickname", "NAME", "once for each"),
        ):
            parser.add_argument(flag, action="append", default=[], metavar=metavar, help=example)
        parser.add_argument("--prefer", metavar="ADDRESS", help="the one to write to")
        parser.add_argument("--organisation", "--organization", metavar="NAME")
        parser.add_argument("--title", help="their job")
        parser.add_argument("--birthday", metavar="DAY", help="1985-03-14, or 03-14 with no year")
        parser.add_argument("--address", metavar="TEXT", help="the postal one")
        parser.add_argument("--note", metavar="TEXT")
    change.add_argument(
        "--drop",
        action="append",
        default=[],
        metavar="VALUE",
        help="take a mail address, a number or a nickname off",
    )
    contacts.add("undo", "contacts.undo", "Take back the last command that changed contacts.")
    importing = contacts.add("import", "contacts.import_contacts", "Import a vCard (.vcf) file.")
    importing.add_argument("path", metavar="FILE", help="up to 200 MB and 100,000 cards")
    export = contacts.add("export", "contacts.export", "Write your contacts as vCards.")
    export.add_argument(
        "path", metavar="FILE", nargs="?", default="-", help="default: standard output"
    )
    export.add_argument("--all", action="store_true", help="those from mail and events too")
    export.add_argument("--force", action="store_true", help="replace the file if it exists")
