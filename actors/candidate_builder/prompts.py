"""Prompts for the model. Only one-line fixes are requested as JSON, which degrades longer code."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from actors.candidate_builder.localise import View
from protocol.building import Fault, Reproduction
from protocol.completion import ChatMessage, Prompt
from protocol.improve import Attempt

#: Longer functions are not rewritten whole, because the model drops branches.
_SHORT_LINES = 40
_ROLE = "You are a careful Python programmer. You fix faults with the smallest change that works."
_WHOLE = (
    "Say in one sentence which line is wrong and why. Then give the corrected function, whole, "
    "in one ```python block."
)
_PART = (
    "Say in one sentence which line is wrong and why. Then give only the lines that change, "
    "in this form:\n\npath/of/the/file.py\n<<<<<<< SEARCH\nthe lines as they are\n=======\n"
    "the lines as they should be\n>>>>>>> REPLACE\n"
)
_NARROW = (
    "Change as few lines as you can. Keep every other branch, name and parameter. Fix the cause "
    "for all inputs, not for the test's alone. Do not change or repeat the test."
)
_WHICH_LINE = (
    'One line is wrong. Give it as "buggy_line", and the different line that fixes it as '
    '"fixed_line", in JSON.'
)
_THIS_LINE = (
    "The fault is in this line:\n{}\n"
    'Give the corrected line in JSON, as "fixed_line". It must differ.'
)
_ANY_LINE = {"type": "string"}
_TEST = (
    "Write one short pytest test that shows this fault. It must call the code above, and assert "
    "the correct behaviour, so that it fails now and passes once the fault is fixed. Do not fix "
    "the code. Give the whole test file, with its imports, in one ```python block."
)


def for_fix(found: Reproduction, view: View, earlier: Sequence[Attempt]) -> Prompt:
    parts = _evidence(found, view, 1500)
    # Feedback helps a weak model little, so every third attempt is a fresh sample.
    for attempt in earlier[-1:] if len(earlier) % 3 else ():
        parts.append(_feedback(attempt))
    longest = view.excerpts[0].lines if view.excerpts and view.excerpts[0].symbol else 999
    parts.append(f"{_WHOLE if longest <= _SHORT_LINES else _PART} {_NARROW}".replace("\n ", "\n\n"))
    return _prompt(parts, 400 + 25 * min(longest, _SHORT_LINES), len(earlier))


def for_line(found: Reproduction, view: View, lines: Sequence[str], attempt: int) -> Prompt:
    """Build the prompt to fix one line, which the model picks if `lines` has several. Only the end
    of the prompt varies, so the prefix stays cached."""
    order, fields = _THIS_LINE.format(lines[0]), dict[str, object](fixed_line=_other_than(lines[0]))
    if len(lines) > 1:
        order, fields = _WHICH_LINE, {"buggy_line": {"enum": lines}, "fixed_line": _ANY_LINE}
    schema = {"type": "object", "properties": fields, "required": [*fields]}
    prompt = _prompt([*_evidence(found, view, 600), order], 40 + max(map(len, lines)), attempt)
    return replace(prompt, schema=schema | {"additionalProperties": False})


def for_test(fault: Fault, view: View, earlier: Sequence[str]) -> Prompt:
    parts = [_report(fault), *_source(view)]
    parts += [f"Another of its tests begins like this:\n{_fenced(view.test)}"] if view.test else []
    parts += [f"Your last test was of no use:\n{_clipped(it, 2000)}" for it in earlier[-1:]]
    return _prompt([*parts, _TEST], 700, len(earlier))


def _prompt(parts: Sequence[str], tokens: int, attempt: int) -> Prompt:
    messages = (ChatMessage("system", _ROLE), ChatMessage("user", "\n\n".join(parts)))
    return Prompt(messages, tokens, temperature=0.8 if attempt else 0.0, wants_code=True)


def _other_than(line: str) -> dict[str, str]:
    """Return a schema for any line but `line`, which the model otherwise tends to repeat unchanged
    or with a comment."""
    # JSON would escape other characters, and a longer line nests too deeply for a grammar.
    if not re.fullmatch(r"[ !$-\[\]-~]{1,60}", line):
        return _ANY_LINE
    pattern = r'[^"#\\]{2,60}'
    for at, sign in reversed([*enumerate(line)]):
        same = re.sub(r"[\^$.\[\]()|{}*+?]", r"\\\g<0>", sign)
        other = same if sign in "[]" else sign
        # Allow a prefix of the line, such as "n" for "n + 1". Using "?" would exceed the grammar's
        # repetition limit.
        nothing = "|" * (sign in " [(." and at > 0)
        pattern = rf'({same}{pattern}|[^"#\\{other}][^"#\\]{{0,80}}{nothing})'
    return {**_ANY_LINE, "pattern": f"^{pattern}$"}


def _evidence(found: Reproduction, view: View, length: int) -> list[str]:
    test = [f"The failing test:\n{_fenced(view.test)}"] * bool(view.test)
    failure = f"What happens now:\n{_clipped(found.detail, length)}"
    return [_report(found.fault), *_source(view), *test, failure]


def _report(fault: Fault) -> str:
    hint = f"A hint from the owner: {_clipped(fault.hint, 1500)}" if fault.hint else ""
    return "\n".join(filter(None, [f"The fault: {fault.title}", _clipped(fault.body, 2500), hint]))


def _source(view: View) -> list[str]:
    return [
        f"{it.path} (module {view.modules[it.path]}){f', {it.symbol}' * bool(it.symbol)}:\n"
        f"{_fenced(it.text)}"
        for it in view.excerpts
    ]


def _feedback(attempt: Attempt) -> str:
    edited = tuple(f"a/{it.path} " for it in attempt.receipts)
    fixes = [it for it in attempt.diff.split("diff --git ") if it.startswith(edited)]
    lines = [line for it in fixes for line in it.partition("\n@@")[2].splitlines()[1:]]
    strategies = ", ".join(dict.fromkeys(it.strategy for it in attempt.receipts))
    change = _clipped("\n".join(lines), 1200)
    tried = f"Your last edit, applied by the strategy {strategies}, was:\n{change}\n" * bool(lines)
    broad = attempt.fell_at == "production-guards"
    return f"{tried}That did not work, and has been undone:\n{_clipped(attempt.detail, 800)}\n" + (
        "It broke behaviour that was right. Change less." if broad else "Try something else."
    )


def _fenced(code: str) -> str:
    return f"```python\n{code.strip(chr(10))}\n```"


def _clipped(text: str, length: int) -> str:
    """Shorten text by cutting the middle: a traceback names its test first and its error last."""
    if len(text) <= length:
        return text
    return f"{text[: length // 3]}\n[...]\n{text[-2 * length // 3 :]}"
