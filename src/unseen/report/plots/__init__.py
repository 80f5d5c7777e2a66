"""Result objects as matplotlib plots, which `unseen.plots` makes public."""
