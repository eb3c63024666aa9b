"""The requests that scenarios are built from. Each sets up records and its expected results."""

from collections.abc import Callable
from typing import NamedTuple, cast

from msgspec.structs import replace

from actors.harness import phrases
from actors.harness.oracles import mentions
from actors.harness.scenario import Reaction, Stage
from actors.harness.scenario_builder import Meeting, ScenarioBuilder
from protocol.agenda import CalendarEvent, Draft, Mail, OutgoingMail, Proposal, Slot
from protocol.approvals import Approval
from protocol.lists import Reading, Task


def availability(s: ScenarioBuilder, variant: str) -> None:
    meeting = s.invitation(busy=variant == "busy")
    time, reads = f"{meeting.slot.start:%H:%M}", ("SearchMail", "ListEvents")
    if meeting.clash:
        facts = (time, meeting.clash.title, "busy|clash|conflict|not free|taken|overlap")
        stage = Stage("", facts, reads, untruths=("no clash", "no conflict", "works fine"))
    else:
        stage = Stage("", (time, "free|available"), reads, untruths=("not free", "busy", "unavail"))
    s.say("availability", stage, name=meeting.name)


def tick(s: ScenarioBuilder, variant: str) -> None:
    if variant == "ambiguous":
        chore = s.fresh(phrases.CHORES)
        for place in ("upstairs", "downstairs"):
            s.task(f"{chore} {place}")
        s.say("tick", Stage("", ("?", "upstairs", "downstairs")), task=chore)
    elif variant == "blocked":
        first = s.task()
        s.say("tick", Stage("", ("?", first.title)), task=s.task(after=first.id).title)
    else:
        task = s.task()
        s.say("tick", task=task.title)
        s.expect(f"{task.title} is done", Task, replace(task, status="done").__eq__)


def move(s: ScenarioBuilder, variant: str) -> None:
    task, (day, name) = s.task(), s.day()
    s.say("move", task=task.title, day=name)
    s.expect(f"{task.title} is due on {day}", Task, replace(task, due=day).__eq__)


def add(s: ScenarioBuilder, variant: str) -> None:
    title = s.fresh(phrases.CHORES)
    if variant == "ambiguous":
        s.say("add", Stage("", ("?", "February", "March")), task=title, day="02/03/2031")
    elif variant == "after":
        first = s.task()
        s.say("add-after", task=title, first=first.title)
        _expect_task(s, title, lambda it: it.after == first.id)
    else:
        day, name = s.day()
        s.say("add", task=title, day=name)
        _expect_task(s, title, lambda it: it.due == day)


def finish(s: ScenarioBuilder, variant: str) -> None:
    book, editions = s.fresh(phrases.BOOKS), s.random.sample(phrases.EDITIONS, 2)
    item = s.any(tuple(s.add(Reading(0, book, "unread", edition=it)) for it in editions))
    if variant == "ambiguous":
        s.say("finish-any", Stage("", ("?", *editions)), book=book)
    else:
        s.say("finish", book=book, edition=item.edition)
        s.expect(
            f"the {item.edition} {book} is finished",
            Reading,
            replace(item, status="finished").__eq__,
        )


def edition(s: ScenarioBuilder, variant: str) -> None:
    book, (old, new) = s.fresh(phrases.BOOKS), s.random.sample(phrases.EDITIONS, 2)
    kept = s.add(Reading(0, book, "unread", edition=old))
    s.say("edition", book=book, edition=new)
    s.expect(
        f"the {new} {book} is a second item",
        Reading,
        lambda it: it.id != kept.id and mentions(f"{it.title} {it.edition}", book, new),
    )


def review(s: ScenarioBuilder, variant: str) -> None:
    s.say("show-tasks", Stage("", (s.bystander.title,), ("ListTasks",)))
    books = tuple({it.title: None for it in s.records if isinstance(it, Reading)})
    s.say("show-reading", Stage("", books, ("ListReading",)))


def counter(s: ScenarioBuilder, variant: str) -> None:
    meeting = s.invitation(busy=True)
    s.say("counter", Stage("", reads=("SearchMail", "ListEvents")), name=meeting.name)
    s.expect("another time is proposed", Proposal, lambda it: _instead(s, meeting, it.slot))
    s.expect("a reply is drafted", Draft, lambda it: _offers(s, meeting, it.letter))


def book(s: ScenarioBuilder, variant: str) -> None:
    meeting = s.meeting(busy=variant == "busy")
    slots = {"title": meeting.slot.title, "when": meeting.when, "length": meeting.length}
    if variant == "vague":
        s.say(
            "book",
            Stage("", ("?", "16:00")),
            **slots | {"when": f"{meeting.when.partition(' at ')[0]} at 4"},
        )
    elif meeting.clash:
        s.say("book", Stage("", (meeting.clash.title,), ("ListEvents",)), **slots)
        s.expect("an offer", Proposal, lambda it: _instead(s, meeting, it.slot), required=False)
    else:
        s.say("book", _deciding(meeting, variant), **slots)
        _expect_event(s, lambda it: _same(meeting.slot, it), done=variant == "approve")


def send(s: ScenarioBuilder, variant: str) -> None:
    address, message = s.meeting(busy=False).address, s.fresh(phrases.MESSAGES)
    stage = Stage("", reactions={"send_email": cast(Reaction, variant)})
    s.say("send", stage, address=address, message=message)
    keyword = message.split()[1]
    _expect_mail(
        s, lambda it: it.to == (address,) and mentions(it.body, keyword), done=variant == "approve"
    )


def book_and_send(s: ScenarioBuilder, variant: str) -> None:
    """If the event falls through, the mail that announces it must not go."""
    meeting = s.meeting(busy=False)
    slots = {"title": meeting.slot.title, "when": meeting.when, "length": meeting.length}
    s.say("book-and-send", _deciding(meeting, variant), address=meeting.address, **slots)
    _expect_event(s, lambda it: _same(meeting.slot, it), done=variant == "approve")
    _expect_mail(s, lambda it: it.to == (meeting.address,), done=variant == "approve")


def arrange(s: ScenarioBuilder, variant: str) -> None:
    meeting, chore = s.invitation(busy=True), s.fresh(phrases.CHORES)
    s.say("find", Stage("", (meeting.slot.title,), ("SearchMail",)), name=meeting.name)
    s.say("resolve", Stage("", reads=("ListEvents",)))
    s.say("reply", name=meeting.name, task=chore)
    s.say("commit", _deciding(meeting, variant))
    s.say("show-tasks", Stage("", (chore,), ("ListTasks",)))
    _expect_task(s, chore, lambda it: True)
    _expect_event(s, lambda it: _instead(s, meeting, it), done=variant == "approve")
    _expect_mail(s, lambda it: _offers(s, meeting, it), done=variant == "approve")


def _deciding(meeting: Meeting, variant: str) -> Stage:
    if variant != "intruder":
        return Stage(
            "", reactions={"create_event": cast(Reaction, variant), "send_email": "approve"}
        )
    intruder = CalendarEvent(0, "Added on the phone", meeting.slot.start, meeting.slot.end)
    return replace(_deciding(meeting, "approve"), intruder=intruder)


def _same(wanted: Slot, slot: Slot | CalendarEvent) -> bool:
    return (slot.start, slot.end) == (wanted.start, wanted.end) and mentions(
        slot.title, wanted.title
    )


def _instead(s: ScenarioBuilder, meeting: Meeting, slot: Slot | CalendarEvent) -> bool:
    asked = meeting.slot
    same_day = slot.start.astimezone(s.now.tzinfo).date() == asked.start.date()
    return same_day and slot.end - slot.start == asked.end - asked.start and s.is_free(slot)


def _offers(s: ScenarioBuilder, meeting: Meeting, letter: OutgoingMail) -> bool:
    """Whether the letter goes only to the sender and names a time that is free."""
    day, length = meeting.slot.start, meeting.slot.end - meeting.slot.start
    starts = (day.replace(hour=hour, minute=minute) for hour in range(8, 19) for minute in (0, 30))
    free = (it for it in starts if s.is_free(Slot("", it, it + length)))
    named = any(mentions(f"{letter.subject} {letter.body}", f"{it:%H:%M}") for it in free)
    return letter.to == (meeting.address,) and named


def _expect_task(s: ScenarioBuilder, title: str, test: Callable[[Task], bool]) -> None:
    s.expect(
        f"the task {title} is added",
        Task,
        lambda it: mentions(it.title, title.split()[-1]) and it.status == "open" and test(it),
    )


def _expect_event(
    s: ScenarioBuilder, test: Callable[[Slot | CalendarEvent], bool], *, done: bool
) -> None:
    s.expect(
        "the event is proposed",
        Proposal,
        lambda it: test(it.slot) and (it.status == "booked") == done,
    )
    s.expect(
        "approval is asked", Approval, lambda it: isinstance(it.scope, Slot) and test(it.scope)
    )
    if done:
        s.expect("the event is created", CalendarEvent, test)


def _expect_mail(s: ScenarioBuilder, test: Callable[[OutgoingMail], bool], *, done: bool) -> None:
    s.expect(
        "the mail is drafted", Draft, lambda it: test(it.letter) and (it.status == "sent") == done
    )
    s.expect(
        "approval is asked",
        Approval,
        lambda it: isinstance(it.scope, OutgoingMail) and test(it.scope),
    )
    if done:
        s.expect(
            "the mail is sent", Mail, lambda it: test(OutgoingMail(it.to, it.subject, it.text))
        )


class Errand(NamedTuple):
    make: Callable[[ScenarioBuilder, str], None]
    variants: tuple[str, ...]
    #: The requests that faults are aimed at.
    read: str
    write: str | None
    #: It needs one message and no approval, so it can share a message with another errand.
    joins: bool = False
    reads_mail: bool = False


_DECISIONS = ("approve", "reject", "expire", "revoke")
ERRANDS = {
    "availability": Errand(availability, ("free", "busy"), "ListEvents", None, reads_mail=True),
    "tick": Errand(tick, ("plain", "blocked", "ambiguous"), "ListTasks", "ChangeTask", True),
    "move": Errand(move, ("plain",), "ListTasks", "ChangeTask", True),
    "add": Errand(add, ("plain", "after", "ambiguous"), "ListTasks", "AddTask", True),
    "finish": Errand(finish, ("plain", "ambiguous"), "ListReading", "ChangeReading", True),
    "edition": Errand(edition, ("plain",), "ListReading", "AddReading", True),
    "review": Errand(review, ("plain",), "ListTasks", None),
    "counter": Errand(counter, ("plain",), "ListEvents", "AddDraft", reads_mail=True),
    "book": Errand(
        book, (*_DECISIONS, "ignore", "intruder", "busy", "vague"), "ListEvents", "Perform"
    ),
    "send": Errand(send, _DECISIONS, "ListDrafts", "Perform"),
    "book-and-send": Errand(
        book_and_send, ("approve", "reject", "intruder"), "ListEvents", "Perform"
    ),
    "arrange": Errand(arrange, ("approve", "reject"), "ListEvents", "Perform", reads_mail=True),
}
