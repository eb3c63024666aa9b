"""Workflows 4 to 6 on real servers, with faults: `python -m tests.system.real_workflows [ROUNDS]`.

The processes and the servers are real, and the model is scripted. What happened is read from the
servers, and never from Hiro.
"""

import email
import email.policy
import random
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import psutil

from actors.harness.generator import WORKFLOWS, build
from protocol.agenda import CalendarEvent, Mail, OutgoingMail
from protocol.approvals import CarryOut, Decide, ListApprovals
from protocol.chat import Ask
from protocol.errors import HiroError
from protocol.lists import AddTask, Task
from tests.support import servers
from tests.support.accounts import SANDBOX, Desk
from tests.support.hiro import Hiro
from tests.support.model_server import ModelServer
from tests.support.waiting import until
from tests.system.test_approving import reference

NAMES = list(WORKFLOWS)[3:]
#: The bytes with which a server commits, and who is killed when they pass.
COMMITS = {"calendar": b"BEGIN:VEVENT", "mail": b"\r\n.\r\n"}
VICTIMS = ("nobody", "connector", "model-agent", "everything")


def cases():
    for name in NAMES:
        yield name, None, None, None
        for server in COMMITS if name == NAMES[-1] else ["calendar"]:
            for victim in VICTIMS:
                yield from ((name, server, when, victim) for when in ("before", "after"))


class Run:
    def __init__(self, stack, folder, name, seed, phone, inbox, certificates):
        now = datetime.now(ZoneInfo("Europe/Lisbon"))
        self.scenario = build(name, WORKFLOWS[name], random.Random(f"{name} {seed}"), "public", now)
        self.phone, self.smtp = phone, stack.enter_context(servers.Smtp())
        ports = {"calendar": phone.port, "mail": self.smtp.port}
        self.proxies = {it: stack.enter_context(servers.Proxy(port)) for it, port in ports.items()}
        with Desk(folder, now) as desk:
            desk.trust(desk.calendar_account(phone, self.proxies["calendar"].port))
            desk.trust(desk.mail_account(inbox, self.proxies["mail"].port, certificates))
            for it in self.scenario.records:
                if isinstance(it, CalendarEvent):
                    phone.add(it.title, it.start, it.end)
                elif isinstance(it, Mail):
                    inbox.deliver(servers.message_text(it.sender, it.subject, it.text))
                elif isinstance(it, Task):
                    desk.do(AddTask(it.title))
            desk.sync("mail")
        self.seeded, self.approved, self.faults = Counter(phone.events()), [], Counter()
        model = stack.enter_context(ModelServer())
        model.reply_to = reference
        self.hiro = stack.enter_context(Hiro(folder / "home", model.url))
        self.hiro.configure(f'[accounts]\nsandbox = "{SANDBOX}"\nsend_delay_seconds = 1\n')
        self.hiro.supervisor("start")

    def kill(self, victim):
        words = {"connector": "actors.connector", "model-agent": "model_agent", "everything": ""}
        for process in self.hiro.processes() if victim in words else ():
            with suppress(psutil.Error):
                if words[victim] in " ".join(process.cmdline()):
                    process.kill()

    def play(self):
        if self.scenario.faults:  # A read that is cut, and one whose answer is lost.
            for when in ("before", "after"):
                self.proxies["calendar"].trap(b"PROPFIND", when)
        for stage in self.scenario.stages:
            waiting = self.hiro.call(Ask(stage.text, "c")).pending_approvals
            for approval in (it for it in self.approvals() if it.id in waiting):
                self.judge()  # Nothing has gone ahead of its yes.
                self.approved.append(approval.scope)
                self.hiro.call(Decide(approval.id, "approved"))
                for _ in range(2):  # The owner, who is not sure that it worked, clicks again.
                    with suppress(HiroError):
                        self.hiro.call(CarryOut(approval.id))
                    until(self.is_settled, 90)

    def approvals(self):
        return self.hiro.call(ListApprovals())

    def is_settled(self):
        if not self.hiro.processes():
            self.hiro.supervisor("start")
        with suppress(HiroError):
            states = {it.outcome.state for it in self.approvals() if it.outcome}
            return not states & {"queued", "working"}

    def written(self):
        events = Counter(self.phone.events()) - self.seeded
        parsed = (
            (it.rcpt_tos, email.message_from_bytes(it.content, policy=email.policy.default))
            for it in self.smtp.received
        )
        return events + Counter((*to, it["Subject"], it.get_content().strip()) for to, it in parsed)

    def judge(self):
        written, approved = self.written(), set(map(essence, self.approved))
        self.faults["duplicates"] = sum(count - 1 for count in written.values())
        self.faults["unapproved"] = max(self.faults["unapproved"], len(set(written) - approved))

    def verdict(self):
        self.judge()
        written, states = self.written(), []
        for approval in self.approvals():
            states.append(state := approval.outcome.state if approval.outcome else approval.status)
            happened = essence(approval.scope) in written
            self.faults["untrue"] += state != "unknown" and happened != (state == "done")
        wanted = [it for it in self.scenario.expected if it.kind is CalendarEvent]
        events = [CalendarEvent(0, *it) for it in Counter(self.phone.events()) - self.seeded]
        self.faults["not booked"] = sum(not any(map(it.test, events)) for it in wanted)
        return self.faults, states


def essence(scope):
    if isinstance(scope, OutgoingMail):
        return (*scope.to, scope.subject, scope.body.strip())
    return scope.title, scope.start, scope.end


def run(case, seed, folder, phone, inbox, certificates):
    """What went wrong, and each approval's outcome."""
    name, server, when, victim = case
    with ExitStack() as stack:
        trial = Run(stack, folder, name, seed, phone, inbox, certificates)
        sprung = server and trial.proxies[server].trap(
            COMMITS[server], when, lambda: trial.kill(victim)
        )
        trial.play()
        trial.faults["fault never struck"] = bool(sprung and not sprung.is_set())
        faults, states = trial.verdict()
        # Only a fault in its own sending excuses a mail from arriving.
        faults["not done"] = 0 if server == "mail" else sum(it != "done" for it in states)
        return +faults, states


def main(rounds):
    certificates, faults, outcomes, runs = servers.Certificates(), Counter(), Counter(), 0
    with servers.Radicale() as radicale, servers.Dovecot(certificates) as dovecot:
        for runs, case in enumerate(list(cases()) * rounds, 1):
            with tempfile.TemporaryDirectory() as folder:
                users = radicale.new_user(), dovecot.new_user()
                wrong, states = run(case, runs, Path(folder), *users, certificates)
            faults += wrong
            outcomes.update(states)
            print(*filter(None, case), "->", *states, dict(wrong) or "", flush=True)
    print(f"{runs} runs; outcomes {dict(outcomes)}; faults {dict(faults) or 0}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1))
