"""Similarity and witnesses: the Python face of the core."""

from .found import NO_WITNESS, Found
from .index import Index
from .limits import DEFAULT_BUDGET, Limits
from .reference import Reference
from .scores import Scores
from .witness import RarePair, Witness

__all__ = ["DEFAULT_BUDGET", "NO_WITNESS", "Found", "Index", "Limits", "RarePair", "Reference", "Scores", "Witness"]
