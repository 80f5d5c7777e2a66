"""Drift: what changed between two tables. `comparing.py` has the call, and says how the parts fit."""
