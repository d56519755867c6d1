"""The sizes past which input is refused. Each is set well above real use.

A module with kernels imports them from here and not from `miner`, so that its cache sees a change.
"""

MAX_BASKET_ITEMS = 10_000
MAX_ITEM_BYTES = 1_024
MAX_FACTORS = 8  # of one amount
MAX_WINDOW_BASKETS = 2**31 - 1

# Bounds the patterns that a search holds, and again its stacks, unless `max_bytes` allows more.
MAX_SEARCH_BYTES = 512 * 2**20

MAX_CONDITION_CHARACTERS = 20_000
MAX_CONDITION_TESTS = 256
MAX_CONDITION_DEPTH = 32
