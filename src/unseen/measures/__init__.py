"""Measures of a whole table: coverage, unique rows, extent, shattering, teaching and random sets."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach(__name__, submodules=["bounds", "classes", "random_sets"])
