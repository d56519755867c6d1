"""Finds baskets whose records lie on several partitions, from the readers' samples of ids."""

import logging
from collections.abc import Collection

from consumer.errors import Failure

log = logging.getLogger(__name__)

REMEMBERED_IDS = 100_000
FEWEST_SPLIT_BASKETS, SPLIT_SHARE = 3, 0.05


class SplitIds:
    def __init__(self) -> None:
        self._partition_of: dict[str, int] = {}
        self._split: set[str] = set()

    def check(self, ids: Collection[str], partition: int) -> None:
        """Warns of a split basket, and raises `Failure` once they are more than a few."""
        if len(self._partition_of) > REMEMBERED_IDS:
            self._partition_of, self._split = {}, set()
        for id in ids:
            if (other := self._partition_of.setdefault(id, partition)) == partition:
                continue
            problem = (
                f"the id {id!r} has records on partitions {other} and {partition} of the input. "
                "With window.parallel, a basket's records must share a partition: "
                "key the messages by its id, or turn parallel off"
            )
            self._split.add(id)
            if len(self._split) >= max(FEWEST_SPLIT_BASKETS, SPLIT_SHARE * len(self._partition_of)):
                raise Failure(problem)
            log.warning("%s", problem)
