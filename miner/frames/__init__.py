"""Tables into packed baskets, and results into frames. Files take the same way in as frames.

`columns` and `layouts` say which column means what, `items` lists each row's items, and `packing`
joins them into baskets. Only `columns` and `outputs` can be imported without loading Polars.
"""
