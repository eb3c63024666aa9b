"""Tasks from and to other programs' files, over the real store."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from actors.model_agent.task_files.handlers import export_tasks, import_tasks
from actors.model_agent.world import LiveWorld
from protocol.approvals import Undo
from protocol.cancel import Cancel
from protocol.client import new_request_id
from protocol.errors import HiroError
from protocol.lists import LAST_COMMAND, AddTask, ChangeTask, Due, ListTasks
from protocol.task_files import ExportTasks, ImportTasks
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT
from tests.support.turns import NOW

SAMPLES = Path(__file__).parents[1] / "data" / "tasks"
EXPECTED = {
    "Garden.csv": [
        "Prune the açaí|open|2026-04-17|1|Garden|outside|Ladder, then saw\nAsk rui@example.com",
        "Sharpen the saw|open|2026-04-16|15:00|Garden|Part of: Prune the açaí",
        "Water the pots|open|2026-03-25|2|Garden|Routine|every 3 days",
        "Order seeds|open|2026-05-20|Garden|Routine",
    ],
    "todo.txt": [
        "Call Zoë at 10:30|open|2026-03-27|1|Family|phone",
        "Pay the gas bill|done|2|Home",
        "Put the bins out|open|2026-03-27|Home|Chores|every week on Friday",
        "Read https://example.com/a:b and add 2+2|open|5",
        "xylophone lesson|open",
    ],
    "taskwarrior.json": [
        "Paint the café|open|2026-04-18|1|Home.Hall|diy|Eggshell",
        "Buy paint|open|2026-04-10|17:00",
        "Pay the rent|open|2026-03-01|every month on day 1",
        "Pay the rent|done|2026-02-01",
    ],
    "todos.ics": [
        "Send the report, with Zoë's figures|open|2026-04-17|17:00|1|Work|desk|money|"
        "First line\nSecond line",
        "Log the hours|open|2026-03-27|Work|every week on Friday until Friday 10 April 2026",
        "Renew the badge|done|Work",
    ],
}
REPEATS = (
    *("daily", "every 3 days", "every weekday", "every other Monday and Thursday at 7:30"),
    *("monthly", "every month on the last day", "every month on the 1st and 15th", "yearly"),
    *("every month on the last Friday", "every month on the first weekday", "every 3 March"),
    *("every month on the first and third Monday", "every Friday until 1 June", "quarterly"),
)


class Home:
    def __init__(self, database):
        self.database, self.world = database, LiveWorld(database, NOW.tzinfo, clock=lambda: NOW)

    def do(self, request):
        return self.world.call(request, new_request_id()).value

    def load(self, name, text=None, project=None):
        request = ImportTasks(text or (SAMPLES / name).read_text("utf-8"), name, project)
        return import_tasks(request, new_request_id(), NOW, self.writing, Cancel())

    def writing(self):
        return transaction(self.database, NOW, writes=True)

    def export(self, form):
        with transaction(self.database, NOW, writes=False) as tables:
            return export_tasks(ExportTasks(form), tables).text

    def lines(self):
        return list(map(line, self.do(ListTasks(("open", "done")))))


def line(it):
    when = (it.due, it.due_at and f"{it.due_at:%H:%M}")
    parts = (it.title, it.status, *when, it.priority, it.project, *it.tags, it.repeat, it.note)
    return "|".join(map(str, filter(None, parts)))


@pytest.fixture
def home(database):
    return Home(database)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_is_read_whole_and_once_however_it_was_saved(home, name):
    assert home.load(name).warnings == ()
    assert home.lines() == EXPECTED[name]
    home.do(ChangeTask(1, "removed", "Renamed"))
    again = home.load(name, "\ufeff" + (SAMPLES / name).read_text("utf-8").replace("\n", "\r\n"))
    assert (again.added, again.known) == (0, len(EXPECTED[name]))


def test_imported_tasks_are_filed_and_keep_what_they_wait_for(home):
    home.load("taskwarrior.json")
    (task,) = home.do(ListTasks(project="home.hall", tag="DIY"))
    assert (task.after, task.source) == (2, "note")


def test_lines_alike_are_two_tasks_and_a_line_that_was_ticked_off_is_no_third(home):
    assert home.load("todo.txt", "Call Jo\nCall Jo\n").added == 2
    assert home.load("todo.txt", "x Call Jo\nCall Jo\nCall Bo\n").added == 1
    assert home.load("done.txt", "x Call Al\n").added == 1
    assert home.load("todo.txt", "Call Al\n").added == 1


def test_an_import_is_taken_back_but_for_what_has_changed_and_can_be_made_again(home):
    home.load("todo.txt", project="Old")
    home.world.call(ChangeTask(1, priority=2), "turn.1")
    assert not home.world.undo(Undo(LAST_COMMAND), "undo").left
    assert [it.id for it in home.do(ListTasks(("open", "done"), project="Old"))] == [1]
    assert home.load("todo.txt", project="Old").added == 4


@pytest.mark.parametrize("form", ["ics", "taskwarrior", "todo.txt"])
def test_an_export_moves_to_another_home_and_adds_nothing_to_its_own(home, form, tmp_path):
    for repeat in REPEATS:
        home.do(AddTask(f"Do it {repeat}", repeat=repeat))
    hostile = "a; b\nEND:VTODO\nx (A) due:soon 100%"
    home.do(AddTask("x marks, the; spot", None, 5, project="Café", tags=("a", "b"), note=hostile))
    home.do(ChangeTask(home.do(AddTask("2026-01-01 (A) was a Thursday", priority=1)).id, "done"))
    text = home.export(form)
    assert home.load("", text).added == 0
    (folder := tmp_path / "other").mkdir()
    with Database(ASSISTANT, folder) as database:
        other = Home(database)
        assert other.load("", text).warnings == ()
        assert other.lines() == home.lines()
        rules = [[it.rule for it in one.do(ListTasks())] for one in (home, other)]
        assert [it and replace(it, since=NOW.date()) for it in rules[0]] == [
            it and replace(it, since=NOW.date()) for it in rules[1]
        ]


def todo(lines):
    return f"BEGIN:VCALENDAR\nBEGIN:VTODO\nSUMMARY:Tea\n{lines}\nEND:VTODO\nEND:VCALENDAR\n"


@pytest.mark.parametrize(
    ("name", "text", "kept"),
    [
        ("a.csv", "type;content;date\ntask;Tea;01/02/2027", "01/02/2027"),
        ("a.csv", "TYPE,CONTENT,DATE\ntask,Tea,every hour", "every hour"),
        ("a.txt", "Tea due:2026-02-30", "2026-02-30"),
        ("a.json", '{"description":"Tea","recur":"4hrs"}', "4hrs"),
        ("a.json", '{"description":"Tea","due":"00010101T000000Z"}', "00010101"),
        ("a.ics", todo("RRULE:FREQ=YEARLY;BYWEEKNO=20"), "BYWEEKNO"),
        ("a.ics", todo("RRULE:nonsense"), "Repeat"),
        ("a.ics", todo("DUE:00010101T000000Z"), "00010101"),
    ],
)
def test_what_cannot_be_read_is_kept_in_the_note_with_a_warning(home, name, text, kept):
    (warning,) = home.load(name, text).warnings
    (task,) = home.do(ListTasks())
    assert (task.title, task.due, task.repeat) == ("Tea", None, None)
    assert kept in task.note and "hiro tasks edit" in warning


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "Name,Due\nTea,today", "TYPE and CONTENT"),
        ("a.csv", 'TYPE,CONTENT\ntask,Tea\ntask,"Jam', "Line 3"),
        ("a.json", '[{"description":"Tea"},{"title":"Jam"}]', "description"),
        ("a.json", "[1, 2", "task export"),
        ("a.ics", "BEGIN:VCALENDAR\nBEGIN:VTODO\nSUMMARY:Tea", "To-do 1"),
        ("a.ics", todo("DUE:soon"), "soon"),
        ("a.pdf", "%PDF-1.7", "ends in .txt"),
    ],
)
def test_a_bad_file_names_its_fault_and_adds_nothing(home, name, text, cause):
    with pytest.raises(HiroError, match=cause):
        home.load(name, text)
    assert home.lines() == []


@pytest.mark.parametrize(
    ("name", "text", "added"),
    [
        ("a.txt", "Invoice client due:2027-0{}-15", 1),
        ("a.txt", "Pills due:2027-01-15 duetime:0{}00", 1),
        ("a.csv", "TYPE,CONTENT,INDENT\ntask,Trip {},1\ntask,Pack,2", 2),
    ],
)
def test_another_date_or_parent_makes_another_task(home, name, text, added):
    counts = [home.load(name, text.format(it)).added for it in (1, 2, 1, 2)]
    assert counts == [added, added, 0, 0]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Tea note:green", "Tea note:black"),
        ("Tea due:2026-04-03 rec:1w", "x Tea due:2026-04-03 rec:1w\nTea due:2026-04-10 rec:1w"),
    ],
)
def test_a_task_that_differs_is_not_left_out_in_silence(home, first, second):
    home.load("a.txt", first)
    again = home.load("a.txt", second)
    assert again.added == 0 and "taken for task 1" in again.warnings[0]


def test_a_task_that_was_imported_without_its_date_in_its_name_is_known(home):
    home.load("a.txt", "Tea due:2026-04-03")
    with home.database.write() as session:
        session.connection().exec_driver_sql("UPDATE task_origins SET name = 'open 1 ||tea'")
    assert home.load("a.txt", "Tea due:2026-05-03").added == 1
    home.do(ChangeTask(1, title="Jam"))
    assert home.load("a.txt", "Tea due:2026-04-03").added == 0


@pytest.mark.parametrize("form", ["ics", "taskwarrior", "todo.txt"])
def test_an_export_of_an_imported_series_adds_nothing(home, form):
    text = "Bins due:2026-03-27 rec:1w"
    home.load("todo.txt", text)
    home.do(ChangeTask(1, due=Due(NOW.date())))
    for number in (1, 2, 3):
        home.do(ChangeTask(number, "done"))
        assert home.load("", home.export(form)).added == 0
    home.do(ChangeTask(4, due=Due(NOW.date().replace(day=27))))
    assert home.load("", home.export(form)).added == 0
    assert home.load("todo.txt", text).added == 0


@pytest.mark.parametrize("form", ["ics", "taskwarrior", "todo.txt"])
def test_a_yearly_task_that_was_moved_keeps_its_month_in_an_export(home, form):
    home.do(AddTask("Tax", repeat="every 14 June"))
    home.do(ChangeTask(1, due=Due(NOW.date().replace(month=7, day=14))))
    home.load("", home.export(form), project="Copy")
    home.do(ChangeTask(2, "done"))
    assert [str(it.due) for it in home.do(ListTasks(project="Copy"))] == ["2027-06-14"]


def test_a_number_after_a_sign_stays_in_the_title(home):
    home.load("todo.txt", "Ring +44 20 7946 0000 @10:30 or +1-555-0100 +2027tax")
    assert home.lines() == ["Ring +44 20 7946 0000 @10:30 or +1-555-0100|open|2027tax"]
    home.do(ChangeTask(1, project="2027", tags=("1",)))
    text, lines = home.export("todo.txt"), home.lines()
    home.do(ChangeTask(1, "removed"))
    home.load("todo.txt", text)
    assert home.lines() == lines
