import json

import pytest

from ops.notes import read_notes
from protocol.errors import HiroError
from protocol.memory import MAX_NOTE_BYTES, Note

TEXT = '---\nTitle: "Café: plans"\ntype: Meeting Note\n---\n# Other\nBody\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_note_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "a.MD").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert list(read_notes(tmp_path)) == [
        Note("a.MD", "Café: plans", TEXT, "meeting-note", str(tmp_path / "a.MD"))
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
    assert first == Note("1", "1", "a")
    assert "line 3" in second.message
    assert "'task' is not one of" in third.message


def test_a_path_that_is_not_there_is_an_error(tmp_path):
    with pytest.raises(HiroError, match="no file or folder"):
        list(read_notes(tmp_path / "nothing"))
