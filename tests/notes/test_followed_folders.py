"""A followed folder, over the real store and real files."""

import shutil
import tempfile
from pathlib import Path

import pytest

from actors.model_agent import folder_sync
from actors.note_files import survey
from actors.runtime.transactions import Transactions
from protocol.clock import AwakeClock
from protocol.errors import HiroError
from protocol.memory import FindNotes, ImportNotes, Note, PruneNotes
from store.assistant import folders, scrubbing
from store.assistant.notes import StoredNotes
from tests.support.disk import files_holding

DIARY = "Met Ocelot at noon.\nShe wants the blue one.\nRing her in May.\n"


class Vault:
    def __init__(self, database, path):
        self.database, self.path = database, path
        self.write("Boiler.md", "Serviced in May.")
        self.write("days/Diary.md", DIARY)
        with database.write() as session:
            folders.follow(session, "me", str(path))
        self.restart()

    def restart(self):
        transactions = Transactions(AwakeClock(), lambda: None)
        transactions.set_draining(False)
        with self.database.read() as session:
            (folder,) = folders.listed(session)
        self.mirror = folder_sync.Mirror(
            folder, self.database, transactions, lambda: None, lambda _, path: self.forget(path)
        )

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def move(self, old, new):
        (self.path / old).rename(self.path / new)

    def look(self):
        self.mirror.catch_up()
        with self.database.read() as session:
            return {it.id: it for it in StoredNotes(session).page(0)}

    def forget(self, name):
        with self.database.write() as session:
            notes = StoredNotes(session)
            for it in notes.find(FindNotes("me", name)):
                notes.forget(it.number)


@pytest.fixture
def vault(database, tmp_path):
    made = Vault(database, tmp_path / "vault")
    assert set(made.look()) == {"Boiler.md", "days/Diary.md"}
    return made


def test_an_edit_a_rename_and_a_deletion_show_up(vault):
    number = vault.look()["days/Diary.md"].number
    vault.write("Boiler.md", "Serviced in Jun.")
    vault.move("days/Diary.md", "Journal.md")
    notes = vault.look()
    assert (notes["Boiler.md"].text, notes["Journal.md"].number) == ("Serviced in Jun.", number)
    (vault.path / ".trash").mkdir()
    vault.move("Boiler.md", ".trash/Boiler.md")
    assert set(vault.look()) == {"Journal.md"}
    (vault.path / "Journal.md").unlink()
    assert vault.look() == {}
    vault.move(".trash/Boiler.md", "Boiler.md")
    assert set(vault.look()) == {"Boiler.md"}


def test_a_file_is_read_again_only_if_it_changed_or_its_note_went(vault, monkeypatch):
    monkeypatch.setattr(survey, "_COARSEST_SECONDS", 0)
    vault.look()
    assert vault.mirror.is_current()
    read, read_note = [], folder_sync.read_note
    monkeypatch.setattr(folder_sync, "read_note", lambda *it: read.append(it[0]) or read_note(*it))
    vault.write("New.md", "New")
    assert not vault.mirror.is_current()
    vault.restart()
    vault.look()
    assert read == [vault.path / "New.md"]

    away = vault.path.rename(vault.path.with_name("away"))
    with vault.database.write() as session:
        assert StoredNotes(session).prune(PruneNotes("me", str(vault.path))) == 3
    vault.look()
    away.rename(vault.path)
    assert len(vault.look()) == 3


def test_a_folder_that_is_away_or_an_empty_mount_point_erases_nothing(vault):
    before, away = vault.look(), vault.path.rename(vault.path.with_name("away"))
    assert vault.look() == before
    vault.path.mkdir()
    vault.restart()
    assert vault.look() == before
    assert ((it := vault.mirror.status()).state, it.missing) == ("unavailable", 2)
    vault.write(".obsidian/app.json", "{}")
    assert vault.look() == before
    shutil.rmtree(vault.path)
    away.rename(vault.path)
    assert vault.look() == before
    assert ((it := vault.mirror.status()).state, it.missing) == ("following", 0)


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="there is no second drive")
def test_another_drive_inside_it_may_be_away_too(vault):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as drive:
        (vault.path / "stick").symlink_to(drive)
        vault.write("stick/Far.md", "Far away")
        vault.look()
    shutil.rmtree(vault.path / "days")
    assert set(vault.look()) == {"Boiler.md", "stick/Far.md"}


def test_a_forgotten_note_stays_out_through_edits_renames_and_restarts(vault):
    vault.forget("days/Diary.md")
    vault.write("days/Diary.md", f"{DIARY}More.")
    assert set(vault.look()) == {"Boiler.md"}
    vault.move("days/Diary.md", "Ocelot.md")
    assert set(vault.look()) == {"Boiler.md"}
    vault.restart()
    vault.move("Ocelot.md", "Third.md")
    vault.write("Third.md", f"# Third\n{DIARY}")
    assert set(vault.look()) == {"Boiler.md"}
    vault.move("Third.md", ".Hidden.md")
    vault.look()
    vault.move(".Hidden.md", "Fourth.md")
    vault.look()
    vault.write("Fourth.md", "Quite other words")
    assert set(vault.look()) == {"Boiler.md"}
    assert vault.mirror.status().forgotten == 1
    scrubbing.scrub_if_due(vault.database)
    assert files_holding(vault.database.path.parent, "Ocelot") == []

    named = Note("Fourth.md", "Fourth", "Quite other words", path=str(vault.path / "Fourth.md"))
    with vault.database.write() as session:
        StoredNotes(session).import_notes(ImportNotes("me", (named,), revive=True))
    vault.write("Fourth.md", "Wanted again")
    assert vault.look()["Fourth.md"].text == "Wanted again"


def test_a_copy_of_a_forgotten_note_stays_out_but_not_a_new_one_from_its_template(vault):
    vault.forget("days/Diary.md")
    vault.write("Copy.md", DIARY)
    vault.write("Tuesday.md", f"{DIARY}Bought tulips.")
    assert set(vault.look()) == {"Boiler.md", "Tuesday.md"}
    vault.write("days/Diary.md", "For a while, other words")
    assert "Copy.md" not in vault.look()
    vault.write("days/Diary.md", DIARY)
    vault.look()
    (vault.path / "days/Diary.md").unlink()
    vault.look()
    vault.write("Copy.md", f"{DIARY}More.")
    vault.write("Wednesday.md", f"{DIARY}Sold tulips.")
    assert set(vault.look()) == {"Boiler.md", "Tuesday.md", "Wednesday.md"}


def test_a_file_that_goes_bad_keeps_its_note_and_a_secret_does_not(vault):
    (vault.path / "Boiler.md").write_bytes("café".encode("cp1252"))
    vault.write("days/Diary.md", f"---\ntype: secret\n---\n{DIARY}")
    assert [it.text for it in vault.look().values()] == ["Serviced in May."]
    bad, secret = vault.mirror.status().skipped
    assert "not UTF-8" in bad
    assert "secret" in secret
    vault.write("Boiler.md", "Mended")
    assert vault.look()["Boiler.md"].text == "Mended"


def test_a_folder_inside_a_followed_one_is_refused(vault):
    with vault.database.write() as session, pytest.raises(HiroError, match="inside the other"):
        folders.follow(session, "me", str(vault.path / "days"))
