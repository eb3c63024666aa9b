"""Finds work automatically: failing tests, failing scenarios and problems seen in conversations."""

import os

from actors.scheduler import intake, lifecycle
from actors.scheduler.jobs import Job, Policy
from actors.scheduler.ranking import rank
from protocol.building import Audit, AuditConversations, Fault, Findings, Survey, Symptom
from protocol.errors import HiroError
from protocol.improve import SCENARIO, AddItem, Source
from store.ledger.records import ItemRecord, Watch
from store.ledger.transaction import UNFINISHED, LedgerTransaction

#: Per survey. The rest are found by the next one.
_MAX_NEW_ITEMS = 25
_ERRORS = "looking for faults"
_NO_VERDICT = ("the fault is gone", "its repository was removed")
_SYMPTOMS = {
    "error": ("Turns go wrong", "ended in an error"),
    "correction": ("The owner corrects turns", "were corrected by the owner"),
    "false-claim": ("Answers claim what was not done", "claimed something that had not been done"),
}


def next_job(ledger: LedgerTransaction, policy: Policy) -> Job | None:
    every, running = 60 * policy.settings.scheduler.discover_minutes, ledger.loop.running
    for watch in ledger.watches():
        repository = watch.repository
        if not (repository and watch.head and lifecycle.is_due(ledger, watch.trouble)):
            continue
        if every and running - watch.surveyed_at >= every and not watch.survey_now:
            ask_for(watch)
        if watch.audit_now:
            return Job(
                "discover", repository.path, 0, AuditConversations(watch.audited_turn), running
            )
        if watch.survey_now:
            survey = Survey(repository, watch.head, int(ledger.now.timestamp()))
            return Job("discover", repository.path, 0, survey, running)
    return None


def ask_for(watch: Watch) -> None:
    watch.survey_now, watch.trouble = True, None
    watch.audit_now = bool(watch.repository and watch.repository.is_hiro)


def is_wanted(ledger: LedgerTransaction, job: Job) -> bool:
    return ledger.watch(job.subject) is not None


def finish(ledger: LedgerTransaction, policy: Policy, job: Job, result: object) -> None:
    watch = ledger.watch(job.subject)
    assert watch
    if isinstance(job.request, AuditConversations):
        watch.audit_now = False  # After a failure, the next audit rereads these turns.
        if isinstance(result, Audit):
            watch.audited_turn = result.through
            for symptom in result.symptoms:
                _add_symptom(ledger, job.subject, symptom)
    elif isinstance(result, HiroError):
        watch.trouble = lifecycle.back_off(
            ledger, watch.trouble, result.message, policy.tick_seconds
        )
        lifecycle.failed(ledger, _ERRORS)
    elif isinstance(result, Findings):
        watch.survey_now, watch.trouble, watch.surveyed_at = False, None, ledger.loop.running
        ledger.loop.streaks.pop(_ERRORS, None)
        _add_failures(ledger, job.subject, watch, result)


def _add_failures(ledger: LedgerTransaction, repo: str, watch: Watch, findings: Findings) -> None:
    before, added = set(watch.failing), 0
    # A test's parametrized cases count as one fault. New regressions go first.
    faults = [it for it in findings.failing if not it.confined]
    for failing in sorted(faults, key=lambda it: it.test in before):
        test = failing.test.partition("[")[0]
        source: Source = "suite" if failing.test in before else "regression"
        title, subject = f"Make {test} pass", test
        if test.startswith(SCENARIO):  # Names vary between runs, so identify it by structure.
            source, title = "scenario", f"Pass the scenario {failing.reason}"
            subject = title
        parts = test.split("::")
        covering = [failing.test, *("::".join(parts[: at + 1]) for at in range(len(parts)))]
        known = ledger.about(repo, covering) + ledger.twins(intake.fingerprint(repo, subject))
        if source == "regression":  # Finished items were about an earlier fault.
            known = [it for it in known if it.state in (*UNFINISHED, "blocked")]
        if added < _MAX_NEW_ITEMS and not any(map(_settles_it, known)):
            _add(ledger, AddItem(title[:1000], test, b"", "", repo), source, subject)
            added += 1
    watch.failing = [it.test for it in findings.failing if not it.test.startswith(SCENARIO)]


def _settles_it(item: ItemRecord) -> bool:
    """Whether this item stops its fault from being requeued: it is active or was turned down."""
    if item.state == "implemented" or (item.dropout or "").endswith(_NO_VERDICT):
        return False
    return not item.supplied or item.state not in ("rejected", "cancelled")


def _add_symptom(ledger: LedgerTransaction, repo: str, symptom: Symptom) -> None:
    heading, what = _SYMPTOMS[symptom.kind]
    title = f"{heading}: {symptom.subject}" if symptom.subject else heading
    ended = [it for it in ledger.twins(intake.fingerprint(repo, title)) if it.outcome]
    if not any(_settles_it(it) and it.state != "blocked" for it in ended):
        about = f" They have {symptom.subject} in common." * bool(symptom.subject)
        body = f"{symptom.count} turns of the assistant {what}.{about} Their words are private."
        item = _add(ledger, AddItem(title, "", b"", body, repo), "audit", title)
        item.reports += symptom.count - 1
        rank(item)


def _add(ledger: LedgerTransaction, request: AddItem, source: Source, subject: str) -> ItemRecord:
    fault = Fault(0, request.title, request.body, request.test)
    return intake.add(ledger, request, os.urandom(8).hex(), source, fault, subject)
