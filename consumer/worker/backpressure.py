"""When reading waits, and for what. Waiting is just not reading: it loses nothing."""

import logging
import time
from collections.abc import Callable, Sequence

from consumer.batches.batch import Batch
from consumer.batches.outcomes import Outcome
from consumer.changelog.store import ROW_BYTES, TEXT_COPIES
from consumer.settings import Settings
from consumer.worker.outbox import Outbox
from consumer.worker.owned import OwnedShard
from consumer.worker.source import Source

log = logging.getLogger(__name__)

MIB = 1024 * 1024
# The least and the most seconds between checkpoints. In a backlog, results are old news either way.
CHECKPOINT_SECONDS, BACKLOG_CHECKPOINT_SECONDS = (0.05, 1.0), (0.25, 5.0)
MOST_MERGED_BYTES = 16 * MIB  # that the owner of a backlog saves up: half of what pauses a reader
CHECKPOINT_COST_FACTOR = 50  # with many keys one is dear, so they come less often
CHANGE_SECONDS = 20e-6  # about what an event or an edit will cost the commit thread
WORTH_A_CHECKPOINT = 20_000  # records, once there is nothing more to read
MOST_UNCOMMITTED_RECORDS, MOST_UNCOMMITTED_BYTES = 1_000_000, 128 * MIB
WAITING_BYTES = 192 * MIB  # for records that wait for other partitions, all together
LEAST_WAITING_BYTES = 1 * MIB  # more than a fetch brings, or pausing would never rest
RESERVE_SHARE, LEAST_RESERVE_BYTES = 1 / 8, 4 * MIB


class BackPressure:
    """Only the reading thread calls it. It bounds three things:

    - what is uncommitted or unmined: reading waits for a checkpoint, and that for the last commit;
    - records that wait for other partitions: a partition that runs ahead is paused;
    - the windows' memory: past `limits.window_bytes`, every partition is paused.
    """

    def __init__(self, settings: Settings, outbox: Outbox) -> None:
        self._limit, self._outbox = settings.limits.window_bytes, outbox
        self._keys = self._records = self._text_bytes = self._unmeasured_bytes = 0
        self._checkpoint_at = self._pause = 0.0
        self._room, self._ceiling = self._limit, 0
        self._ahead: set[tuple[str, int]] = set()
        self._needs_checkpoint = self._has_compacted = False
        self.is_over_limit = self.is_starved = False

    @property
    def may_read(self) -> bool:
        estimate = self._unmeasured_bytes + self._uncommitted_bytes
        return not (self._must_checkpoint or (estimate and estimate > self._room))

    @property
    def _uncommitted_bytes(self) -> int:
        return TEXT_COPIES * self._text_bytes + 2 * ROW_BYTES * self._keys

    @property
    def _must_checkpoint(self) -> bool:
        is_much = (
            self._records >= MOST_UNCOMMITTED_RECORDS or self._text_bytes >= MOST_UNCOMMITTED_BYTES
        )
        return self._needs_checkpoint or is_much or self._uncommitted_bytes > max(self._room, 0)

    def count(self, batch: Batch, keys: int) -> None:
        """`keys` were heard since the last checkpoint. Until one measures it, each may be new."""
        self._records, self._keys = self._records + len(batch), keys
        self.count_bytes(int(batch.baskets.lengths.sum()))
        if batch.messages is not None and (refused := batch.outcomes >= Outcome.UNREADABLE).any():
            letters = {id(message): len(message) for message in batch.messages[refused]}
            self.count_bytes(sum(letters.values()))

    def count_bytes(self, nbytes: int) -> None:
        self._text_bytes += nbytes

    def require_checkpoint(self) -> None:
        self._needs_checkpoint = True

    def is_checkpoint_due(self, shards: Sequence[OwnedShard], source: Source) -> bool:
        least, most = BACKLOG_CHECKPOINT_SECONDS if source.has_backlog else CHECKPOINT_SECONDS
        only_merges = not source.shards and shards[0].lag > WORTH_A_CHECKPOINT
        if only_merges and self._text_bytes < MOST_MERGED_BYTES:
            least = most
        is_time = time.monotonic() - self._checkpoint_at >= min(max(self._pause, least), most)
        has_caught_up = source.is_drained and self._records >= WORTH_A_CHECKPOINT
        return (
            (is_time or has_caught_up or self._must_checkpoint)
            and not self._outbox.has_checkpoints
            and all(shard.state.keeps_up for shard in shards)
        )

    def checkpointed(self, cpu_seconds: float, changes: int) -> None:
        cpu_seconds += changes * CHANGE_SECONDS
        self._unmeasured_bytes = self._uncommitted_bytes
        self._keys = self._records = self._text_bytes = 0
        self._needs_checkpoint = False
        self._checkpoint_at, self._pause = time.monotonic(), CHECKPOINT_COST_FACTOR * cpu_seconds

    def measure(self, shards: Sequence[OwnedShard], can_move_time: Callable[[], bool]) -> bool:
        """Hold the windows to their limit. Returns whether the shards should compact themselves.

        Time panes leave only as reading moves time on. So if the input has a record that would,
        reading goes on into a reserve.
        """
        if self._outbox.has_checkpoints:
            return False
        used, self._unmeasured_bytes = sum(shard.state.size.nbytes for shard in shards), 0
        if used <= self._limit:
            if self.is_over_limit:
                log.info("the windows fit in limits.window_bytes again")
            self._room, self._has_compacted = self._limit - used, False
            self.is_over_limit = self.is_starved = False
            return False
        if not self._has_compacted:
            self._has_compacted = self._needs_checkpoint = True
            return True
        if self._needs_checkpoint:
            return False
        if not self.is_over_limit:
            self._ceiling = used + max(int(self._limit * RESERVE_SHARE), LEAST_RESERVE_BYTES)
            log.error(
                "the windows hold %s bytes, over limits.window_bytes (%s), so input waits for "
                "memory. Raise the limit, shrink the window, or add workers if it is per_key",
                f"{used:,}",
                f"{self._limit:,}",
            )
        self.is_over_limit, self._room = True, max(self._ceiling - used, 0)
        self.is_starved = not (self._room and can_move_time())
        return False

    def ahead(self, shards: Sequence[OwnedShard]) -> set[tuple[str, int]]:
        """The topics and partitions to pause until the others have caught up."""
        waiting = {
            (shard.topic, partition): nbytes
            for shard in shards
            if len(shard.state.builder.offsets) > 1
            for partition, nbytes in shard.state.builder.waiting_bytes.items()
        }
        share = max(WAITING_BYTES // max(len(waiting), 1), LEAST_WAITING_BYTES)
        # A paused one resumes only at half its share, so that it doesn't flap.
        self._ahead = {at for at, n in waiting.items() if n > share // (1 + (at in self._ahead))}
        return self._ahead
