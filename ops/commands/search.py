"""`hiro search`."""

import textwrap

from ops import terminal
from ops.cli import Arguments, report
from ops.commands.recall import check_search
from ops.connection import connect
from protocol.search import Listed, Search


def search(arguments: Arguments) -> None:
    query = " ".join(arguments.query)
    check_search([query], arguments.limit)
    findings = connect().call(Search(query, arguments.limit, tuple(arguments.kind or ())))
    for gap in findings.gaps:
        terminal.note(gap)
    found = list(map(Listed.from_match, findings.matches))
    report(arguments, found, "\n".join(map(_describe, found)) or "Nothing was found.")


def _describe(it: Listed) -> str:
    title = " ".join(it.title.split())
    snippet = f"\n{textwrap.indent(it.snippet, '  ')}" * (it.snippet != title)
    return f"{title} ({it.kind} {it.id}){snippet}"
