"""Conditions on baskets, in the language of SQL's WHERE.

`parsing` turns text into the nodes of `syntax`. `matching` finds the items that meet each test,
and `evaluating` the baskets that meet the whole. Only those two need numpy and numba.
"""
