"""A Parquet file, whose columns keep their types."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from consumer.files.source import BadFile, File
from consumer.files.tables.table import LINE, Header, Row, Table, trimmed

BLOCK_CELLS = 1_000_000
LEAST_BLOCK_ROWS = 2000


class ParquetTable(Table):
    """A struct's fields are columns with dotted names, and so is each `name=value` folder."""

    def __init__(self, file: File) -> None:
        self.file = file
        content = file.whole()
        # With ./ before it, Polars can't take a name for an address or a home folder.
        source = os.path.join(os.curdir, content) if isinstance(content, Path) else content  # noqa: PTH118
        with self._reading():
            self._scan = pl.scan_parquet(
                source, glob=False, hive_partitioning=isinstance(content, Path)
            )
            schema = self._scan.collect_schema()
        self._leaves = [
            leaf
            for place, (name, dtype) in enumerate(schema.items())
            for leaf in _leaves(name, pl.nth(place), dtype)
        ]

    def sample(self) -> list[Row]:
        return [Row(0, [name.strip() for name, _ in self._leaves])]

    def cells(self, after: int = 0) -> Iterator[pl.DataFrame]:
        raise self.file.fault(0, f"name its columns, as with {self.file.option('item_column')}")

    def _columns(self, header: Header, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        chosen = self._scan.select(self._leaves[place][1].alias(str(place)) for place in places)
        first, rows = 1, max(BLOCK_CELLS // (len(places) + 1), LEAST_BLOCK_ROWS)
        with self._reading():
            for frame in chosen.collect_batches(chunk_size=rows):
                frame = trimmed(frame.cast({pl.Categorical: pl.String, pl.Enum: pl.String}))
                frame = frame.fill_nan(None)
                yield frame.select(pl.int_range(first, first + len(frame)).alias(LINE), pl.all())
                first += len(frame)
                self.file.show(f"reading {self.file.name}: row {first - 1:,}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).splitlines()[0]
            raise BadFile(f"can't read {self.file.name} as Parquet: {cause}") from None


def _leaves(name: str, column: pl.Expr, dtype: object) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct):
        for field in dtype.fields:
            yield from _leaves(f"{name}.{field.name}", column.struct.field(field.name), field.dtype)
    elif isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
        for field in dtype.inner.fields:
            yield f"{name}.{field.name}", column.list.eval(pl.element().struct.field(field.name))
    else:
        yield name, column
