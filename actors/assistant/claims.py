"""Keep a model's own account of what it did out of the answer: only receipts may say that."""

import re
from collections.abc import Callable

NOTHING_CHANGED = "I have not changed anything."


def _pattern(lines: str) -> re.Pattern[str]:
    return re.compile(lines.replace("\n    ", ""), re.IGNORECASE)


_DID = (
    "added|created|saved|stored|noted|put|set|scheduled|rescheduled|moved|updated|changed|renamed"
    "|marked|ticked|checked off|crossed|completed|reopened|removed|deleted|cleared|cancell?ed"
    "|sent|emailed|booked|paid|ordered|drafted|approved|proposed|replied|invited"
)
_WILL = "add|save|note|put|set|schedule|move|update|mark|tick|remove|delete|send|email|book|remind"
_ADVERBS = r"(?:(?:just|now|also|already|successfully|gone ahead and|went ahead and|all) )*"
_OURS = (
    r"\b(?:tasks?|to-?dos?|reminders?|(?:your|reading) (?:\w+ )?list|due date|calendar"
    r"|(?:your|the) (?:e-?mail|message|draft|meeting|event))\b"
)
_FIRST_PERSON = _pattern(
    rf"""\bI(?:'ve| have)? {_ADVERBS}(?:{_DID}|(?:taken|took)\b.* off)\b
    |\bI(?:'ll| will|'m going to) {_ADVERBS}(?:{_WILL}) (?!up\b|that\b)"""
)
_IMPERSONAL = _pattern(
    rf"""^\W*(?:(?:done|ok|okay|sure|got it)\W+)?{_ADVERBS}(?:{_DID})
    (?:\W*$|:| ["“'*]|(?<=ed) (?!to\b))
    |^\W*(?:task|reminder|book|item|e-?mail|message)s? {_ADVERBS}(?:{_DID})\b
    |(?:(?: has| have|'s|'ve) {_ADVERBS}been| is now| are now|'s now| was| were) {_ADVERBS}
    (?:{_DID}|done|on your)\b|(?: is| are|'s) (?:now due|{_ADVERBS}(?:marked|ticked|added))\b"""
)
_ABOUT_OURS = _pattern(_OURS)
_ASKS_FOR_TEXT = _pattern(r"\b(?:write|compose|translate|rewrite|rephrase|pretend|example)\b")
_DONE = re.compile(r"\W*(?:all |it's |that's |consider it )?(?:done|set)\W*", re.IGNORECASE)
_AVAILABILITY = re.compile(
    r"""\b(?:you(?:'re| are|'ll be| will be| seem| look| appear to be)(?:n't| not)?
    |(?:time|slot|calendar|schedule|day|morning|afternoon|evening|\d+|\d*[ap]m)
    (?:'s| is| looks| seems)
    (?:n't| not)?) (?:\w+ly |wide |still |all )?
    (?:free|available|open|clear|busy|empty|booked|taken)\b
    (?! to\b)|\b(?:no|a|any) (?:\w+ )?(?:clash|conflict)(?:e?s)? (?:on|at|then|in your|with your)\b
    |\b(?:no (?:\w+ )?(?:clash|conflict)(?:e?s)?\W*$|nothing (?:scheduled|booked|in your calendar))
    |\byou have no (?:events|meetings|appointments)""".replace("\n    ", ""),
    re.IGNORECASE,
)
_EARLIER = re.compile(r"\b(?:earlier|previously|yesterday|last time|ago)\b", re.IGNORECASE)
#: From such a word on, a sentence is held back until its end shows whether it is a claim.
_WARY = re.compile(
    rf"""["“<\[{{`]|\b(?:I|it|that|both|they|your|has|have|was|were|is now|are now|tasks?|done
    |you|no|nothing|is|are|looks|seems|reminder|sure|ok|okay|got|all|great|alright|consider
    |{_DID})\b""".replace("\n    ", ""),
    re.IGNORECASE,
)
_SENTENCE = re.compile(r""".*?(?:[.!?]+["”')*]*[ \t]+|\n)\s*""", re.DOTALL)
_LONGEST_SENTENCE = 2000
_MARKUP = re.compile(r"<[|/]?(?:tool|function|think|start_|channel|python)|<\||\[TOOL|\[/?THINK")
_UNMARKED_CALL = re.compile(r"\s*(?:[\[{]|```|to=)")


class Check:
    def __init__(
        self, request: str, *, to_change: bool, all_went_well: bool, acted_before: bool, said: str
    ) -> None:
        """`to_change`: a change was asked for or tried, so "it was added" is likely about that."""
        self._said = said
        self._to_change = to_change
        self._for_text = bool(_ASKS_FOR_TEXT.search(request)) and not to_change
        self._all_went_well = all_went_well
        self._acted_before = acted_before
        self._in_code = False
        self.dropped = self.dropped_availability = False

    def keeps(self, sentence: str) -> bool:
        """Sentences are given in their order."""
        self._in_code ^= sentence.count("```") % 2 == 1
        plain = sentence.replace("’", "'").strip()
        if len(plain) > 12 and plain in self._said and not self._in_code:
            return False  # It only echoes a receipt that the owner has just read.
        if self._in_code or plain.endswith("?") or (self._acted_before and _EARLIER.search(plain)):
            return True
        if _AVAILABILITY.search(plain):
            self.dropped_availability = True
            return False
        false = not self._all_went_well if _DONE.fullmatch(plain) else self._claims(plain)
        self.dropped |= false
        return not false

    def _claims(self, sentence: str) -> bool:
        ours = _ABOUT_OURS.search(sentence)
        if _FIRST_PERSON.search(sentence) and (ours or not self._for_text):
            return True
        opens_so = re.match(rf"(?i)\W*(?:{_DID})\b\W*(?:it|that|$)", sentence)
        return bool((self._to_change or ours or opens_so) and _IMPERSONAL.search(sentence))

    def clean(self, text: str) -> str:
        sentences = _SENTENCE.findall(f"{text}\n")
        return "".join(sentence for sentence in sentences if self.keeps(sentence)).strip()


class Stream:
    """Passes a reply on as it is written, short of reasoning, calls and claims."""

    def __init__(self, check: Check, show: Callable[[str], None]) -> None:
        self._check = check
        self._show = show
        self._pending = ""
        self._part_shown = 0
        self._stopped = False
        self.shown = ""

    def feed(self, piece: str) -> None:
        if self._stopped:
            return
        self._pending += piece
        if not self.shown:
            self._pending = re.sub(r"(?s)\A\s*(?:<think>.*?</think>\s*)?", "", self._pending)
            if self._pending.startswith("<") or _UNMARKED_CALL.match(self._pending):
                return
        if len(self._pending) > _LONGEST_SENTENCE:
            self._stopped = True  # The rest is shown at the end, and not scanned again and again.
            return
        while (whole := _SENTENCE.match(self._pending)) and not _MARKUP.search(whole[0]):
            if self._check.keeps(whole[0]):
                self._emit(whole[0][self._part_shown :])
            elif self._part_shown:
                self._emit("… ")
            self._pending, self._part_shown = self._pending[whole.end() :], 0
        wary = _WARY.search(self._pending)
        safe = self._pending.rfind(" ", 0, wary.start() if wary else None) + 1
        if safe > self._part_shown:
            self._emit(self._pending[self._part_shown : safe])
            self._part_shown = safe
        self._stopped = bool(_MARKUP.search(self._pending))

    def _emit(self, text: str) -> None:
        self.shown += text
        self._show(text)
