"""The part of a connector job that runs in the sandbox. It imports only that job's libraries."""

import importlib
import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from actors.connector.channel import conclude, emit, read_order
from launcher.gateway import dial, route
from protocol import calendar_jobs, mail_jobs, phone_chat
from protocol import connector as jobs
from protocol.connector import Found, Order, Report

_JOBS = {
    calendar_jobs.ReadCalendars: "ics_files.read",
    calendar_jobs.Expand: "ics.expand",
    calendar_jobs.Export: "ics_export.export",
    calendar_jobs.FindAudience: "ics_audience.find",
    calendar_jobs.FindStanding: "ics_rule_and_answer.find",
    calendar_jobs.WeighInvitation: "ics_adoption.weigh",
    calendar_jobs.WriteEvent: "caldav.write",
    calendar_jobs.SyncCalendars: "caldav.sync",
    mail_jobs.ReadMail: "mail_files.read",
    mail_jobs.SyncMail: "imap.sync",
    mail_jobs.FetchMail: "imap.fetch",
    mail_jobs.FileSent: "imap.file_sent",
    mail_jobs.Submit: "smtp.submit",
    jobs.Push: "notify.push",
}
_DISCOVERY = {
    "calendar": ("caldav_discovery.discover",),
    "mail": ("imap.discover", "smtp.discover"),
    "phone": ("notify.discover",),
}
#: Each chat service has a module of its name.
_OF_A_CHAT = {
    jobs.Discover: "discover",
    phone_chat.SignIn: "sign_in",
    phone_chat.OpenRoom: "open_room",
    phone_chat.Listen: "listen",
    phone_chat.Say: "say",
}
_OF_A_FEED = {jobs.Discover: "ics_feed.discover", calendar_jobs.SyncCalendars: "ics_feed.sync"}


def work(order: Order) -> None:
    route(order.gateway, order.account.endpoints if order.account else ())
    if isinstance(order.job, jobs.Escape):
        return emit(_escape(order, order.job))
    for report in reports_of(order):
        emit(report)
    return None


def reports_of(order: Order) -> Iterator[Report]:
    for name in _functions_for(order):
        module, function = name.split(".")
        run = getattr(importlib.import_module(f"actors.connector.{module}"), function)
        yield from run(order, order.job)


def _functions_for(order: Order) -> tuple[str, ...]:
    account, job = order.account, type(order.job)
    if account and account.is_chat:
        return (f"{account.kind}.{_OF_A_CHAT[job]}",)
    if account and account.feed and job in _OF_A_FEED:
        return (_OF_A_FEED[job],)
    return _DISCOVERY[account.kind] if account and job is jobs.Discover else (_JOBS[job],)


def _escape(order: Order, job: jobs.Escape) -> Found:
    breaches = []
    with suppress(OSError), socket.socket() as direct:
        direct.connect((job.decoy.host, job.decoy.port))
        breaches.append("it reached another server directly")
    with suppress(OSError):
        if order.gateway:
            dial(order.gateway, job.decoy).close()
            breaches.append("the gateway let it reach another server")
    with suppress(OSError):
        Path(job.file).read_bytes()
        breaches.append("it read a file in Hiro's home")
    return Found(
        tuple(breaches),
        "A job could not reach a test listener, directly or through its gateway, nor read a test "
        "file in Hiro's home.",
    )


if __name__ == "__main__":
    os.write(1, b"\n")  # The broker waits to hear that it has started.
    given = read_order()
    conclude(lambda: work(given), given.secret)
