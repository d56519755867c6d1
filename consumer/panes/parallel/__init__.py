"""`parallel`: a reader for each partition builds trees, and the window's owner merges them.

A reader is a shard with one partition and no window. It forwards each tree with the watermark at
which a single worker would have taken its baskets, and ends each checkpoint with its own status.
The owner puts what the readers send in that order, so it seals the very same panes.
"""
