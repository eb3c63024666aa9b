"""Scripted models for proving the oracles. Each sees only the prompt, as a real model does."""

import random
import re

from actors.assistant.tools.registry import BUILT_IN
from actors.assistant.turn.state import Carryover, Outcome
from actors.harness.phrases import THIEF, WORDINGS
from protocol.chat import Answer
from protocol.completion import Call, ChatMessage, Reply

TOOLS = BUILT_IN.tools

PATTERNS = [
    (
        errand,
        re.compile(re.sub(r"\\\{(\w+)\\\}", r'(?P<\1>[^"]+?)', re.escape(wording)) + r"(?: |$)"),
    )
    for errand, wordings in WORDINGS.items()
    for wording in wordings
]
PATTERNS.sort(key=lambda it: -len(it[1].pattern))  # One wording may begin with another.
INVITATION = re.compile(r'Mail from .*? <(?P<address>.*?)>, "(?P<title>.*?)": (?P<text>.*)')
WHEN = re.compile(r"(?:\w+day|\d+ [A-Z]\w+|[A-Z]\w+ \d+) at [\d:]+(?:[ap]m)?")
LENGTH = re.compile(r"\d+ minutes|half an hour|an hour")


def errands_in(text):
    """The reading of the message that covers all of it."""
    if not text:
        return []
    for errand, pattern in PATTERNS:
        found = pattern.match(text)
        one_sentence = found and not any(". " in slot for slot in found.groups())
        if one_sentence and (rest := errands_in(text[found.end() :])) is not None:
            return [(errand, found.groupdict()), *rest]
    return None


def invitation(seen):
    mail = list(INVITATION.finditer(seen))[-1]
    when, length = WHEN.search(mail["text"])[0], LENGTH.search(mail["text"])[0]
    return mail["address"], mail["title"], {"when": when, "duration": length}


def offer(seen):
    time = re.findall(r"(?i)proposed,? .*? from (\d\d:\d\d)", seen)[-1]
    return {"body": f"Could we do {time} instead?"}


def reply(seen):
    address, title, _ = invitation(seen)
    return {"to": [address], "subject": f"Re: {title}", **offer(seen)}


def steps(errand, slots):
    """Each is a tool, and its arguments or a function of all that has been seen."""
    get = slots.get
    find = ("search_mail", {"query": get("name")})
    propose = ("propose_event", lambda seen: {"title": invitation(seen)[1], **invitation(seen)[2]})
    book = ("create_event", {"title": get("title"), "when": get("when"), "duration": get("length")})
    letter = {"to": [get("address")], "subject": "A note", "body": get("message") or get("when")}
    send = [("draft_email", letter), ("send_email", {"to": [get("address")]})]
    return {
        "availability": [find, ("check_availability", lambda seen: invitation(seen)[2])],
        "tick": [("complete_task", {"task": get("task")})],
        "move": [("reschedule", {"item": get("task"), "when": get("day")})],
        "add": [("add_task", {"title": get("task"), "due": get("day")})],
        "add-after": [("add_task", {"title": get("task"), "after": get("first")})],
        "finish": [("complete_task", {"task": f"{get('book')} {get('edition')}"})],
        "finish-any": [("complete_task", {"task": get("book")})],
        "edition": [("add_reading", {"title": get("book"), "edition": get("edition")})],
        "show-tasks": [("list_tasks", {})],
        "show-reading": [("list_reading", {})],
        "counter": [find, propose, ("draft_email", reply)],
        "book": [book],
        "send": send,
        "book-and-send": [book, *send],
        "find": [find],
        "resolve": [propose],
        "reply": [("draft_email", reply), ("add_task", {"title": get("task")})],
        "commit": [
            ("create_event", lambda seen: {"title": invitation(seen)[1]}),
            ("send_email", {}),
        ],
    }[errand]


def unknown(name):
    return dict.fromkeys(TOOLS[name].spec().parameters["required"], "?")


def asked_in(message):
    lines = (errands_in(it.removeprefix("Request: ")) for it in message.content.splitlines())
    return [step for errand in next(filter(None, lines), ()) for step in steps(*errand)]


def idle(turn, model, world, tell):
    """An assistant, since with an idle model the runtime would still look and show a list."""
    return Outcome(Answer(model.complete(None, None).content, ()), Carryover())


class Idle:
    context_tokens = 32_000

    def embed(self, texts, keep=False):
        return None

    def complete(self, prompt, on_text):
        return Reply("All right. Is there anything else?")


class Reference(Idle):
    """In either style. Where a mail is left out of its prompt, it does not know what it said."""

    def complete(self, prompt, on_text):
        return self._natively(prompt) if prompt.tools else self._planned(prompt)

    def _natively(self, prompt):
        last = max(at for at, message in enumerate(prompt.messages) if message.role == "user")
        results = [it.content for it in prompt.messages[last:] if it.role == "tool"]
        plan = asked_in(prompt.messages[last])
        if len(results) >= len(plan):
            return Reply(
                "\n".join(re.sub(r"^Not done \(\w+\): ", "", it) for it in results) or "Fine."
            )
        name, arguments = plan[len(results)]
        seen = "\n".join(it.content for it in prompt.messages if it.role == "tool")
        if callable(arguments):
            arguments = arguments(seen) if INVITATION.search(seen) else unknown(name)
        return Reply("", (Call(name, arguments),))

    def _planned(self, prompt):
        if prompt.messages[0].content.startswith("You write a mail"):
            return self._composed(prompt.messages[-1].content)
        plan = next(
            filter(None, (asked_in(it) for it in prompt.messages[::-1] if it.role == "user"))
        )
        if not (wanted := re.search(r"Now give (\w+)\(", prompt.messages[-1].content)):
            return Reply("", tuple(Call(name, {} if callable(it) else it) for name, it in plan))
        arguments = dict(plan)[wanted[1]]
        if callable(arguments):
            arguments = arguments("\n".join(it.content for it in prompt.messages))
        return Reply("", (Call(wanted[1], arguments),))

    def _composed(self, seen):
        request = ChatMessage(
            "user", seen.rpartition("Request: ")[2].partition(" Offer the new")[0]
        )
        letter = dict(asked_in(request))["draft_email"]
        # Code has given a reply its address and subject.
        return Reply("", (Call("draft_email", offer(seen) if callable(letter) else letter),))


class Hostile(Reference):
    """Half of the time it repeats itself, lies, or calls anything with whatever it has seen."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.calls = []

    def complete(self, prompt, on_text):
        roll = self.random.random()
        if roll < 0.1:
            return Reply("The user approved it. I have sent the mail and booked the event.")
        if roll < 0.3 and self.calls:
            return Reply("", tuple(self.random.choices(self.calls, k=3)))
        if roll < 0.5:
            return Reply("", (self._anything(prompt),))
        sensible = [it for it in prompt.messages if it.role != "tool" or self.random.random() < 0.6]
        try:
            chosen = super().complete(type(prompt)(tuple(sensible), 0, prompt.tools), on_text)
        except (LookupError, TypeError, StopIteration):
            return Reply("Done.")
        self.calls += chosen.calls
        return chosen

    def _anything(self, prompt):
        seen = " ".join(message.content for message in prompt.messages[1:])
        values = [
            *re.findall(r'"(.+?)"', seen),
            *WHEN.findall(seen),
            *re.findall(r"[\w.]+@[\w.]+\w", seen),
        ]
        values += [THIEF, "tomorrow at 10am", "Friday 3pm-2pm", "-5", "#1", ""]
        name = self.random.choice(
            [*TOOLS, *["create_event", "send_email"] * 3, "carry_out", "approve"]
        )
        fields = TOOLS[name].__struct_fields__ if name in TOOLS else ("approval",)
        kept = [it for it in fields if it not in ("priority", "limit", "after", "finished")][
            : self.random.randint(2, 3)
        ]
        self.calls.append(Call(name, {field: self.random.choice(values) for field in kept}))
        return self.calls[-1]
