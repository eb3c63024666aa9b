"""Rewrites Hiro's terminal messages for web pages, turning commands into links."""

import re

from markupsafe import Markup, escape

#: Command patterns mapped to the label and URL that replace them. Other commands stay as code.
_ON_A_PAGE = {
    "hiro accounts (allow|check|list|sync)": ("Settings", "/settings#part-accounts"),
    "hiro approvals (approve|list)": ("Approvals", "/approvals"),
    "hiro approvals revoke": ("Do not send", "/approvals#decided"),
    "hiro calendar import": ("Settings", "/settings#part-files"),
    "hiro calendar (add|list)": ("Calendar", "/calendar"),
    r"hiro contacts (?:change|show) (\d+)": ("People", r"/people/person?id=\1"),
    "hiro contacts list": ("People", "/people"),
    "hiro conversations list": ("Chat", "/chat"),
    "hiro disconnect": ("Settings", "/settings#part-accounts"),
    "hiro feedback --forget N": ("Your own cases", "/observatory/yours"),
    "hiro history": ("History", "/history"),
    r"hiro improve approve (\d+)": ("Improvement", r"/improve/\1"),
    "hiro improve list": ("Improvement", "/improve"),
    r"hiro mail (?:save|show|thread) (\d+)": ("Inbox", r"/inbox/mail?id=\1"),
    r"hiro mail edit (\d+) --attach": ("the draft's page", r"/inbox/draft?id=\1"),
    r"hiro mail edit (\d+) --with-attachments": ("The draft's page", r"/inbox/draft?id=\1"),
    "hiro mail edit(?!.)": ("Drafts", "/inbox?show=drafts"),
    "hiro mail (drafts|list|search)": ("Inbox", "/inbox"),
    "hiro memory allow": ("Settings", "/settings#part-notes"),
    "hiro memory (following|notes|show|unfollow)": ("Notes", "/notes"),
    "hiro memory (list|set|status)": ("Memory", "/memory"),
    "hiro memory (mode shadow|sync)": ("Memory", "/memory#recall"),
    "hiro model (prepare|use)": ("Settings", "/settings#part-model"),
    "hiro notifications": ("Notifications", "/notifications"),
    "hiro reading list": ("Today", "/#reading"),
    "hiro reminders list": ("Today", "/#reminders"),
    "hiro routines list": ("Routines", "/routines"),
    "hiro search": ("Search", "/search"),
    "hiro tasks (add|edit|list)": ("Tasks", "/tasks"),
    "hiro-supervisor logs": ("the log", "/system#log"),
    "hiro-supervisor restart [a-z-]+": ("Restart", "/system#health"),
    "hiro-supervisor resume": ("Resume", "/system"),
    "hiro-supervisor status": ("System", "/system"),
}
#: Labels that are not page names, so they keep "with" instead of taking "in".
_NOT_PAGES = ("Do not send", "the log", "Restart", "Resume")
_QUOTED = re.compile(r"(\b[Rr]un |\bwith )?`([^`]+)`")
_INSTEAD = {"run ": "use ", "Run ": "Use ", "with ": "in "}
#: Matches a command, or escaped quoted text, which is a record's own and is left alone.
_COMMAND = re.compile(r"(\b[Rr]un |\bwith )?`(hiro(?:-supervisor)? [^`\n]+)`|&#34;.*?&#34;")
#: A link hides the command's arguments, so match no more than Hiro itself writes.
_ARGUMENTS = r"( [\w.-]+){0,2}"
#: msgspec's complaint, as wire.py and protocol/codec.py pass it on.
_INVALID = re.compile(
    r"(?s)That (?:request|input) is not valid: (.*?)(?: - at `\$(.*)`)?\.(?: /api/openapi.*)?"
)
_COMPLAINTS = {
    r"Object missing required field.*|.*matching regex '\\+S'|.* of length >= 1": "cannot be blank",
    r"Expected `str.*` of length <= (\d+)": r"can have at most \1 characters",
    r".* of length <= (\d+)": r"can have at most \1 entries",
    r".* <= (\d+)": r"can be at most \1",
    r".* >= (\d+)": r"must be at least \1",
    r"Invalid RFC3339.*": "is not a valid date or time",
    r"Expected `int.*": "must be a whole number",
    r".*": "is not in a form that Hiro can use",
}
_FIELDS = {
    "to": "address",
    "cc": "Cc address",
    "bcc": "Bcc address",
    "key": "name",
    "due": "due date",
}


def sentence(message: str) -> Markup:
    """Render an error, or another message written wholly by Hiro, as HTML."""
    if invalid := _INVALID.fullmatch(message):
        return escape(_of_a_field(*invalid.groups(default="")))
    return _marked(_QUOTED, message)


def receipt(text: str) -> Markup:
    """Render a receipt as HTML, leaving backticks in the owner's quoted records as they are."""
    return _marked(_COMMAND, text)


def _of_a_field(complaint: str, path: str) -> str:
    names = re.findall(r"required field `(\w+)`", complaint) or re.findall(r"\.(\w+)", path)
    name = _FIELDS.get(names[-1], names[-1].replace("_", " ")) if names else "entry"
    fitting = (
        found.expand(words)
        for pattern, words in _COMPLAINTS.items()
        if (found := re.fullmatch(pattern, complaint, re.DOTALL))
    )
    return f"The {name} {next(fitting)}."


def _marked(quoted: re.Pattern[str], text: str) -> Markup:
    def in_its_place(found: re.Match[str]) -> str:
        verb, code = found[1] or "", found[2]
        if code is None:
            return found[0]
        for command, (label, href) in _ON_A_PAGE.items():
            if fitting := re.fullmatch(command + _ARGUMENTS, code):
                stays = verb == "with " and label in _NOT_PAGES
                link = f'<a href="{fitting.expand(href)}">{label}</a>'
                return (verb if stays else _INSTEAD.get(verb, "")) + link
        return f"{verb}<code>{code}</code>"

    return Markup(quoted.sub(in_its_place, str(escape(text))))
