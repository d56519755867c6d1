"""What `mine` and `feed` share: opening a file of baskets, and saying what it left out."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from consumer.commands import terminal
from consumer.commands.options import FILE
from consumer.reading.files import BasketFile, FileOptions
from consumer.reading.text import TextFile
from consumer.settings import InputSettings

FileFlags = Annotated[FileOptions, Parameter(name="*", group=FILE)]
YOUNG_OBJECTS = 100_000
AS_IT_STANDS = FileOptions()


@contextmanager
def open_baskets(
    path: Path,
    options: FileOptions,
    settings: InputSettings,
    show: Callable[[str], None],
    key_column: str | None = None,
) -> Iterator[BasketFile]:
    # Rows are short-lived lists with no cycles, and each collection would walk over a whole batch.
    gc.set_threshold(YOUNG_OBJECTS)
    with TextFile(path, options.encoding, show=show) as file:
        source = BasketFile(file, options, settings, key_column)
        yield source
    if source.skipped:
        reasons = ", ".join(f"{lines:,} {reason}" for reason, lines in source.skipped.items())
        terminal.note(f"Skipped {terminal.counted(source.skipped.total(), 'line')}: {reasons}.")
