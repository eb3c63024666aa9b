"""Keeping the mailbox's copy, from files and from servers. Each batch commits by itself."""

from collections.abc import Callable

from actors.assistant.rules.inbox import address_in
from actors.model_agent.accounts.connectors import Connectors, Count
from actors.model_agent.accounts.outcomes import record
from actors.model_agent.accounts.owner import own_senders
from protocol import connector as jobs
from protocol.accounts import Tally
from protocol.approvals import Outcome
from protocol.cancel import Cancel
from protocol.connector import Flags, Mails
from store.assistant.tables import StoredTables


class Mailboxes:
    def __init__(self, connectors: Connectors) -> None:
        self._connectors = connectors

    def take_in(self, path: str, cancel: Cancel, progress: Callable[[int], object]) -> Tally:
        count, met = Count(), dict[int, Flags]()
        with self._connectors.job(jobs.ReadMail(path), None, cancel) as reports:
            for report in reports:
                if isinstance(report, Mails):
                    with self._connectors.writing() as tables:
                        _keep_from_a_file(tables, report, count, met)
                    progress(sum(count.of.values()))
                elif isinstance(report, jobs.Skipped):
                    count.problem(report.reason)
        return count.tally(own=self._credit_the_owner())

    def sync(
        self, name: str, cancel: Cancel, progress: Callable[[int], object] = lambda _: None
    ) -> Tally:
        connectors = self._connectors
        with connectors.holding(name, cancel), connectors.syncing(name) as count:
            began = connectors.now()
            with connectors.reading() as tables:
                account = tables.accounts.usable(name)
                job = jobs.SyncMail(tables.mail.folders(name))
            with connectors.job(job, account, cancel) as reports:
                for report in reports:
                    with connectors.writing() as tables:
                        tables.accounts.usable(name)  # It may have been disconnected meanwhile.
                        if isinstance(report, Mails):
                            _keep_from_a_server(tables, report, name, count)
                        elif isinstance(report, jobs.Reflagged):
                            count.of["updated"] += tables.mail.reflag(name, report.folder)
                        elif isinstance(report, jobs.Vanished):
                            count.of["removed"] += tables.mail.vanish(name, report.folder)
                        elif isinstance(report, jobs.Skipped):
                            count.problem(report.reason)
                        elif isinstance(report, jobs.Synced):
                            tables.accounts.synced(name, began, {})
                            _find_unknown_in_sent(tables, name)
                    progress(count.of["added"])
        return count.tally()

    def _credit_the_owner(self) -> tuple[str, ...]:
        """Over all imported mail each time, so that more of it can mend an earlier guess."""
        with self._connectors.reading() as tables:
            known = [it for status in tables.accounts.listed() for it in status.account.addresses]
            exchanges = tables.mail.exchanges()
        name = self._connectors.settings.assistant.owner_name
        senders = own_senders(exchanges, known, name or "")
        with self._connectors.writing() as tables:
            tables.mail.credit(senders)
        return tuple(sorted(set(map(address_in, senders))))


def _keep_from_a_file(
    tables: StoredTables, batch: Mails, count: Count, met: dict[int, Flags]
) -> None:
    """`met` has the flags seen in this import. Read or answered in one folder is so in all."""
    for parsed in filter(None, batch.messages):
        mail_id, is_new = tables.mail.take_in(parsed, None, sent=False)
        is_changed = False
        if (flags := parsed.flags) is not None:
            other = met.get(mail_id, flags)
            met[mail_id] = Flags(flags.unread and other.unread, flags.answered or other.answered)
            is_changed = not is_new and tables.mail.flag(mail_id, met[mail_id])
        count.of["added" if is_new else "updated" if is_changed else "unchanged"] += 1


def _keep_from_a_server(tables: StoredTables, batch: Mails, account: str, count: Count) -> None:
    assert batch.folder is not None
    for uid, parsed in zip(batch.folder.uids, batch.messages, strict=True):
        if parsed is None:
            tables.mail.place(account, batch.folder, uid, None, Flags())
            continue
        mail_id, is_new = tables.mail.take_in(parsed, account, sent=batch.sent)
        tables.mail.place(account, batch.folder, uid, mail_id, parsed.flags or Flags())
        is_changed = not is_new and tables.mail.follow_places(mail_id)
        count.of["added" if is_new else "updated" if is_changed else "unchanged"] += 1


def _find_unknown_in_sent(tables: StoredTables, account: str) -> None:
    """Hiro files a copy only after the server's yes, so a copy is proof. Its absence is none."""
    for approval in tables.with_outcome("unknown"):
        intent = tables.accounts.intent(approval.id) if approval.account == account else None
        if intent is not None and (found := tables.mail.sent_as(account, intent.name)):
            outcome = Outcome("done", tables.now, "It is in the Sent folder.", record=found)
            record(tables, approval.id, outcome, tells=True)
