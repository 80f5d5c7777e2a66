"""Similarity and witnesses: the Python face of the core."""
