"""Result objects as terminal text, plots and HTML."""
