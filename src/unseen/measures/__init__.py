"""Measures of a whole table: coverage, extent, shattering, teaching and random sets."""
