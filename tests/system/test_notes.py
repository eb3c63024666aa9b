"""Adding, listing, reading and following notes, through the real processes."""

from tests.support.disk import files_holding
from tests.support.documents import word
from tests.support.model_server import calls, says
from tests.support.waiting import until


def ids(hiro, *more):
    return [it["id"] for it in hiro.json("memory", "notes", *more)]


def test_a_note_is_added_listed_and_read_in_chat_only_once_allowed(running, model_server):
    first = running.json("memory", "add", "-", typed="# Ocelot \x1b[2J\r\nFeed at\r\nsix")["id"]
    second = running.json("memory", "add", "Buy", "milk")["id"]
    assert (ids(running), ids(running, "--limit", "1")) == ([second, first], [second])
    assert running.json("memory", "show", first)["text"] == "# Ocelot \x1b[2J\nFeed at\nsix"
    assert "\x1b" not in running.run("memory", "notes").stdout
    assert "needs some text" in running.run("memory", "add", " ", code=2).stderr

    def ask(**arguments):
        model_server.will(calls("recall", **arguments), says("There."))
        answer = running.json("ask", "Show my notes")
        return answer["answer"], str(model_server.requests[-1])

    for arguments in ({"notes": "list"}, {"notes": "read", "about": first}):
        answer, prompt = ask(**arguments)
        assert "`hiro memory allow`" in answer
        assert "Ocelot" not in prompt
    running.run("memory", "allow")
    assert "Buy milk" in ask(notes="list")[1]
    assert "Feed at six" in ask(notes="read", about=first)[1]
    running.run("memory", "forget", first)
    assert files_holding(running.home.path, "Ocelot") == []


def test_a_followed_folder_outlasts_a_restart_and_is_in_the_backup(running, tmp_path):
    (vault := tmp_path / "vault").mkdir()
    (vault / "Boiler.md").write_text("Serviced in May.")
    (vault / "Lease.docx").write_bytes(word("The rent is 940."))
    (vault / "Broken.pdf").write_text("<html>")
    assert "no folder" in running.run("memory", "follow", vault / "no", code=2).stderr
    folder = running.json("memory", "follow", vault)
    assert (folder["state"], folder["notes"]) == ("following", 2)
    assert "Broken.pdf. It is damaged" in folder["skipped"][0]
    (vault / "Boiler.md").write_text("A new valve.")
    until(lambda: running.json("memory", "search", "valve"))

    running.supervisor("stop")
    running.supervisor("backup", backup := tmp_path / "backup.zip")
    running.supervisor("restore", backup, "--force")
    (vault / "Lease.docx").unlink()
    (vault / "Boiler.md").rename(vault / "Heating.md")
    until(lambda: ids(running) == ["Heating.md"])

    running.run("memory", "unfollow", vault)
    (vault / "Heating.md").unlink()
    running.run("memory", "sync")
    assert (ids(running), running.json("memory", "following")) == (["Heating.md"], [])
    assert "does not follow" in running.run("memory", "unfollow", vault, code=1).stderr
    assert "chore.failed" not in running.log()
