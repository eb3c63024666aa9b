"""The chaos run's load on an MCP server, on routines, and on a chat through Telegram's stand-in."""

import itertools
import json
import re
import sys
from collections import Counter
from pathlib import Path

from protocol.approvals import ListApprovals
from protocol.records import every_page
from protocol.routines import AddRoutine, ListRoutines
from store.schema import ASSISTANT
from tests.support.model_server import calls
from tests.support.telegram import STRANGER, connect, pair
from tests.support.waiting import until

SERVER = Path(__file__).parents[1] / "support" / "mcp_server.py"
OUT_OF_TIME = "It was stopped at its time limit"
SETTINGS = "[accounts]\nchat_messages_per_hour = 3600\n[reminders]\ndesktop = false\n"


def call_for(request):
    """What the scripted model makes of a request of this load, if it is one."""
    if request.startswith("post-"):
        return calls("t_post", text=request)
    if request.startswith("routine-"):
        return calls("draft_email", to=["jo@example.com"], subject=request, body="Hello")
    return None


def routine(name):
    return AddRoutine(name, "in 1 second")


class Reach:
    """The owner writes from the phone, and approves every other call of the server's tool there."""

    def __init__(self, chaos, telegram):
        self.chaos, self.hiro, self.telegram = chaos, chaos.hiro, telegram
        self.folder = self.hiro.home.path.parent
        self.written, self.pressed, self.asked_again = [], {}, 0
        self.hiro.run("mcp", "add", "t", "--", sys.executable, SERVER, self.folder)
        (self.folder / "calls").touch()
        pair(self.hiro, telegram, connect(self.hiro, telegram))

    def chat(self):
        for number in itertools.count():
            name = f"{('phone', 'post')[number % 2]}-{number}"
            self.telegram.write(f"stranger-{number}", STRANGER)
            self.written.append(name)
            self.ask(name)
            self.press_buttons()
            if self.chaos.done.is_set():
                return

    def ask(self, name):
        """The owner asks again only when told that a hung model let the turn time out."""
        told = self.timeouts_told()
        self.telegram.deliver(self.telegram.write(name))

        def has_timed_out():
            return name in self.chaos.model.hung_on and self.timeouts_told() > told

        try:
            until(lambda: self.is_answered(name) or has_timed_out(), 170)
        except AssertionError:  # In a thread, it would only end the load.
            self.chaos.result.violations.append(f"{name} got no answer in time")
            return
        if not self.is_answered(name):
            self.asked_again += 1
            self.chaos.model.hung_on.discard(name)
            self.ask(name)

    def timeouts_told(self):
        """Counted in the store, since a fault can make Telegram show one message twice."""
        query = "SELECT json_extract(answer, '$.answer') FROM turns WHERE request_id LIKE 'phone-%'"
        query += " AND json_extract(answer, '$.ending') = 'out-of-time'"
        shown = sum(it["text"].startswith(OUT_OF_TIME) for it in self.telegram.sent)
        return min(self.column(query).count(""), shown)

    def is_answered(self, name):
        return any(re.search(rf"{name}\b", it["text"]) for it in self.telegram.sent)

    def press_buttons(self):
        for card in [it for it in self.telegram.sent if "reply_markup" in it]:
            if (found := re.search(r"post-(\d+)", card["text"])) and found[0] not in self.pressed:
                self.pressed[found[0]] = "Approve" if int(found[1]) % 4 == 1 else "Reject"
                self.telegram.press(card, "Approve", STRANGER)
                self.telegram.deliver(self.telegram.press(card, self.pressed[found[0]]))

    def audit(self):
        """Once the faults have ended, and before Hiro is stopped."""
        until(lambda: not self.hiro.call(ListRoutines(("active",))), 120)
        self.await_quiet()
        self.press_buttons()
        self.await_quiet()
        result, violations = self.chaos.result, self.chaos.result.violations
        violations += [f"{it} got no answer" for it in self.written if not self.is_answered(it)]
        self.chaos.acknowledged += [it for it in self.written if it.startswith("phone-")]
        violations += self.column("SELECT text FROM turns WHERE text LIKE 'stranger%'")
        violations += [*self.faults_of_calls(), *self.faults_of_routines()]
        posts = (it for it in self.written if it.startswith("post-"))
        violations += [f"{it} got no card" for it in posts if it not in self.pressed]
        texts = Counter(it["text"] for it in self.telegram.sent if re.search(r"-\d", it["text"]))
        # Only a fault between Telegram's taking a message and Hiro's record of that may repeat it.
        again = texts.total() - len(texts)
        if again > sum(result.faults[it] for it in result.faults if it != "restart"):
            violations.append(f"{again} messages were sent again")
        result.reach |= {"messages": len(self.written), "sent": len(self.telegram.sent)}
        result.reach |= {"sent again": again, "asked again": self.asked_again}

    def await_quiet(self):
        def is_quiet():
            inbox = self.column("SELECT id FROM chat_inbox WHERE text IS NOT NULL")
            unposted = "SELECT id FROM notifications WHERE id > (SELECT notified FROM chats)"
            outbox = "SELECT id FROM chat_outbox WHERE is_waiting"
            return not (inbox or self.column(f"{unposted} UNION ALL {outbox}"))

        self.telegram.await_taken()
        until(is_quiet, 300)

    def faults_of_calls(self):
        lines = (self.folder / "calls").read_text().splitlines()
        made = Counter(json.loads(it)[1]["text"] for it in lines)
        found = every_page(lambda after: self.hiro.call(ListApprovals(after)))
        ends = {
            it.scope.arguments["text"]: it.outcome.state if it.outcome else it.status
            for it in found
            if it.action == "call_tool"
        }
        self.chaos.result.reach |= {f"calls {it}": n for it, n in Counter(ends.values()).items()}
        yield from (
            f"{it} was called unapproved" for it in made if self.pressed.get(it) != "Approve"
        )
        for name, button in self.pressed.items():
            allowed = [("done", 1), ("unknown", 0), ("unknown", 1)]
            if (ends[name], made[name]) not in (
                allowed if button == "Approve" else [("rejected", 0)]
            ):
                yield f"{name}, after {button}, is {ends[name]} and was called {made[name]} times"

    def faults_of_routines(self):
        stored = self.column("SELECT request FROM routines")
        drafts = Counter(it["letter"]["subject"] for it in self.hiro.json("mail", "drafts"))
        told = Counter(self.column("SELECT title FROM notifications WHERE kind = 'routine'"))
        self.chaos.result.reach["routines"] = len(stored)
        timed_out = [it for it in stored if not drafts[it] and self.was_told_of_a_hang(it)]
        self.chaos.result.reach["routines timed out"] = len(timed_out)
        for name in stored:
            if not self.is_answered(f"Routine: {name}"):
                yield f"{name} never reached the phone"
            if (counts := (drafts[name], told[f"Routine: {name}"])) != (name not in timed_out, 1):
                yield f"{name} made {counts[0]} drafts and {counts[1]} notifications"

    def was_told_of_a_hang(self, routine):
        said = f"Routine: {routine}\\b.*{OUT_OF_TIME}"
        was_told = any(re.match(said, it["text"], re.DOTALL) for it in self.telegram.sent)
        return was_told and routine in self.chaos.model.hung_on

    def column(self, query):
        return [it for (it,) in self.chaos.rows(ASSISTANT, query)]
