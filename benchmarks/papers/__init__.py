"""The two algorithms that panemine starts from, as their papers give them, in plain Python."""
