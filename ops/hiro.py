"""`hiro`: the owner's commands."""

from ops import hiro_supervisor
from ops.cli import Commands
from ops.usage import (
    agenda,
    approvals,
    completion,
    contacts,
    feedback,
    harness,
    improve,
    lists,
    mcp,
    memory,
    model,
    routines,
    search,
    talk,
    web,
)


def main() -> None:
    declared().run()


def declared() -> Commands:
    commands = Commands.program(
        "hiro", "A personal assistant on your own machine.", hiro_supervisor.declared
    )
    daily = (talk, feedback, search, web, lists, agenda, routines, contacts, approvals)
    for it in (*daily, harness, model, mcp, memory, improve, completion):
        it.declare(commands)
    return commands


if __name__ == "__main__":
    main()
