"""Each command's result as one self-contained page."""
