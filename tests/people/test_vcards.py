"""vCards as people's programs write them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from actors.contact_files.reading import read, read_bytes
from actors.contact_files.writing import written
from protocol.codec import checked
from protocol.errors import HiroError
from protocol.people import Contact, Details, ImportContacts

SAMPLES = Path(__file__).parents[1] / "data" / "contacts"
ALL = b"".join(it.read_bytes() for it in sorted(SAMPLES.iterdir()))


def sample(name):
    return read_bytes((SAMPLES / f"{name}.vcf").read_bytes(), name)


def test_android_quotes_its_text_in_a_named_character_set():
    zoe, yamada = sample("android").cards
    phones, labels = ("+49 151 5550123", "030 5550100"), ("mobile", "home")
    more = {"nicknames": ("Zo",), "birthday": "1990-07-01"}
    assert zoe == Details("Zoë Müller", ("zoe@example.de",), phones, labels, **more)
    assert yamada.name == "山田"


def test_apple_groups_its_labels_and_lists_groups_and_firms_as_cards():
    (jo, firm), unreadable, warnings = sample("apple")
    assert jo == Details(
        *("Joanna Smith", ("jo@acme.example", "jo.smith@example.com")),
        *(("07700 900123", "020 7946 0000"), ("mobile", "main"), "jo.smith@example.com", ("Jo",)),
        *("Acme, Ltd, Payroll", "Accountant", "--03-14"),
        "12 Quince Lane Flat 2, Leeds, LS1 4AB, United Kingdom",
        *("Met in Lisbon.\nLikes figs; not dates.", "6f1c-jo"),
    )
    assert (firm.name, unreadable, warnings) == ("Quince Plumbing", 0, [])


def test_outlook_writes_bare_bytes_and_a_card_within_a_card():
    (rene,), _, (warning,) = sample("outlook")
    assert (rene.name, rene.emails) == ("Lefèvre, René", ("Rene@Example.fr",))
    assert (rene.numbers, rene.nicknames) == ([("01 99 00 12 34", "work fax")], ())
    assert warning.startswith("Card 1 (Lefèvre, René), at line 1: the birthday '19750229'")


def test_version_4_ranks_addresses_and_writes_numbers_as_links():
    (mum,) = sample("four").cards
    assert (mum.preferred, mum.numbers) == ("marta@example.pt", [("+351-912-555-012", "mobile")])
    assert (mum.nicknames, mum.birthday) == (("Marta Reis",), "--02-29")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
def test_a_mark_and_line_ends_change_nothing(encoding, ending):
    text = (SAMPLES / "apple.vcf").read_text("utf-8").replace("END:VCARD", "End:vCard")
    assert read_bytes(text.replace("\n", ending).encode(encoding), "a") == sample("apple")


def test_a_line_may_be_folded_inside_a_letter():
    assert read_bytes(b"BEGIN:VCARD\nFN:Zo\xc3\n \xab\nEND:VCARD", "a").cards == (Details("Zoë"),)


def test_spaces_may_pad_any_line():
    padded = (SAMPLES / "android.vcf").read_text("utf-8").replace("\n", "  \n")
    assert read(padded, "a") == sample("android")


def test_a_bad_card_is_named_and_loses_no_other():
    found = read_bytes(
        b"BEGIN:VCARD\nFN:Cut Short\nBEGIN:VCARD\nFN:Ann\nTEL 5550\nEMAIL:ann at home\nEND:VCARD"
        b"BEGIN:VCARD\nFN:Ren\xe9\nEND:VCARD\nBEGIN:VCARD\nEMAIL:bo@example.com\nEND:VCARD",
        "a",
    )
    assert ([it.name for it in found.cards], found.unreadable) == (["Ann", "bo@example.com"], 2)
    told = "\n".join(found.warnings)
    assert "Card 1 (Cut Short), at line 1, was left out: it has no END:VCARD" in told
    assert "Card 2 (Ann), at line 3: its TEL was left out" in told
    assert "'ann at home' was left out" in told
    assert "its FN was left out, as it is not UTF-8" in told


def test_another_kind_of_file_is_refused():
    with pytest.raises(HiroError, match=r"a\.csv has no vCard in it"):
        read("Name,Phone\nJo,555\n", "a.csv")


def test_an_export_reads_back_the_same():
    cards = read_bytes(ALL, "all").cards
    again = read(written(Contact(**asdict(it), id=1) for it in cards), "again")
    assert (len(cards), again.cards, again.warnings) == (6, cards, [])


@given(st.integers(11, len(ALL)), st.integers(0, 40), st.binary(max_size=12))
def test_a_damaged_file_gives_only_cards_that_can_be_sent(at, lost, put):
    cards = read_bytes(ALL[:at] + put + ALL[at + lost :], "a").cards
    assert checked(ImportContacts(cards)).cards == cards
    assert len(cards) >= 4
