"""`hiro feedback`: marking turns, and replaying them."""

from msgspec import structs

from ops import terminal
from ops.cli import Arguments, report
from ops.commands.backup import report_erasure
from ops.commands.improve import follow
from ops.connection import connect
from protocol import feedback
from protocol.errors import Code, HiroError
from protocol.feedback import Mark
from protocol.improve import ShowItem
from protocol.message import R, Request

_ENDED = ("implemented", "rejected", "cancelled", "rolled-back")


def run(arguments: Arguments) -> int:
    if arguments.meant is not None and not arguments.wrong:
        raise HiroError(Code.INVALID, "--meant goes with --wrong.")
    if (arguments.url or arguments.model) and not arguments.replay:
        raise HiroError(Code.INVALID, "--url and --model go with --replay.")
    if arguments.fix is not None:
        item = _with_consent(feedback.FixInCode(arguments.fix, arguments.share))
        report(arguments, item, f"Queued item {item.id}. `hiro improve show {item.id}` follows it.")
    elif arguments.list:
        _list(arguments)
    elif arguments.forget is not None:
        connect().call(feedback.ForgetFeedback(arguments.forget))
        said = "Erased, with its case and any lesson. Your backups may still hold it."
        report_erasure(arguments, {"mark": arguments.forget}, said)
    else:
        return _replay(arguments) if arguments.replay else _mark(arguments)
    return 0


def _mark(arguments: Arguments) -> int:
    meant, most = arguments.meant, feedback.MAX_LESSON_CHARACTERS
    if meant is not None and not 0 < len(meant := meant.strip()) <= most:
        raise HiroError(Code.INVALID, f"--meant takes the request in up to {most} characters.")
    verdict: feedback.Verdict = "right" if arguments.right else "wrong"
    which = arguments.turn, arguments.conversation, arguments.rephrased
    mark = (hiro := connect()).call(feedback.GiveFeedback(verdict, meant, *which))
    # With a lesson, the id is that of its item.
    result = {"id": mark.item or mark.number, **structs.asdict(mark)}
    said = f'Marked "{_clipped(mark.said)}" {mark.verdict}.'
    if mark.item is None:
        teach = ' To teach Hiro, add --meant "the request, said plainly".'
        report(arguments, result, said + teach * (verdict == "wrong"))
        return 0
    if not arguments.wait:
        follows = f"Hiro tries the lesson now: `hiro improve show {mark.item}` follows it."
        report(arguments, result, f"{said} {follows}")
        return 0
    item = follow(hiro, hiro.call(ShowItem(mark.item)), lambda it: it.state not in _ENDED)
    is_learnt = item.state == "implemented"
    ending = f"Learnt. `hiro improve rollback {item.id}` takes that back."
    if not is_learnt:
        ending = f"Not learnt. {item.outcome or f'It waits for {item.waiting_for}'}"
    report(arguments, result | {"state": item.state, "learnt": is_learnt}, f"{said} {ending}")
    return 0 if is_learnt else 1


def _list(arguments: Arguments) -> None:
    marks = connect().call(feedback.ListMarks(feedback.MAX_MARKS))
    rows = [
        (it.number, it.verdict, _clipped(it.said), _clipped(it.meant or ""), _lesson(it))
        for it in marks
    ]
    text = terminal.table([("MARK", "VERDICT", "SAID", "MEANT", "LESSON"), *rows])
    report(arguments, marks, text or "You have marked no turn yet.")


def _with_consent(request: Request[R]) -> R:
    try:
        return connect().call(request)
    except HiroError as error:
        remedy = " To give it, add --share." * (error.code is Code.DENIED)
        raise HiroError(error.code, error.message + remedy) from None


def _replay(arguments: Arguments) -> int:
    replay = _with_consent(feedback.ReplayCases(arguments.url, arguments.model, arguments.share))
    said = f"{replay.model} gets {replay.right} of your {replay.total} cases right."
    wrong = f" Wrong: mark {', '.join(map(str, replay.failed))}." * bool(replay.failed)
    report(arguments, replay, said + wrong)
    return 1 if replay.failed else 0


def _lesson(mark: Mark) -> str | None:
    return f"{'learnt' if mark.learnt else 'not in use'}, item {mark.item}" if mark.item else None


def _clipped(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 50 else f"{line[:49]}…"
