"""Values that wait on disk."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO, Generic, TypeVar

from consumer.errors import Failure

Value = TypeVar("Value")


class Spool(Generic[Value]):
    """Add them all, then iterate once. Its file has no name, and closes with `files`."""

    def __init__(self, files: ExitStack) -> None:
        self._files = files
        self._file: IO[bytes] | None = None
        self._size = 0

    def add(self, value: Value) -> None:
        try:
            self._file = self._file or self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            if self._file:
                with suppress(OSError):  # closing tries the same write again
                    self._file.close()
            cause = error.strerror
            raise Failure(f"can't hold the records in the temporary folder: {cause}") from None
        self._size += 1

    def __iter__(self) -> Iterator[Value]:
        if self._file:
            with self._file as file:
                file.seek(0)
                for _ in range(self._size):
                    yield pickle.load(file)  # our own
