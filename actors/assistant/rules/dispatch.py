"""Maps each request that a World accepts to its rule, except Search, which needs the indexes.
Decide is deliberately absent, so that no turn can approve anything."""

from collections.abc import Callable
from typing import Any, cast

import msgspec

from actors.assistant.approvals import facts
from actors.assistant.rules import (
    agenda,
    approvals,
    claims,
    contacts,
    drafting,
    inbox,
    lists,
    names,
    notes,
    reading_mail,
    reminders,
    routines,
    tasks,
)
from actors.assistant.rules.tables import Tables, once
from actors.assistant.world import Result
from protocol import agenda as a
from protocol import approvals as p
from protocol import lists as t
from protocol import memory as m
from protocol import people as c
from protocol import reminders as r
from protocol import routines as s
from protocol.codec import checked
from protocol.errors import Code, HiroError
from protocol.mail import EditDraft, ReplyRecipients, ShowThread
from protocol.message import R, Request
from protocol.records import KINDS

RULES: dict[type[Any], Callable[[Tables, Any, str], object]] = {
    t.ListTasks: tasks.list_tasks,
    t.AddTask: tasks.add_task,
    t.ChangeTask: tasks.change_task,
    t.ChangeTasks: tasks.change_tasks,
    t.ListReading: lambda tables, it, _: tables.page(t.Reading, it.statuses, it.after),
    t.AddReading: lists.add_reading,
    t.ChangeReading: lists.change_reading,
    a.ListEvents: agenda.list_events,
    a.SearchMail: lambda tables, it, _: agenda.search_mail(tables.mail, it),
    a.ListMail: lambda tables, it, _: inbox.list_mail(tables.mail, it, tables.now),
    a.ShowMail: reading_mail.show_mail,
    ShowThread: reading_mail.show_thread,
    ReplyRecipients: reading_mail.reply_recipients,
    a.ListProposals: lambda tables, it, _: tables.page(a.Proposal, ("open",), it.after),
    a.AddProposal: agenda.add_proposal,
    a.ListDrafts: lambda tables, it, _: tables.page(a.Draft, ("draft",), it.after),
    a.AddDraft: drafting.add_draft,
    EditDraft: drafting.edit_draft,
    a.RemoveDraft: drafting.remove_draft,
    c.ListContacts: lambda tables, it, _: tables.contacts.page(it),
    c.ShowContact: lambda tables, it, _: contacts.show(tables, it.id),
    c.AddContact: contacts.add,
    c.ChangeContact: contacts.change,
    c.RemoveContact: contacts.remove,
    c.ResolveName: names.resolve,
    m.FindClaims: lambda tables, it, _: claims.find(tables.claims, it),
    m.GetClaim: lambda tables, it, _: tables.claims.get(it.key),
    m.ClaimHistory: lambda tables, it, _: tables.claims.history(it.key, it.until),
    m.WriteClaim: lambda tables, it, key: claims.write(tables.claims, it, key),
    m.ForgetClaim: facts.forget,
    m.AddNote: lambda tables, it, _: notes.add(tables.notes, it),
    p.RequestApproval: approvals.request_approval,
    p.GetApproval: approvals.get_approval,
    p.ListApprovals: approvals.list_approvals,
    p.Perform: approvals.perform,
    p.Withdraw: approvals.withdraw,
    r.AddReminder: reminders.add_reminder,
    r.ChangeReminder: reminders.change_reminder,
    r.CancelReminder: reminders.cancel_reminder,
    r.ListReminders: lambda tables, it, _: tables.page(r.Reminder, it.statuses, it.after),
    s.AddRoutine: routines.add,
    s.MoveRoutine: routines.move,
    s.CancelRoutine: routines.cancel,
    s.ListRoutines: lambda tables, it, _: tables.page(s.Routine, it.statuses, it.after),
    p.Verify: lambda tables, it, _: msgspec.to_builtins(tables.get(KINDS[it.kind], it.id)),
}


def apply(tables: Tables, request: Request[R], key: str) -> Result[R]:
    if (rule := RULES.get(type(request))) is None:
        raise HiroError(Code.DENIED, f"A turn may not send {type(request).__name__}.")
    sound = checked(request)
    if not request.work:
        return Result(cast(R, rule(tables, sound, key)))
    return once(tables, key, sound, lambda: cast(R, rule(tables, sound, key)))
