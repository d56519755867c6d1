"""The few patterns that explain a change. docs/algorithms.md explains the method.

`fields` reads the items' names and leaves out what can be no cause. `terms` lists what a pattern
may be made of: items, and ranges between round `cuts`. `rows` holds the baskets and counts them,
`baseline` says what was normal, `evidence` weighs one pattern, `search` finds the best one, and
`explaining` chooses the set of them, once `symptoms` are out. `preparing` and `answer` put these
steps together.
"""
