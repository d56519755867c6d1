"""A shard's state as records of a compacted topic. docs/changelog-format.md gives the format."""
