import io
import zipfile

import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from launcher import confinement
from launcher.documents import Limits, text_of
from protocol.errors import HiroError
from tests.support.documents import pdf, word

COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def rewritten(part, change):
    with (
        zipfile.ZipFile(io.BytesIO(word("Lease"))) as old,
        zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return packed.getvalue()


def strict(part):
    return part.replace(b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml")


def test_a_pdf_that_only_forbids_changes_gives_every_page():
    assert text_of(pdf("Café lease", "", "Rent: 940", password="")) == "Café lease\n\nRent: 940"


def test_without_a_sandbox_it_is_still_read(monkeypatch):
    monkeypatch.setattr(confinement, "unavailable_reason", lambda: "There is none.")
    assert text_of(pdf("Lease")) == "Lease"


def test_a_word_document_gives_its_tables_margins_and_accepted_changes():
    def change(document):
        document.sections[0].header.paragraphs[0].text = "Draft"
        for cell, text in zip(document.add_table(2, 2).rows[0].cells, "AB", strict=True):
            cell.text = text
        changed = (
            f"<w:p {nsdecls('w')}><w:del><w:r><w:delText>Old</w:delText></w:r></w:del>"
            "<w:ins><w:r><w:t>New</w:t></w:r></w:ins><w:sdt><w:sdtContent><w:r><w:t>er</w:t></w:r>"
            "</w:sdtContent></w:sdt></w:p>"
        )
        document.element.body.insert(0, parse_xml(changed))

    text = text_of(word("会議\tat noon", change=change))
    assert text.split("\n\n") == ["Newer", "会議\tat noon", "A | B", "Draft"]


@pytest.mark.parametrize(
    ("make", "limits", "cause"),
    [
        (lambda: pdf("Lease", password="swordfish"), {}, "encrypted"),
        (lambda: COMPOUND + "EncryptedPackage".encode("utf-16-le"), {}, "encrypted"),
        (lambda: COMPOUND, {}, "old .doc format"),
        (lambda: rewritten("_rels/.rels", strict), {}, "Strict Open XML"),
        (lambda: pdf(""), {}, "only scans"),
        (lambda: pdf("Lease")[:200], {}, "damaged"),
        (lambda: word("Lease")[:2000], {}, "damaged"),
        (lambda: b"", {}, "empty"),
        (lambda: pdf("a"), {"file_bytes": 10}, "limit of 10 bytes"),
        (lambda: pdf("a", "b"), {"pages": 1}, "2 pages, over the limit of 1"),
        (lambda: pdf("a" * 20), {"text_bytes": 10}, "text is over"),
        (lambda: word("a"), {"seconds": 0.01}, "limit of 0.01 s"),
    ],
)
def test_a_refusal_names_its_cause(make, limits, cause):
    with pytest.raises(HiroError, match=cause):
        text_of(make(), limits=Limits(**limits))


def test_a_small_file_that_unpacks_to_a_huge_one_is_stopped():
    swollen = rewritten("word/document.xml", lambda it: it + b" " * (100 << 20))
    with pytest.raises(HiroError, match="80 MiB of memory"):
        text_of(swollen, limits=Limits(memory_mib=80))
