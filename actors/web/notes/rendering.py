"""Renders a note's Markdown as safe HTML: no raw HTML or images, and links resolved to notes."""

import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from actors.web.notes.parts import PART_CHARACTERS

#: Limits on CPU time and total link length: a few lines can expand to 65,000 table cells, or repeat
#: one long URL thousands of times. Prose takes under a tenth of the time limit.
_SECONDS = 2.0
_ADDRESS_CHARACTERS = 20 * PART_CHARACTERS

_WIKI = re.compile(r"!?\[\[((?:[^\[\]\n]|\[[^\[\]\n]{0,100}\]){1,600})\]\]")
#: Apps write a file's name with its spaces, which CommonMark refuses.
_SPACED = re.compile(r"\[([^\[\]\n]{1,200})\]\(([^()\[\]\n]{1,400}\.(?:md|markdown|txt))\)", re.I)
_OUTSIDE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_TABLE = '<div class="scroll" role="group" aria-label="Table" tabindex="0"><table>'

#: From the targets of links, as they are written, to the addresses of those that are notes.
Locate = Callable[[Collection[str]], Mapping[str, str]]


class TooIntricateError(Exception):
    pass


def rendered(text: str, title: str, locate: Locate) -> Markup:
    tokens = _MARKDOWN.parse(text, {"until": time.thread_time() + _SECONDS})
    if len(tokens) > 1 and tokens[0].tag == "h1" and tokens[1].content.split() == title.split():
        del tokens[:3]  # The page has it already.
    _place_headings(tokens)
    _lead_links(tokens, locate)
    for before, token in zip([Token("", "", 0)] * 2 + tokens, tokens, strict=False):
        if alignment := token.attrs.pop("style", None):  # The CSP would block it.
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        if before.type == "list_item_open" and token.children and token.content[:4] in _BOXES:
            first, box = token.children[0], token.content[:4]
            before.attrs["class"] = "boxed"
            first.content = first.content.replace(box, _BOXES[box], 1)
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _place_headings(tokens: list[Token]) -> None:
    """Demote headings below the page's own h1, and give each an anchor."""
    lowered, taken = any(it.tag == "h1" for it in tokens), set[str]()
    for at, token in enumerate(tokens):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + lowered, 6)}"
        if token.type == "heading_open" and (name := _anchor(tokens[at + 1].content)) not in taken:
            token.attrs["id"] = name
            taken.add(name)


def _anchor(heading: str) -> str:
    """Return a heading's id, prefixed so that it cannot clash with the page's own ids."""
    return "-".join(["at", *re.findall(r"\w+", heading.casefold())])


def _lead_links(tokens: list[Token], locate: Locate) -> None:
    links = [(str(opening.attrs["href"]), opening, closing) for opening, closing in _links(tokens)]
    if sum(len(href) for href, *_ in links) > _ADDRESS_CHARACTERS:
        raise TooIntricateError
    inside = {href: href.partition("#") for href, *_ in links if not _OUTSIDE.match(href)}
    located = locate({unquote(target) for target, *_ in inside.values() if target})
    for href, opening, closing in links:
        if href not in inside:
            opening.attrs = {"href": href, "rel": "noopener noreferrer", "title": href}
            continue
        target, _, heading = map(unquote, inside[href])
        if target and target not in located:
            opening.tag = closing.tag = "span"
            opening.attrs = {"class": "unknown", "title": "Hiro has no such note"}
        else:
            place = f"#{quote(_anchor(heading))}" if heading else ""
            opening.attrs = {"href": located.get(target, "") + place}


def _links(tokens: list[Token]) -> Iterator[tuple[Token, Token]]:
    opened: list[Token] = []
    for it in (it for block in tokens for it in block.children or ()):
        if it.type == "link_open":
            opened.append(it)
        elif it.type == "link_close":
            yield opened.pop(), it


def _wiki_link(state: StateInline, silent: bool) -> bool:
    if not (found := _WIKI.match(state.src, state.pos, state.posMax)):
        return False
    target, _, label = found[1].partition("|")
    name, _, heading = target.partition("#")
    href = f"{quote(name.partition('^')[0].strip())}#{quote(heading)}"
    return _take(state, silent, found, href, label.strip() or target)


def _spaced_link(state: StateInline, silent: bool) -> bool:
    found = _SPACED.match(state.src, state.pos, state.posMax)
    return found is not None and _take(state, silent, found, quote(unquote(found[2])), found[1])


def _take(state: StateInline, silent: bool, found: re.Match[str], href: str, label: str) -> bool:
    if not silent:
        state.push("link_open", "a", 1).attrs["href"] = href
        state.push("text", "", 0).content = label
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _keep_time(state: StateBlock | StateInline, *_: object) -> bool:
    if time.thread_time() > state.env["until"]:
        raise TooIntricateError
    return False


def _image(_: Any, tokens: list[Token], at: int, *__: object) -> str:
    words = f"Image: {tokens[at].content}" if tokens[at].content else "Image"
    return f'<span class="badge image">{escape(words)}</span>'


def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True})
    parser.block.ruler.before("table", "time", _keep_time)
    parser.inline.ruler.before("text", "time", _keep_time)
    parser.inline.ruler.before("link", "wiki", _wiki_link)
    parser.inline.ruler.after("link", "spaced", _spaced_link)
    parser.add_render_rule("image", _image)
    parser.add_render_rule("table_open", lambda *_: _TABLE)
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    return parser


_MARKDOWN = _parser()
