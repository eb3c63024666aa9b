"""Store a small home of today's formats: `python -m tests.system.stored_home`.

It is kept as a backup, with what each of READS printed. Later releases must print all of that.
"""

import json
import tempfile
from pathlib import Path

from store.schema import SCHEMAS
from tests.support.hiro import Hiro
from tests.support.model_server import ModelServer
from tests.support.servers import message_text
from tests.support.simulation import Simulation
from tests.web import sample_home

HOMES = Path(__file__).parents[1] / "data" / "homes"
READS = (
    *("tasks list --all", "reading list --all", "reminders list --all", "approvals list"),
    "calendar list --from 2040-05-01 --to 2040-06-01",
    *("mail search roof", "mail show 1", "mail drafts", "history", "conversations show trip"),
    *("memory export", "memory history dentist", "memory search boiler", "harness history"),
    *("improve show 1", "improve show 2", "improve show 3"),
    *("contacts list", "tasks list --project Home", "routines list"),
)
_WEEKLY = """BEGIN:VCALENDAR
BEGIN:VEVENT
UID:choir
SUMMARY:Choir
DTSTART;TZID=Europe/Lisbon:20400501T190000
DURATION:PT2H
RRULE:FREQ=WEEKLY;COUNT=3
END:VEVENT
END:VCALENDAR
"""


def _with_ended_items(folder):
    """On a fake clock and builder, so that the ledger names no real repository."""
    simulation = Simulation(folder)
    for patch in ("good", "wrong", "good"):
        simulation.add(patch)
        simulation.settle()
        simulation.run(481)
    simulation.do("roll_back", 3, "The owner asked.")
    simulation.run(2)
    assert simulation.states(1, 2, 3) == ["implemented", "rejected", "rolled-back"]
    simulation.close()


def _live_in(hiro, model, folder):
    hiro.configure('[reminders]\nbrief_at = "off"\n')
    sample_home.with_a_day(hiro, model, folder)
    sample_home.with_runs(hiro, 2)
    (folder / "choir.ics").write_text(_WEEKLY)
    mail = message_text("jo@roofers.example", "Quote for the roof", "It comes to 900.")
    (folder / "roof.eml").write_text(mail)
    for command in (
        *("calendar import choir.ics", "mail import roof.eml", "mail reply 1 Agreed."),
        *("approvals approve 1", "tasks done 1", "reminders cancel 1"),
        *("reminders add Taxes 2040-04-01", "memory set locker 12", "memory forget locker"),
        *("contacts add Rui --email rui@example.com --phone 5550100", "memory sync"),
        "routines add Agenda 2040-04-01",
        "tasks add Bins --project Home --tag chores",
    ):
        hiro.run(*command.split())


def main():
    name = "format-" + "-".join(str(schema.version) for schema in SCHEMAS)
    with tempfile.TemporaryDirectory() as scratch, ModelServer() as model:
        _with_ended_items((folder := Path(scratch)) / "home")
        with Hiro(folder / "home", model.url) as hiro:
            _live_in(hiro, model, folder)
            printed = {command: hiro.json(*command.split()) for command in READS}
            hiro.supervisor("stop")
            hiro.supervisor("backup", HOMES / f"{name}.zip")
    text = json.dumps(printed, indent=1, ensure_ascii=False)
    (HOMES / f"{name}.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
