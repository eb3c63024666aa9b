"""Classifies whether a wording names its subject or refers back to the conversation."""

from functools import cache

from actors.assistant.aids.classifier import Classifier
from actors.assistant.aids.examples import PICKS, POINTS, references

_SHARPNESS = 5.0
_PERHAPS, _LIKELY = 0.4, 0.7


def points_back(text: str) -> bool:
    """Whether `text` refers to something said earlier, as "put it in the diary" does."""
    return _classifier().shares(text)[POINTS] > _PERHAPS


def picks_from_a_list(text: str) -> bool:
    """Whether `text` picks from a list just shown, as "who is at the evening one" does."""
    return _classifier().shares(text)[PICKS] > _LIKELY


@cache
def _classifier() -> Classifier[str]:
    return Classifier(references(), None, _SHARPNESS)
