"""Tables into packed baskets, and results into frames. Files take the same way in as frames.

`consumer` reads its files with these modules, so they are shared with it, as `miner.jit` is.

`columns` and `layouts` say which column means what, `items` lists each row's items, and `packing`
joins them into baskets. Only `columns` and `outputs` can be imported without loading Polars.
"""
