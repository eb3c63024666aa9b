"""The selector: classifiers, trained on examples, that predict a request's tools and what kind of
claim an answer makes. Without the embedding model they use word features alone."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice, zip_longest

from actors.assistant.aids.classifier import Classifier
from actors.assistant.aids.examples import (
    CLAIM,
    FILES,
    IN_WORDS,
    PERSONAL,
    REPLY,
    REVISES,
    UNABLE,
    UNKNOWABLE,
    answers,
    bank,
)
from actors.assistant.aids.scores import is_whole
from actors.assistant.policy.decision import Effect
from actors.assistant.tools.mail_drafts import DraftEmail, SendEmail
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Example, Tool
from actors.assistant.turn.state import Guess, Hint
from actors.assistant.world import Embedder

_CHARACTERS = 400
_CLAUSES = 6
CONJUNCTIONS = ("and", "und", "y", "et", "e")
_CLAUSE_END = re.compile(rf"(?:[.!?;]|,? (?:{'|'.join(CONJUNCTIONS)})|,) ")
_SHARPNESS, _OF_AN_ANSWER, _OF_AN_ARGUMENT = 11.0, 7.0, 6.0
_SHOWN = 4
PERHAPS, LIKELY, _PLAINLY = 0.2, 0.6, 0.9
_FAINT = 0.02
#: Under a half, since a revision is far likelier after a draft than it is in the bank.
_A_REVISION = 0.2
#: Use one in this many of the bank's examples as negatives for the revision classifier.
_THINNED = 3
_ODDS, _MAY_BE_AN_ORDER = 2.0, 0.35

_trained: dict[tuple[Registry, bool], "_Selector"] = {}


def hint(text: str, registry: Registry, embed: Embedder, *, after_a_draft: bool = False) -> Hint:
    clauses = [it for it in _CLAUSE_END.split(text[:_CHARACTERS]) if len(it.split()) > 1]
    # In a long message, the request is at the start or the end.
    text = text if len(text) < _CHARACTERS else f"{text[: _CHARACTERS // 2]} {text[-100:]}"
    texts = [text, *(clauses if 1 < len(clauses) <= _CLAUSES else ())]
    vectors = embed(texts)
    if (registry, bool(vectors)) not in _trained:
        known = vectors and embed([it.text for it in bank(registry)], keep=True)
        vectors = known and vectors
        _trained[registry, bool(vectors)] = _Selector(registry, known)
    selector = _trained[registry, bool(vectors)]
    whole, *parts = (selector.guess(*it) for it in zip_longest(texts, vectors or ()))
    if not vectors:
        return Hint(whole, tuple(parts))
    if after_a_draft and (revising := selector.as_a_revision([whole, *parts], vectors)):
        return revising
    likely = {name for it in (whole, *parts) for name, score in it.scores.items() if score > _FAINT}
    arguments = {
        tool.name: {
            name: value
            for name in tool.learnt
            if (value := selector.argument(tool, name, [whole, *parts], vectors)) is not None
        }
        for tool in registry.tools.values()
        if tool.name in likely and tool.learnt
    }
    return Hint(whole, tuple(parts), by_meaning=True, arguments=arguments)


def calls_for_action(hint: Hint, words: str, registry: Registry) -> bool:
    """Whether the request clearly asks for action, or may do and the model's `words` claim some."""
    changing = {UNABLE, *(name for name, it in registry.tools.items() if it.effect)}
    share = sum(score for it, score in hint.whole.scores.items() if it in changing)
    if not _MAY_BE_AN_ORDER < share < _PLAINLY:
        return share >= _PLAINLY
    # Words in a non-Latin script cannot be classified, so assume the claim.
    return claims_action(words) or not (hint.by_meaning or re.search("(?i)[a-z]|^$", words))


def claims_action(words: str) -> bool:
    return any(it >= 0.5 for it in _by_sentence(words, CLAIM))


def is_about_their_life(
    hint: Hint, words: str, registry: Registry, *, has_particulars: bool
) -> bool:
    """Whether the topic is the owner's life, judged from both question and answer,
    as their errors differ."""
    asked, answered = (
        min(max(it, 0.03), 0.97) for it in (look_share(hint, registry), _personal(words))
    )
    if not (has_particulars or (asked > LIKELY and answered > LIKELY)):
        return False
    return asked * answered > _ODDS * (1 - asked) * (1 - answered)


def is_personal(words: str) -> bool:
    return _personal(words) > _PLAINLY


def look_share(hint: Hint, registry: Registry) -> float:
    """The chance that the request, or a part of it, is about the owner's records."""
    return max(_look_share(it, registry) for it in _parts(hint))


def questions(hint: Hint, registry: Registry) -> list[str]:
    """Return the clauses that ask about the owner's records."""
    return [it.text for it in _parts(hint)[1:] if _look_share(it, registry) > LIKELY]


def outside_share(hint: Hint) -> float:
    return hint.whole.scores.get(UNKNOWABLE, 0)


def wants_a_file(hint: Hint) -> bool:
    return hint.by_meaning and hint.whole.scores.get(FILES, 0) > LIKELY


def has_chat(hint: Hint) -> bool:
    """Whether a part of the request wants general knowledge."""
    return any(it.scores.get(REPLY, 0) > _PLAINLY for it in _parts(hint))


def _parts(hint: Hint) -> list[Guess]:
    """Return the guesses for the whole request and for each clause that is not a fragment."""
    return [hint.whole, *filter(is_whole, hint.clauses)]


def _look_share(guess: Guess, registry: Registry) -> float:
    reading = (name for name, it in registry.tools.items() if it.effect is Effect.READ and it.looks)
    return sum(guess.scores.get(it, 0) for it in reading)


def _personal(words: str) -> float:
    """A short answer is as personal as its most personal sentence."""
    shares = _by_sentence(words, PERSONAL) or [0.5]
    return max(shares) if len(shares) < 3 else sum(shares) / len(shares)


def _by_sentence(words: str, kind: str) -> list[float]:
    sentences = re.split(r"(?<=[.!?])\s+|\n", f"{words[:1000]}\n{words[1000:][-500:]}")
    return [_of_answers(kind).shares(it)[kind] for it in sentences if re.search(r"\w", it)]


@cache
def _of_answers(kind: str) -> Classifier[str]:
    return Classifier([(it.text, it.steps[0].name) for it in answers(kind)], None, _OF_AN_ANSWER)


class _Selector:
    def __init__(self, registry: Registry, vectors: Sequence[bytes] | None) -> None:
        self._examples, self._vectors = bank(registry), vectors or ()
        self._plans = Classifier(
            [(it.text, _plan(it)) for it in self._examples], vectors, _SHARPNESS
        )
        #: Secondary classifiers, each trained on first use.
        self._lesser: dict[object, Classifier[str | bool]] = {}

    def argument(
        self, tool: type[Tool], name: str, guesses: Sequence[Guess], vectors: Sequence[bytes]
    ) -> str | bool | None:
        """Predict an entry of `Hint.arguments`, or None if unsure.
        `guesses[0]` is the whole request."""
        form = tool.spec().parameters["properties"][name]
        has_values = "enum" in form

        def label(_: int, example: Example) -> str | bool | None:
            if (step := example.steps[0]).name != tool.name:
                return None
            return step.arguments.get(name, False) if has_values else name in step.arguments

        known = self._trained((tool, name), label)
        whole, *clauses = map(known.shares, (it.text for it in guesses), vectors)
        value, share = next(iter(whole.items()))
        own = (at for at, it in enumerate(guesses[1:]) if it.scores.get(tool.name, 0) > LIKELY)
        is_in_a_clause = any(clauses[at].get(True, 0) > _PLAINLY for at in own)
        # A small model's own choice of a flag is no better than chance.
        if form["type"] == "boolean":
            # The rest of a long request can drown the clause that calls for the tool.
            return value or (is_in_a_clause and guesses[0].scores.get(tool.name, 0) < LIKELY)
        if tool.composed and is_in_a_clause:
            return True  # A mail's content would swamp the whole request's score.
        if value is False:
            # A small model fills in every optional mail argument that it is offered.
            is_an_option = tool.composed and name not in tool.spec().parameters["required"]
            least = min(it[False] for it in (whole, *clauses))
            return False if least > (LIKELY if is_an_option else _PLAINLY) else None
        return value if share > LIKELY else None

    def as_a_revision(self, guesses: Sequence[Guess], vectors: Sequence[bytes]) -> Hint | None:
        """Return a hint to revise the last draft, as for "make it Thursday", or None.
        `guesses[0]` is the whole request."""

        def label(at: int, example: Example) -> bool | None:
            arguments = example.steps[0].arguments
            if arguments.get(REVISES):
                return True
            is_a_mail = example.steps[0].name in (DraftEmail.name, SendEmail.name)
            is_a_mail |= any("draft" in str(it) for it in arguments.values())  # To discard one.
            points = "it" in arguments.values()  # After a draft, those would be revisions.
            return False if is_a_mail or not (points or at % _THINNED) else None

        known, (whole, *clauses) = self._trained(REVISES, label), guesses
        shares = {
            it.text: known.shares(it.text, at)[True]
            for it, at in zip(guesses, vectors, strict=True)
        }
        others = [it for it in clauses if shares[it.text] < _FAINT * 2 and _is_another_order(it)]
        # If there is another command too, the revision may be just one clause.
        at, best = max(enumerate(guesses if others else [whole]), key=lambda it: shares[it[1].text])
        if shares[best.text] < _A_REVISION or best.scores.get(SendEmail.name, 0) > _PLAINLY:
            return None
        if not self.argument(DraftEmail, REVISES, [best], [vectors[at]]):
            return None
        scores = {DraftEmail.name: 1.0} | {next(iter(it.scores)): 1.0 for it in others}
        if (sending := whole.scores.get(SendEmail.name, 0)) > _MAY_BE_AN_ORDER:
            scores.setdefault(SendEmail.name, sending)  # As in "add that I am away, and send it".
        arguments: dict[str, dict[str, str | bool]] = {DraftEmail.name: {REVISES: True}}
        parts = (Guess(best.text, {DraftEmail.name: 1.0}), *others) if others else ()
        return Hint(Guess(whole.text, scores), parts, True, arguments, max(len(scores), len(parts)))

    def _trained(
        self, key: object, label: Callable[[int, Example], str | bool | None]
    ) -> Classifier[str | bool]:
        """Return the cached classifier for `key`, trained on the examples that `label` labels."""
        if key not in self._lesser:
            labels = {at: label(at, it) for at, it in enumerate(self._examples)}
            given = {at: it for at, it in labels.items() if it is not None}
            examples = [(self._examples[at].text, it) for at, it in given.items()]
            vectors = [self._vectors[at] for at in given]
            self._lesser[key] = Classifier(examples, vectors, _OF_AN_ARGUMENT)
        return self._lesser[key]

    def guess(self, text: str, vector: bytes | None) -> Guess:
        plans = self._plans.shares(text, vector)
        names = {name for plan in plans for name in plan}
        totals = ((name, sum(it for plan, it in plans.items() if name in plan)) for name in names)
        scores = {name: round(it, 3) for name, it in sorted(totals, key=lambda it: (-it[1], it[0]))}
        if vector is None:
            return Guess(text, scores)
        likely = [it for it, share in list(plans.items())[:3] if share > 0.1]
        order = self._plans.nearest(vector)
        examples = (it for at in order if _plan(it := self._examples[at]) in likely)
        return Guess(text, scores, tuple(islice(examples, _SHOWN)))


def _is_another_order(clause: Guess) -> bool:
    name, score = next(iter(clause.scores.items()))
    return score > _PLAINLY and name not in (DraftEmail.name, *IN_WORDS)


def _plan(example: Example) -> tuple[str, ...]:
    return tuple(it.name for it in example.steps)
