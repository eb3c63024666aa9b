"""Arguments for `hiro tasks`."""

from ops.cli import Commands


def declare(tasks: Commands) -> None:
    listing = tasks.add("list", "tasks.list_tasks", "List the open tasks, the most urgent first.")
    listing.add_argument("--all", action="store_true", help="the done and removed ones too, by id")
    listing.add_argument("--overdue", action="store_true")
    listing.add_argument("--due", metavar="DAYS", help="such as today, Friday or 'next week'")
    show = tasks.add("show", "tasks.show", "Show a task with its note.")
    show.add_argument("id", type=int, metavar="ID")
    _changing(tasks)
    tasks.add("undo", "tasks.undo", "Take back the last command that changed tasks or reminders.")
    summary = "Import Todoist's CSV, Taskwarrior's JSON, a todo.txt or the to-dos in an .ics."
    importing = tasks.add("import", "task_files.import_tasks", summary)
    importing.add_argument("path", metavar="FILE", help="up to 15 MB and 100,000 tasks")
    importing.add_argument("--project", metavar="P", help="put them all in this project")
    export = tasks.add("export", "task_files.export", "Write the open and done tasks to a file.")
    export.add_argument(
        "path", metavar="FILE", nargs="?", default="-", help="default: standard output"
    )
    export.add_argument(
        "--format",
        choices=("ics", "taskwarrior", "todo.txt"),
        help="default: by the name (.ics, .json, .txt), or ics",
    )
    export.add_argument("--force", action="store_true", help="replace the file if it exists")
    for parser in (listing, export):
        parser.add_argument("--project", metavar="P", help="only this project's")
        parser.add_argument("--tag", metavar="T", help="only those with this tag")


def _changing(tasks: Commands) -> None:
    due = "such as Friday, 'tomorrow at 5pm', '3 March' or 2027-03-03"
    add = tasks.add("add", "tasks.add", "Add a task.")
    add.add_argument("title", metavar="TITLE")
    summary = "Change tasks. `none` clears a date, a priority, a project, a note or a repeat."
    edit = tasks.add("edit", "tasks.edit", summary)
    edit.add_argument("ids", type=int, nargs="+", metavar="ID")
    edit.add_argument("--title")
    for parser in (add, edit):
        parser.add_argument("--due", metavar="WHEN", help=due)
        parser.add_argument(
            "--priority", type=_priority, choices=(*range(1, 6), "none"), help="1 is most urgent"
        )
        parser.add_argument("--project", metavar="P")
        parser.add_argument("--tag", action="append", default=[], metavar="T", help="once for each")
        parser.add_argument("--note", metavar="TEXT")
        parser.add_argument("--repeat", metavar="RULE", help="such as 'every Friday' or monthly")
    edit.add_argument("--untag", action="append", default=[], metavar="T", help="take a tag off")
    for name, status, summary in (
        ("done", "done", "Tick tasks off."),
        ("reopen", "open", "Put done or removed tasks back."),
        ("remove", "removed", "Take tasks off the list."),
    ):
        parser = tasks.add(name, "tasks.set_status", summary)
        parser.add_argument("ids", type=int, nargs="+", metavar="ID")
        parser.set_defaults(status=status)


def _priority(text: str) -> int | str:
    return int(text) if text.strip().isdecimal() else text.strip().lower()
