"""What reading left out, and what else the user should hear of."""

from collections import Counter
from typing import Protocol

import numpy as np

from consumer.batches.batch import Batch
from consumer.files.source import BadFile
from consumer.wording import counted

NOT_APPLIED = "The filter of [input] was not applied: {} has none of its columns."


class Faulting(Protocol):
    def fault(self, line: int, cause: str) -> BadFile: ...


class Omissions:
    def __init__(self, skip_unreadable: bool) -> None:
        self._skip_unreadable = skip_unreadable
        self._skipped: Counter[str] = Counter()
        self._notes: dict[str, str] = {}

    def skip(self, reason: str, lines: int) -> None:
        if lines:
            self._skipped[reason] += lines

    def refuse(self, first: BadFile, lines: int = 1) -> None:
        """Raise the fault of the first of some unreadable lines, unless such lines are skipped."""
        if not self._skip_unreadable:
            raise BadFile(f"{first}. --skip-unreadable goes past it")
        self.skip("unreadable", lines)

    def without(self, file: Faulting, batch: Batch, refused: dict[int, str]) -> Batch:
        """The batch less the records at these places, each of which is refused for its cause."""
        if not refused:
            return batch
        first = min(refused)
        self.refuse(file.fault(int(batch.offsets[first]), refused[first]), len(refused))
        return batch[np.delete(np.arange(len(batch)), list(refused))]

    def note(self, subject: str, sentence: str) -> None:
        """Only the first sentence on each subject is kept."""
        self._notes.setdefault(subject, sentence)

    def withdraw(self, subject: str) -> None:
        self._notes.pop(subject, None)

    def sentences(self) -> list[str]:
        reasons = ", ".join(f"{lines:,} {reason}" for reason, lines in self._skipped.items())
        skipped = f"Skipped {counted(self._skipped.total(), 'line')}: {reasons}."
        return [*self._notes.values(), *([skipped] if reasons else [])]
