"""Bytes in and out. Nothing here decides what a cell means."""
