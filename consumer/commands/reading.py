"""What `mine`, `serve` and `feed` share: opening files of baskets, and saying what was left out."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from consumer.commands import terminal
from consumer.commands.options import FILE
from consumer.files.options import FileOptions, ReadOptions
from consumer.settings import InputSettings

if TYPE_CHECKING:
    from consumer.files.baskets import BasketFiles

FileFlags = Annotated[FileOptions, Parameter(name="*", group=FILE)]
YOUNG_OBJECTS = 100_000
AS_IT_STANDS = FileOptions()


@contextmanager
def open_baskets(
    paths: Sequence[Path],
    options: FileOptions,
    settings: InputSettings,
    show: Callable[[str], None],
    key_column: str | None = None,
    id_column: str | None = None,
) -> Iterator["BasketFiles"]:
    # Loading numba makes many objects and no garbage, and each collection would walk over them.
    gc.set_threshold(YOUNG_OBJECTS)
    from consumer.files.baskets import BasketFiles  # loads Polars and numba

    read = ReadOptions(**options.model_dump(), key_column=key_column, id_column=id_column)
    with BasketFiles(paths, read, settings, show) as source:
        yield source
    for sentence in source.omissions.sentences():
        terminal.note(sentence)
