import json
from datetime import date

import pytest

from actors.note_files.reading import read_notes
from protocol.errors import HiroError
from protocol.memory import MAX_NOTE_BYTES, Note
from tests.support.documents import pdf

TEXT = '---\nTitle: "Café: plans"\ntype: Meeting Note\n---\n# Other\nBody\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_note_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "a.MD").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert list(read_notes(tmp_path)) == [
        Note(
            *("a.MD", "Café: plans", TEXT, "meeting-note", str(tmp_path / "a.MD")),
            body_at=TEXT.index("# Other"),
            names=("a", "café: plans"),
        )
    ]


def test_a_bad_file_is_named_and_loses_no_other(tmp_path):
    (tmp_path / ".obsidian").mkdir()
    (tmp_path / ".obsidian/hidden.md").write_text("Not a note")
    (tmp_path / "a.md").write_bytes("café".encode("cp1252"))
    (tmp_path / "b.md").write_bytes(b"x" * (MAX_NOTE_BYTES + 1))
    (tmp_path / "c.txt").write_bytes(b"x" * MAX_NOTE_BYTES)
    (tmp_path / "d.png").write_bytes(b"\x89PNG")
    legacy, huge, fine = read_notes(tmp_path)
    assert "a.md is not UTF-8" in legacy.message
    assert "b.md is over the limit" in huge.message
    assert fine.title == "c"


def test_a_bad_json_line_is_named_and_loses_no_other(tmp_path):
    rows = [{"id": 1, "text": "a"}, {"id": "b"}, {"id": "c", "text": "", "type": "task"}]
    (path := tmp_path / "notes.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    first, second, third = read_notes(path)
    assert first == Note("1", "1", "a", names=("1",))
    assert "line 3" in second.message
    assert "'task' is not one of" in third.message


def test_a_path_that_is_not_there_is_an_error(tmp_path):
    with pytest.raises(HiroError, match="no file or folder"):
        list(read_notes(tmp_path / "nothing"))


def test_an_obsidian_note_gives_its_aliases_tags_date_and_links(tmp_path):
    (tmp_path / "Mira.md").write_text(
        "---\naliases:\n  - M. Okafor\ntags: [work, solar]\nupdated: 2025-03-04T10:00\n---\n"
        "At [[Firms/Northwind Power#Staff|the firm]], see [plan](../The%20Plan.md) ![[Map]]."
    )
    (note,) = read_notes(tmp_path)
    assert note.names == ("mira", "m. okafor")
    assert note.links == ("firms/northwind power", "the plan", "map")
    assert note.dated == date(2025, 3, 4)
    assert "tags: work, solar" in note.properties
    assert note.text[note.body_at :].startswith("At [[")


@pytest.mark.parametrize(
    ("text", "title", "body"),
    [
        ("---\ntitle: Plans: May\n---\nBody", "Plans: May", "Body"),
        ("---\n---\nBody", "n", "Body"),
        ("---\nJust a rule\n---\nBody", "n", "---\nJust a rule\n---\nBody"),
        ("---\nplace: {town: Ely}\n---\nBody", "n", "---\nplace: {town: Ely}\n---\nBody"),
        ("---\na: " + "[" * 5000 + "\n---\nBody", "n", "Body"),
    ],
)
def test_odd_front_matter_loses_no_words(tmp_path, text, title, body):
    (tmp_path / "n.md").write_text(text)
    (note,) = read_notes(tmp_path)
    assert (note.title, note.text[note.body_at :]) == (title, body)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_lines_from_notepad_read_like_any_other(tmp_path, encoding):
    lines = '{"id": "a", "text": "café\u2028"}\r\n{"id": "b", "text": ""}\r\n'
    (path := tmp_path / "notes.JSONL").write_bytes(lines.encode(encoding))
    assert [(it.id, it.text) for it in read_notes(path)] == [("a", "café\u2028"), ("b", "")]


def test_linked_folders_are_read_once_and_a_repeated_id_is_named(tmp_path):
    for folder in ("vault/own", "outside"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "n.md").write_text("A note")
    for name, target in (("out", "outside"), ("again", "vault/own"), ("own/up", ".")):
        (tmp_path / "vault" / name).symlink_to(tmp_path / target)
    assert [it.id for it in read_notes(tmp_path / "vault")] == ["out/n.md", "own/n.md"]

    (path := tmp_path / "notes.jsonl").write_text('{"id": 1, "text": "a"}\n' * 2)
    assert "line 2: an earlier line has that id" in list(read_notes(path))[1].message


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("[Lisbon (2027)](Trips%20a/Lisbon%20(2027)%20b.md)", "trips a/lisbon (2027) b"),
        ("[a](<Lisbon (2027).md>)", "lisbon (2027)"),
        (r"[a](Lisbon\(2027\).md#Trams)", "lisbon(2027)"),
        ('([a](Lisbon%20%282027%29.MD "Title"))', "lisbon (2027)"),
        ("![b](b.png) [a](1) Plan [old].markdown)", "1) plan [old]"),
        ("[a][1]\n\n[1]: Q&amp;A%20(May).txt 'Title'", "q&a (may)"),
        (r'<a href="trips\Lisbon.md">a</a>', "trips/lisbon"),
        ("[a](../Lisbon-(2027)) [b](https://x.example/b.md) [c](#top)", "lisbon-(2027)"),
        ("[[Plan [old]]]", "plan [old]"),
        ("[a](v1.2%20(St.%20Ives)) [b](b.pdf)", "v1.2 (st. ives)"),
        ("[a](https://x.example) and [[Lisbon]] (from notes.txt)", "lisbon"),
        (r"| [[Lisbon (2027)\|there]] |", "lisbon (2027)"),
        ("[a]([[Cafe\u0301]])", "café"),
    ],
)
def test_a_link_however_it_is_spelled(tmp_path, written, name):
    (tmp_path / "n.md").write_text(written, "utf-8")
    assert [it.links for it in read_notes(tmp_path)] == [(name,)]


def test_trash_and_old_copies_are_passed_over_but_not_a_folder_about_backups(tmp_path):
    own = ["Backups/Offsite plan.md", "History/Rome.md", "pages/Boiler.md", "pages/Boiler 2.md"]
    own += ["Travel/Rome.md", "README.md", "Backups/README.md"]
    bins = ["logseq/bak", "logseq/version-files", "Trash", "Recently Deleted", "#recycle"]
    copies = [
        "Backups/Boiler 2026-11-02.md",
        "Backups/Boiler/2026-11-02T10_11.md",
        "notes_backup/pages/Boiler.md",
        "pages/Boiler (Ann's conflicted copy 2026-11-02).md",
        "pages/Boiler.sync-conflict-20261102-101112-ABC.md",
    ]
    for name in (*own, *copies, *(f"{it}/pages/Old.md" for it in bins)):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Service")
    passed_over = []
    assert {it.id for it in read_notes(tmp_path, passed_over)} == set(own)
    assert set(passed_over) == {tmp_path / it for it in (*bins, *copies)}
    assert [it.id for it in read_notes(tmp_path / "Trash")] == ["pages/Old.md"]


@pytest.mark.parametrize("bullet", ["", "- "])
def test_a_logseq_page_is_known_by_its_aliases(tmp_path, bullet):
    text = f"{bullet}tags:: work\n  alias:: Jo V, [[Vale, Jo]], #jv\n\n- Hi\n  alias:: a block's"
    (tmp_path / "Jo.md").write_text(text)
    assert [it.names for it in read_notes(tmp_path)] == [("jo", "jo v", "vale, jo", "jv")]


def test_documents_are_notes_and_a_bad_one_is_named(tmp_path):
    (tmp_path / "Lease 2026-03-01.PDF").write_bytes(pdf("Rent: 940"))
    (tmp_path / "Scan.pdf").write_bytes(pdf(""))
    (tmp_path / "~$Open.docx").write_bytes(b"Word's lock")
    lease, scan = read_notes(tmp_path)
    assert (lease.title, lease.text) == ("Lease 2026-03-01", "Rent: 940")
    assert lease.dated == date(2026, 3, 1)
    assert "Scan.pdf. It has no text" in scan.message
