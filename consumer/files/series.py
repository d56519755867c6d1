"""Between a batch's columns and Polars'."""

import numpy as np
import polars as pl

from consumer.batches.texts import Texts
from miner.frames.packing import joined


def as_texts(series: pl.Series) -> Texts:
    """A missing text is empty."""
    series = series.fill_null("")
    return Texts.end_to_end(joined(series), series.str.len_bytes().to_numpy().astype(np.int64))


def as_series(texts: Texts) -> pl.Series:
    """Of bytes."""
    lengths = texts.lengths
    spans = pl.DataFrame({"start": lengths.cumsum() - lengths, "length": lengths})
    whole = pl.lit(texts.joined())
    return spans.select(whole.bin.slice(pl.col("start"), pl.col("length"))).to_series()
