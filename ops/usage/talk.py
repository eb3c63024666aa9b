"""Arguments for `hiro ask`, `hiro chat` and `hiro conversations`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    ask = commands.add("ask", "talk.ask", "Ask for one thing, and print the answer.")
    ask.add_argument(
        "text", nargs="+", metavar="TEXT", help="the request, or - to read it from input"
    )
    which = ask.add_mutually_exclusive_group()
    which.add_argument("--conversation", metavar="NAME", help="go on in it, or start it")
    which.add_argument(
        "-c", "--continue", dest="latest", action="store_true", help="go on in the latest one"
    )
    ask.add_argument(
        "--unattended", action="store_true", help="for a script: changes wait for your approval"
    )
    chat = commands.add("chat", "talk.chat", "Talk, turn after turn. Ctrl-C cancels a turn.")
    chat.add_argument("--conversation", metavar="NAME", default="chat", help="default: chat")
    past = commands.group("conversations", "Look back at what was said, rename it or erase it.")
    past.add("list", "talk.list_conversations", "List the latest conversations.")
    show = past.add("show", "talk.show_conversation", "Show the last turns of one.")
    delete = past.add("delete", "talk.delete_conversation", "Erase one for good.")
    rename = past.add("rename", "talk.rename_conversation", "Give one another name.")
    for parser in (show, delete, rename):
        parser.add_argument("name", metavar="NAME")
    rename.add_argument("new_name", metavar="NEW_NAME")
