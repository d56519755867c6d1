"""Files in and out: baskets for `mine` and `feed`, weights and catalogs, and results.

A `source.File` is read as a `tables.Table`, as plain lines or as JSON. Each way gives `records`,
which `baskets.BasketFiles` joins by id and hands on as batches. Polars does the work on tables,
and is loaded only once a file is opened.
"""
