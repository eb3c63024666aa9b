"""Tasks and reminders by command and by route, on the real processes."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("tasks")

SAMPLES = Path(__file__).parents[1] / "data" / "tasks"


def test_a_week_of_tasks_by_command(home, api, tmp_path):
    flags = ("--project", "Flat", "--tag", "chores", "--note", "By the \x1b[31m quince")
    bins = home.json("tasks", "add", "Bins", "--repeat", "every Friday", *flags)
    assert (bins["repeat"], bins["tags"]) == ("every week on Friday", ["chores"])
    assert "\\x1b[31m quince" in home.run("tasks", "show", bins["id"]).stdout
    assert [it["title"] for it in api.get("/api/search?query=quince").json()] == ["Bins"]
    assert "next due Friday" in home.run("tasks", "done", bins["id"]).stdout
    (following,) = home.json("tasks", "list", "--project", "FLAT", "--tag", "Chores")
    assert following["due"] > bins["due"]

    assert home.json("tasks", "import", SAMPLES / "Garden.csv")["added"] == 4
    ids = [it["id"] for it in api.get("/api/tasks?project=garden").json()]
    assert len(home.json("tasks", "edit", *ids, "--project", "none", "--tag", "old")) == 4
    assert api.get("/api/tasks?project=garden").json() == []
    assert "feedback" not in home.run("tasks", "undo").stderr
    assert home.json("tasks", "export", tmp_path / "a.txt", "--project", "garden")["tasks"] == 4
    assert home.json("tasks", "import", tmp_path / "a.txt")["added"] == 0


def test_a_week_of_tasks_by_route(api):
    def post(path, **body):
        return api.post(f"/api/{path}", json=body).raise_for_status().json()

    late = post("tasks", title="Late", due="2020-01-01", project="Route", tags=["a"], note="n")
    post("tasks/import", text="(A) Later due:2019-01-01 +Route")
    listed = api.get("/api/tasks?project=route&overdue=true&order=due").json()
    assert [it["title"] for it in listed] == ["Later", "Late"]
    assert len(post("tasks/change", ids=[it["id"] for it in listed], status="done")) == 2
    post("tasks/undo")
    changed = post(f"tasks/{late['id']}", note=None, untag=["a"], repeat="daily")
    assert (changed["status"], changed["note"], changed["tags"]) == ("open", None, [])
    assert "RRULE:FREQ=DAILY" in api.get("/api/tasks/export?project=route").json()["text"]
    assert api.get("/api/tasks?due=whenever").status_code == 400


def test_a_reminder_is_changed_and_snoozed(home, api):
    number = api.post("/api/reminders", json={"text": "Tea", "when": "2040-01-02 at 9am"}).json()[
        "id"
    ]
    assert "09:10" in api.post(f"/api/reminders/{number}/snooze").json()["when"]
    assert "10:10" in home.json("reminders", "snooze", number, "1", "hour")["when"]
    assert api.post(f"/api/reminders/{number}", json={"text": "Jam"}).json()["text"] == "Jam"
    assert "Jam" in home.run("reminders", "edit", number, "--when", "every day at 8am").stdout


def test_a_priority_and_tags_are_cleared(home, api):
    def post(path, **body):
        return api.post(f"/api/{path}", json=body).raise_for_status().json()

    number = post("tasks", title="Oil", priority=1, tags=None)["id"]
    assert post(f"tasks/{number}", tags=["a"])["priority"] == 1
    cleared = post(f"tasks/{number}", priority=None, tags=None)
    assert (cleared["priority"], cleared["tags"]) == (None, [])
    assert home.json("tasks", "edit", number, "--priority", "2")["priority"] == 2
    assert home.json("tasks", "edit", number, "--priority", "none")["priority"] is None


def test_undo_speaks_plainly_and_passes_over_what_changed_nothing(home, api):
    api.post("/api/tasks/import", json={"text": "Dust +Undo", "name": "a.txt"})
    assert home.run("tasks", "undo").stdout == "Took back: the import of 1 from a.txt\n"
    number = home.json("tasks", "add", "Mop")["id"]
    home.run("tasks", "edit", number, "--repeat", "daily", "--tag", "a")
    for _ in range(2):
        home.run("tasks", "done", number)
    assert '"Mop" status: done back to open\n' in home.run("tasks", "undo").stdout
    undone = home.run("tasks", "undo").stdout
    assert undone.endswith("tags: a back to none, repeat: every day back to none\n")
