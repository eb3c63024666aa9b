"""Extracts the visible text of an HTML mail, leaving out text that its styles hide."""

import re
from collections import Counter
from html import unescape
from html.parser import HTMLParser
from typing import NamedTuple

LEFT_OUT = "[The rest is left out.]"

_UNSEEN = {"script", "style", "title", "template"}
_EMPTY = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "wbr"}
_BLOCKS = {"p", "div", "br", "tr", "li", "hr", "table", "blockquote", "pre", "ul", "ol", "section"}
_BLOCKS |= {"dl", "dt", "dd", "header", "footer", "main", "article", "aside", "nav", "address"}
_BLOCKS |= {"center", "caption", "figure", "figcaption", "details", "summary", "form", "fieldset"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
_ZERO = r"0(?:\.0+)?[a-z%]*(?:;|!|$)"
_HIDING = re.compile(rf"(?:^|;)(?:display:none|visibility:hidden|(?:opacity|max-height):{_ZERO})")
_NO_SIZE = re.compile(rf"font-size:{_ZERO}")
_MAX_DEPTH = 500
_MAX_CHARACTERS = 8_000_000
#: The parser reads to the very end for each tag or comment that is never closed.
_MAX_UNCLOSED = 10


class _Open(NamedTuple):
    tag: str
    hidden: bool
    #: Layouts often set font-size 0 on a container and a real size on its children.
    sizeless: bool
    #: The link target, and the index in `pieces` at which the element starts.
    href: str = ""
    at: int = 0


def visible_text(html: str, *, links: bool = False) -> str:
    """Return the visible text. With `links`, each link's URL follows its text."""
    reader = _Reader(links)
    # Python's parser takes Word's conditional marks for an error.
    is_whole = reader.read(re.sub(r"<!\[(?!CDATA)", "<!x", html[:_MAX_CHARACTERS]))
    if not is_whole or len(html) > _MAX_CHARACTERS:
        reader.pieces.append(f"\n{LEFT_OUT}")
    lines = (" ".join(line.split()) for line in "".join(reader.pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Reader(HTMLParser):
    def __init__(self, links: bool) -> None:
        super().__init__()
        self._links = links
        self.pieces: list[str] = []
        self._open = [_Open("", False, False)]
        self._open_tags = Counter[str]()

    def read(self, html: str) -> bool:
        """Parse `html`, returning whether all was read. Unclosed markup is text up to the next
        ">"."""
        for _ in range(_MAX_UNCLOSED):
            self.feed(html)
            if not self.rawdata.startswith("<"):
                self.close()
                return True
            text, mark, html = self.rawdata.partition(">")
            self.reset()
            self.handle_data(unescape(text + mark))
        return not html

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._part(tag)
        if tag in ("p", "li", "td", "tr") and self._open[-1].tag == tag:
            self._close_from(-1)
        if tag not in _EMPTY:
            given, outer = dict(attrs), self._open[-1]
            style = "".join((given.get("style") or "").lower().split())
            hidden = tag in _UNSEEN or "hidden" in given or bool(_HIDING.search(style))
            sizeless = bool(_NO_SIZE.search(style)) if "font-size" in style else outer.sizeless
            self._close_from(_MAX_DEPTH)
            self._open_tags[tag] += 1
            href = (given.get("href") or "") if self._links else ""
            self._open.append(_Open(tag, outer.hidden or hidden, sizeless, href, len(self.pieces)))

    def handle_endtag(self, tag: str) -> None:
        if not self._open_tags[tag]:
            return
        for depth in range(len(self._open) - 1, 0, -1):
            if (it := self._open[depth]).tag == tag:
                if it.href.startswith("http") and it.href not in "".join(self.pieces[it.at :]):
                    self.handle_data(f" ({it.href})")
                self._close_from(depth)
                self._part(tag)
                return

    def handle_data(self, data: str) -> None:
        if not (self._open[-1].hidden or self._open[-1].sizeless):
            keeps_lines = self._open[-1].tag == "pre"
            self.pieces.append(data if keeps_lines else data.replace("\n", " "))

    def _close_from(self, depth: int) -> None:
        for it in self._open[depth:]:
            self._open_tags[it.tag] -= 1
        del self._open[depth:]

    def _part(self, tag: str) -> None:
        self.pieces.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")
