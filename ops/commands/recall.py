"""`hiro memory search`, and the commands that govern recall."""

import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

import msgspec

from actors.setup.recall import allow_notes, apply_mode, save_mode
from launcher.files import read_text
from launcher.home import Home
from ops import connection, terminal
from ops.cli import Arguments, report
from ops.connection import Running, connect
from protocol import recall
from protocol.client import Client
from protocol.errors import Code, HiroError
from protocol.memory import DEFAULT_OWNER, SyncFolders
from protocol.recall import Hit, MemoryStatus, Verdict
from protocol.search import SearchNotes, SyncVectors

_MAX_QUERIES_BYTES = 16 * 1024 * 1024
_SHOWN_CHARACTERS = 200
_STATUS_SECONDS = 2.0
_OFFER = "Let answers use your notes? The model is then shown the parts that it needs. [y/N] "
_ALLOWED = "Answers can use your notes. `hiro memory mode shadow` takes that back."


def search(arguments: Arguments) -> None:
    queries = [arguments.query]
    if arguments.queries:
        text = read_text(Path(arguments.queries), _MAX_QUERIES_BYTES)
        queries = text.removesuffix("\n").split("\n") if text else []
    owner, limit = arguments.owner or DEFAULT_OWNER, arguments.limit
    check_search(queries, limit)
    with Client(connect().runtime.address) as client:
        results = [client.call(SearchNotes(query, owner, limit)) for query in queries]
    if results and (pending := results[0].pending):
        terminal.note(f"{pending} changes are not indexed yet. `hiro memory sync` waits for them.")
    hits = [found.hits for found in results]
    if arguments.json:
        terminal.say_json(hits if arguments.queries else hits[0])
        return
    for query, found in zip(queries, hits, strict=True):
        terminal.say(f"## {query}\n" * bool(arguments.queries) + _describe(query, found))


def check_search(queries: Iterable[str], limit: int) -> None:
    if not 1 <= limit <= recall.MAX_HITS:
        raise HiroError(Code.INVALID, f"--limit takes a number from 1 to {recall.MAX_HITS}.")
    if any(len(it) > recall.MAX_QUERY_CHARACTERS for it in queries):
        raise HiroError(
            Code.INVALID, f"A query has {recall.MAX_QUERY_CHARACTERS:,} characters at most."
        )


def sync(arguments: Arguments) -> None:
    hiro = connect()
    for folder in hiro.call(SyncFolders()):
        if folder.state == "unavailable" or folder.skipped:
            terminal.note(f"Not all of {folder.path} was read. See `hiro memory following`.")
    synced, vectors = hiro.call(recall.SyncMemory()), hiro.call(SyncVectors())
    refused = f", but for {synced.dead_letters} in `hiro memory dead-letters`"
    result = {**msgspec.structs.asdict(synced), "without_vectors": vectors.missing}
    report(arguments, result, f"The brain is up to date{refused * bool(synced.dead_letters)}.")
    if vectors.reason:
        terminal.note(vectors.reason)


def status(arguments: Arguments) -> None:
    it = connect().call(recall.GetMemoryStatus())
    figures = it.recall
    lines = [
        f"Recall:  {it.mode}" + f", held at {it.effective_mode}" * (it.mode != it.effective_mode),
        f"Brain:   {it.brain}, {it.brain_state}, with {it.notes:,} notes",
        f"Outbox:  {it.pending:,} waiting, {it.dead_letters:,} dead letters",
        f"Gate:    {it.gate.replace('-', ' ')}; active-read is "
        + ("authorized" if it.authorized else "not authorized"),
    ]
    if figures.searches:
        lines.append(
            f"Searches: the last {figures.searches:,}, of which {figures.completion_rate:.0%} "
            f"completed, {figures.empty_rate:.0%} were empty, {figures.fallback_rate:.0%} fell "
            f"back and {figures.used_in_prompts:,} reached a prompt"
        )
    if figures.mean_ms is not None:
        lines.append(f"Latency: mean {figures.mean_ms:g} ms, p95 {figures.p95_ms:g} ms")
    report(arguments, it, "\n".join(lines))


def set_mode(arguments: Arguments) -> None:
    save_mode(home := Home.find(), arguments.mode)
    hiro = connection.find(home)
    if hiro and (now := apply_mode(hiro.call, arguments.mode)).effective_mode != now.mode:
        terminal.note(_advice(now))
    report(arguments, {"mode": arguments.mode}, f"The recall mode is set to {arguments.mode}.")


def allow(arguments: Arguments) -> None:
    report(arguments, allow_notes(connect().call, Home.find()), _ALLOWED)


def offer_to_allow(hiro: Running, *, may_ask: bool) -> None:
    """Unless answers already use notes, offer that: ask at a terminal, or else print a hint."""
    try:
        now = hiro.call(recall.GetMemoryStatus(), timeout=_STATUS_SECONDS)
    except HiroError:
        terminal.note("The bridge is not answering, so notes cannot be searched yet.")
        return
    if now.effective_mode == "active-read":
        return
    if may_ask and now.mode != "off" and sys.stdin.isatty() and sys.stderr.isatty():
        print(_OFFER, end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            try:
                allow_notes(hiro.call, Home.find())
                terminal.note(_ALLOWED)
            except HiroError as error:  # The main command has still succeeded.
                terminal.note(error.message)
            return
    terminal.note(_advice(now))


def evaluate(arguments: Arguments) -> int:
    hiro = connect()
    verdict = hiro.call(recall.EvaluateRecall())
    result, text = msgspec.to_builtins(verdict), _verdict(verdict)
    if arguments.harness:
        from ops.recall_harness import compare  # Slow to import.

        result["harness"] = runs = compare(hiro)
        text += "".join(f"\nHarness, recall {it.recall}: {it.passed} of {it.total}" for it in runs)
    report(arguments, result, text)
    if verdict.passed:
        offer_to_allow(hiro, may_ask=False)
    return 0 if verdict.passed else 1


def authorize(arguments: Arguments) -> None:
    now = connect().call(recall.Authorize(arguments.granted))
    report(arguments, now, f"Active-read is {'' if now.authorized else 'no longer '}authorized.")
    if now.authorized and now.effective_mode != "active-read":
        terminal.note(_advice(now))


def dead_letters(arguments: Arguments) -> None:
    hiro = connect()
    letters: list[recall.DeadLetter] = []
    while page := hiro.call(recall.ListDeadLetters(letters[-1].id if letters else 0)):
        letters += page
    rows = [(it.id, it.operation, it.code, it.tries, it.note) for it in letters]
    table = terminal.table([("Id", "Operation", "Code", "Tries", "Note"), *rows])
    report(arguments, letters, table if letters else "There are none.")


def retry(arguments: Arguments) -> None:
    hiro = connect()
    retried = hiro.call(recall.RetryDeadLetters(arguments.id))
    if arguments.id is not None and not retried:
        raise HiroError(
            Code.NOT_FOUND,
            f"There is no dead letter {arguments.id}. See `hiro memory dead-letters`.",
        )
    left = hiro.call(recall.SyncMemory()).dead_letters
    result = {"retried": retried, "dead_letters": left}
    report(arguments, result, f"{retried} tried again. {left} dead letters are left.")


def _advice(now: MemoryStatus) -> str:
    state = "Recall is off" if now.mode == "off" else "Recall is in shadow mode"
    return f"{state}, so answers will not use your notes yet. `hiro memory allow` lets them."


def _verdict(it: Verdict) -> str:
    rows = [
        (trial.name, trial.cases, *(f"{x:.3f}" for x in (trial.hiro, trial.sqlite, trial.markdown)))
        for trial in it.trials
    ]
    return "\n".join(
        [
            f"{it.brain}: {it.pages} pages, {it.queries} held-out queries",
            f"Top-1 {it.top_1:.3f}, isolation {it.isolation:.3f}, sanitising {it.sanitising:.3f}, "
            f"mean {it.mean_ms:g} ms, p95 {it.p95_ms:g} ms",
            terminal.table([("Trial", "Cases", "Hiro", "Plain SQLite", "Markdown"), *rows]),
            "Passed." if it.passed else f"Failed: {'; '.join(it.failures)}.",
        ]
    )


def _describe(query: str, hits: Iterable[Hit]) -> str:
    from actors.text.terms import excerpt  # Not needed for JSON output.

    lines = (
        f"{hit.title} ({hit.id}){f', linked with {hit.via}' if hit.via else ''}\n"
        + textwrap.indent(excerpt(hit.snippet, query, _SHOWN_CHARACTERS), "  ")
        for hit in hits
    )
    return "\n".join(lines) or "Nothing was found."
