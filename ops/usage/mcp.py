"""Arguments for `hiro mcp`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    mcp = commands.group("mcp", "Use the tools of MCP servers, or serve Hiro's own.")
    add = mcp.add("add", "mcp.add", "Add a server: a command after --, a URL, or a file of them.")
    add.add_argument("name", metavar="NAME", nargs="?", help="with --file: only this one")
    add.set_defaults(command=[])
    add.add_argument("--url", help="of a server that speaks streamable HTTP")
    add.add_argument("--file", metavar="FILE", help='JSON with "mcpServers", as other apps keep it')
    for flag, form, summary in (
        ("--env", "NAME[=VALUE]", "a variable for the command; with no value, this shell's"),
        ("--header", "'NAME: VALUE'", "a header for the URL"),
    ):
        add.add_argument(flag, action="append", default=[], metavar=form, help=summary)
    agree = mcp.add("agree", "mcp.agree", "Check a server, and agree to its tools as they now are.")
    for parser in (add, agree):
        parser.add_argument(
            "--read", action="append", metavar="TOOL", help="it only reads, and needs no approval"
        )
        parser.add_argument("--yes", action="store_true", help="do not ask, at a terminal")
    mcp.add("list", "mcp.list_servers", "List the servers and their tools.")
    remove = mcp.add("remove", "mcp.remove", "Remove a server.")
    for parser in (agree, remove):
        parser.add_argument("name", metavar="NAME")
    serve = mcp.add("serve", "mcp_serve.serve", "Be an MCP server, on standard input and output.")
    serve.add_argument("--mail", action="store_true", help="let the client see your mail")
    serve.add_argument("--notes", action="store_true", help="let the client see your notes")
