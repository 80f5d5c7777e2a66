"""Measures of a whole table: coverage, unique rows, extent, shattering, teaching and random sets."""
