"""Maintains the local copy of the mailbox from files and servers. Each batch commits by itself."""

from collections.abc import Callable

from actors.assistant.rules.inbox import address_in
from actors.model_agent.accounts.connectors import Connectors, Count
from actors.model_agent.accounts.outcomes import record
from actors.model_agent.accounts.owner import own_addresses, own_senders
from protocol import connector as jobs
from protocol import mail_jobs
from protocol.accounts import Tally
from protocol.approvals import Outcome
from protocol.cancel import Cancel
from protocol.mail_jobs import Flags, Mails
from store.assistant.tables import StoredTables

#: Gmail suspends an account past 2,500 MB a day, which the owner's mail programs share.
DAILY_BYTES = 1_000_000_000
_INDEXED_AT_ONCE = 2000


class Mailboxes:
    def __init__(self, connectors: Connectors) -> None:
        self._connectors = connectors
        #: Called after an import or a sync.
        self.on_mail: Callable[[], object] = lambda: None

    def take_in(self, path: str, cancel: Cancel, progress: Callable[[int], object]) -> Tally:
        count, met, unwanted = Count(), dict[int, Flags](), set[int]()
        megabytes, is_full = self._connectors.settings.accounts.attachment_megabytes, False
        with self._connectors.job(mail_jobs.ReadMail(path), None, cancel) as reports:
            for report in reports:
                if isinstance(report, Mails):
                    with self._connectors.writing() as tables:
                        room = megabytes * 1_000_000 - tables.files.imported_bytes()
                        is_full |= _keep_from_a_file(tables, report, count, met, unwanted, room)
                    progress(sum(count.of.values()))
                elif isinstance(report, jobs.Skipped):
                    (count.problem if report.is_fault else count.remark)(report.reason)
        # Last of all, since a message may be both in the trash and in another folder.
        with self._connectors.writing() as tables:
            count.of["removed"] += tables.mail.remove_outdated(unwanted)
        if is_full:
            count.remark(
                f"Some attachments were not kept, as Hiro keeps {megabytes:,} MB of them. To have "
                "them, raise [accounts] attachment_megabytes, and import again."
            )
        self.on_mail()
        return count.tally(own=self._credit_the_owner())

    def index_some(self, most: int = _INDEXED_AT_ONCE) -> bool:
        """Index one batch of unindexed mail, as after an upgrade. Return whether there was any."""
        with self._connectors.reading() as tables:
            has_work = tables.mail.has_some_to_index()
        if has_work:
            with self._connectors.writing() as tables:
                tables.mail.index_some(most)
        return has_work

    def sync(
        self, name: str, cancel: Cancel, progress: Callable[[int], object] = lambda _: None
    ) -> Tally:
        connectors = self._connectors
        with connectors.holding(name, cancel), connectors.syncing(name) as count:
            began = connectors.now()
            with connectors.reading() as tables:
                account = tables.accounts.usable(name)
                allowance = DAILY_BYTES - tables.mail.downloaded(name, began)
                job = mail_jobs.SyncMail(tables.mail.folders(name), allowance)
            with connectors.job(job, account, cancel) as reports:
                for report in reports:
                    with connectors.writing() as tables:
                        tables.accounts.usable(name)  # It may have been disconnected meanwhile.
                        if isinstance(report, Mails):
                            _keep_from_a_server(tables, report, name, count)
                        elif isinstance(report, mail_jobs.Reflagged):
                            count.of["updated"] += tables.mail.reflag(name, report.folder)
                        elif isinstance(report, mail_jobs.Vanished):
                            count.of["removed"] += tables.mail.vanish(name, report.folder)
                        elif isinstance(report, mail_jobs.Postponed):
                            count.of["waiting"] = report.count
                        elif isinstance(report, jobs.Skipped):
                            count.problem(report.reason)
                        elif isinstance(report, jobs.Synced):
                            tables.accounts.synced(name, began, {})
                            _find_unknown_in_sent(tables, name)
                    progress(count.of["added"])
        self.on_mail()
        return count.tally()

    def _credit_the_owner(self) -> tuple[str, ...]:
        """Work out the owner's addresses from all imported mail,
        so that more mail can fix a wrong guess."""
        with self._connectors.reading() as tables:
            known = [it for status in tables.accounts.listed() for it in status.account.addresses]
            exchanges = tables.mail.exchanges()
        name = self._connectors.settings.assistant.owner_name
        senders = own_senders(exchanges, known, name or "")
        with self._connectors.writing() as tables:
            tables.mail.mark_sent_by(senders)
            tables.mail.know_as_own(
                own_addresses(exchanges, known, name or "") - set(map(str.lower, known))
            )
        return tuple(sorted(set(map(address_in, senders))))


def _keep_from_a_file(
    tables: StoredTables,
    batch: Mails,
    count: Count,
    met: dict[int, Flags],
    unwanted: set[int],
    room: int,
) -> bool:
    """Store an imported batch, and return whether an attachment did not fit in `room` bytes. `met`
    holds this import's flags, as read or answered in one folder counts in all. `unwanted` collects
    stored spam, trash and drafts to remove."""
    is_full = False
    for parsed in filter(None, batch.messages):
        if parsed.left_out:
            count.of["left_out"] += 1
            unwanted.update(filter(None, [tables.mail.outdated_copy(parsed)]))
            continue
        mail_id, taken = tables.mail.take_in(parsed, None, sent=False)
        room, fits = tables.attachments.take_in(mail_id, parsed, room)
        is_full |= not fits
        if (flags := parsed.flags) is not None:
            other = met.get(mail_id, flags)
            met[mail_id] = Flags(flags.unread and other.unread, flags.answered or other.answered)
            if taken != "added" and tables.mail.flag(mail_id, met[mail_id]):
                taken = "updated"
        count.of[taken] += 1
    return is_full


def _keep_from_a_server(tables: StoredTables, batch: Mails, account: str, count: Count) -> None:
    mail, folder = tables.mail, batch.folder
    assert folder is not None
    if batch.spent:
        mail.count_download(account, tables.now, batch.spent)
    for uid, parsed in zip(folder.uids, batch.messages, strict=True):
        mail_id: int | None
        if parsed is not None:
            mail_id, taken = mail.take_in(parsed, account, sent=batch.sent)
            tables.attachments.describe(mail_id, parsed)
        else:
            mail_id, taken = mail.with_key(account, folder.keys.get(uid, "")), None
            if mail_id is not None and batch.sent:
                mail.mark_sent(mail_id)
        mail.place(account, folder, uid, mail_id)
        if taken != "added" and mail.follow_places(mail_id):
            taken = "updated"
        if taken is not None:
            count.of[taken] += 1


def _find_unknown_in_sent(tables: StoredTables, account: str) -> None:
    """Mark sends of unknown outcome as done if they are in Sent. Hiro files a copy only after the
    server accepts, so a copy is proof; its absence proves nothing."""
    for approval in tables.with_outcome("unknown"):
        intent = tables.accounts.intent(approval.id) if approval.account == account else None
        if intent is not None and (found := tables.mail.sent_as(account, intent.name)):
            outcome = Outcome("done", tables.now, "It is in the Sent folder.", record=found)
            record(tables, approval.id, outcome, tells=True)
