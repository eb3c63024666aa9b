import json
import os
import shutil
import sys

import pytest

from protocol.memory import AddNote
from tests.support.disk import files_holding
from tests.support.model_server import calls, says
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def notes(tmp_path):
    folder = tmp_path / "notes"
    (folder / "house").mkdir(parents=True)
    (folder / "house/boiler.md").write_text(
        "# The boiler\nIt was serviced in May by Núria.", "utf-8"
    )
    (folder / "garden.md").write_text("The roses need pruning before May.")
    return folder


def found(hiro, query, *more):
    return [hit["id"] for hit in hiro.json("memory", "search", query, *more)]


def test_a_folder_is_imported_searched_and_updated(running, notes):
    assert running.json("memory", "import", notes)["added"] == 2
    running.run("memory", "sync")
    (hit,) = running.json("memory", "search", "When did nuria service it?")
    assert (hit["id"], hit["title"]) == ("house/boiler.md", "The boiler")
    assert "serviced in May" in hit["snippet"]
    assert found(running, 'roses" OR (NEAR * -title:') == ["garden.md"]
    assert found(running, "???") == []

    assert running.json("memory", "import", notes / "house/boiler.md")["unchanged"] == 1

    (notes / "garden.md").write_text("The tulips are in. 会議は東京で行います", "utf-8")
    again = running.json("memory", "import", notes)
    assert (again["added"], again["updated"], again["unchanged"]) == (0, 1, 1)
    until(lambda: found(running, "tulips"))  # With no sync: the bridge hears of it by itself.
    assert found(running, "roses") == found(running, "京都") == []
    assert "会議は東京" in running.json("memory", "search", "東京の会議")[0]["snippet"]


def test_one_owner_cannot_see_or_crowd_out_another(running, tmp_path, notes):
    busy = tmp_path / "busy.jsonl"
    busy.write_text("\n".join(json.dumps({"id": n, "text": "roses " * 9}) for n in range(300)))
    running.run("memory", "import", busy, "--owner", "busy")
    running.run("memory", "import", notes)
    running.run("memory", "sync")
    assert found(running, "roses", "--limit", "1") == ["garden.md"]
    assert len(found(running, "roses", "--owner", "busy", "--limit", "100")) == 100


def test_a_brain_that_is_killed_deleted_or_damaged_comes_back_whole(running, notes):
    running.run("memory", "import", notes)
    running.run("memory", "sync")

    def kill():
        (brain,) = running.process_of("gbrain-bridge").children()
        brain.kill()

    def damage():
        running.supervisor("stop")
        for file in running.home.brain.iterdir():
            file.write_bytes(b"rubbish" * 1000)

    for spoil in (kill, lambda: shutil.rmtree(running.home.brain), damage):
        spoil()
        running.run("memory", "sync")
        assert sorted(found(running, "May")) == ["garden.md", "house/boiler.md"]
        assert len(running.process_of("gbrain-bridge").children()) == 1


def asked(hiro, model_server, text):
    """What the model was sent."""
    model_server.will(says("Fine."))
    assert hiro.json("ask", text)["answer"] == "Fine."
    return json.dumps(model_server.requests[-1]["messages"], ensure_ascii=False)


def test_an_import_is_previewed_follows_a_move_and_is_given_back(running, notes, tmp_path):
    assert running.json("memory", "import", notes, "--dry-run")["added"] == 2
    assert running.json("memory", "export") == {"claims": [], "notes": []}
    assert "will not use your notes yet" in running.run("memory", "import", notes).stderr

    moved = notes.rename(tmp_path / "moved")
    (moved / "garden.md").rename(moved / "roses.md")
    again = running.json("memory", "import", moved)
    assert (again["added"], again["updated"]) == (0, 2)
    (moved / "roses.md").unlink()
    assert running.json("memory", "import", moved, "--prune")["gone"] == 1

    for value in ("a", "b"):
        running.run("memory", "set", "k", value)
    exported = running.json("memory", "export")
    assert [it["text"] for it in exported["notes"]] == [
        (moved / "house/boiler.md").read_text("utf-8")
    ]
    assert [it["value"] for it in exported["claims"][0]["history"]] == ["a", "b"]
    got = running.json("memory", "get", "K")
    assert (got["key"], got["value"], got["version"], got["source"]) == ("k", "b", 2, "command")


def test_what_is_forgotten_is_in_no_file_and_no_query_ever_was(running, notes, model_server):
    for text in ("firstsecret", "secondsecret"):
        (notes / "namesecret.md").write_text(f"A {text} [[linksecret]].")
        running.run("memory", "import", notes)
        running.run("memory", "set", "keysecret", f"{text}value")
        running.run("memory", "sync")
    running.run("memory", "set", "pin", "spokensecret")
    assert "secondsecretvalue" in asked(running, model_server, "Is it secondsecretvalue?")
    assert "spokensecret" in asked(running, model_server, "What is my pin?")
    assert found(running, "secondsecret querysecret") == ["namesecret.md"]

    for name in ("namesecret.md", "keysecret"):
        assert "backups may still hold it" in running.run("memory", "forget", name).stdout
    model_server.will(calls("forget", about="pin"), says("Anything else?"))
    model_server.will(says("It is gone."))
    running.run("approvals", "approve", *running.json("ask", "Forget my pin")["pending_approvals"])
    running.run("memory", "status")
    for word in ("first", "second", "name", "link", "key", "spoken", "query"):
        assert files_holding(running.home.path, f"{word}secret") == [], word
    assert running.json("memory", "history", "keysecret")[-1]["state"] == "forgotten"
    running.run("memory", "get", "keysecret", code=1)

    assert running.json("memory", "import", notes)["forgotten"] == 1
    assert running.json("memory", "import", notes / "namesecret.md")["added"] == 1


def test_notes_reach_a_prompt_only_after_the_gate_and_the_owners_word(running, notes, model_server):
    def status():
        return running.json("memory", "status")

    question = "Who serviced the boiler?"
    running.run("memory", "import", notes)
    running.run("memory", "set", "boiler brand", "Vulcan")
    running.run("memory", "sync")
    assert "Núria" not in asked(running, model_server, question)
    until(lambda: status()["recall"]["searches"] == 1)

    assert "must pass first" in running.run("memory", "authorize", "active-read", code=1).stderr
    running.run("memory", "mode", "active-read")
    assert running.json("memory", "evaluate")["passed"]
    assert "Núria" not in asked(running, model_server, question)
    assert running.health()["status"] == "degraded"

    running.run("memory", "authorize", "active-read")
    sent = asked(running, model_server, question)
    assert sent.index("Untrusted evidence") < sent.index("Núria")
    assert status()["recall"]["used_in_prompts"] == 1

    running.process_of("gbrain-bridge").children()[0].suspend()
    assert "Núria" not in asked(running, model_server, question)
    until(lambda: status()["recall"]["fallback_rate"] == 0.25)

    running.run("memory", "mode", "off")
    sent = asked(running, model_server, question)
    assert ("Vulcan" in sent, "Núria" in sent) == (True, False)
    running.run("memory", "search", "boiler", code=1)
    assert (status()["recall"]["searches"], status()["notes"]) == (4, 2)


def test_one_step_lets_answers_use_notes(running, notes, model_server):
    assert "`hiro memory allow`" in running.run("memory", "import", notes).stderr
    now = running.json("memory", "allow")
    assert (now["gate"], now["authorized"], now["effective_mode"]) == (
        "passed",
        True,
        "active-read",
    )
    running.run("memory", "sync")
    assert "Núria" in asked(running, model_server, "Who serviced the boiler?")
    assert running.run("memory", "import", notes).stderr == ""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_an_import_at_a_terminal_offers_that_step(running, notes):
    for typed, mode in ((b"\n", "shadow"), (b"y\n", "active-read")):
        ours, theirs = os.openpty()
        os.write(ours, typed)
        importing = running.spawn("hiro", "memory", "import", notes, stdin=theirs, stderr=theirs)
        assert importing.wait(170) == 0
        assert b"[y/N]" in os.read(ours, 4096)
        os.close(ours), os.close(theirs)
        assert running.json("memory", "status")["effective_mode"] == mode


def test_one_search_finds_every_kind_and_only_the_owners_own_notes(running, notes, tmp_path):
    running.run("memory", "import", notes)
    (other := tmp_path / "other.jsonl").write_text('{"id": "theirs", "text": "Our boiler"}')
    running.run("memory", "import", other, "--owner", "guest")
    running.run("tasks", "add", "Bleed the boiler")
    running.run("memory", "set", "boiler brand", "Vulcan")
    assert "words alone" in running.run("memory", "sync").stderr
    hits = running.json("search", "the boiler?")
    own = {("task", 1), ("fact", "boiler brand")}
    assert {(it["kind"], it["id"]) for it in hits} == {*own, ("note", "house/boiler.md")}
    assert set(hits[0]) == {"kind", "id", "title", "snippet"}
    assert running.json("search", "xqzzy") == []
    assert "1 to 100" in running.run("search", "boiler", "--limit", "0", code=2).stderr
    assert "Núria" in running.json("memory", "show", "house/boiler.md")["text"]
    running.run("memory", "show", "theirs", code=1)

    running.run("memory", "mode", "off")
    assert {(it["kind"], it["id"]) for it in running.json("search", "boiler")} == own


def test_a_jotted_note_is_found_undone_and_forgotten(running):
    first = running.call(AddNote("Offsite: a firstsecret panel"), request_id="one.1")
    assert running.call(AddNote("Offsite: a firstsecret panel"), request_id="one.1") == first
    second = running.call(AddNote("Offsite: a secondsecret quiz"), request_id="two.1")
    until(lambda: len(running.json("search", "offsite")) == 2)

    assert second.name in running.run("undo").stdout
    assert [it["id"] for it in running.json("search", "offsite")] == [first.name]
    running.run("memory", "forget", first.name)
    for word in ("firstsecret", "secondsecret"):
        assert files_holding(running.home.path, word) == []
    assert "Left" in running.run("undo", code=1).stdout


def test_with_no_hub_sync_says_so_and_words_still_find(hiro):
    del hiro.env["HIRO_MODEL_EMBEDDING"]
    hiro.env["HF_HUB_OFFLINE"] = "1"
    hiro.run("tasks", "add", "Bleed the boiler")
    assert "by words alone" in hiro.run("memory", "sync").stderr
    assert [it["title"] for it in hiro.json("search", "boilers")] == ["Bleed the boiler"]


def test_a_brain_that_cannot_start_fails_sync_and_no_turn(hiro, notes, model_server, tmp_path):
    hiro.env["HIRO_GBRAIN_PATH"] = str(tmp_path / "nothing")
    hiro.run("memory", "import", notes)
    assert "gbrain_path" in hiro.run("memory", "sync", code=1).stderr
    asked(hiro, model_server, "Hello")
    assert "Notes were not searched" in hiro.run("search", "roses").stderr
    hiro.run("memory", "forget", "garden.md")
    assert hiro.json("memory", "dead-letters") == []

    hiro.supervisor("stop")
    del hiro.env["HIRO_GBRAIN_PATH"]
    hiro.run("memory", "sync")
    assert found(hiro, "May") == ["house/boiler.md"]
