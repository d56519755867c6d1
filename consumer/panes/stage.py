"""What the stages between the merger and the panes have in common."""

from consumer.batches.batch import Batch
from consumer.panes.watermark import NEVER


class Stage:
    """Takes batches of sound records, and passes them on, at once or by the next `flush`."""

    @property
    def next_due(self) -> int:
        """It has nothing to pass on before the watermark gets this far."""
        return NEVER

    def push(self, batch: Batch) -> None:
        raise NotImplementedError

    def flush(self, watermark: int) -> None:
        """Pass on all that is due. Called before panes are sealed, and before a checkpoint."""

    def checkpoint(self) -> None:
        """Store what a restart would need. It has just been flushed."""
