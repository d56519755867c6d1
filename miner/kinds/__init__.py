"""The kinds of query, but for `causes`: how each finds its rows, and ranks them."""
