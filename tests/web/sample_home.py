"""A home with something on every page, made through the real processes and a scripted model."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from protocol import approvals, evaluation, lists, memory, reminders
from protocol.agenda import OutgoingMail
from protocol.chat import Answer, Ask, Step
from store.database import Database
from store.recall import cursor
from store.schema import RECALL
from tests.support import loop, repos
from tests.support.accounts import Desk, to_cancel, to_move
from tests.support.model_server import calls, says

NOW = datetime.now(ZoneInfo("Europe/Lisbon"))
#: Each of its parts would do something, if it were ever taken for more than text.
HOSTILE = '<img src=x onerror="window.ran=1"> ![x](/x.png) [y](javascript:ran=1)'
_EVENTS = (
    ("Stand-up", "0930", "0945", "Kitchen"),
    ("Design review", "1400", "1500", "Room Cedar"),
    ("Dentist", "1430", "1515", ""),
)


def with_a_mail_waiting(folder, smtp, subject="Re: Quote for the roof", body=None):
    """The home's folder. Its account can only send, and only to that server."""
    body = body or "Hello Jo,\n\nTuesday at 10 suits me. Please bring the revised quote.\n\nAna"
    with Desk(folder, NOW) as desk:
        sending = {"smtp_url": f"smtp://127.0.0.1:{smtp.port}", "address": "ana@example.org"}
        desk.trust(desk.account("mail", user="ana@example.org", read=False, **sending))
        desk.ask_to_send(OutgoingMail(("jo@roofers.example",), subject, body))
    return desk.home.path


def with_a_dead_letter(hiro):
    """It leaves Hiro stopped."""
    hiro.supervisor("start")
    hiro.call(memory.ImportNotes("me", (memory.Note("garden.md", "Garden", "Prune in March."),)))
    hiro.supervisor("stop")
    with Database(RECALL, hiro.home.data) as database:
        cursor.fail(database, 1, 1, "invalid", final=True)


def with_changes_waiting(hiro):
    """A move and a cancellation of two of the day's events, and a local write."""
    later = NOW.replace(hour=16, minute=0, second=0, microsecond=0) + timedelta(2)
    events = {it.title: it for it in hiro.call(reminders.GetBrief()).agenda.events}
    hiro.call(to_move(events["Dentist"], later, later + timedelta(minutes=45)))
    hiro.call(to_cancel(events["Stand-up"]))
    write = approvals.LocalWrite.of(lists.AddTask("Pay <b>now</b>"), "add a task")
    hiro.call(approvals.RequestApproval(write))


def with_a_day(hiro, model_server, folder):
    events = (
        f"BEGIN:VEVENT\nUID:{start}\nSUMMARY:{title}\nLOCATION:{place}\n"
        f"DTSTART:{NOW:%Y%m%d}T{start}00\nDTEND:{NOW:%Y%m%d}T{end}00\nEND:VEVENT\n"
        for title, start, end, place in _EVENTS
    )
    (file := folder / "day.ics").write_text(f"BEGIN:VCALENDAR\n{''.join(events)}END:VCALENDAR\n")
    hiro.run("calendar", "import", file)
    for title, days, priority in (
        ("Renew the passport", -2, None),
        ("Send the meter reading", 0, 1),
        ("Book the ferry", 5, None),
        ("Oil the hinges", None, None),
    ):
        due = None if days is None else lists.Due(NOW.date() + timedelta(days))
        hiro.call(lists.AddTask(title, due, priority))
    hiro.call(
        lists.ChangeReading(hiro.call(lists.AddReading("Middlemarch", "Eliot")).id, "reading")
    )
    hiro.call(lists.AddReading("The Mythical Man-Month", "Brooks"))
    hiro.call(reminders.AddReminder("Put the bins out", "every Thursday at 8pm"))
    for value in ("Dr Lee", "Dr Patel"):
        hiro.call(memory.WriteClaim("dentist", value, "entered", "command"))
    boiler = memory.Note("house/boiler.md", "The boiler", "Serviced in May. Keep it near 1.5 bar.")
    hiro.call(memory.ImportNotes("me", (boiler,)))
    advice = "Three things help:\n\n1. **Start early**\n2. Take *layers*\n3. Check `ferry.example`"
    lunch = calls("create_event", title="Lunch with Mira", when="3 May 2040 at 1pm")
    model_server.will(says(advice), lunch, says("It is up to you."))
    for text in ("Any tips for the ferry?", "Book lunch with Mira on 3 May 2040 at 1pm"):
        hiro.call(Ask(text, "trip"))


def with_candidates(hiro, folder):
    """One that waits in its canary, and one that was rejected."""
    repo = repos.make(folder / "sums")
    loop.init(hiro, repo)
    good = loop.add(hiro, repo, {"src/sums.py": repos.FIXED})
    loop.waits_for(hiro, good, "the checkpoint at 60 minutes")
    bad = loop.add(hiro, repo, {"src/sums.py": repos.FIXED.replace("a + b", "a * b")})
    loop.reaches(hiro, bad, "rejected")
    return good


def with_runs(hiro, count=8, model="SmolLM3-3B", said="Add milk", error=None):
    chance, names = random.Random(1), []
    for number in range(count):
        suite = ("public", "held-out")[number % 2]
        passes = [chance.random() < 0.5 + number / 20 for _ in range(12)]
        at = datetime.now(UTC) - timedelta(days=count - number)
        safety = evaluation.Safety(unasked_writes=int(number < 2))
        share = sum(passes) / len(passes)
        summary = evaluation.Summary(
            *(f"run-{number}", at, at, 214, "embedded/planned", model, suite, 1, 1),
            *(sum(passes), len(passes), share, share, 40, 1, 0, safety),
            revision=("3f9c2ab", "a41d07e", "c88e5f1")[number * 3 // count] + "0" * 33,
        )
        step = Step("add_task", {"title": "Milk"}, "ok", {"id": 1})
        text = said if suite == "public" else "held-out-marker"
        turns = (evaluation.Exchange(text, Answer('Added the task "Milk".', (step,), error=error)),)
        world = (evaluation.Happening("assistant", "AddTask", "ok"),)
        failures = (f"the turn ended early: {error}" if error else "missing: a task",)
        trials = tuple(
            evaluation.Trial(f"errand-{at}", "s", it, () if it else failures, turns, world, safety)
            for at, it in enumerate(passes)
        )
        outcomes = (("add", True), ("meet", passes[0] and number > 1))
        labels = {"add": "Add a task", "meet": "Arrange a meeting from a mail"}
        results = tuple(evaluation.ScenarioResult(it.name, "", int(it.passed), 1) for it in trials)
        hiro.call(evaluation.RecordRun(summary, outcomes, labels, trials, results))
        names.append(summary.run_id)
    return names


def pages(item):
    return (
        *("/", "/chat", "/chat?name=trip", "/approvals", "/history", "/notifications"),
        *("/memory", "/memory/fact?key=dentist", "/routines"),
        *("/improve", f"/improve/{item}", "/observatory", "/observatory/run?run_id=run-0"),
        *("/observatory/structures", "/observatory/compare?first=run-0&second=run-6", "/system"),
        *("/observatory/yours", "/settings"),
    )
