"""Similarity and witnesses: the Python face of the core."""

from unseen.search.answers import NO_WITNESS, Answers
from unseen.search.index import Index
from unseen.search.reason import Reason
from unseen.search.reference import Reference
from unseen.search.scores import Scores
from unseen.search.witness import RarePair, Witness

__all__ = ["NO_WITNESS", "Answers", "Index", "RarePair", "Reason", "Reference", "Scores", "Witness"]
