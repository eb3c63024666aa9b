"""HTML rendering: auto-escaped templates, and Markdown without raw HTML or images."""

import re
from datetime import date, datetime, timedelta, tzinfo
from pathlib import Path

import jinja2
import markupsafe
from markdown_it import MarkdownIt

from actors.web import log_sentences, records, wording
from actors.web.calendar import layout
from actors.web.urls import address, note_address, url
from protocol import labels

_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")
#: Control and invisible characters, which can disguise an address or hide text in a mail.
_DECEPTIVE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
    "\u200b\u2060-\u2064\ufeff\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
)
#: Matches form field values. Ordinary text cannot match, since its quotes and brackets are escaped.
_FIELD = re.compile(r'(<textarea\b[^>]*>[^<]*| value="[^"<>]*")')


def markdown(text: str) -> markupsafe.Markup:
    tokens = _MARKDOWN.parse(text)
    for token in (it for block in tokens for it in (block, *(block.children or ()))):
        token.attrs.pop("style", None)  # Table alignment, which the CSP would block.
        if token.type == "link_open":
            token.attrs |= {"rel": "noopener noreferrer", "title": token.attrs["href"]}
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h2"
    # After rendering, since Markdown can also spell a character as &#x202e;.
    return markupsafe.Markup(visible(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})))


class Markup:
    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=lambda it: "" if it is None else it,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.globals |= {"url": url, "address": address, "note_address": note_address}
        self._templates.tests |= {
            "exception": lambda it: isinstance(it, Exception),
            "list": lambda it: isinstance(it, list | tuple),
        }
        self._templates.filters |= {
            "markdown": markdown,
            "sentence": wording.sentence,
            "receipt": wording.receipt,
            "lines": lambda it: list(records.lines(it)),
            "changed_lines": records.changed_lines,
            "plain": self._plain,
            "clock": lambda it: f"{self._local(it):%H:%M}",
            "day": self._day,
            "local_date": lambda it: self._local(it).date(),
            # What ends at midnight has no part in the next day.
            "last_date": lambda it: (self._local(it) - timedelta.resolution).date(),
            "moment": self._moment,
            "when": lambda it: layout.when(it, self.zone),
            "percent": lambda it: "–" if it is None else f"{it:.0%}",
            "count": lambda it: f"{it:,}",
            "duration": _duration,
            "words": labels.words,
            "work": log_sentences.work,
            "told": log_sentences.told,
        }

    def render(self, template: str, **values: object) -> str:
        """Render a template, escaping invisible characters except in form fields, where saving
        would store the escapes."""
        parts = _FIELD.split(self._templates.get_template(template).render(values))
        parts[::2] = map(visible, parts[::2])
        return "".join(parts)

    def _local(self, moment: datetime | str) -> datetime:
        parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        return parsed.astimezone(self.zone)

    def _plain(self, value: str | date) -> str:
        if isinstance(value, str):
            return value
        return self._moment(value) if isinstance(value, datetime) else self._day(value)

    def _moment(self, moment: datetime | str) -> str:
        return f"{self._day(moment)}, {self._local(moment):%H:%M}"

    def _day(self, moment: date | str) -> str:
        day = self._local(moment) if isinstance(moment, datetime | str) else moment
        year = "" if day.year == datetime.now(self.zone).year else f" {day.year}"
        return f"{day:%a} {day.day} {day:%b}{year}"


def _duration(seconds: float) -> str:
    for size, unit, least in ((86400, "d", 2), (3600, "h", 1), (60, "min", 1)):
        if seconds >= size * least:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{round(seconds, 1):g} s"


def visible(text: str) -> str:
    return _DECEPTIVE.sub(lambda found: ascii(found[0])[1:-1], text)
