"""Builds one candidate commit on the base, from a supplied patch or the model's edits."""

import hashlib
import re
import textwrap
import time
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from actors.candidate_builder import baseline, localise, own_cases, prompts, replies
from actors.candidate_builder.build_context import BuildContext
from actors.candidate_builder.editor.edit import Edit
from actors.candidate_builder.line_search import LineSearch, function_to_search
from actors.candidate_builder.localise import View
from actors.candidate_builder.model import ModelClient
from actors.candidate_builder.scope import write_edit
from launcher.commits import ScratchIndex
from protocol.building import Candidate, Construct, Reproduction
from protocol.errors import Code, HiroError
from protocol.improve import Gate, Receipt

_MAX_EDITS = 50
_NO_LINE = "No change of one line passed the test"


def construct(context: BuildContext, request: Construct, writer: ModelClient) -> Candidate:
    found, draft = request.reproduction, context.draft()
    receipts: tuple[Receipt, ...] = ()
    case = writer.own_case(mark) if (mark := own_cases.mark_of(found.fault.test)) else None
    if mark and case is None:
        return _failed("construction", "Its case has been forgotten, or is no longer shared.")
    if case:
        request = replace(request, reproduction=own_cases.explained(found, case))
    if request.patch:
        if complaint := draft.apply(request.patch):
            return _failed(
                "applies", f"It does not apply to {context.base[:12]}:\n{complaint[-2000:]}"
            )
        # The patch's new tests are already frozen. Changes to existing tests stay staged, so that
        # the scope gate rejects them.
        draft.unstage([it for it in found.fault.frozen if it not in context.files])
    elif isinstance(outcome := _by_model(context, request, writer, draft), Candidate):
        return outcome
    else:
        receipts = outcome
    fix = draft.diff(context.base)
    if not fix:
        return _failed("construction", "The edit changes nothing.", receipts)
    if case and own_cases.quotes(fix, case):
        return _failed("scope", "The edit quotes the owner's words, which no commit may hold.")
    draft.stage(found.fault.frozen)
    change = draft.save(_message(context, found, bool(request.patch)), int(time.time()))
    if not request.patch and change.diff.decode(errors="replace") in {
        it.diff for it in request.earlier
    }:
        return _failed("construction", "That very edit has been tried already.", receipts)
    return Candidate(change, receipts, fix=fix, fingerprint=fingerprint(fix))


def fingerprint(diff: bytes) -> str:
    """Hash a diff's added and removed lines, ignoring their positions."""
    is_binary = b"GIT binary" in diff
    lines = [it.rstrip() for it in diff.splitlines() if it[:1] in b"+-" or is_binary]
    return hashlib.sha256(b"\n".join(it for it in lines if it.strip(b"+-"))).hexdigest()


def _by_model(
    context: BuildContext, request: Construct, writer: ModelClient, draft: ScratchIndex
) -> Candidate | tuple[Receipt, ...]:
    context.tell("the model, to write a fix")
    view = localise.look(context, request.reproduction, writer.abilities, len(request.earlier))
    if not view.excerpts:
        return _failed("construction", "No Python file that may be changed bears on the fault.")
    try:
        edits = _edits(context, request, writer, view)
    except HiroError as error:
        if error.code is not Code.CONTEXT:
            raise
        return _failed("construction", "The prompt was too long for the model.")
    if isinstance(edits, str):
        return _failed("construction", edits)
    with context.fresh_checkout(draft) as checkout:
        try:
            receipts = [write_edit(checkout.tree, it, localise.scope_of(context)) for it in edits]
        except HiroError as refused:
            return _failed("scope", refused.message)
        draft.stage({it.path: (checkout.tree / it.path).read_bytes() for it in receipts})
    return tuple(receipts)


def _edits(
    context: BuildContext, request: Construct, writer: ModelClient, view: View
) -> list[Edit] | str:
    """Ask the model for edits. Returns a string giving the reason if there are none."""
    found, earlier = request.reproduction, request.earlier
    if writer.abilities.embedded and (function := function_to_search(found, view, len(earlier))):
        if edit := (search := LineSearch(context, found, view, function)).run(writer, earlier):
            return [edit]
        return f"{_NO_LINE} ({search.failed} tried)."
    # A search that found nothing has no edit to learn from.
    rewrites = [it for it in earlier if not it.detail.startswith(_NO_LINE)]
    reply = writer.complete(prompts.for_fix(found, view, rewrites))
    cut = ", and was cut off at its length limit" * reply.cut_off
    said = "gave the code back as it was" if "def " in reply.content else "held no edit"
    return replies.edits_in(reply.content, view)[:_MAX_EDITS] or f"The model's reply {said}{cut}."


def _failed(name: str, detail: str, receipts: Sequence[Receipt] = ()) -> Candidate:
    return Candidate(None, tuple(receipts), Gate(name, False, detail))


def _message(context: BuildContext, found: Reproduction, supplied: bool) -> str:
    """Write the commit message up front, so the gates judge the exact commit to be promoted."""
    fault = found.fault
    title = re.sub(r"\s+", " ", "".join(it if it.isprintable() else " " for it in fault.title))
    tests = sorted({it.partition("[")[0] for it in found.failing})
    shown = ", ".join(tests[:5]) + f" and {len(tests) - 5} more" * (len(tests) > 5)
    guards = len(baseline.suite(context).ids("passed"))
    evidence = [
        f"Evidence: {shown or 'a test of the suite'} failed on {context.base[:12]}, "
        "and passes here.",
        f"So do the tests that passed there ({guards}), flaky ones aside.",
        "No held-out case was lost." * bool(context.repository.held_out),
        "The harness found it no worse."
        * bool(context.repository.is_hiro and context.settings.scenarios),
        f"The new test is {', '.join(PurePosixPath(it).name for it in fault.frozen)}."
        * fault.own_test,
        "The tests ran with no sandbox." * (not context.sandboxed),
    ]
    paragraphs = [
        textwrap.shorten(title, 100, placeholder="...") or "Fix a fault",
        textwrap.fill(" ".join(filter(None, evidence)), 72, break_long_words=False),
        f"Hiro-Item: {fault.item}\nHiro-Written-By: {'patch' if supplied else 'model'}",
    ]
    return "\n\n".join(paragraphs) + "\n"
