"""Reads vCard 2.1, 3.0 and 4.0, as written by phones and mail programs.

vobject splits the lines, but cards are split here because its reader stops at a bad card.
"""

import io
import quopri
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import webencodings
from msgspec.structs import replace
from vobject.base import ParseError, getLogicalLines, parseLine
from vobject.icalendar import stringToTextValues
from vobject.vcard import splitComponents

from launcher.files import unicode_encoding
from protocol import people
from protocol.errors import Code, HiroError
from protocol.people import Details, ImportedContacts, name_words, printable

#: Photos make up most of it, and are passed over.
MAX_FILE_BYTES = 200_000_000
_WARNINGS = 20
_MAX_LINE = 100_000
_KEPT = re.compile(
    r"(?i)(?:[\w-]+\.)?(?:FN|N|NICKNAME|EMAIL|TEL|ORG|TITLE|BDAY|ADR|NOTE|UID|VERSION|X-ABLABEL"
    r"|(?:X-ADDRESSBOOKSERVER-)?KIND|X-ANDROID-CUSTOM)(?![\w-])"
)
#: Any other property, or a line of a photo that vCard 2.1 need not indent.
_PASSED_OVER = re.compile(r"[\w.-]+[;:]|[\w+/=\s]*$")
_MALFORMED = "it is not written as NAME:value"
_EDGE = re.compile(r"(?i)[\s\ufeff]*(BEGIN|END)\s*:\s*VCARD\s*")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_LABELS = {"cell": "mobile", "iphone": "mobile", "home": "home", "work": "work", "fax": "fax"}
_ANDROID_NICKNAME = "vnd.android.cursor.item/nickname"


class Cards(NamedTuple):
    cards: tuple[Details, ...]
    unreadable: int
    warnings: list[str]

    def told(self, imported: ImportedContacts) -> ImportedContacts:
        warnings = self.warnings[:_WARNINGS]
        if more := len(self.warnings) - len(warnings):
            warnings.append(f"There are {more:,} more such warnings.")
        return replace(imported, unreadable=self.unreadable, warnings=tuple(warnings))


class _Property(NamedTuple):
    group: str
    #: In lower case. vCard 2.1 writes a TYPE or an ENCODING with no name.
    parameters: dict[str, list[str]]
    value: str

    @property
    def text(self) -> str:
        return str(stringToTextValues(self.value, listSeparator=None)[0]).strip()

    @property
    def parts(self) -> list[str]:
        return list(map(printable, splitComponents(self.value)))

    @property
    def preference(self) -> int:
        """The PREF rank: lower is more preferred, and 101 means no preference."""
        given = next(iter(self.parameters.get("pref", ())), "")[:3]
        return int(given) if given.isdecimal() else 1 if "pref" in self.parameters["type"] else 101


@dataclass
class _Card:
    line: int
    properties: dict[str, list[_Property]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    is_whole: bool = False

    def __getitem__(self, name: str) -> list[_Property]:
        return self.properties.get(name, [])

    def text(self, name: str) -> str:
        return next((it.text for it in self[name]), "")

    def parts(self, name: str) -> list[str]:
        return next((it.parts for it in self[name]), [])


def read_bytes(data: bytes, name: str) -> Cards:
    """Read cards from bytes, preserving non-UTF-8 ones, since a line may name its own charset."""
    try:
        return read(data.decode(unicode_encoding(data), "surrogateescape"), name)
    except UnicodeError:
        raise HiroError(Code.INVALID, f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def read(text: str, name: str) -> Cards:
    cards, warnings, number, unreadable = [], list[str](), 0, 0
    for number, card in enumerate(_cards(text), 1):
        if number > people.MAX_CARDS:
            message = f"{name} has over {people.MAX_CARDS:,} cards. Split it."
            raise HiroError(Code.TOO_LARGE, message)
        if "group" in (card.text(it).lower() for it in ("KIND", "X-ADDRESSBOOKSERVER-KIND")):
            continue
        details = _details(card)
        place = f"Card {number}{f' ({details.name})' if details else ''}, at line {card.line}"
        warnings += (f"{place}: {it}." for it in card.warnings)
        if details and card.is_whole:
            cards.append(details)
        else:
            why = "it has no name, address or number" if card.is_whole else "it has no END:VCARD"
            warnings.append(f"{place}, was left out: {why}. Correct it, and import again.")
            unreadable += 1
    if not number:
        raise HiroError(Code.INVALID, f"{name} has no vCard in it. Export the contacts as a .vcf.")
    return Cards(tuple(cards), unreadable, warnings)


def _cards(text: str) -> Iterator[_Card]:
    card, last, is_of_an_agent = None, "", False
    # Files that were joined may lack the line end between them.
    text = re.sub(r"(?i)(END:VCARD)(?=\ufeff?BEGIN:)", r"\1\n", text)
    text = re.sub(r"=[ \t]+(?=\r?\n\S)", "=", text)  # Spaces may pad a soft line break.
    for line, number in getLogicalLines(io.StringIO(text, newline=None)):
        edge = found[1].upper() if (found := _EDGE.fullmatch(line)) else ""
        if is_of_an_agent or (edge == "BEGIN" and last.upper().strip() == "AGENT:"):
            is_of_an_agent = edge != "END"
        elif edge == "BEGIN":
            yield from filter(None, [card])
            card = _Card(number)
        elif card and edge:
            card.is_whole = True
            yield card
            card = None
        elif card and (kept := _KEPT.match(line)):
            try:
                name, it = _property(line)
                card.properties.setdefault(name, []).append(it)
            except (ParseError, ValueError) as error:
                why = _MALFORMED if isinstance(error, ParseError) else error
                card.warnings.append(f"its {kept[0].upper()} was left out, as {why}")
        elif card and not _PASSED_OVER.match(line):
            card.warnings.append(f"line {number} was left out, as {_MALFORMED}")
        last = line[:10]
    yield from filter(None, [card])


def _property(line: str) -> tuple[str, _Property]:
    if len(line) > _MAX_LINE:
        raise ValueError(f"it is over {_MAX_LINE:,} characters long")
    name, given, value, group = parseLine(line)
    parameters: dict[str, list[str]] = {"type": []}
    for key, *values in given:
        words = ",".join(values or [key]).lower().split(",")
        parameters.setdefault(key.lower() if values else "type", []).extend(words)
    is_quoted = "quoted-printable" in (*parameters["type"], *parameters.get("encoding", ()))
    if is_quoted or _NOT_UTF8.search(value):
        data, charset = value.encode(errors="surrogateescape"), parameters.get("charset", ["utf-8"])
        encoding = webencodings.lookup(charset[0]) or webencodings.UTF8
        try:
            value = encoding.codec_info.decode(quopri.decodestring(data) if is_quoted else data)[0]
        except UnicodeError:
            raise ValueError(f"it is not {encoding.name.upper()}. Save the file as UTF-8") from None
    return name.upper(), _Property((group or "").lower(), parameters, value)


def _details(card: _Card) -> Details | None:
    emails, numbers = _emails(card), _numbers(card)
    family, given, middle, *_ = [*card.parts("N"), "", "", ""]
    organisation = ", ".join(filter(None, card.parts("ORG")))
    nicknames = [printable(one) for it in card["NICKNAME"] for one in it.text.split(",")]
    customs = (it.parts for it in card["X-ANDROID-CUSTOM"])
    nicknames += (one for it in customs if it[0] == _ANDROID_NICKNAME for one in it[1:2])
    spelt = printable(f"{given} {middle.replace(',', ' ')} {family}")
    names = (printable(card.text("FN")), spelt, *nicknames, organisation, *emails, *numbers)
    if not (name := next(filter(None, names), "")):
        return None
    # Keep the real name as a nickname if the display name differs, such as "Mum".
    if not set(name_words(f"{given} {family}")) <= set(name_words(name)):
        nicknames.append(printable(f"{given} {family}"))
    postal = [it.parts for it in sorted(card["ADR"], key=lambda it: it.preference)]
    preferred = min(emails, key=emails.__getitem__, default="")

    def cut(what: str, text: str, most: int = people.MAX_LINE) -> str:
        card.warnings += [f"its {what} was cut to {most:,} characters"] * (len(text) > most)
        return text[:most]

    return Details(
        cut("name", name),
        tuple(emails),
        tuple(numbers),
        tuple(numbers.values()),
        preferred if emails.get(preferred, 101) < 101 else "",
        tuple(cut("nickname", it) for it in dict.fromkeys(nicknames) if it)[: people.MAX_OF_A_KIND],
        cut("organisation", organisation),
        cut("title", printable(card.text("TITLE"))),
        _birthday(card),
        cut(
            "address",
            "; ".join(", ".join(filter(None, it)) for it in postal if any(it)),
            people.MAX_POSTAL,
        ),
        cut("note", "\n".join(card.text("NOTE").replace("\0", "").splitlines()), people.MAX_NOTE),
        printable(card.text("UID"))[: people.MAX_POSTAL],
    )


def _emails(card: _Card) -> dict[str, int]:
    """Map each valid email address to its preference rank."""
    found: dict[str, tuple[str, int]] = {}
    for it in (it for it in card["EMAIL"] if it.text):
        email = re.sub(r"(?i)^mailto:", "", it.text.rpartition("<")[2].strip("> "))
        if people.is_an_email(email) and len(found) < people.MAX_OF_A_KIND:
            found.setdefault(email.lower(), (email, it.preference))
        else:
            card.warnings.append(f"the mail address {email[:80]!r} was left out")
    return dict(found.values())


def _numbers(card: _Card) -> dict[str, str]:
    """Map each phone number to its label, most preferred first."""
    # Apple and Google put a label of the owner's on a line of its own, in the same group.
    own = {it.group: re.sub(r"^_\$!<|>!\$_$", "", it.text) for it in card["X-ABLABEL"] if it.group}
    found: dict[str, str] = {}
    for it in sorted(card["TEL"], key=lambda it: it.preference):
        phone = printable(re.sub(r"(?i)^tel:", "", it.text))[: people.MAX_LINE]
        kinds = [label for kind, label in _LABELS.items() if kind in it.parameters["type"]]
        label = printable(own.get(it.group) or " ".join(dict.fromkeys(kinds)))
        if len(found) == people.MAX_OF_A_KIND:
            card.warnings.append(f"the number {phone!r} was left out")
        elif phone:
            found.setdefault(phone, label[: people.MAX_LINE].lower())
    return found


def _birthday(card: _Card) -> str:
    for it in (it for it in card["BDAY"] if it.text):
        if not (day := people.read_birthday(it.text)):
            card.warnings.append(f"the birthday {it.text[:40]!r} was left out: write 1985-03-14")
            continue
        # Apple gives a birthday with no year the year 1604.
        has_no_year = day[:4] in ("1604", *it.parameters.get("x-apple-omit-year", ()))
        return f"-{day[4:]}" if has_no_year else day
    return ""
