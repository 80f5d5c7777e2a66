"""What the commands `evaluate`, `fit`, `predict` and `demo` compute, as plain result objects."""
