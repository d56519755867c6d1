"""The search for patterns. docs/algorithms.md explains it.

`projection` turns the baskets of a `scope` into rows, and `indexes` gives each item a tid-list or a
bit vector of its rows. `walk` goes depth-first over patterns, opening each branch `from_tid_lists`
or `from_vectors` and pruning by `bounds`. `parallel` shares the walk between threads, `collecting`
keeps what they find, and `plan` decides which walks a query needs. The `utility` modules are a walk
of their own, over rows with amounts.
"""

import numpy as np

# Once glibc has freed a block this large, it keeps freed memory up to that size for reuse. Without
# that, each query would fault in its scratch arrays afresh, which can double a quick one's time.
np.empty(31 << 20, np.uint8)
