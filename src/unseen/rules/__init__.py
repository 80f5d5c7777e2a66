"""DNF formulas, rule learning and certificates."""
