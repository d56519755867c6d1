"""The one search behind every kind of query. docs/algorithms.md explains it.

`projection` turns panes into rows. `walk` goes depth-first over them, opening each branch
`from_rows` or `from_vectors` and pruning by `bounds`. `crew` shares the walk between threads,
`collecting` keeps what they find, and `plan` decides which walks a query needs.
"""
