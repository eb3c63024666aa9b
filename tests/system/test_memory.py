import json
import shutil

import pytest

from tests.support.waiting import until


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
