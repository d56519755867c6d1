"""Measurements of panemine against its peers. `python -m benchmarks` runs them all."""
