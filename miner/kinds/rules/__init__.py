"""Rules: frequent patterns, each with one item as the consequent.

`candidates` finds the frequent ones, `improvement` those that beat every simpler rule, and
`ranking` filters and orders them.
"""
