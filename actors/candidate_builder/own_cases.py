"""One of the owner's own cases as a held-out test. Its words reach the model, and nothing else."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from protocol.building import Reproduction
from protocol.feedback import OWN_SCENARIO, SharedCase
from protocol.improve import SCENARIO

CAUTION = "it was built on one of your own cases, so check that it keeps nothing private"
#: So many words in a row are a quotation.
_RUN = 3


def mark_of(scenario: str) -> int | None:
    """`scenario` is its name, or a test that stands for it."""
    found = re.fullmatch(rf"(?:{SCENARIO})?{OWN_SCENARIO}(\d{{1,18}})", scenario)
    return int(found[1]) if found else None


def explained(found: Reproduction, case: SharedCase) -> Reproduction:
    """For the model's prompt alone, since the ledger keeps the other for good."""
    calls = "; ".join(f"{it.name}({it.arguments})" for it in case.expected) or "no call"
    body = (
        f"The owner said: {case.said}\nThey meant: {case.meant}\nThat comes to: {calls}\n"
        "Mend the fault's whole kind, and do not copy these words into the code."
    )
    return replace(found, fault=replace(found.fault, body=body))


def quotes(diff: bytes, case: SharedCase) -> bool:
    lines = diff.decode(errors="replace").splitlines()
    added = _words(" ".join(it for it in lines if it.startswith("+")))
    # The calls may name a record, or give an address. A short value is only a word of the code.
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
