"""Arguments for the `hiro-supervisor` commands."""

from ops.cli import Commands, seconds
from protocol.message import ALL_ACTORS, SUPERVISOR


def declare(commands: Commands) -> None:
    start = commands.add("start", "control.start", "Start Hiro, and return once it answers.")
    start.add_argument("--foreground", action="store_true", help="stay, and stop on Ctrl-C")
    commands.add("status", "status.show", "Show each process, and what it is doing.")
    drain = commands.add(
        "drain", "control.drain", "Take no new work, and wait for what is running."
    )
    pause = commands.add(
        "pause", "control.pause", "Drain the improvement loop alone, until resume."
    )
    commands.add("resume", "control.resume", "End a drain or a pause.")
    stop = commands.add("stop", "control.stop", "Drain, then end every process.")
    stop.add_argument(
        "--force", action="store_true", help="end them even if the drain times out (default: 5 s)"
    )
    restart = commands.add(
        "restart", "control.restart", "Reread hiro.toml and replace actors, failing no request."
    )
    restart.add_argument(
        "actor",
        nargs="?",
        choices=ALL_ACTORS,
        metavar="ACTOR",
        help=f"{', '.join(ALL_ACTORS)}; default: all",
    )
    for parser in (drain, pause, stop, restart):
        parser.add_argument("--timeout", type=seconds, metavar="S", help="default: 900")

    logs = commands.add("logs", "logs.show", "Print the log.")
    logs.add_argument("-f", "--follow", action="store_true", help="go on printing new lines")
    logs.add_argument("-n", "--lines", type=int, metavar="N", help="only the last N (with -f: 50)")
    logs.add_argument(
        "--actor", choices=(SUPERVISOR, *ALL_ACTORS), metavar="A", help="one process's"
    )
    logs.add_argument(
        "--level", type=str.lower, choices=("info", "warning", "error"), help="that and worse"
    )
    logs.add_argument("--request", metavar="ID", help="one request's, across processes")
    for name in ("--since", "--until"):
        logs.add_argument(name, metavar="WHEN", help="an ISO time, or an age such as 10m, 2h or 1d")

    commands.add("doctor", "doctor.examine", "Check this installation, and name each fix.")
    backup = commands.add("backup", "backup.save", "Write a verified backup. Hiro may be running.")
    backup.add_argument("file", metavar="FILE")
    backup.add_argument("--force", action="store_true", help="replace FILE if it exists")
    restore = commands.add("restore", "backup.restore", "Restore a backup. Hiro must be stopped.")
    restore.add_argument("file", metavar="FILE")
    restore.add_argument("--force", action="store_true", help="set the present data aside")
    service = commands.add("service", "service.manage", "Have the system start Hiro at login.")
    service.add_argument(
        "action", nargs="?", choices=("print", "install", "uninstall"), default="print"
    )
    service.add_argument(
        "--kind", choices=("systemd", "launchd", "powershell"), help="default: this system's"
    )
