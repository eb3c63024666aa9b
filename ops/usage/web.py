"""Arguments for `hiro web`, `hiro token` and `hiro observatory`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    web = commands.add("web", "web.open_app", "Open the web app, signed in.")
    web.add_argument("--no-browser", action="store_true", help="only print the link")
    token = commands.add("token", "web.token", "Print the token for the web app's routes.")
    token.add_argument("--new", action="store_true", help="replace it, and sign every browser out")
    observatory = commands.group("observatory", "Share the harness's results.")
    export = observatory.add("export", "web.export", "Write the Observatory as a static site.")
    export.add_argument("folder", metavar="FOLDER", help="a new or empty one")
