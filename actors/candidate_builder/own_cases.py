"""Uses a case shared by the owner as a held-out test. Its text goes only to the model."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from protocol.building import Reproduction
from protocol.feedback import OWN_SCENARIO, SharedCase
from protocol.improve import SCENARIO

CAUTION = "it was built on one of your own cases, so check that it keeps nothing private"
#: This many consecutive matching words count as a quotation.
_RUN = 3


def mark_of(scenario: str) -> int | None:
    """Return the mark id in an own-case scenario name or test id, or None for any other."""
    found = re.fullmatch(rf"(?:{SCENARIO})?{OWN_SCENARIO}(\d{{1,18}})", scenario)
    return int(found[1]) if found else None


def explained(found: Reproduction, case: SharedCase) -> Reproduction:
    """Add the case's text to a copy, for the prompt only: the ledger's original is permanent."""
    calls = "; ".join(f"{it.name}({it.arguments})" for it in case.expected) or "no call"
    body = (
        f"The owner said: {case.said}\nThey meant: {case.meant}\nThat comes to: {calls}\n"
        "Mend the fault's whole kind, and do not copy these words into the code."
    )
    return replace(found, fault=replace(found.fault, body=body))


def quotes(diff: bytes, case: SharedCase) -> bool:
    lines = diff.decode(errors="replace").splitlines()
    added = _words(" ".join(it for it in lines if it.startswith("+")))
    # Call arguments may name a record or an address. Short values could be ordinary code words.
    values = (str(it) for call in case.expected for it in _values(call.arguments))
    long = (it for it in map(_words, values) if len(it) >= _RUN)
    for said in (_words(case.said), _words(case.meant), *long):
        runs = (said[at : at + _RUN] for at in range(max(len(said) - _RUN, 0) + 1))
        if said and any(f" {' '.join(it)} " in f" {' '.join(added)} " for it in runs):
            return True
    return False


def _values(arguments: object) -> Iterable[object]:
    return arguments.values() if isinstance(arguments, dict) else [arguments]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
