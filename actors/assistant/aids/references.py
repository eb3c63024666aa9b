"""Whether a wording names its subject or leans on the conversation, learnt from examples."""

from functools import cache

from actors.assistant.aids.classifier import Classifier
from actors.assistant.aids.examples import PICKS, POINTS, references

_SHARPNESS = 5.0
_PERHAPS, _LIKELY = 0.4, 0.7


def points_back(text: str) -> bool:
    """As "put it in the diary" does, or "their deadline"."""
    return _classifier().shares(text)[POINTS] > _PERHAPS


def picks_from_a_list(text: str) -> bool:
    """As "who is at the evening one" does."""
    return _classifier().shares(text)[PICKS] > _LIKELY


@cache
def _classifier() -> Classifier[str]:
    return Classifier(references(), None, _SHARPNESS)
